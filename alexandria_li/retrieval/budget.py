"""Spending a token budget on matches, their chapters and their siblings. Pure functions over payloads."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from alexandria_li.models.tokens import CountTokens, count_tokens
from alexandria_li.nodes import Level, Payload
from alexandria_li.retrieval.pieces import ChapterMap, Piece, piece_of
from alexandria_li.retrieval.runs import Run, render
from alexandria_li.retrieval.selection import Role, Selection
from alexandria_li.retrieval.surroundings import chapter_context, whole_procedure
from alexandria_li.stores.points import PARENT_MAX_TOKENS

MATCH_SHARE, SIBLING_SHARE = 0.4, 0.2  # Chapter context has the rest.
ASSURED_MATCHES = 5  # With no limit given, this many come before any context, whatever their share.

_MOST_CUT_PIECES = 3
_LEAST_USEFUL_TOKENS = 30


@dataclass(frozen=True)
class Budget:
    max_tokens: int
    assured_matches: int = ASSURED_MATCHES
    chapter_max_tokens: int = PARENT_MAX_TOKENS
    count: CountTokens = count_tokens


@dataclass(frozen=True)
class Context:
    text: str
    token_count: int
    runs: list[Run]  # Best first.
    spent: dict[str, int]  # Tokens by role, headers included.


def leading_matches(matches: Sequence[Payload], budget: Budget) -> list[Payload]:
    """The matches that get in on their own share, and so the ones whose chapters are worth fetching."""
    selection = Selection(budget.count, {})
    _take_matches(selection, matches, {}, budget)
    return [match for match in matches if selection.holds(piece_of(match))]


def assemble(
    matches: Sequence[Payload],
    chapters: Mapping[str, ChapterMap],
    siblings: Sequence[Payload],
    budget: Budget,
) -> Context:
    """`matches` are best first. A share that goes unused passes to the others."""
    selection = Selection(budget.count, {owner: len(chapter.text) for owner, chapter in chapters.items()})
    total = budget.max_tokens
    _take_matches(selection, matches, chapters, budget)
    taken = [match for match in matches if selection.holds(piece_of(match))]

    def within_cap(pieces: Iterable[Piece]) -> Iterator[Piece]:
        return (piece for piece in pieces if selection.spent_on[piece.owner] < budget.chapter_max_tokens)

    neighbours = [piece_of(sibling) for sibling in siblings]
    after_matches = max(
        selection.spent, MATCH_SHARE * total
    )  # Siblings have first call on what matches left.
    selection.offer_in_order(neighbours, "siblings", min(total, after_matches + SIBLING_SHARE * total))
    rest: list[tuple[Iterable[Piece], Role]] = [
        (within_cap(chapter_context(taken, chapters)), "chapter_context"),
        (neighbours, "siblings"),
        (map(piece_of, matches), "matches"),
    ]
    offers = ((piece, role) for pieces, role in rest for piece in pieces)
    too_long = ((piece, role) for piece, role in offers if not selection.offer(piece, role, total))
    for piece, role in islice(too_long, _MOST_CUT_PIECES):
        selection.offer_part(piece, role, total)
        if total - selection.spent < _LEAST_USEFUL_TOKENS:
            break
    return _finish(selection, budget)


def _take_matches(
    selection: Selection, matches: Sequence[Payload], chapters: Mapping[str, ChapterMap], budget: Budget
) -> None:
    total = budget.max_tokens
    for summary in (match for match in matches if match.get("chunk_level") == Level.SUMMARY):
        selection.offer(piece_of(summary), "summaries", total)
    share = selection.spent + MATCH_SHARE * (total - selection.spent)

    pieces = [piece_of(match) for match in matches if match.get("chunk_level") != Level.SUMMARY]
    assured, others = pieces[: budget.assured_matches], pieces[budget.assured_matches :]
    for piece in assured:
        if not selection.offer(piece, "matches", total):
            selection.offer_part(piece, "matches", total)
    for piece in filter(selection.holds, assured):
        selection.offer_in_order(whole_procedure(piece, chapters), "chapter_context", total)
    selection.offer_in_order(others, "matches", share)
    for piece in filter(selection.holds, others):
        selection.offer_in_order(whole_procedure(piece, chapters), "chapter_context", total)


def _finish(selection: Selection, budget: Budget) -> Context:
    """The costs so far are sums of parts, and tokens do not quite add up. The whole text has the last word."""
    while (tokens := budget.count(text := render(runs := selection.runs()))) > budget.max_tokens and runs:
        selection.drop_last()
    spent: Counter[str] = Counter()
    for choice in selection.choices:
        spent[choice.role] += choice.tokens
    return Context(text, tokens, runs, dict(spent))
