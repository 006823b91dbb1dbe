"""The author that a title page names. No author is better than a wrong one."""

import re
from itertools import pairwise, takewhile

import regex

from alexandria_li.readers.pdf.page import Line
from alexandria_li.readers.pdf.spelling import english_uses

_BY = re.compile(
    r"(?:(?:written|prepared|an? \w+) )?(?:by|von|par|por|door|av|af|authors?|autor|auteur)\b(?::?;? |:?$)", re.I
)
_BY_ALONE = re.compile(r"\bby:?$", re.IGNORECASE)
_OTHER_ROLE = re.compile(
    r"\b(?:edit|translat|illustrat|publish|print|design|foreword|preface|introduc(?:tion and|ed)|with an? |revised|"
    r"compiled|select|photograph|cover|copyright|sponsor|approv|supervis|review|dedicat|memory|herausg|übersetz|"
    r"tradu[ic]|funded|issued)|©|^(?:to|for)$|^introduction$|^notes$",
    re.IGNORECASE,
)
_NO_PERSON = re.compile(
    r"\b(?:the|an?(?!\.)|of|for|in|on|to|press|books?|publish\w*|verlag|sons|co|company|ltd|inc|llc|gmbh|university|"
    r"college|institute|society|department|edition|volume|series|same|author|order|permission|appointment)\b",
    re.IGNORECASE,
)
_PART = r"\p{Lu}(?:[\p{L}'’-]+|\.(?:-?\p{Lu}\.)*)"
_PARTICLE = r"(?:van|von|der?|den|del|della|d[aiu]|dos|l[ae]|ter|bin|ibn|al|y)"
_NAME = regex.compile(rf"{_PART}(?: (?:{_PARTICLE} )*{_PART}){{1,4}}")
_HONOURS = regex.compile(r"^(?:(?:dr|prof|rev|mrs?|ms)\.? )+|,? (?:(?:\p{L}{1,2}\.){2,}|PhD|MD)|[^\p{L}.]+$", regex.I)
_BETWEEN_NAMES = re.compile(r"[,;]? (?:and|und|et|&);? |[,;] ", re.IGNORECASE)
_LINES_BELOW = 3  # Lines below the title, within which a name stands if no "by" announces it.
_WIDEST_STEP = 2  # Ems between the baselines of a list of names.
_COMMON_WORD = 12_000  # Uses in the dictionary's corpus. Given names have fewer.


def printed_author(page: list[Line], title: list[Line], text: str, language: str) -> str | None:
    """The names after "by" on this page, else a name next to the title. `text` is the whole book's."""
    bylines = [
        names
        for index, line in enumerate(page)
        if (by := _BY.match(line.text)) and not (index and _gives_another_role(page[index - 1], title))
        if (names := _names_from(page[index:], by.end()))
    ]
    if bylines or not title:
        return "; ".join(bylines[0]) if len(bylines) == 1 else None  # Several are those of an anthology's pieces.
    first, last = page.index(title[0]), page.index(title[-1])
    for index in [*range(last + 1, min(last + 1 + _LINES_BELOW, len(page))), *range(first)[-1:]]:
        around = [line for line in page[max(index - 1, 0) : index + 2] if line is not page[index]]
        if any(_gives_another_role(line, title) or _BY_ALONE.search(line.text) for line in around):
            continue
        names = list(takewhile(lambda name: _is_a_person(name, text, language), _names_from(page[index:], 0)))
        if names:
            return "; ".join(names)
    return None


def _gives_another_role(line: Line, title: list[Line]) -> bool:
    """As "Translated from the French" does, to the name on the next line."""
    is_whole = re.search(r"\bby \w|edition|\d{4} \w", line.text, re.IGNORECASE)
    return line not in title and bool(_OTHER_ROLE.search(line.text)) and not is_whole


def _names_from(lines: list[Line], start: int) -> list[str]:
    """The names from that character on, and on the lines in the same type that follow closely."""
    if start == len(lines[0].text):
        return _names_from(lines[1:], 0) if lines[1:] else []
    names = _names_in(lines[0].text[start:])
    for above, line in pairwise(lines if names else []):
        more = _names_in(re.sub(r"(?i)^(?:and|&) ", "", line.text))
        is_joined = re.search(r"(?i)(?:,| and)$", above.text) or re.match(r"(?i)(?:and|&)\b", line.text)
        is_listed = line.style == above.style and line.baseline - above.baseline < _WIDEST_STEP * line.size
        if not (
            is_joined or above.text.lower() == "and" or (is_listed and more and not english_uses(more[0].split()[-1]))
        ):
            break
        names += more
    return names


def _names_in(text: str) -> list[str]:
    names = _BETWEEN_NAMES.split(re.sub(r"(?i),? and$", "", _HONOURS.sub("", text)))
    names = [re.sub(r"(?<=\w\w)\.$", "", name.title() if name.isupper() else name) for name in names]
    return list(takewhile(lambda name: _NAME.fullmatch(name) and not _NO_PERSON.search(name), names))


def _is_a_person(name: str, text: str, language: str) -> bool:
    """Whether words in the shape of a name are one, and not a subtitle or a place."""
    if re.search(rf"(?:©|copyright)[\W\d]*(?:by )?{re.escape(name)}", text, re.IGNORECASE) or ". " in name:
        return True
    words = [word for word in name.split() if word[0].isupper()]
    if language == "de" or any(re.search(rf"\b{re.escape(word.lower())}\b(?![.@]\w)", text) for word in words):
        return False  # In German every noun looks like a name.
    return not english_uses(words[-1]) and english_uses(words[0]) < _COMMON_WORD
