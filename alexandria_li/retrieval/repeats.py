"""An extract is made of its book's sentences, and a context may hold each of those only once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import EXTRACTIVE, Node, Section, Summary
from alexandria_li.retrieval.matches import Match
from alexandria_li.text.sentences import split_sentences


def without_repeats(matches: Sequence[Match], shown: Iterable[str] = ()) -> list[Match]:
    """The matches, with each extract less the sentences that are `shown` or that an earlier extract has."""
    seen = "\n".join(" ".join(text.split()) for text in shown)
    kept = []
    for match in matches:
        if not is_extract(match.node):
            kept.append(match)
        elif new := [sentence for sentence in _sentences(match.node) if sentence not in seen]:
            kept.append(with_text(match, "\n".join(new)))
            seen += "\n" + kept[-1].node.text
    return kept


def with_text(match: Match, text: str) -> Match:
    return replace(match, node=replace(match.node, text=text, token_count=count_tokens(text)))


def is_extract(node: Node) -> bool:
    if isinstance(node, Section):
        return node.abstract_model is None
    return isinstance(node, Summary) and node.model == EXTRACTIVE


def _sentences(node: Node) -> list[str]:
    if isinstance(node, Summary):
        return node.text.splitlines()
    return [node.text[start:end].strip() for start, end in split_sentences(node.text, node.book.language)]
