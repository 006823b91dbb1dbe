"""From a pyramid's texts to its payloads and vectors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from numpy.typing import NDArray

from alexandria_li.models.embedders import window_of
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.parsers.payloads import TREE_FIELDS
from alexandria_li.parsers.sentences import split_sentences
from alexandria_li.pyramid.extraction import EXTRACTIVE
from alexandria_li.pyramid.shape import Block
from alexandria_li.stores.points import DenseVector

WHOLE_BOOK = "Whole book"
APEX_STATE = "apex"  # Unlike `is_apex`, `state` has an index, which finds apexes among millions of points.

_OF_ONE_SECTION = TREE_FIELDS | {"chapter_start", "sibling_count", "abstract_model"}
_MAX_NAME_CHARACTERS = 38  # Two of them fit one breadcrumb of a citation header.


def summary_id(revision: str, sequence: int) -> str:
    """Summaries are numbered from the apex, which is 0, down through each level in reading order."""
    return node_id(revision, Level.SUMMARY, sequence)


def body_in_order(sections: Iterable[Payload]) -> list[Payload]:
    """Level 0. Notes and licences are no part of what a book says, unless it has nothing else."""
    ordered = sorted(sections, key=lambda each: (each["section_index"], each["sequence_index"]))
    return [each for each in ordered if each.get("matter", "body") == "body"] or ordered


def summary_payloads(sections: Sequence[Payload], levels: Sequence[Sequence[Block]], model: str) -> list[Payload]:
    """The apex, then each lower level in reading order."""
    common = _common_fields(sections[0])
    starts = list(accumulate(map(len, levels[:1:-1]), initial=0))[::-1]
    ids = [[section["id"] for section in sections]] + [
        [summary_id(common["revision"], start + index) for index in range(len(level))]
        for start, level in zip(starts, levels[1:], strict=True)
    ]
    payloads: list[Payload] = []
    above: dict[str, str] = {}
    for level in range(len(levels) - 1, 0, -1):
        for own_id, block in zip(ids[level], levels[level], strict=True):
            first, last = sections[block.sections[0]], sections[block.sections[-1]]
            covers = [ids[level - 1][index] for index in block.covers]
            above |= dict.fromkeys(covers, own_id)
            payloads.append(
                common
                | {
                    "id": own_id,
                    "chunk_level": Level.SUMMARY.value,
                    "text": block.text,
                    "token_count": count_tokens(block.text),
                    "level": level,
                    "model": model,
                    "is_apex": not payloads,
                    "sequence_index": len(payloads),
                    "covers": covers,
                    "covered_by": above.get(own_id),
                    "breadcrumbs": _span_trail(first, last) if payloads else [WHOLE_BOOK],
                    "section_name": first["section_name"] if payloads else WHOLE_BOOK,
                    "section_index": first["section_index"],
                    "first_passage": [first["section_index"], first["child_range"][0]],
                    "last_passage": [last["section_index"], last["child_range"][1]],
                }
            )
    payloads[0]["state"] = APEX_STATE
    return payloads


def summary_vectors(
    summaries: Sequence[Payload], sections: Mapping[str, DenseVector], embed_model: BaseEmbedding
) -> dict[str, NDArray[np.float32]]:
    """An extract is its book's text, and gets the mean of what it covers. A written summary is encoded."""
    vectors = {key: np.asarray(vector, np.float32) for key, vector in sections.items()}
    for summary in reversed(summaries):
        if summary["model"] == EXTRACTIVE:
            vectors[summary["id"]] = _direction([vectors[each] for each in summary["covers"]])
        else:
            vectors[summary["id"]] = embed_whole(summary["text"], summary["language"], embed_model)
    return vectors


def embed_whole(text: str, language: str, embed_model: BaseEmbedding) -> NDArray[np.float32]:
    """The mean over as many windows as the text needs, since an encoder drops what lies beyond one."""
    return _direction(embed_model.get_text_embedding_batch(list(_windows(text, language, embed_model))))


def _windows(text: str, language: str, embed_model: BaseEmbedding) -> Iterator[str]:
    window, spans = window_of(embed_model), split_sentences(text, language)
    start = used = 0
    for span, size in zip(spans, window.measure([text[a:b] for a, b in spans]), strict=True):
        if used and used + size > window.size:
            yield text[start : span.start]
            start, used = span.start, 0
        used += size
    yield text[start:]


def _direction(vectors: Sequence[DenseVector]) -> NDArray[np.float32]:
    mean = np.asarray(vectors, np.float32).mean(axis=0)
    return np.asarray(mean / (np.linalg.norm(mean) or 1), np.float32)


def _common_fields(section: Payload) -> Payload:
    common = {key: value for key, value in section.items() if key not in _OF_ONE_SECTION and key[0] != "_"}
    return common | {"metadata": {k: v for k, v in section["metadata"].items() if k != "parent_id"}}


def _span_trail(first: Payload, last: Payload) -> list[str]:
    """The headings that two sections share, then "from – to" where they part."""
    start, end = (
        [title for title in each["breadcrumbs"] or [each["section_name"]] if title != each["book_title"]]
        for each in (first, last)
    )
    shared: list[str] = []
    while start and end and start[0] == end[0]:
        shared.append(start.pop(0))
        end.pop(0)
    ends = [_short_name(trail) for trail in (start, end) if trail]
    return [*shared, " – ".join(ends)] if len(ends) == 2 else shared or ends


def _short_name(trail: Sequence[str]) -> str:
    """Subtitles go first when a name is too long: "Book II: The Siege" is also "Book II"."""
    name = ", ".join(trail)
    if len(name) > _MAX_NAME_CHARACTERS:
        name = ", ".join(title.partition(": ")[0] for title in trail)
    return name if len(name) <= _MAX_NAME_CHARACTERS else f"{name[: _MAX_NAME_CHARACTERS - 1].rstrip()}…"
