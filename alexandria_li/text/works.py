"""What people call a work that is printed in a volume of several. Pure functions."""

import re

from alexandria_li.text.names import title_forms
from alexandria_li.text.numerals import NUMERAL
from alexandria_li.text.words import spelled_out

_KIND_OF_WORK = re.compile(
    r"(?:the )?(?:tragedy|comedy|(?:tragical )?history|life(?: and death)?|adventure) of (?=\w)", re.I
)
_ARTICLE_OR_RANK = re.compile(r"the |king (?=\w+ )")  # "John" alone is no name for King John.
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii")
_PART_OF = re.compile(rf"(?:the )?({'|'.join(_ORDINALS)}) part of ")
_REGNAL = re.compile(rf"((?:king )?\w+) the ({'|'.join(_ORDINALS)})")
_NUMBER_IN_VOLUME = re.compile(rf"(?:(?:book|part|volume|vol\.) (?:the )?)?{NUMERAL} ?[.:—–] ?(?=\D)", re.IGNORECASE)


def without_number(title: str) -> str:
    """A work's own title: "Michaelmas" for "Book Two: Michaelmas"."""
    return title[found.end() :] if (found := _NUMBER_IN_VOLUME.match(title)) else title


def without_kind(title: str) -> str:
    """The title by which a play is cited: "King Lear" for "The Tragedy of King Lear"."""
    return title[found.end() :] if (found := _KIND_OF_WORK.match(title)) else title


def work_title_forms(title: str) -> set[str]:
    """A title's forms, and those by which it is cited: "The Life of King Henry the Fifth" is also "henry v"."""
    forms = {spelled_out(title), *title_forms(without_number(title))}
    for pattern in (_PART_OF, _KIND_OF_WORK, _ARTICLE_OR_RANK):
        forms |= {form[found.end() :] for form in forms if (found := pattern.match(form))}
    forms |= {form for each in forms for form in _with_regnal_number(each)}
    if part := _PART_OF.match(spelled_out(title)):
        numbers, wholes = _written(part[1]), [form for form in forms if not _PART_OF.match(form)]
        forms |= {f"{whole} part {number}" for whole in wholes for number in numbers}
        forms |= {f"{numbers[0]} {whole}" for whole in wholes}
    return forms


def _with_regnal_number(form: str) -> list[str]:
    found = _REGNAL.fullmatch(form)
    return [f"{found[1]} {number}" for number in _written(found[2])[:2]] if found else []


def _written(ordinal: str) -> tuple[str, str, str]:
    """Its number in digits, as a Roman numeral and as a word."""
    index = _ORDINALS.index(ordinal)
    return str(index + 1), _ROMAN[index], _CARDINALS[index]
