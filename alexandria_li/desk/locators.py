"""The place by which scholars cite a passage, from its page or its headings. Pure functions."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from alexandria_li.operations.references import Work, as_title
from alexandria_li.readers.labels import label_of
from alexandria_li.text.numerals import NUMERAL, value_of
from alexandria_li.text.words import words
from alexandria_li.text.works import without_number

_UNITS = {"volume": "vol.", "part": "pt.", "book": "bk.", "chapter": "ch.", "section": "sec.", "decimal": "sec."}
_OWN_UNIT = re.compile(r"\b(?:canto|letter|lecture|lesson|stave|article)\b", re.IGNORECASE)
_OTHER_UNIT = re.compile(rf"(verse|aphorism|sonnet|psalm|proposition|question)\s+({NUMERAL})", re.IGNORECASE)
_VERSE = re.compile(r"(\d{1,3}):(\d{1,3})(?=\s|$)")
_VERSE_MARK = re.compile(rf"(?<!\S){_VERSE.pattern}")
_FEWEST_VERSES = 5
_BEFORE_A_SCENE = re.compile(r"^.{1,12}?(?=\bscene\b)", re.IGNORECASE)
_BEFORE_A_BOOKS_NAME = re.compile(r"^(?:.* called |the gospel according to (?:saint |st\. )?|the book of )", re.I)
_LONGEST_HEADING = 8  # Words.


class _Step(NamedTuple):
    """A numbered heading, or with no `unit` the name of any other."""

    unit: str
    value: str

    def __str__(self) -> str:
        return f"{self.unit} {self.value}" if self.unit else f"“{_shortened(self.value)}”"


def locator(work: Work, headings: Sequence[str]) -> str:
    """Such as "3.1", "bk. 2, ch. 4", "Genesis 1:3" or “Preface”. It is empty if no heading lies below the title."""
    titles = [words(without_number(each)) for each in (work.title, work.volume) if each]
    titles += [["the", *each] for each in titles]
    own = [index for index, each in enumerate(headings) if words(without_number(each)) in titles]
    steps: list[_Step] = []
    for heading in filter(words, headings[own[-1] + 1 if own else 0 :]):
        steps.append(_step(heading, steps))
    units = {step.unit: step.value for step in steps}
    if "act" in units and "scene" in units:
        return listed([*_above(steps, "act")[-1:], f"{units['act']}.{units['scene']}"])
    if verse := _verse(headings[-1] if headings else "", units):
        book = _BEFORE_A_BOOKS_NAME.sub("", next((step.value for step in reversed(steps) if not step.unit), ""))
        return f"{'Psalm' if 'psalm' in units else book} {verse}".strip()
    return listed(_telling(steps))


def verse_at(chapter: str, offset: int) -> str | None:
    """The "3:16" in force at an offset, in a text that numbers its verses so. Times of day do not count up from 1."""
    marks = list(_VERSE_MARK.finditer(chapter))
    in_turn = sum(after[2] == "1" or int(after[2]) == int(before[2]) + 1 for before, after in pairwise(marks))
    if len(marks) < _FEWEST_VERSES or marks[0][2] != "1" or in_turn < 0.9 * (len(marks) - 1):
        return None
    return next((each[0] for each in reversed(marks) if each.start() <= offset), None)


def _telling(steps: Sequence[_Step]) -> list[_Step]:
    """The numbers, and the one name that they need if they cannot find the place alone."""
    numbered = [index for index, step in enumerate(steps) if step.unit]
    is_coarse = not numbered or steps[numbered[-1]].unit in ("vol.", "pt.")
    # Numbers may start again under each name: “Purgatorio,” canto 16.
    named = [index for index, step in enumerate(steps) if not step.unit and (is_coarse or index < numbered[-1])]
    return [steps[index] for index in sorted([*numbered, *named[-1:]])]


def listed(parts: Iterable[object]) -> str:
    """The parts of a citation with commas between them, which go inside a quotation mark."""
    return ", ".join(map(str, filter(None, parts))).replace("”,", ",”")


def _step(heading: str, above: list[_Step]) -> _Step:
    if found := _OTHER_UNIT.match(heading):
        return _Step(found[1].lower(), value_of(found[2]))
    if _VERSE.match(heading):
        return _Step("verses", heading)
    if above and above[-1].unit == "act":
        heading = _BEFORE_A_SCENE.sub("", heading)  # Some editions repeat the act: "II. 1 Scene I".
    label = label_of(heading)
    if label is None or label.number is None:
        return _Step("", as_title(heading).strip('“”"'))
    numbering, number = heading.removesuffix(label.name), str(label.number)
    if label.kind == "decimal":  # "2.3.4" holds the numbers of all that is above it.
        above.clear()
        return _Step("sec.", "".join(re.findall(r"\d+(?:\.\d+)*", numbering)[:1]))
    if found := _OWN_UNIT.search(numbering):
        return _Step(found[0].lower(), number)
    if label.kind not in ("roman", "number"):
        return _Step(_UNITS.get(label.kind, label.kind), number)
    # A bare number is a scene in an act, a section in a chapter, and otherwise as a rule a chapter.
    outer = above[-1].unit if above else None
    is_a_chapter = outer is None or (outer in ("vol.", "pt.", "bk.") and (label.kind == "roman" or label.name))
    return _Step("scene" if outer == "act" else "ch." if is_a_chapter else "sec.", number)


def _above(steps: Sequence[_Step], unit: str) -> Sequence[_Step]:
    return steps[: [step.unit for step in steps].index(unit)]


def _verse(heading: str, units: dict[str, str]) -> str | None:
    chapter = units.get("ch.") or units.get("psalm")
    if found := _VERSE.match(heading):
        return found[0]
    return f"{chapter}:{units['verse']}" if chapter and "verse" in units else None


def _shortened(heading: str) -> str:
    said = heading.split()
    return " ".join(said) if len(said) <= _LONGEST_HEADING else f"{' '.join(said[:_LONGEST_HEADING]).rstrip(',;:.')} …"
