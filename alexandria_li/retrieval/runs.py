"""Runs: touching pieces as one text under one citation header."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import shorten

from alexandria_li.nodes import Level, Payload
from alexandria_li.retrieval.pieces import Piece

TRUNCATED = "[truncated]"
GAP = "\n\n"

_MAX_TITLE_CHARACTERS = 80
_MAX_BREADCRUMBS = 4


@dataclass(frozen=True)
class Run:
    number: int  # Runs are numbered from 1, best first.
    pieces: tuple[Piece, ...]
    is_truncated: bool

    @property
    def text(self) -> str:
        # An indented first line is code or verse, and keeps its indentation.
        return "".join(piece.text for piece in self.pieces).rstrip().lstrip("\r\n")

    @property
    def label(self) -> str:
        return label_of(self.pieces[0], self.pieces[-1])

    def render(self) -> str:
        return f"[{self.number}] {self.label}\n{self.text}{f' {TRUNCATED}' if self.is_truncated else ''}"

    def citation(self, matches: Sequence[Payload]) -> Payload:
        """What a reader needs to find and check this run. `matches` are those that lie in it."""
        first, last, source = self.pieces[0], self.pieces[-1], self.pieces[0].source
        is_range = first.owner == source.get("parent_id", source.get("id"))
        return {
            "number": self.number,
            "label": self.label,
            "kind": kind_of(source),
            **{key: source.get(key) for key in ("book_id", "book_title", "author", "domain", "section_name")},
            "breadcrumbs": list(first.breadcrumbs),
            "page": first.page,
            "parent_id": first.owner if is_range else None,
            "start": first.start if is_range else None,
            "end": last.end if is_range else None,
            "sequence_range": None if first.sequence is None else [first.sequence, last.sequence],
            "match_ids": [match.get("id") for match in matches],
            "score": max((match.get("score") or 0.0 for match in matches), default=None),
            "truncated": self.is_truncated,
            "text": self.text,
        }


def kind_of(source: Payload) -> str:
    if source.get("chunk_level") == Level.SUMMARY:
        return "summary"
    return "passages" if source.get("chunk_level") or source.get("parent_id") else "legacy"


def label_of(first: Piece, last: Piece) -> str:
    """Book, breadcrumbs and page, on one line of bounded length."""
    book = str(first.source.get("book_title") or "Untitled")
    trail = [title for title in first.breadcrumbs if title != book]
    if len(trail) > _MAX_BREADCRUMBS:
        trail = [*trail[: _MAX_BREADCRUMBS - 1], trail[-1]]
    label = " › ".join(_one_line(title) for title in [book, *trail])
    if kind_of(first.source) == "summary":
        return f"Summary of {label}"
    if first.page is None:
        return label
    return (
        f"{label} (p. {first.page})" if last.page in (None, first.page) else f"{label} (pp. {first.page}–{last.page})"
    )


def join_touching(pieces: Iterable[Piece]) -> list[tuple[Piece, ...]]:
    groups: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda each: each.key):
        if groups and (groups[-1][-1].owner, groups[-1][-1].end) == piece.key:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [tuple(group) for group in groups]


def render(runs: Sequence[Run]) -> str:
    """Books in the order of their best runs, and each book's runs in reading order."""

    def book_of(run: Run) -> object:
        source = run.pieces[0].source
        return source.get("book_id") or source.get("book_title")

    def place(run: Run) -> tuple[int, bool, int, int, int]:
        first = run.pieces[0]
        book = min(other.number for other in runs if book_of(other) == book_of(run))
        chapter = min(other.number for other in runs if other.pieces[0].owner == first.owner)
        return (
            book,
            kind_of(first.source) != "summary",
            first.source.get("section_index") or 0,
            chapter,
            first.start,
        )

    return GAP.join(run.render() for run in sorted(runs, key=place))


def _one_line(title: str) -> str:
    line = " ".join(title.split())
    if len(line) <= _MAX_TITLE_CHARACTERS:
        return line
    at_word = shorten(line, _MAX_TITLE_CHARACTERS, placeholder="…")
    return at_word if len(at_word) > _MAX_TITLE_CHARACTERS // 2 else f"{line[: _MAX_TITLE_CHARACTERS - 1]}…"
