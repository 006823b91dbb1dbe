"""Pieces of text, and the runs in which touching pieces stand under one citation header."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from textwrap import shorten

from alexandria_li.book import UNKNOWN_AUTHOR, PageLabel
from alexandria_li.nodes import Chapter, Chunk, Node, Note, Passage, Section, Summary, in_force
from alexandria_li.parsers.editorial import is_by_an_editor
from alexandria_li.text.markdown import table_header
from alexandria_li.text.sentences import split_sentences
from alexandria_li.types import Voice

TRUNCATED = "[truncated]"
GAP = "\n\n"

_PIECE_CHARACTERS = 700  # In a chapter that came without cuts.
_MAX_TITLE_CHARACTERS = 80
_MAX_BREADCRUMBS = 4
_CHARACTERS_OF_A_BRIEF_NOTE = 100
_CALLING_WORDS, _MOST_CALLING_CHARACTERS = 3, 40  # Enough to tell where a note belongs.
# What would pass for one of our own headers, marks or labels if a book had it.
_LOOKS_LIKE_OURS = re.compile(
    r"^([^\w\n]*?)\[(\d+|at: [^\]\n]*|footnote to)\]|^([^\w\n]*)(Question|Sources)(?=\W{0,3}:)", re.I | re.M
)
_FENCE = re.compile(r"<(?=\s*/?\s*sources\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Piece:
    """A range of a chapter. A legacy chunk or a summary is a piece that stands alone."""

    owner: str  # Its chapter's id, or a stand-in.
    start: int
    end: int
    text: str
    node: Node  # One that names its book and chapter.
    breadcrumbs: tuple[str, ...]
    page: PageLabel | None = None
    index: int | None = None  # Among its chapter's passages.
    has_address: bool = False  # Its owner is a stored chapter, which its offsets slice.
    is_cut: bool = False
    last_page: PageLabel | None = None  # If it runs on to another.
    voice: Voice = "author"
    table_header: str = ""  # If it begins in the middle of a table.
    has_brief_notes: bool = False  # The budget has no room for all of their words.

    @cached_property
    def plain_text(self) -> str:
        return " ".join(self.text.split())

    @cached_property
    def calls(self) -> list[Note]:
        """The footnotes that its words call, with offsets in its own text."""
        return [(at - self.start, note) for at, note in self.node.notes or () if self.start < at <= self.end]

    @cached_property
    def notes(self) -> list[str]:
        """The footnotes that its words call, each after those words."""
        size = _CHARACTERS_OF_A_BRIEF_NOTE if self.has_brief_notes else None
        return [f"“{_last_words(self.text[:at])}”: {_cut(note, size)}" for at, note in self.calls]

    @property
    def key(self) -> tuple[str, int]:
        return self.owner, self.start


def piece_of(node: Node) -> Piece:
    text, trail = node.text, breadcrumbs_of(node)
    if isinstance(node, Passage | Section) and node.end - node.start == len(text):
        owner = node.chapter_key if isinstance(node, Passage) else node.chapter_id or node.id
        return Piece(owner, node.start, node.end, text, node, trail, node.page, node.index, bool(node.chapter_id))
    if isinstance(node, Chunk) and node.chapter_id and node.start is not None:
        return Piece(
            node.chapter_id, node.start, node.start + len(text), text, node, trail, node.page, node.index, True
        )
    if isinstance(node, Passage | Chunk) and node.chapter_id and (index := node.index) is not None:
        # Without offsets, passages can still be put in order and joined by their numbers.
        return Piece(f"{node.chapter_id}/by-number", index, index + 1, text + GAP, node, trail, node.page, index)
    return Piece(f"alone/{node.id or text}", 0, len(text), text, node, trail, node.page)


def breadcrumbs_of(node: Node) -> tuple[str, ...]:
    return tuple(filter(None, node.breadcrumbs or [node.chapter_title]))


class ChapterMap:
    """A chapter as a row of pieces, cut where its passages are."""

    def __init__(self, chapter: Chapter) -> None:
        self.chapter, self.text, self._ends = chapter, chapter.text, chapter.passage_ends
        self._pieces: dict[int, Piece] = {}

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, index: int) -> Piece:
        return self._pieces.get(index) or self._pieces.setdefault(index, self._piece(index))

    def _piece(self, index: int) -> Piece:
        chapter, start, end = self.chapter, self._ends[index - 1] if index else 0, self._ends[index]
        trail = tuple(in_force(chapter.places, end - 1) or breadcrumbs_of(chapter))
        text = self.text[start:end]
        page, last_page = (in_force(chapter.pages, at) for at in (start, start + len(text.rstrip()) - 1))
        return Piece(
            *(chapter.id, start, end, text, chapter, trail, page, index),
            has_address=True,
            last_page=None if last_page == page else last_page,
            voice="editor" if not chapter.is_runbook and is_by_an_editor(text, trail, chapter) else "author",
            table_header=table_header(self.text, start),
        )

    def own(self, piece: Piece) -> Piece:
        """The same range as this map has it, with what only the chapter knows of it."""
        mine = self[self.index_at(piece.start)]
        if (mine.start, mine.end, mine.text) != (piece.start, piece.end, piece.text):
            return piece
        return replace(mine, has_brief_notes=True) if piece.has_brief_notes else mine

    def index_at(self, offset: int) -> int:
        return min(bisect_right(self._ends, offset), len(self) - 1)

    def section_at(self, offset: int) -> range:
        """The indexes of the passages in the section that holds this offset."""
        bounds = [0, *self.chapter.section_ends]
        after = min(bisect_right(bounds, offset), len(bounds) - 1)
        return range(bisect_right(self._ends, bounds[after - 1]), bisect_left(self._ends, bounds[after]) + 1)


def chapter_maps(chapters: Mapping[str, Node], passages: Sequence[Node]) -> dict[str, ChapterMap]:
    """A map of each chapter that has any text. `passages` say where another program's chapter is to be cut."""
    return {key: ChapterMap(_with_cuts(key, chapter, passages)) for key, chapter in chapters.items() if chapter.text}


def located(passage: Node, chapters: Mapping[str, Node]) -> Node:
    """Another program's passage, with the offset at which its chapter holds it. Any other node, as it is."""
    if not isinstance(passage, Chunk) or (chapter := chapters.get(passage.chapter_id or "")) is None:
        return passage
    words = passage.text.split()
    found = words and re.search(r"\s+".join(map(re.escape, words)) + r"\s*", chapter.text)
    return replace(passage, text=found[0], start=found.start()) if found else passage


def _with_cuts(chapter_id: str, chapter: Node, passages: Sequence[Node]) -> Chapter:
    """A chapter that lacks cuts gets them at its known passages, and at sentences between those."""
    if isinstance(chapter, Chapter) and chapter.passage_ends and chapter.passage_ends[-1] == len(chapter.text):
        return chapter
    text, pieces = chapter.text, map(piece_of, passages)
    known = [(each.start, each.end) for each in pieces if each.owner == chapter_id and each.end <= len(text)]
    edges = sorted({0, len(text), *(edge for span in known for edge in span)})
    ends: list[int] = []
    for start, end in pairwise(edges):
        if (start, end) not in known:
            for sentence in split_sentences(text[start:end])[:-1]:
                if start + sentence.end - (ends[-1] if ends else 0) >= _PIECE_CHARACTERS:
                    ends.append(start + sentence.end)
        ends.append(end)
    return Chapter(
        id=chapter_id,
        text=text,
        book=chapter.book,
        chapter_title=chapter.chapter_title,
        chapter_index=chapter.chapter_index,
        breadcrumbs=chapter.breadcrumbs,
        passage_ends=ends,
        section_ends=[len(text)],
    )


@dataclass(frozen=True)
class Run:
    number: int  # Runs are numbered from 1, best first.
    pieces: tuple[Piece, ...]
    anchor: Piece  # Its best match, whose place it is cited by.
    is_truncated: bool
    edition: str = ""

    @property
    def text(self) -> str:
        """The book's own words."""
        return _trimmed("".join(piece.text for piece in self.pieces))

    @property
    def notes(self) -> list[str]:
        return [note for piece in self.pieces for note in piece.notes]

    @property
    def label(self) -> str:
        return label_of(self.anchor, self.anchor, self.edition)

    @cached_property
    def rendered(self) -> str:
        """The run as a model reads it: a header, and the text with its headings and pages marked."""
        inner = [mark_between(*pair) for pair in pairwise(self.pieces)]
        marks = [mark_between(None, self.pieces[0], self.anchor) if any(inner) else "", *inner]
        texts = [self.pieces[0].table_header + self.pieces[0].text, *(piece.text for piece in self.pieces[1:])]
        body = _trimmed("".join(mark + as_material(text) for mark, text in zip(marks, texts, strict=True)))
        ending = f" {TRUNCATED}" if self.is_truncated else ""
        return f"{header(self.number, self.anchor, self.edition)}\n{body}{ending}{note_lines(self.notes)}"


def note_lines(notes: Iterable[str]) -> str:
    """Footnotes as they follow their run."""
    return "".join(f"\n[footnote to] {as_material(note)}" for note in notes)


def _cut(note: str, size: int | None) -> str:
    return note if size is None or len(note) <= size else f"{note[:size].rsplit(' ', 1)[0]} …"


def _last_words(text: str) -> str:
    return " ".join(text[-_MOST_CALLING_CHARACTERS:].split()[-_CALLING_WORDS:])


def header(number: int, anchor: Piece, edition: str = "") -> str:
    """A source's number, its place, and who wrote it."""
    label, author = label_of(anchor, anchor, edition), _one_line(anchor.node.book.author)
    if author in ("", UNKNOWN_AUTHOR):
        return f"[{number}] {label}"
    is_summary = isinstance(anchor.node, Summary)
    return (
        f"[{number}] {label} — {'a book by ' if is_summary else 'not by ' if anchor.voice == 'editor' else ''}{author}"
    )


def label_of(first: Piece, last: Piece, edition: str = "") -> str:
    """Book, breadcrumbs and page, on one line of bounded length."""
    book = first.node.book.title or "Untitled"
    trail = [title for title in first.breadcrumbs if title != book]
    if len(trail) > _MAX_BREADCRUMBS:
        trail = [*trail[: _MAX_BREADCRUMBS - 1], trail[-1]]
    label = " › ".join([_one_line(book) + (f" ({_one_line(edition)})" if edition else ""), *map(_one_line, trail)])
    if isinstance(first.node, Summary):
        return f"Summary of {label}"
    remarks = [_pages(first, last), "editor's text" if first.voice == "editor" else ""]
    return f"{label} ({', '.join(filter(None, remarks))})" if any(remarks) else label


def mark_between(before: Piece | None, piece: Piece, anchor: Piece | None = None) -> str:
    """What says that a piece stands under another heading, or on other pages, than what went before it."""
    reference = before or anchor or piece
    mark = ""
    if piece.breadcrumbs != reference.breadcrumbs and not piece.text.startswith("#"):  # Markdown marks its own.
        shared = sum(
            1
            for _ in takewhile(
                lambda pair: pair[0] == pair[1], zip(piece.breadcrumbs, reference.breadcrumbs, strict=False)
            )
        )
        titles = " › ".join(map(_one_line, piece.breadcrumbs[shared:] or piece.breadcrumbs[-1:]))
        mark = f"[at: {titles}{', by an editor' if piece.voice == 'editor' != reference.voice else ''}]\n"
    if (pages := _pages(piece, piece)) and (before is None or pages != _pages(before, before)):
        mark += f"[{pages}]{chr(10) if piece.text.startswith(('#', '|', '`')) else ' '}"
    return mark


def as_material(text: str) -> str:
    """A book's text in which nothing can pose as a source's header, as the question, or as the end of the sources."""
    text = _LOOKS_LIKE_OURS.sub(lambda found: f"{found[1] or found[3] or ''}({found[2] or found[4]})", text)
    return _FENCE.sub("‹", text)


def _pages(first: Piece, last: Piece) -> str:
    if first.page is None:
        return ""
    end = last.page if last.last_page is None else last.last_page
    return _one_line(f"p. {first.page}" if end in (None, first.page) else f"pp. {first.page}–{end}")


def _trimmed(text: str) -> str:
    """An indented first line is code or verse, and keeps its indentation."""
    return text.rstrip().lstrip("\r\n")


def join_touching(pieces: Iterable[Piece]) -> list[tuple[Piece, ...]]:
    groups: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda each: each.key):
        if groups and (groups[-1][-1].owner, groups[-1][-1].end) == piece.key:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [tuple(group) for group in groups]


def render(runs: Sequence[Run]) -> str:
    """The context: books in the order of their best runs, and each book's runs in reading order."""

    def book_of(run: Run) -> str:
        book = run.pieces[0].node.book
        return book.id or book.title

    worst_first = sorted(runs, key=lambda run: -run.number)
    best_of_book = {book_of(run): run.number for run in worst_first}
    best_of_chapter = {run.pieces[0].owner: run.number for run in worst_first}

    def place(run: Run) -> tuple[int, bool, int, int, int]:
        first = run.pieces[0]
        book, chapter = best_of_book[book_of(run)], best_of_chapter[first.owner]
        return book, not isinstance(first.node, Summary), first.node.chapter_index, chapter, first.start

    return GAP.join(run.rendered for run in sorted(runs, key=place))


@lru_cache(maxsize=1024)
def _one_line(title: str) -> str:
    line = _FENCE.sub("‹", " ".join(title.split()))
    if len(line) <= _MAX_TITLE_CHARACTERS:
        return line
    at_word = shorten(line, _MAX_TITLE_CHARACTERS, placeholder="…")
    return at_word if len(at_word) > _MAX_TITLE_CHARACTERS // 2 else f"{line[: _MAX_TITLE_CHARACTERS - 1]}…"
