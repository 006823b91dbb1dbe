"""Places in a book as readers name them: "chapter 5", "the third letter", "aphorism 146", "the preface"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from alexandria_li.nodes import BookInfo
from alexandria_li.parsers.editorial import is_editorial
from alexandria_li.readers.labels import label_of
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Span
from alexandria_li.stores.texts import Heading, list_headings
from alexandria_li.text.names import matching_titles
from alexandria_li.text.numerals import NUMERAL, ORDINAL, value_of
from alexandria_li.text.words import fold

_SMALL = ("section", "aphorism", "paragraph", "§")  # Words for a numbered piece inside a chapter.
_UNIT = r"(?:chapter|ch\b\.?|book|part|volume|act|scene|letter|canto|stave|section|aphorism|paragraph|§)"
_UNITS = rf"(?P<unit>{_UNIT})s?"
_NUMBERED = re.compile(
    rf"(?<!\w)(?:{_UNITS} ?(?:no\.? ?|number |#)?(?P<number>{NUMERAL})"
    rf"(?: ?(?P<join>-|–|to|through|and) ?(?P<until>{NUMERAL}))?"
    rf"|(?:the )?(?P<ordinal>{ORDINAL}|last|final|opening) (?P<counted>{_UNIT})\b)",
    re.IGNORECASE,
)
_PRONOUN_I = re.compile(r"I(?:['’]| (?!of|in|about|and|to|say|chapter|scene|section)\w)", re.IGNORECASE)
_BETWEEN_STEPS = re.compile(r",? (?:of |in )?")
_TITLED = re.compile(
    r"\b(?:the )?(?:(?:chapter|section) (?:(?:called|titled|named|on|about) )?[\"“‘](?P<quoted>[^\"”]+?)[\"”’](?!\w)"
    r"|(?:chapter|section) (?:called|titled|named|on) (?P<words>[\w -]+?)(?= (?:in|of|about|say)\b|[?.,]|$)"
    r"|(?<=the )(?P<customary>preface|introduction|foreword|prologue|epilogue|afterword)\b(?! (?:of|to) [a-z]))",
    re.IGNORECASE,
)
_READ_SO_FAR = re.compile(
    r"(?:\b(?:(?:but|and|as|since) )?I(?:['’]ve|['’]m| have| am)?(?: only| just| currently| now)* "
    r"(?:read|reading|got|gotten|finished|reached|on|at|in|(?=up to))(?: only)?"
    r"(?: (?:up (?:to|until)|as far as|through|until|to))?|\b(?:only )?(?:up (?:to|until)|as far as)"
    r"|\b(?:no spoilers|nothing|don['’]t spoil(?: anything)?) (?:after|past|beyond))(?: the end of)? ?$",
    re.IGNORECASE,
)
_NO_SPOILERS = re.compile(
    r"[,;]? ?(?:so )?(?:please )?\b(?:no|without|avoid) spoilers?(?:,? please)?[.!]?", re.IGNORECASE
)
_HEADING_NUMBER = re.compile(rf"(?:(?P<unit>[^\W\d]+\.? |§ ?))??(?:the )?(?P<number>{NUMERAL})(?: ?$|[.:)—–]| )", re.I)


class Step(NamedTuple):
    """One level of a place: a unit and its number, or else words from a title."""

    unit: str
    number: str = ""  # "-1" is the last.
    title: str = ""


@dataclass(frozen=True)
class Reference:
    """A place as it was named, outermost level first."""

    steps: tuple[Step, ...]
    text: str
    until: str = ""  # The number at which a range of them ends.
    is_limit: bool = False  # The reader has got this far.


def take_references(question: str) -> tuple[list[Reference], str]:
    """The places that a question names, and the question without them."""
    references: list[Reference] = []
    cuts: list[tuple[int, int]] = []
    for found in _NUMBERED.finditer(question):
        if found["number"] and _PRONOUN_I.match(question, found.start("number")):
            continue
        step = _step(found)
        if cuts and (between := _BETWEEN_STEPS.fullmatch(question[cuts[-1][1] : found.start()])):
            earlier = references[-1]  # "Book 2, chapter 3", or "chapter 3 of book 2".
            steps = (step, *earlier.steps) if between[0].strip(", ") else (*earlier.steps, step)
            references[-1] = replace(earlier, steps=steps, text=earlier.text + between[0] + found[0])
            cuts[-1] = (cuts[-1][0], found.end())
            continue
        so_far = _READ_SO_FAR.search(question, 0, found.start())
        until = value_of(found["until"]) if found["until"] else ""
        if until and (found["join"] or "").lower() == "and" and not so_far:
            references.append(Reference((step._replace(number=until),), found[0]))
            until = ""
        if so_far and found["ordinal"] is None and until:
            step, until = step._replace(number=until), ""
        references.append(Reference((step,), found[0], until, is_limit=bool(so_far)))
        cuts.append((so_far.start() if so_far else found.start(), found.end()))
    if not references and (titled := _TITLED.search(question)):
        title = titled["quoted"] or titled["words"] or titled["customary"]
        references, cuts = [Reference((Step("", title=title),), titled[0])], [titled.span()]
    for start, end in reversed(cuts):
        question = re.sub(r"\b(?:in|of|from) $", "", question[:start]) + question[end:]
    return references, " ".join(_NO_SPOILERS.sub("", question).split()).strip(" ,.")


def limit_in(question: str) -> Reference | None:
    """How far the question says that its writer has read."""
    return next((each for each in take_references(question)[0] if each.is_limit), None)


def reference_of(given: str) -> Reference:
    """The place that an option names: a number, "Letter IV", or words from a title."""
    text = given.strip()
    for reading in (text, f"chapter {text}"):
        references, rest = take_references(reading)
        if len(references) == 1 and not rest:
            return replace(references[0], text=reading)
    return Reference((Step("", title=text),), text)


def _step(found: re.Match[str]) -> Step:
    unit = (found["unit"] or found["counted"]).lower()
    ordinal = {"last": "-1", "final": "-1", "opening": "1"}.get((found["ordinal"] or "").lower())
    return Step("chapter" if unit in ("ch", "ch.") else unit, ordinal or value_of(found["number"] or found["ordinal"]))


def headings_of(index: Index, book: BookInfo) -> list[Heading]:
    if index.is_legacy(book):
        return []
    return index.remembered(("headings", book.revision), lambda: list_headings(index.store, book), in_scope=False)


def locate(index: Index, book: BookInfo, reference: Reference) -> list[Span]:
    """The stretches of the book that answer to the reference, in reading order. A book in volumes has several."""
    headings = headings_of(index, book)
    spans = [span_under(book, headings, trail) for trail in _trails(headings, reference.steps)]
    if spans and reference.until:
        last_step = reference.steps[-1]._replace(number=reference.until)
        ends = (span_under(book, headings, each) for each in _trails(headings, (*reference.steps[:-1], last_step)))
        end = next((each for each in ends if each.last >= spans[0].last), spans[0])
        return [replace(spans[0], last=end.last, label=f"{spans[0].label} – {end.label}")]
    return spans


def span_under(book: BookInfo, headings: Sequence[Heading], trail: tuple[str, ...]) -> Span:
    """From a heading to the next one that is not under it."""
    start = next(at for at, each in enumerate(headings) if each.breadcrumbs[: len(trail)] == trail)
    after = (at for at in range(start, len(headings)) if headings[at].breadcrumbs[: len(trail)] != trail)
    stop = next(after, len(headings))
    last = headings[stop - 1].chapter_end
    if stop < len(headings) and (following := headings[stop].first)[0] == last[0]:
        last = max((following[0], following[1] - 1), headings[start].first)
    return Span(book, headings[start].first, last, " › ".join(each for each in trail if each != book.title))


def all_trails(headings: Sequence[Heading]) -> list[tuple[str, ...]]:
    """The breadcrumbs of every heading and of each level above one, in reading order."""
    trails = (each.breadcrumbs[:depth] for each in headings for depth in range(1, len(each.breadcrumbs) + 1))
    return list(dict.fromkeys(trails))


def _trails(headings: Sequence[Heading], steps: Sequence[Step]) -> list[tuple[str, ...]]:
    trails = all_trails([each for each in headings if each.matter == "body"])
    chapters = [each.breadcrumbs for each in headings if each.first[1] == 0 and each.matter == "body"]
    found: list[tuple[str, ...]] = [()]
    for step in steps:
        below = [trail for trail in trails if any(trail[: len(top)] == top != trail for top in found)]
        found = _matching(below, step, chapters)
    return found


def _matching(
    trails: Sequence[tuple[str, ...]], step: Step, chapters: Sequence[tuple[str, ...]]
) -> list[tuple[str, ...]]:
    if step.title:
        titles = matching_titles(step.title, {trail[-1] for trail in trails})
        return [trail for trail in trails if trail[-1] in titles]
    own = [trail for trail in trails if not any(map(is_editorial, trail))] or trails
    labels = {trail: label for trail in own if (label := _label(trail[-1]))}
    bare = [trail for trail, (unit, _) in labels.items() if unit in ("", "§")]
    depths = sorted({len(trail) for trail in bare}, reverse=step.unit in _SMALL)
    of_chapters = [trail for trail in bare if trail in chapters]
    # The book's own word first, then its bare numbers, then whatever else it calls its chapters.
    rows = [[trail for trail, (unit, _) in labels.items() if unit == step.unit]]
    rows += [of_chapters] if step.unit == "chapter" else []
    rows += ([trail for trail in bare if len(trail) == depth] for depth in depths if step.unit in (*_SMALL, "part"))
    if step.unit == "chapter":
        called = {unit for trail, (unit, _) in labels.items() if trail in chapters}  # Small ones have been merged.
        rows += [[trail for trail, (unit, _) in labels.items() if unit in called], bare]
    for row in filter(None, rows):
        if found := row[-1:] if step.number == "-1" else [each for each in row if labels[each][1] == step.number]:
            return found
        if step.unit not in _SMALL:
            return []  # The book counts so, and has no such number.
    unnumbered = [trail for trail in dict.fromkeys(chapters) if trail in own]
    is_counted = step.unit == "chapter" and step.number.lstrip("-").isdigit() and step.number != "0"
    position = max(int(step.number) - 1, -1) if is_counted else len(unnumbered)
    return unnumbered[position:][:1]


def _label(title: str) -> tuple[str, str] | None:
    """The unit and the number with which a heading begins."""
    if not (found := _HEADING_NUMBER.match(title.strip())):
        return None
    unit = fold(found["unit"] or "").rstrip(".")
    is_word = found[0].endswith(" ") and not found["number"][0].isdigit()  # "I Am Born", "One Day".
    if not unit and is_word:
        counted = re.match(_UNIT, title[found.end() :], re.IGNORECASE)  # "First Part".
        return (counted[0].lower(), value_of(found["number"])) if counted else None
    is_a_unit = not unit or re.fullmatch(_UNIT, unit) or label_of(title)
    return ({"ch": "chapter", "chap": "chapter"}.get(unit, unit), value_of(found["number"])) if is_a_unit else None
