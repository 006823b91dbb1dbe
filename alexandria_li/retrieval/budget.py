"""Spending a token budget on matches, their chapters and their siblings. Pure functions over payloads."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from alexandria_li.models.tokens import CountTokens, count_tokens
from alexandria_li.nodes import Level, Payload
from alexandria_li.retrieval.pieces import ChapterMap, Piece, piece_of
from alexandria_li.retrieval.runs import Run, render
from alexandria_li.retrieval.selection import Role, Selection
from alexandria_li.retrieval.surroundings import chapter_context, standings_of, whole_procedure
from alexandria_li.stores.points import PARENT_MAX_TOKENS

MATCH_SHARE, SIBLING_SHARE = 0.4, 0.2  # Chapter context has the rest.
ASSURED_MATCHES = 5  # With no limit given, this many come before any context, whatever their share.

_MOST_CUT_PIECES = 3
_LEAST_USEFUL_TOKENS = 30

Offer = tuple[Piece, Role]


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

    def run_of(self, match: Payload) -> Run | None:
        """The run that holds the match, or a part of it."""
        piece = piece_of(match)
        for run in self.runs:
            first, last = run.pieces[0], run.pieces[-1]
            if first.owner == piece.owner and first.start < piece.end and piece.start < last.end:
                return run
        return None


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

    neighbours = [piece_of(sibling) for sibling in siblings]
    # Siblings have first call on what the matches left.
    after_matches = max(selection.spent, MATCH_SHARE * total)
    selection.offer_in_order(neighbours, "siblings", min(total, after_matches + SIBLING_SHARE * total))
    spare = SIBLING_SHARE * total - selection.spent_as["siblings"]
    offers: Iterable[Offer] = chain(
        _chapters_and_rivals(selection, matches, chapters, budget, spare),
        ((piece, "siblings") for piece in neighbours),
        ((piece_of(match), "matches") for match in matches),
    )
    too_long = (offer for offer in offers if not _offer_whole(selection, *offer, chapters, total))
    for piece, role in islice(too_long, _MOST_CUT_PIECES):
        if not whole_procedure(piece, chapters):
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
    for piece in others:
        if not _offer_whole(selection, piece, "matches", chapters, share):
            break


def _offer_whole(
    selection: Selection, piece: Piece, role: Role, chapters: Mapping[str, ChapterMap], ceiling: float
) -> bool:
    """Take a piece, and a runbook's only with all of its section."""
    before = len(selection.choices)
    fits = selection.offer(piece, role, ceiling)
    if fits and not selection.offer_in_order(whole_procedure(piece, chapters), "chapter_context", ceiling):
        return True
    while len(selection.choices) > before:
        selection.drop_last()
    return False


def _chapters_and_rivals(
    selection: Selection,
    matches: Sequence[Payload],
    chapters: Mapping[str, ChapterMap],
    budget: Budget,
    spare: float,
) -> Iterator[Offer]:
    """Chapter context, best first. Matches from other chapters compete with it for the `spare` tokens."""
    taken = [match for match in matches if selection.holds(piece_of(match))]
    opened = {match.get("parent_id") for match in taken} & chapters.keys()
    rivals = deque(
        (standing, piece_of(match))
        for match, standing in zip(matches, standings_of(matches), strict=True)
        if match.get("parent_id") not in opened and match.get("chunk_level") != Level.SUMMARY
    )
    ceiling = selection.spent_as["matches"] + spare
    for worth, piece in chapter_context(taken, chapters):
        while rivals and rivals[0][0] > worth and selection.spent_as["matches"] < ceiling:
            yield rivals.popleft()[1], "matches"
        if selection.spent_on[piece.owner] < budget.chapter_max_tokens:
            yield piece, "chapter_context"


def _finish(selection: Selection, budget: Budget) -> Context:
    """The costs so far are sums of parts, and tokens do not quite add up. The whole text has the last word."""
    while (tokens := budget.count(text := render(runs := selection.runs()))) > budget.max_tokens and runs:
        selection.drop_last()
    return Context(text, tokens, runs, dict(+selection.spent_as))
