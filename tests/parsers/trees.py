"""What must hold for every tree."""

from itertools import pairwise

from alexandria_li.models.embedders import window_of
from alexandria_li.models.tokens import count_tokens


def at_level(level, payloads):
    return [payload for payload in payloads if payload["chunk_level"] == level]


def checked_tree(parser, document):
    """The document's payloads, once they are shown to tile it and to fit the encoder."""
    payloads = parser.parse_book(document).payloads
    assert len({payload["id"] for payload in payloads}) == len(payloads)
    for chapter in at_level("parent", payloads):
        assert document.text.startswith(chapter["text"], chapter["chapter_start"])
        own = [payload for payload in payloads if payload.get("parent_id") == chapter["id"]]
        sections, passages = at_level("section", own), at_level("child", own)
        assert chapter["child_count"] == len(passages)
        for parts in (sections, passages):
            assert "".join(part["text"] for part in parts) == chapter["text"]
            assert [part["sequence_index"] for part in parts] == list(range(len(parts)))
            assert {part["sibling_count"] for part in parts} == {len(parts)}
            assert all(chapter["text"][part["start"] : part["end"]] == part["text"] != "" for part in parts)
        assert all(a["sentence_range"][1] + 1 == b["sentence_range"][0] for a, b in pairwise(passages))
        for section in sections:
            inside = [passage["text"] for passage in passages if passage["section_id"] == section["id"]]
            assert "".join(inside) == section["text"]
            assert count_tokens(section["abstract"]) <= 200
    window = window_of(parser.embed_model)
    sizes = window.measure([passage["text"] for passage in at_level("child", payloads)])
    assert max(sizes, default=0) <= window.size
    return payloads
