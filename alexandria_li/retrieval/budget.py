"""Spending a token budget on matches, their chapters and their siblings. Pure functions."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alexandria_li.models.tokens import CountTokens, count_tokens
from alexandria_li.nodes import Node
from alexandria_li.retrieval.matches import Match, by_part, in_turn
from alexandria_li.retrieval.runs import (
    GAP,
    TRUNCATED,
    ChapterMap,
    Piece,
    Run,
    header,
    join_touching,
    mark_between,
    note_lines,
    piece_of,
    render,
)
from alexandria_li.settings import PARENT_MAX_TOKENS
from alexandria_li.text.sentences import split_sentences

MATCH_SHARE, SIBLING_SHARE = 0.4, 0.2  # Chapter context has the rest.
MATCHES_WITH_SIBLINGS = 3
ASSURED_MATCHES = 5  # With no limit given, this many come before any context, whatever their share.

_MOST_CUT_PIECES = 3
_LEAST_USEFUL_TOKENS = 30
_WORTH_A_SECOND_ROUND = 200

_KEPT_PER_STEP = 0.7  # A passage is worth this much of the one next to it, on the way out from a match.
_KEPT_PER_RANK = 0.9

Role = Literal["summaries", "matches", "chapter_context", "siblings"]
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

    def run_of(self, match: Match) -> Run | None:
        """The run that holds the match, or a part of it."""
        piece = match.piece
        for run in self.runs:
            first, last = run.pieces[0], run.pieces[-1]
            if first.owner == piece.owner and first.start < piece.end and piece.start < last.end:
                return run
        return None


class _Choice(NamedTuple):
    piece: Piece
    role: Role
    tokens: int  # With the header that it brought, or less the header that it saved.
    part: int  # Tells one part of the plan from another.


class _Selection:
    """Takes each range and each text once. A piece that touches no other pays for a header."""

    def __init__(self, count: CountTokens, chapters: Mapping[str, ChapterMap], matches: Sequence[Match]) -> None:
        self._count, self._chapters = count, chapters
        self._editions = {match.node.book.id: match.edition for match in matches}
        self.part: Match | None = None  # A match of the part whose share is being spent.
        self.choices: list[_Choice] = []
        self._by_owner: dict[str, list[Piece]] = {}
        self._texts: set[str] = set()
        self.spent = 0
        self.spent_on: Counter[str] = Counter()  # By owner.
        self.spent_as: Counter[str] = Counter()  # By role.

    def holds(self, piece: Piece) -> bool:
        return any(each.start < piece.end and piece.start < each.end for each in self._by_owner.get(piece.owner, ()))

    def offer(self, piece: Piece, role: Role, ceiling: float) -> bool:
        """Take the piece if that leaves the total within `ceiling`. False means that it would not."""
        if self.part and role != "summaries" and not self.part.allows(piece):
            return True
        if self.holds(piece) or ((plain := (piece := self._own(piece)).plain_text) and plain in self._texts):
            return True
        # A space at the end becomes part of the next piece's first token.
        tokens = self._count(piece.text.removesuffix(" ")) + self._framing(piece)
        if self.spent + tokens > ceiling:
            return False
        if plain or self._neighbours(piece) != (None, None):
            self.choices.append(_Choice(piece, role, tokens, id(self.part and self.part.part)))
            self._by_owner.setdefault(piece.owner, []).append(piece)
            self._texts.add(plain)
            self.spent += tokens
            self.spent_on[piece.owner] += tokens
            self.spent_as[role] += tokens
        return True

    def offer_in_order(self, pieces: Iterable[Piece], role: Role, ceiling: float) -> Piece | None:
        """Take pieces until one does not fit, and return that one."""
        return next((piece for piece in pieces if not self.offer(piece, role, ceiling)), None)

    def offer_part(self, piece: Piece, role: Role, ceiling: float) -> None:
        """Take as many whole sentences as fit, from the side that touches a chosen piece, or else calls its notes."""
        piece = self._own(piece)
        before, after = self._neighbours(piece)
        is_range = piece.end - piece.start == len(piece.text)
        cuts = [sentence.end for sentence in split_sentences(piece.text, piece.node.book.language or "en")[:-1]]
        # It may be too long only by its notes, and to cut off the words that call them would lose both.
        calls_late = bool(piece.calls) and 2 * piece.calls[0][0] > len(piece.text)
        if is_range and (after or calls_late) and not before:
            parts = (replace(piece, start=piece.start + cut, text=piece.text[cut:], is_cut=True) for cut in cuts)
        else:
            parts = (
                replace(
                    piece,
                    end=piece.start + cut if is_range else piece.end,
                    text=piece.text[:cut],
                    is_cut=True,
                )
                for cut in reversed(cuts)
            )
        # On its own, a scrap would be cited with the relevance of words that were cut off.
        least = _LEAST_USEFUL_TOKENS if self.choices and not (before or after) else 0
        useful = takewhile(lambda part: self._count(part.text.strip()) >= least, parts)
        any(self.offer(part, role, ceiling) for part in useful)

    def runs(self) -> list[Run]:
        rank = {choice.piece.key: index for index, choice in enumerate(self.choices)}
        groups = {
            min(rank[each.key] for each in group): group for group in join_touching(c.piece for c in self.choices)
        }
        # Each part's best run, then each part's second best, and so on.
        seen: Counter[int] = Counter()
        turns = {}
        for first in sorted(groups):
            turns[first] = seen[self.choices[first].part]
            seen[self.choices[first].part] += 1
        anchors = [(self.choices[first].piece, groups[first]) for first in sorted(turns, key=turns.__getitem__)]
        return [
            Run(number, group, anchor, self._is_truncated(group), self._editions.get(anchor.node.book.id, ""))
            for number, (anchor, group) in enumerate(anchors, 1)
        ]

    def drop_last(self) -> None:
        piece, role, tokens, _ = self.choices.pop()
        self._by_owner[piece.owner].remove(piece)
        self._texts.discard(piece.plain_text)
        self.spent -= tokens
        self.spent_on[piece.owner] -= tokens
        self.spent_as[role] -= tokens

    def _own(self, piece: Piece) -> Piece:
        return self._chapters[piece.owner].own(piece) if piece.owner in self._chapters else piece

    def _neighbours(self, piece: Piece) -> tuple[Piece | None, Piece | None]:
        chosen = self._by_owner.get(piece.owner, ())
        before = next((each for each in chosen if each.end == piece.start), None)
        return before, next((each for each in chosen if each.start == piece.end), None)

    def _framing(self, piece: Piece) -> int:
        before, after = self._neighbours(piece)
        cut_mark = self._count(f" {TRUNCATED}") if piece.is_cut and piece.owner not in self._chapters else 0
        opening = self._count(mark_between(before, piece)) if before else self._header(piece)
        notes = self._count(note_lines(piece.notes)) if piece.notes else 0
        return (
            cut_mark + opening + notes + (self._count(mark_between(piece, after)) - self._header(after) if after else 0)
        )

    def _header(self, piece: Piece) -> int:
        mark = f" {TRUNCATED}" if piece.owner in self._chapters else ""
        frame = header(len(self.choices) + 1, piece, self._editions.get(piece.node.book.id, ""))
        return self._count(f"{frame}\n{piece.table_header}{mark}{GAP}")

    def _is_truncated(self, group: tuple[Piece, ...]) -> bool:
        """A run is marked if a piece of it was cut, or if its chapter goes on beyond it."""
        chapter = self._chapters.get(group[0].owner)
        is_part_of_chapter = chapter is not None and (group[0].start, group[-1].end) != (0, len(chapter.text))
        return is_part_of_chapter or any(piece.is_cut for piece in group)


def leading_matches(matches: Sequence[Match], budget: Budget) -> list[Match]:
    """The matches that get in on their own share, and so the ones whose chapters are worth fetching."""
    leading = []
    for own in (parts := by_part(matches)):
        selection = _Selection(budget.count, {}, own)
        _take_matches(selection, own, {}, budget, budget.max_tokens / len(parts))
        leading.append([match for match in own if selection.holds(match.piece)])
    return in_turn(leading)


def assemble(
    matches: Sequence[Match],
    chapters: Mapping[str, ChapterMap],
    siblings: Sequence[Node],
    budget: Budget,
) -> Context:
    """The context for matches that are best first. Each part of a plan gets an equal share, and passes on the rest."""
    selection, total, parts = _Selection(budget.count, chapters, matches), budget.max_tokens, by_part(matches)
    for index, own in enumerate(parts):
        owners = {match.chapter_id for match in own}
        neighbours = [piece for piece in map(piece_of, siblings) if len(parts) == 1 or piece.owner in owners]
        _fill(
            selection,
            own,
            chapters,
            neighbours,
            budget,
            selection.spent + (total - selection.spent) / (len(parts) - index),
        )
    for own in parts[:-1]:
        if total - selection.spent > _WORTH_A_SECOND_ROUND:
            _fill(selection, own, chapters, [], budget, total)
    return _finish(selection, budget)


def _fill(
    selection: _Selection,
    matches: Sequence[Match],
    chapters: Mapping[str, ChapterMap],
    neighbours: Sequence[Piece],
    budget: Budget,
    total: float,
) -> None:
    """Spend up to `total` on one part. A share that goes unused passes to the others."""
    selection.part = next((match for match in matches if not match.is_summary), None)
    start, on_siblings = selection.spent, selection.spent_as["siblings"]
    room = total - start
    _take_matches(selection, matches, chapters, budget, total)
    # Siblings have first call on what the matches left.
    after_matches = max(selection.spent, start + MATCH_SHARE * room)
    selection.offer_in_order(neighbours, "siblings", min(total, after_matches + SIBLING_SHARE * room))
    if neighbours:  # The rest of their share widens the same stretches, or chapter context would give nothing new.
        ceiling = min(total, selection.spent + SIBLING_SHARE * room - (selection.spent_as["siblings"] - on_siblings))
        selection.offer_in_order(_outwards(matches, chapters), "siblings", ceiling)
    spare = SIBLING_SHARE * room - (selection.spent_as["siblings"] - on_siblings)
    offers: Iterable[Offer] = chain(
        _chapter_context_or_better(selection, matches, chapters, budget, spare),
        ((piece, "siblings") for piece in neighbours),
        ((match.piece, "matches") for match in matches),
    )
    too_long = (offer for offer in offers if not _offer_whole(selection, *offer, chapters, total))
    for piece, role in islice(too_long, _MOST_CUT_PIECES):
        if not _whole_procedure(piece, chapters):
            selection.offer_part(piece, role, total)
        if total - selection.spent < _LEAST_USEFUL_TOKENS:
            break


def _outwards(matches: Sequence[Match], chapters: Mapping[str, ChapterMap]) -> Iterator[Piece]:
    """The passages around the best matches, nearest first."""
    top = [each for each in matches if not each.is_summary][:MATCHES_WITH_SIBLINGS]
    rows = [
        (chapter, chapter.index_at(each.piece.start)) for each in top if (chapter := chapters.get(each.piece.owner))
    ]
    around = sorted(
        (abs(at - centre), row, at) for row, (chapter, centre) in enumerate(rows) for at in range(len(chapter))
    )
    return (rows[row][0][at] for _, row, at in around)


def _take_matches(
    selection: _Selection, matches: Sequence[Match], chapters: Mapping[str, ChapterMap], budget: Budget, total: float
) -> None:
    for summary in (match for match in matches if match.is_summary):
        selection.offer(summary.piece, "summaries", total)
    share = selection.spent + MATCH_SHARE * (total - selection.spent)
    selection.offer_in_order((match.piece for match in matches if match.is_pinned), "matches", total)
    pieces = [match.piece for match in matches if not match.is_summary]
    assured, others = pieces[: budget.assured_matches], pieces[budget.assured_matches :]
    for piece in assured:
        brief = replace(piece, has_brief_notes=True)  # A long note must not push out the words that call it.
        if not (selection.offer(piece, "matches", total) or selection.offer(brief, "matches", total)):
            selection.offer_part(brief, "matches", total)
    for piece in filter(selection.holds, assured):
        selection.offer_in_order(_whole_procedure(piece, chapters), "chapter_context", total)
    for piece in others:
        if not _offer_whole(selection, piece, "matches", chapters, share):
            break


def _offer_whole(
    selection: _Selection, piece: Piece, role: Role, chapters: Mapping[str, ChapterMap], ceiling: float
) -> bool:
    """Take a piece, and a runbook's only with all of its section."""
    before = len(selection.choices)
    fits = selection.offer(piece, role, ceiling)
    if fits and not selection.offer_in_order(_whole_procedure(piece, chapters), "chapter_context", ceiling):
        return True
    while len(selection.choices) > before:
        selection.drop_last()
    return False


def _chapter_context_or_better(
    selection: _Selection,
    matches: Sequence[Match],
    chapters: Mapping[str, ChapterMap],
    budget: Budget,
    spare: float,
) -> Iterator[Offer]:
    """Chapter context, best first. Matches from other chapters compete with it for the `spare` tokens."""
    taken = [match for match in matches if selection.holds(match.piece)]
    opened = {match.chapter_id for match in taken} & chapters.keys()
    elsewhere = deque(
        (worth, match.piece)
        for match, worth in zip(matches, _worths(matches), strict=True)
        if match.chapter_id not in opened and not match.is_summary
    )
    ceiling = selection.spent_as["matches"] + spare
    for worth, piece in _chapter_context(taken, chapters):
        while elsewhere and elsewhere[0][0] > worth and selection.spent_as["matches"] < ceiling:
            yield elsewhere.popleft()[1], "matches"
        if selection.spent_on[piece.owner] < budget.chapter_max_tokens:
            yield piece, "chapter_context"


def _finish(selection: _Selection, budget: Budget) -> Context:
    """The costs so far are sums of parts, and tokens do not quite add up. The whole text has the last word."""
    while (tokens := budget.count(text := render(runs := selection.runs()))) > budget.max_tokens and runs:
        selection.drop_last()
    return Context(text, tokens, runs, dict(+selection.spent_as))


def _worths(matches: Sequence[Match]) -> list[float]:
    """What each match is worth, in falling order. One from another retriever has only its rank to go by."""
    votes = [None if match.index is None else match.votes.get(match.index) for match in matches]
    worths = [_KEPT_PER_RANK**rank if vote is None else vote for rank, vote in enumerate(votes)]
    return sorted(worths, reverse=True)  # A reranker's order overrules the votes.


def _chapter_context(matches: Sequence[Match], chapters: Mapping[str, ChapterMap]) -> Iterator[tuple[float, Piece]]:
    """The passages of the matches' chapters, best first: by their own votes, or by nearness to a match."""
    rows: dict[str, NDArray[np.float64]] = {}
    for match, worth in zip(matches, _worths(matches), strict=True):
        if not (chapter := chapters.get(owner := match.chapter_id or "")):
            continue
        piece = match.piece
        centre = chapter.index_at(piece.start if piece.owner == owner else 0)
        if owner not in rows:
            rows[owner] = np.zeros(len(chapter))
            voted = {index: vote for index, vote in match.votes.items() if 0 <= index < len(chapter)}
            rows[owner][list(voted)] = list(voted.values())
        rows[owner] = np.maximum(rows[owner], worth * _KEPT_PER_STEP ** np.abs(np.arange(len(chapter)) - centre))
    ranked = sorted((-value, owner, index) for owner, row in rows.items() for index, value in enumerate(row.tolist()))
    return ((-value, chapters[owner][index]) for value, owner, index in ranked)


def _whole_procedure(match: Piece, chapters: Mapping[str, ChapterMap]) -> list[Piece]:
    """In a runbook, the rest of the match's section: one step without the others is a hazard."""
    chapter = chapters.get(match.owner)
    if not chapter or not chapter.chapter.is_runbook:
        return []
    centre = chapter.index_at(match.start)
    return [chapter[index] for index in sorted(chapter.section_at(match.start), key=lambda i: abs(i - centre))]
