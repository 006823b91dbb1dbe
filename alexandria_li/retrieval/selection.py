"""The pieces chosen for a context so far, and what they cost."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from alexandria_li.models.tokens import CountTokens
from alexandria_li.parsers.sentences import split_sentences
from alexandria_li.retrieval.pieces import Piece
from alexandria_li.retrieval.runs import GAP, TRUNCATED, Run, join_touching, label_of

Role = Literal["summaries", "matches", "chapter_context", "siblings"]


class Choice(NamedTuple):
    piece: Piece
    role: Role
    tokens: int  # With the header that it brought, or less the header that it saved.


class Selection:
    """Takes each range and each text once. A piece that touches no other pays for a header."""

    def __init__(self, count: CountTokens, chapter_lengths: Mapping[str, int]) -> None:
        self._count = count
        self._chapter_lengths = chapter_lengths
        self.choices: list[Choice] = []
        self._by_owner: dict[str, list[Piece]] = {}
        self._texts: set[str] = set()
        self._headers: dict[str, int] = {}
        self.spent = 0
        self.spent_on: Counter[str] = Counter()  # By owner.
        self.spent_as: Counter[str] = Counter()  # By role.

    def holds(self, piece: Piece) -> bool:
        return any(each.start < piece.end and piece.start < each.end for each in self._by_owner.get(piece.owner, ()))

    def offer(self, piece: Piece, role: Role, ceiling: float) -> bool:
        """Take the piece if that leaves the total within `ceiling`. False means that it would not."""
        if self.holds(piece) or ((plain := _plain(piece)) and plain in self._texts):
            return True
        # A space at the end becomes part of the next piece's first token.
        tokens = self._count(piece.text.removesuffix(" ")) + self._framing(piece)
        if self.spent + tokens > ceiling:
            return False
        if plain or self._neighbours(piece) != (None, None):
            self.choices.append(Choice(piece, role, tokens))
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
        """Take as many whole sentences as fit, from the side that touches a chosen piece."""
        before, after = self._neighbours(piece)
        is_range = piece.end - piece.start == len(piece.text)
        cuts = [sentence.end for sentence in split_sentences(piece.text, piece.source.get("language") or "en")[:-1]]
        if is_range and after and not before:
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
        any(self.offer(part, role, ceiling) for part in parts)

    def runs(self) -> list[Run]:
        rank = {choice.piece.key: index for index, choice in enumerate(self.choices)}
        groups = join_touching(choice.piece for choice in self.choices)
        groups.sort(key=lambda group: min(rank[piece.key] for piece in group))
        return [Run(number, group, self._is_truncated(group)) for number, group in enumerate(groups, 1)]

    def drop_last(self) -> None:
        piece, role, tokens = self.choices.pop()
        self._by_owner[piece.owner].remove(piece)
        self._texts.discard(_plain(piece))
        self.spent -= tokens
        self.spent_on[piece.owner] -= tokens
        self.spent_as[role] -= tokens

    def _neighbours(self, piece: Piece) -> tuple[Piece | None, Piece | None]:
        chosen = self._by_owner.get(piece.owner, ())
        before = next((each for each in chosen if each.end == piece.start), None)
        return before, next((each for each in chosen if each.start == piece.end), None)

    def _framing(self, piece: Piece) -> int:
        before, after = self._neighbours(piece)
        cut_mark = self._count(f" {TRUNCATED}") if piece.is_cut and piece.owner not in self._chapter_lengths else 0
        return cut_mark + (0 if before else self._header(piece)) - (self._header(after) if after else 0)

    def _header(self, piece: Piece) -> int:
        mark = f" {TRUNCATED}" if piece.owner in self._chapter_lengths else ""
        frame = f"[{len(self.choices) + 1}] {label_of(piece, piece)}\n{mark}{GAP}"
        return self._headers.get(frame) or self._headers.setdefault(frame, self._count(frame))

    def _is_truncated(self, group: tuple[Piece, ...]) -> bool:
        """A run is marked if a piece of it was cut, or if its chapter goes on beyond it."""
        length = self._chapter_lengths.get(group[0].owner)
        is_part_of_chapter = length is not None and (group[0].start, group[-1].end) != (0, length)
        return is_part_of_chapter or any(piece.is_cut for piece in group)


def _plain(piece: Piece) -> str:
    return " ".join(piece.text.split())
