"""Headings in text that has no markup: "CHAPTER IV", "第四回", an underlined line, a line in capitals."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from alexandria_li.book import Heading
from alexandria_li.readers.labels import label_of, letters, role_of, without_ornaments

_LONGEST_LINE = 160
_LONGEST_NAME = 80
_RUNNING_HEAD_REPEATS = 3
_LIST_GAP = 200  # Headings closer than this, in characters, have no chapter between them.

_NUMERALS = ("roman", "number", "decimal")
_PARAGRAPH = re.compile(r"^[^\S\n]*\S.*(?:\n[^\S\n]*\S.*)*", re.MULTILINE)
_RULE = re.compile(r"([=~*#-])\1{2,}")
_PAGE_NUMBER = re.compile(r"[-\t ]*\d+[- ]*$", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.,;:!?—。，；！？][\"'”’»«」)]*$|[\"”»«」]$")


class _Paragraph(NamedTuple):
    start: int
    end: int
    lines: list[str]
    blank_lines_before: int


class _Ruled(NamedTuple):
    title: str
    style: str  # Its rules.


def line_headings(text: str, start: int = 0, end: int | None = None) -> list[Heading]:
    """The headings between two offsets. Only underlining gives depth: numbering is ranked later."""
    paragraphs = list(_paragraphs(text, start, len(text) if end is None else end))
    usual_gap = sorted(each.blank_lines_before for each in paragraphs)[len(paragraphs) // 2 :][:1]
    rules: list[str] = []
    headings: list[Heading] = []
    name_start = None
    for index, paragraph in enumerate(paragraphs):
        lines = paragraph.lines
        if paragraph.start == name_start or len(lines[0]) > _LONGEST_LINE:
            continue
        if ruled := _ruled(lines):
            rules += [] if ruled.style in rules else [ruled.style]
            headings.append(Heading(paragraph.start, ruled.title, rules.index(ruled.style) + 1))
        elif title := _title(paragraph, is_set_off=[paragraph.blank_lines_before] > usual_gap):
            following = paragraphs[index + 1 : index + 3]
            if len(lines) == 1 and len(following) == 2 and _is_name(following[0], of=title):
                title, name_start = _named(title, following[0].lines[0]), following[0].start
            headings.append(Heading(paragraph.start, " ".join(title.split()), 1))
    headings = _without_false_numerals(text, _without_running_heads(_without_contents(headings)))
    return _with_subheadings_lowered(headings)


def _paragraphs(text: str, start: int, end: int) -> Iterator[_Paragraph]:
    previous_end = None
    for found in _PARAGRAPH.finditer(text, start, end):
        gap = 9 if previous_end is None else text.count("\n", previous_end, found.start()) - 1
        yield _Paragraph(*found.span(), [line.strip() for line in found[0].split("\n", 4)], gap)
        previous_end = found.end()


def _ruled(lines: list[str]) -> _Ruled | None:
    """A line with a rule under it, and perhaps one over it. A rule of any length serves if nothing follows."""
    over = lines[0][0] if _RULE.fullmatch(lines[0]) else ""
    title, rule, *rest = [*lines[len(over) :], "", ""]
    if not _RULE.fullmatch(rule) or not any(map(str.isalpha, title)):
        return None
    fits = abs(len(rule) - len(title)) <= max(3, len(title) // 2)
    stands_alone = (over or not any(rest)) and len(title) <= _LONGEST_NAME and _reads_as_name(title)
    return _Ruled(title.strip(f"{rule[0]} "), over + rule[0]) if fits or stands_alone else None


def _title(paragraph: _Paragraph, is_set_off: bool) -> str | None:
    first, rest = without_ornaments(paragraph.lines[0]), paragraph.lines[1:]
    label = label_of(first)
    if role_of(first):
        is_over_prose = rest and first.isupper() and len(rest[0]) > _LONGEST_NAME
        return first if not rest or is_over_prose or role_of(first) == "contents" else None
    if label is None:
        is_alone = is_set_off and not rest and len(first) <= _LONGEST_NAME
        return first if is_alone and first.isupper() and first[0].isalpha() and first[-1] != "," else None
    if any((other := label_of(line)) and other.kind == label.kind for line in rest):
        return None  # A list.
    if label.kind in _NUMERALS:
        if len(rest) == 1 and not label.name and _is_title_case(rest[0]):
            return _named(first, rest[0])
        is_title = len(label.name) <= _LONGEST_NAME and not _SENTENCE_END.search(label.name)
        return first if not rest and (is_title or label.name.isupper()) else None
    if len(label.name) > _LONGEST_NAME and _SENTENCE_END.search(label.name) and not label.name.isupper():
        return None
    is_one_title = len(rest) <= 2 and all(len(line) <= _LONGEST_NAME for line in rest)
    return " ".join([first, *rest]) if is_one_title and (not rest or _reads_as_name(rest[-1])) else first


def _is_name(paragraph: _Paragraph, of: str) -> bool:
    """Whether this is the name that a bare label lacks. After a numeral it could be a line of verse."""
    line, label = paragraph.lines[0], label_of(of)
    if label is None or label.name or len(paragraph.lines) > 1 or label_of(line) or not line[0].isalpha():
        return False
    return _is_title_case(line) if label.kind in _NUMERALS else len(line) <= _LONGEST_NAME and _reads_as_name(line)


def _named(label: str, name: str) -> str:
    """A numeral needs its stop: "I Robot" would be no label."""
    return f"{label}. {name}" if label.isalpha() and label.isascii() else f"{label} {name}"


def _is_title_case(line: str) -> bool:
    is_capitalised = line[0].isupper() and all(word[0].isupper() for word in line.split() if len(word) > 4)
    return len(line) <= _LONGEST_NAME and is_capitalised and not _SENTENCE_END.search(line) and not label_of(line)


def _reads_as_name(line: str) -> bool:
    words = [word for word in line.split() if len(word) > 3]
    return (
        not _SENTENCE_END.search(line)
        or (len(words) > 1 and all(word[0].isupper() for word in words))
        or line.isupper()
    )


def _without_false_numerals(text: str, headings: list[Heading]) -> list[Heading]:
    """Numerals that follow each other at once are a list, and those that break sentences page numbers."""
    numerals = [each for each in headings if (label := label_of(each.title)) and label.kind == "number"]
    listed = {each for a, b in pairwise(numerals) if b.offset - a.offset < len(a.title) + 8 for each in (a, b)}
    bare = [each for each in numerals if _PAGE_NUMBER.match(text, each.offset)]
    breaking = sum(text[max(each.offset - 8, 0) : each.offset].rstrip()[-1:].islower() for each in bare)
    pages = set(bare) if 3 * breaking > len(bare) > 3 else set()
    return [each for each in headings if each not in listed and each not in pages]


def _without_running_heads(headings: list[Heading]) -> list[Heading]:
    """A name that comes with one numeral after another is the head of a printed page."""
    labels = ((each, label_of(each.title)) for each in headings)
    names = {each: label.name for each, label in labels if label and label.name and label.kind in ("roman", "number")}
    repeats = Counter(name for name, following in pairwise(names.values()) if name == following)
    return [each for each in headings if repeats[names.get(each, "")] < _RUNNING_HEAD_REPEATS]


def _with_subheadings_lowered(headings: list[Heading]) -> list[Heading]:
    """Between numbered chapters, a line in capitals heads a letter or a song, not a chapter."""
    chapters = [each.offset for each in headings if (label := label_of(each.title)) and label.kind == "chapter"]
    lowered = []
    for heading, following in zip_longest(headings, headings[1:]):
        is_between = len(chapters) > 1 and chapters[0] < heading.offset < chapters[-1]
        is_part = following is not None and following.offset - heading.offset < _LIST_GAP
        is_inner = is_between and not (is_part or label_of(heading.title) or role_of(heading.title))
        lowered.append(heading._replace(depth=heading.depth + is_inner))
    return lowered


def _without_contents(headings: list[Heading]) -> list[Heading]:
    """Drop a contents list: a run of headings with no text between them, most of which come again."""
    last_seen = {_key(heading.title): heading.offset for heading in headings}
    gaps = [b.offset - a.offset - len(a.title) for a, b in pairwise(headings)]
    listed: set[int] = set()
    for is_close, group in groupby(range(len(gaps)), key=lambda index: gaps[index] < _LIST_GAP):
        run = list(group)
        if is_close and len(run) >= 3:
            run.append(run[-1] + 1)
            listed.update(_listed(run, headings, last_seen))
    return [heading for index, heading in enumerate(headings) if index not in listed]


def _listed(run: list[int], headings: list[Heading], last_seen: dict[str, int]) -> list[int]:
    """The run may end with the book's first real headings, which repeat the list's first entries."""
    keys = [_key(headings[index].title) for index in run]
    repeated = [index for index, key in zip(run, keys, strict=True) if last_seen[key] > headings[index].offset]
    kinds = [label.kind for index in run if (label := label_of(headings[index].title))]
    is_stack = len(kinds) == len(set(kinds)) > 0  # BOOK ONE, PART I, CHAPTER I
    if is_stack or 2 * len(repeated) < len(run):
        return []
    first = next((at for at, key in enumerate(keys) if run[at] in repeated), 0)
    again = [at for at in range(max(len(run) - 3, first + 1), len(run)) if keys[at] in keys[first : first + 3]]
    return run[first : again[0] if again else len(run)]


def _key(title: str) -> str:
    """A contents list often shortens a title, or adds a page number."""
    label = label_of(title)
    stem = title[: len(title) - len(label.name)] if label else title
    return letters(stem).removeprefix("the")
