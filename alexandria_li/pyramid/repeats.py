"""An extract is made of its book's sentences, and a context may hold each of those only once."""

from collections.abc import Iterable, Sequence

from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level, Payload
from alexandria_li.parsers.sentences import split_sentences
from alexandria_li.pyramid.extraction import EXTRACTIVE


def without_repeats(nodes: Sequence[Payload], shown: Iterable[str] = ()) -> list[Payload]:
    """The nodes, with each extract less the sentences that are `shown` or that an earlier extract has."""
    seen = "\n".join(" ".join(text.split()) for text in shown)
    kept = []
    for node in nodes:
        if not is_extract(node):
            kept.append(node)
        elif new := [sentence for sentence in _sentences(node) if sentence not in seen]:
            kept.append(with_text(node, "\n".join(new)))
            seen += "\n" + kept[-1]["text"]
    return kept


def with_text(node: Payload, text: str) -> Payload:
    return node | {"text": text, "token_count": count_tokens(text)}


def is_extract(node: Payload) -> bool:
    if node["chunk_level"] == Level.SECTION:
        return "abstract_model" not in node
    return bool(node["chunk_level"] == Level.SUMMARY and node["model"] == EXTRACTIVE)


def _sentences(node: Payload) -> list[str]:
    text: str = node["text"]
    if node["chunk_level"] == Level.SUMMARY:
        return text.splitlines()
    return [text[start:end].strip() for start, end in split_sentences(text, node["language"])]
