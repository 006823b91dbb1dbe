"""What a heading's number means among its neighbours: "2" after "Chapter 1" is a chapter, "C." after "B." a letter."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from alexandria_li.book import Heading
from alexandria_li.readers.labels import DIVISIONS, Kind, Label, label_of, letters, role_of

NUMERALS: tuple[Kind, ...] = ("roman", "number")

_LETTERED = re.compile(r"\(?([A-Z])[.)]\s+(\S.*)")
_GAP = re.compile(r"[\s,.:;—–-]*\s")
_LONGEST_TITLE = 200


def one_title_each(text: str, headings: list[Heading]) -> list[Heading]:
    """The headings, after parting those that hold two titles and joining those that hold half of one."""
    return _with_names_joined(text, list(_with_parts_split_off(headings)))


def labels_in_context(headings: Sequence[Heading]) -> list[Label | None]:
    """Each heading's label, as the headings of the same depth bear it out."""
    labels = [label_of(heading.title) for heading in headings]
    for depth in {heading.depth for heading in headings}:
        row = [index for index, heading in enumerate(headings) if heading.depth == depth]
        found = _with_letters([headings[index].title for index in row], [labels[index] for index in row])
        for index, label in zip(row, _with_chapters_counted_on(found), strict=True):
            labels[index] = label
    return labels


def _with_parts_split_off(headings: list[Heading]) -> Iterator[Heading]:
    """Before a "II", the title "PART ONE I" is a part and its first chapter."""
    for heading, following in zip_longest(headings, headings[1:]):
        title, second = heading.title, following and label_of(following.title)
        kind = second.kind if second and second.number in (2, None) else None
        for gap in _GAP.finditer(title, 0, _LONGEST_TITLE) if kind in ("chapter", *NUMERALS) else ():
            part, first = label_of(title[: gap.start()]), label_of(title[gap.end() :])
            if part and first and part.kind in DIVISIONS and first.is_first and first.kind == kind:
                yield heading._replace(title=title[: gap.start()])
                yield Heading(heading.offset, title[gap.end() :], following.depth)
                break
        else:
            yield heading


def _with_names_joined(text: str, headings: list[Heading]) -> list[Heading]:
    """A chapter's number and the name right after it are one heading, though the markup has two."""
    joined: list[Heading] = []
    for heading in headings:
        last = joined[-1] if joined else None
        label = label_of(last.title) if last else None
        if (
            last
            and label
            and label.kind in ("chapter", *NUMERALS)
            and not label.name
            and heading.depth <= last.depth
            and not label_of(heading.title)
            and letters(text[last.offset : min(heading.offset, last.offset + _LONGEST_TITLE)]) == letters(last.title)
        ):
            joined[-1] = Heading(last.offset, f"{last.title.rstrip('.:')}: {heading.title}", heading.depth)
        else:
            joined.append(heading)
    return joined


def _with_letters(titles: list[str], labels: list[Label | None]) -> list[Label | None]:
    """Titles that run "A.", "B.", "C." are sections. One such run after the last chapter is its appendices."""
    runs: list[dict[int, str]] = []  # The names in each, by their place.
    for index, title in enumerate(titles):
        if found := _LETTERED.fullmatch(title):
            if found[1] == "A":
                runs.append({index: found[2]})
            elif runs and ord(found[1]) - ord("A") == len(runs[-1]) and index - max(runs[-1]) <= len(runs[-1]) + 8:
                runs[-1][index] = found[2]
    runs = [run for run in runs if len(run) > 1]
    lettered = {index for run in runs for index in run}
    last_label = max((index for index, label in enumerate(labels) if label and index not in lettered), default=-1)
    result = list(labels)
    for run in runs:
        is_headed = min(run) > 0 and role_of(titles[min(run) - 1]) == "prose"
        are_appendices = len(runs) == 1 and min(run) > last_label and not is_headed
        for number, (index, name) in enumerate(run.items(), 1):
            result[index] = None if are_appendices else Label("letter", number, name)
    return result


def _with_chapters_counted_on(labels: list[Label | None]) -> Iterator[Label | None]:
    """A bare number is a chapter if it follows on from the last chapter's, and no "Chapter" has it."""
    worded = [label.number for label in labels if label and label.kind == "chapter"]
    next_worded = dict(pairwise(worded))
    chapter = numeral = coming = None
    for label in labels:
        if label and label.kind == "chapter":
            chapter, numeral, coming = label.number, None, next_worded.get(label.number)
        elif label and label.kind in NUMERALS and label.number:
            if label.number - 1 == chapter != numeral and label.number != coming and label.name:
                label, chapter, numeral = label._replace(kind="chapter"), label.number, None
            else:
                numeral = label.number
        yield label
