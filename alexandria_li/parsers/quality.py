"""How well a book was read: how much of it is searched, how sure its chapters are, and what looks wrong."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from alexandria_li.book import UNKNOWN_AUTHOR, Book
from alexandria_li.parsers.chapters import FALLBACK, Chapter, Outline
from alexandria_li.parsers.chapters.doubts import structure_doubts
from alexandria_li.parsers.chapters.measures import is_printed, prose_length
from alexandria_li.readers.gutenberg import gutenberg_matter
from alexandria_li.readers.labels import is_boilerplate, is_index

_MUCH_PROSE = 3000  # Characters.
_SHORTEST_BOOK = 100_000  # Characters. Shorter documents are often unsigned.
_SAMPLES, _SAMPLE_CHARACTERS = 50, 4000
# What is wrong, how it shows, and the share of the text above which it is no accident.
_GARBLINGS = (
    ("some letters were lost", re.compile(r"\ufffd|\(cid:\d+\)"), 0.001),
    ("it was saved in the wrong encoding", re.compile("[ÃÂÐÑÅÄ][\xa1-\xbf€‚„†‡‰‹™›]|â€."), 0.0001),
    ("its words run together", re.compile(r"(?<!\S)[A-Za-z][a-z]{35,}"), 0.05),
    ("its words are spelled out letter by letter", re.compile(r"(?<!\S)(?:[A-Za-z] ){8,}"), 0.1),
)


@dataclass(frozen=True)
class Quality:
    """Its fields are those of a manifest entry."""

    searchable_share: float
    structure_confidence: float
    reading_warnings: Sequence[str]


def assess(book: Book, outline: Outline, searched: Sequence[Chapter]) -> Quality:
    """The quality of a reading in which these of the outline's chapters are searched."""
    body = [chapter for chapter in outline.chapters if chapter.matter == "body"]
    starts = {chapter.start for chapter in searched}
    left_out = [chapter for chapter in outline.chapters if chapter.start not in starts and chapter.matter != "body"]
    doubts = [] if book.layout.markdown else structure_doubts(book, body, outline.method == FALLBACK)
    confidence = 0 if outline.method == FALLBACK else _confidence(book, body) / 2 ** len(doubts)
    return Quality(
        searchable_share=round(1 - sum(each.end - each.start for each in left_out) / max(len(book.text), 1), 3),
        structure_confidence=round(confidence, 2),
        reading_warnings=list(
            filter(None, [*book.warnings, _hidden(book, left_out), *doubts, _anonymous(book), *_garbled(book.text)])
        ),
    )


def _confidence(book: Book, chapters: Sequence[Chapter]) -> float:
    """The share of these checks that its chapters pass: in the contents or markup, printed there, and unique."""
    layout, paths = book.layout, Counter(chapter.breadcrumbs for chapter in chapters)
    marked = {each.offset for each in (*layout.toc, *layout.headings)}
    checks = [
        check
        for chapter in chapters
        for offset in [chapter.places[chapter.own_place].offset]
        for check in (offset in marked, is_printed(chapter.title, book.text, offset), paths[chapter.breadcrumbs] == 1)
    ]
    return fmean(checks or [0])


def _hidden(book: Book, left_out: Sequence[Chapter]) -> str | None:
    """A licence is prose too, and an index may pass for it, but nobody misses them."""
    if not left_out:
        return None
    text, licences = book.text, gutenberg_matter(book.text)
    sizes = {
        each: prose_length(text, each.start, each.end)
        for each in left_out
        if not (is_boilerplate(each.title) or is_index(each.title))
        and not any(start <= each.end - 1 < end for start, end, _ in licences)
    }
    if (hidden := sum(sizes.values())) < _MUCH_PROSE or 20 * hidden < len(text):
        return None
    return (
        f"Prose that makes {hidden / len(text):.0%} of it was taken for front or back matter and is not searched, "
        f"most of all “{max(sizes, key=sizes.__getitem__).title}”. Set ALEXANDRIA_INDEX_ALL_MATTER=true to include it."
    )


def _anonymous(book: Book) -> str | None:
    if book.author != UNKNOWN_AUTHOR or book.layout.markdown or len(book.text) < _SHORTEST_BOOK:
        return None
    if book.credits.translators or book.credits.editors:  # It has a name to be cited by.
        return None
    return "It names no author, so references to it have none. If it has one, set that in Calibre or in the file."


def _garbled(text: str) -> Iterator[str]:
    starts = range(0, len(text), max(len(text) // _SAMPLES, _SAMPLE_CHARACTERS))
    sample = " ".join(text[start : start + _SAMPLE_CHARACTERS] for start in starts)
    for fault, pattern, most in _GARBLINGS:
        found = pattern.findall(sample)
        if len(found) > 2 and sum(map(len, found)) > most * len(sample):
            yield f"Its text looks garbled: {fault}, as in “{found[0][:40]}”. Get a better copy."
