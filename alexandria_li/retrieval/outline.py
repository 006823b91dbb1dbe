"""Places in a book's outline, and the stretches of passages that answer to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from alexandria_li.nodes import Address, BookInfo
from alexandria_li.parsers.editorial import is_editorial
from alexandria_li.readers.labels import label_of
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.grammar.places import LAST, UNITS, Place, Step
from alexandria_li.retrieval.index import Index
from alexandria_li.stores.texts import Heading, list_headings, list_numbered, list_pages, read_chapters
from alexandria_li.text.names import matching_titles
from alexandria_li.text.numerals import NUMERAL, value_of
from alexandria_li.text.sentences import split_sentences
from alexandria_li.text.words import fold

_SMALL = ("section", "aphorism", "paragraph")  # Words for a numbered piece inside a chapter.
_FEWEST_APHORISMS = 50  # Fewer numbered paragraphs are a list or two.
_HEADING_NUMBER = re.compile(rf"(?:(?P<unit>[^\W\d]+\.? |§ ?))??(?:the )?(?P<number>{NUMERAL})(?: ?$|[.:)—–]| )", re.I)

_WORDS_SHOWN = 5

_Trail = tuple[str, ...]


def headings_of(index: Index, book: BookInfo) -> list[Heading]:
    if index.is_legacy(book):
        return []
    headings = index.remembered(("headings", book.revision), lambda: list_headings(index.store, book), in_scope=False)
    if not book.stretch:
        return headings
    last = book.stretch.last
    own = (each for each in headings if book.title in each.breadcrumbs and each.first <= last)
    return [
        each._replace(chapter_end=min(each.chapter_end, last)) for each in own if each.chapter_end >= book.stretch.first
    ]


def locate(index: Index, book: BookInfo, place: Place) -> list[Span]:
    """The stretches of the book that answer to the place, in reading order. A book in volumes has several."""
    if place.until:
        return _range(locate(index, book, replace(place, until="")), locate(index, book, place.end))
    if not (headings := headings_of(index, book)):
        return []
    if (step := place.steps[-1]).unit == "page":
        pages = index.remembered(("pages", book.revision), lambda: list_pages(index.store, book), in_scope=False)
        return [Span(book, *pages[step.number], f"p. {step.number}")] if step.number in pages else []
    trails = next(filter(None, (_trails(headings, steps) for steps in _readings(place.steps))), [])
    return [span_under(book, headings, trail) for trail in trails]


def locate_paragraph(index: Index, book: BookInfo, place: Place) -> list[Span]:
    """As `locate`, in a book of aphorisms whose edition has not made headings of their numbers."""
    if place.until:
        return _range(*(locate_paragraph(index, book, each) for each in (replace(place, until=""), place.end)))
    *outer, step = place.steps
    if step.unit not in (*_SMALL, "") or index.is_legacy(book) or index.catalogue.entries[book.id].is_runbook:
        return []
    numbered = index.remembered(("numbered", book.revision), lambda: list_numbered(index.store, book), in_scope=False)
    around = locate(index, book, Place(tuple(outer), place.text)) if outer else []
    spans = [
        Span(book, first, last, " › ".join([*(each.label for each in around[:1]), f"§ {number}"]))
        for number, first, last in numbered
        if number == step.number
        and (not book.stretch or book.stretch.first <= first <= book.stretch.last)
        and (not outer or any(each.holds(book.id, first) for each in around[:1]))
    ]
    return spans if len(numbered) >= _FEWEST_APHORISMS else []


def read_so_far(index: Index, book: BookInfo, place: Place, *, is_read: bool = True) -> Span | None:
    """From the start of the work to the end of a place, or to just before it. None if the book has no such place.

    Of several places, it takes the first. An introduction is left out, since it tells the story.
    """
    wanted = place.end if is_read else replace(place, until="")
    spans = (headed := locate(index, book, wanted)) or locate_paragraph(index, book, wanted)
    if not spans and len(place.steps) > 1:  # Whatever came before "Book IV" comes before "Book IV, section 3".
        return read_so_far(index, book, Place(place.steps[:-1], place.text), is_read=False)
    if not spans:
        return None
    headings, end = headings_of(index, book), spans[0]
    first = min(_opening(headings), end.first)
    if is_read and headed and place.steps[-1].unit != "page":
        return Span(book, first, end.last, f"up to {end.label}")
    chapter, passage = end.last if is_read else end.first  # A page or a paragraph ends inside a passage.
    chapter_ends = (each.chapter_end for each in headings if each.chapter_end[0] < chapter)
    last = (chapter, passage - 1) if passage else max(chapter_ends, default=(0, -1))
    return Span(book, first, last, f"{'up to' if is_read else 'before'} {end.label}")


def read_up_to(index: Index, book_id: str, chapter_index: int, offset: int) -> Span | None:
    """From the start of the work to the end of the sentence at an offset. None if the book no longer has it."""
    entry = index.catalogue.entries.get(book_id)
    for chapter in read_chapters(index.store, entry, indexes=[chapter_index]) if entry else ():
        sentences = split_sentences(chapter.text, chapter.book.language or "en")
        end = next((each.end for each in sentences if each.end >= offset), len(chapter.text))
        first, last = _opening(headings_of(index, chapter.book)), (chapter_index, chapter.passage_at(end - 1))
        label = f"up to “…{' '.join(chapter.text[:end].split()[-_WORDS_SHOWN:])}” in {chapter.chapter_title}"
        return Span(chapter.book, first if first <= last else (0, 0), last, label, end)
    return None


def _opening(headings: Sequence[Heading]) -> Address:
    own = (each.first for each in headings if each.matter == "body" and not any(map(is_editorial, each.breadcrumbs)))
    return next(own, (0, 0))


def span_under(book: BookInfo, headings: Sequence[Heading], trail: _Trail) -> Span:
    """From a heading to the next one that is not under it."""
    start = next(at for at, each in enumerate(headings) if each.breadcrumbs[: len(trail)] == trail)
    after = (at for at in range(start, len(headings)) if headings[at].breadcrumbs[: len(trail)] != trail)
    stop = next(after, len(headings))
    last = headings[stop - 1].chapter_end
    if stop < len(headings) and (following := headings[stop].first)[0] == last[0]:
        last = max((following[0], following[1] - 1), headings[start].first)
    return Span(book, headings[start].first, last, " › ".join(each for each in trail if each != book.title))


def _range(firsts: Sequence[Span], lasts: Sequence[Span]) -> list[Span]:
    ranges = ((first, next((each for each in lasts if each.last >= first.last), first)) for first in firsts[:1])
    return [replace(first, last=last.last, label=f"{first.label} – {last.label}") for first, last in ranges]


def _readings(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """A number such as 3.1 is one heading's in a manual, and two levels' in a play."""
    yield steps
    if len(steps) > 1 and not any(step.unit for step in steps):
        yield [Step("section", ".".join(step.number for step in steps))]
    elif "." in steps[-1].number:
        yield [*steps[:-1], *(Step("", number) for number in steps[-1].number.split("."))]


def _trails(headings: Sequence[Heading], steps: Sequence[Step]) -> list[_Trail]:
    body = [each for each in headings if each.matter == "body"]
    levels = (each.breadcrumbs[:depth] for each in body for depth in range(1, len(each.breadcrumbs) + 1))
    trails, chapters = list(dict.fromkeys(levels)), [each.breadcrumbs for each in body if each.first[1] == 0]
    found: list[_Trail] = [()]
    for step in steps:
        below = [trail for trail in trails if any(trail[: len(top)] == top != trail for top in found)]
        found = _matching(below, step, chapters)
    return found


def _matching(trails: Sequence[_Trail], step: Step, chapters: Sequence[_Trail]) -> list[_Trail]:
    if step.title:
        titles = matching_titles(step.title, {trail[-1] for trail in trails})
        return [trail for trail in trails if trail[-1] in titles]
    own = [trail for trail in trails if not any(map(is_editorial, trail))] or trails
    labels = {trail: label for trail in own if (label := _label(trail[-1]))}
    for row in filter(None, _rows(labels, step.unit, chapters)):
        if found := row[-1:] if step.number == LAST else [each for each in row if labels[each][1] == step.number]:
            return found
        if step.unit not in (*_SMALL, ""):
            return []  # The book counts so, and has no such number.
    unnumbered = [trail for trail in dict.fromkeys(chapters) if trail in own]
    is_counted = step.unit == "chapter" and step.number.lstrip("-").isdigit() and step.number != "0"
    position = max(int(step.number) - 1, -1) if is_counted else len(unnumbered)
    return unnumbered[position:][:1]


def _rows(labels: dict[_Trail, tuple[str, str]], unit: str, chapters: Sequence[_Trail]) -> Iterator[list[_Trail]]:
    """The runs of headings that a unit may count: the book's own word, its bare numbers, then its other words."""
    bare = [trail for trail, (called, _) in labels.items() if not called or called in _SMALL] if unit else [*labels]
    if unit:
        yield [trail for trail, (called, _) in labels.items() if called == unit]
    if unit == "chapter":
        yield [trail for trail in bare if trail in chapters and not labels[trail][0]]
        of_chapters = {called for trail, (called, _) in labels.items() if trail in chapters}  # Small ones are merged.
        yield [trail for trail, (called, _) in labels.items() if called in of_chapters]
        yield bare
    elif unit in (*_SMALL, "part", ""):
        for depth in sorted({len(trail) for trail in bare}, reverse=unit in _SMALL):
            yield [trail for trail in bare if len(trail) == depth]


def _label(title: str) -> tuple[str, str] | None:
    """The unit and the number with which a heading begins."""
    if not (found := _HEADING_NUMBER.match(title.strip())):
        return None
    unit = fold(found["unit"] or "").rstrip(".")
    is_word = found[0].endswith(" ") and not found["number"][0].isdigit()  # "I Am Born", "One Day".
    if not unit and is_word:
        counted = fold(title[found.end() :]).partition(" ")[0].rstrip(".:")  # "First Part".
        return (UNITS[counted], value_of(found["number"])) if counted in UNITS else None
    is_a_unit = not unit or unit in UNITS or label_of(title)
    return (UNITS.get(unit, unit), value_of(found["number"])) if is_a_unit else None
