"""Places as people write them, which is a number beside a unit: "ch. 5", "the third letter", "III.i". Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from alexandria_li.text.numerals import NUMERAL, ORDINAL, value_of

LAST = "-1"

_SPELLINGS = (
    *("volume vol", "part pt", "book bk", "chapter ch chap", "section sec sect § §§", "aphorism aph", "paragraph para"),
    *("act", "scene sc", "letter", "canto", "stave", "page p pp pg", "source citation reference passage result"),
)
UNITS = {spelling: each.split()[0] for each in _SPELLINGS for spelling in each.split()}

_UNIT = f"(?:{'|'.join(sorted(UNITS, key=len, reverse=True))})"
_LEVEL = r"(?a:\d{1,3}|[ivxl]{1,7})"
_PLACE = re.compile(
    rf"""(?<![\w'’])(?:
      (?P<unit>{_UNIT})s?(?:\.?\ ?(?=[\d[#])|\.\ ?|\ )(?:no\.?\ ?|number\ |\#|\[)?(?P<number>{NUMERAL})\]?
      (?:\ ?(?P<join>[-–—&]|to\ |through\ |thru\ |and\ )\ ?(?:(?P=unit)\.?\ ?)?(?P<until>(?!i[\ '’]){NUMERAL}))?
    | (?:(?:the\ )?(?:first|opening)\ |(?<!the\ )(?<!-))
      (?P<count>(?!{ORDINAL}|i\ ){NUMERAL})\ (?P<counted>{_UNIT})s?\b
    | (?:the\ )?(?P<ordinal>{ORDINAL}|last(?!\ \w+\ (?:that\ )?(?:i|we)\b)|final|closing|opening)
      \ (?P<ordered>{_UNIT})\b(?!\ \d)
    | (?<![.$])(?P<dotted>{_LEVEL}(?:[.:]{_LEVEL}){{1,2}})\b(?!%)
    | \[(?P<source>\d{{1,3}})\]
    | (?:the\ )?(?:chapter|section)\ (?:(?:(?:called|titled|named|on|about)\ )?["“‘](?P<quoted>[^"”]+?)["”’](?!\w)
      | (?:called|titled|named|on)\ (?P<words>[\w\ -]+?)(?=\ (?:in|of|about|say)\b|[?.,]|$))
    | the\ (?P<customary>preface|introduction|foreword|prologue|epilogue|afterword)\b(?!\ (?:of|to)\ (?-i:[a-z]))
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PRONOUN_I = re.compile(r"I(?:['’]| (?!of|in|about|and|to|say|chapter|ch\b|sc|section)\w)", re.IGNORECASE)
_ENDS = {"last": LAST, "final": LAST, "closing": LAST, "opening": "1"}
_BETWEEN_STEPS = re.compile(r"[,.]? (of |in )?")


class Step(NamedTuple):
    """One level of a place: a number with or without its unit, or else words from a title."""

    unit: str
    number: str = ""
    title: str = ""


@dataclass(frozen=True)
class Place:
    """A place as it was named, outermost level first."""

    steps: tuple[Step, ...]
    text: str
    until: str = ""  # The number at which a range of them ends.

    @property
    def end(self) -> "Place":
        """The last place of a range."""
        last = self.steps[-1]._replace(number=self.until or self.steps[-1].number)
        return Place((*self.steps[:-1], last), self.text)


class Found(NamedTuple):
    start: int
    end: int
    places: tuple[Place, ...]  # Two in "chapters 2 and 5".


def find_places(text: str) -> list[Found]:
    """The places in a text, in order. "Book 2, chapter 3" and "chapter 3 of book 2" are one place each."""
    found: list[Found] = []
    for match in _PLACE.finditer(text):
        if match["number"] and _PRONOUN_I.match(text, match.start("number")):
            continue
        new, last = Found(*match.span(), tuple(_places(match))), found[-1] if found else None
        between = last and _BETWEEN_STEPS.fullmatch(text[last.end : new.start])
        if last and between and new.places[0].steps[0].unit not in {step.unit for step in last.places[0].steps}:
            outer, inner = (new, last) if between[1] else (last, new)
            whole, above = text[last.start : new.end], outer.places[0].steps
            nested = (replace(each, steps=(*above, *each.steps), text=whole) for each in inner.places)
            found[-1] = Found(last.start, new.end, tuple(nested))
        else:
            found.append(new)
    return found


def place_of(given: str) -> Place:
    """The place that an option names: a number, "Letter IV", or words from a title."""
    text = given.strip()
    for reading in (f"chapter {text}", text):
        if len(found := find_places(reading)) == 1 and found[0][:2] == (0, len(reading)):
            return found[0].places[-1]
    return Place((Step("", title=text),), text)


def _places(match: re.Match[str]) -> Iterator[Place]:
    unit = UNITS.get((match["unit"] or match["counted"] or match["ordered"] or "").lower(), "")
    if match["number"]:
        number, until = value_of(match["number"]), value_of(match["until"]) if match["until"] else ""
        is_pair = (match["join"] or "").lower().strip() in ("and", "&")
        yield Place((Step(unit, number),), match[0], "" if is_pair else until)
        yield from [Place((Step(unit, until),), match[0])] if is_pair else ()
    elif match["count"]:
        yield Place((Step(unit, "1"),), match[0], value_of(match["count"]))
    elif ordinal := (match["ordinal"] or "").lower():
        yield Place((Step(unit, _ENDS.get(ordinal) or value_of(ordinal)),), match[0])
    elif match["dotted"]:
        yield Place(tuple(Step("", value_of(each)) for each in match["dotted"].replace(":", ".").split(".")), match[0])
    elif match["source"]:
        yield Place((Step("source", match["source"]),), match[0])
    else:
        yield Place((Step("", title=match["quoted"] or match["words"] or match["customary"]),), match[0])
