"""What a heading's number means among its neighbours: "2" after "Chapter 1" is a chapter, "C." after "B." a letter."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, zip_longest

from alexandria_li.book import Book, Heading
from alexandria_li.readers.labels import DIVISIONS, Kind, Label, label_of, letters, role_of
from alexandria_li.text.numerals import ORDINAL

NUMERALS: tuple[Kind, ...] = ("roman", "number")
WORDED: tuple[Kind, ...] = (*DIVISIONS, "act", "chapter")

_LETTERED = re.compile(r"\(?([A-Z])[.)]\s+(\S.*)")
_GAP = re.compile(r"[\s,.:;—–-]*\s")
_UNSTOPPED = re.compile(r"([IVXLC]+) (?=[^a-z])")
_ABOUT = re.compile(r"\b(?:of|to|on|in)(?: the)?$", re.IGNORECASE)  # "End of Book I" only speaks of it.
_MENTIONED_PART = re.compile(rf"\b(?:({ORDINAL}) (part|book|volume)|(part|book|volume) the ({ORDINAL}))\b", re.I)
_LONGEST_TITLE = 200
_SHORTEST_LOOSE_RUN = 4  # A play may be in three parts.


def one_title_each(book: Book, headings: list[Heading]) -> list[Heading]:
    """The headings, after parting those that hold two titles and joining those that hold half of one."""
    loose = _loose_labels([heading.title for heading in headings])
    # A first chapter's heading often starts with the book's title.
    cuts = {
        at: cut for at, (_, cut) in loose.items() if cut and letters(headings[at].title[:cut]) in letters(book.title)
    }
    own = [each._replace(title=each.title[cuts.get(at, 0) :]) for at, each in enumerate(headings)]
    return _with_names_joined(book.text, list(_with_parts_split_off(own)))


def labels_in_context(headings: Sequence[Heading]) -> list[Label | None]:
    """Each heading's label, as the headings around it bear it out."""
    loose = _loose_labels([heading.title for heading in headings])
    labels = [loose[at][0] if at in loose else label_of(heading.title) for at, heading in enumerate(headings)]
    labels = _with_parts_counted_on([heading.title for heading in headings], labels)
    for depth in {heading.depth for heading in headings}:
        row = [index for index, heading in enumerate(headings) if heading.depth == depth]
        found = _with_letters([headings[index].title for index in row], [labels[index] for index in row])
        for index, label in zip(row, _with_chapters_counted_on(found), strict=True):
            labels[index] = label
    return labels


def _loose_labels(titles: list[str]) -> dict[int, tuple[Label, int]]:
    """By index, the labels that only their place in a count shows, each with the offset at which it starts.

    "I Following Hard" has one before "II The Veil", and "CANDIDE I" before "II". "HENRY IV" and "HENRY V" have none.
    """
    rows = defaultdict[Kind, list[tuple[int, Label, int | None]]](list)
    for index, title in enumerate(titles):
        label, cut = (strict, None) if (strict := label_of(title)) else _possible_label(title)
        if label and label.number:
            rows[label.kind].append((index, label, cut))
    found: dict[int, tuple[Label, int]] = {}
    for row in rows.values():
        for _, members in groupby(enumerate(row), key=lambda each: (each[1][1].number or 0) - each[0]):
            run = [member for _, member in members]
            is_borne_out = any(cut is None for *_, cut in run) or all(cut == 0 for *_, cut in run)
            if len(run) >= (2 if is_borne_out else _SHORTEST_LOOSE_RUN):
                found |= {index: (label, cut) for index, label, cut in run if cut is not None}
    return found


def _possible_label(title: str) -> tuple[Label | None, int]:
    if (opening := _UNSTOPPED.match(title)) and (label := label_of(f"{opening[1]}. {title[opening.end() :]}")):
        return label, 0
    for gap in _GAP.finditer(title, 0, _LONGEST_TITLE) if not role_of(title) else ():
        label = label_of(title[gap.end() :])
        if label and (label.kind in WORDED or (label.kind == "roman" and not label.name)):
            return None if _ABOUT.search(title, 0, gap.start()) else label, gap.end()
    return None, 0


def _with_parts_counted_on(titles: list[str], labels: list[Label | None]) -> list[Label | None]:
    """The labels, with one for "Here Begins the Second Book" where the book before or after it is plainly numbered."""
    row = [
        (index, label)
        for index, title in enumerate(titles)
        if (label := labels[index] or _mentioned_part(title)) and label.kind in DIVISIONS and label.number
    ]
    result = list(labels)
    pairs = list(pairwise(row))
    for (before, first), (after, second) in [*pairs, *reversed(pairs)]:
        if first.kind == second.kind and _leads_to(first, second) and (result[before] or result[after]):
            result[before], result[after] = first, second
    return result


def _mentioned_part(title: str) -> Label | None:
    found = None if role_of(title) else _MENTIONED_PART.search(title, 0, _LONGEST_TITLE)
    if not found or _ABOUT.search(title[: found.start()].rstrip()):
        return None
    return label_of(f"{found[2] or found[3]} {found[1] or found[4]}")


def _with_parts_split_off(headings: list[Heading]) -> Iterator[Heading]:
    """Before a "II", the title "PART ONE I" is a part and its first chapter."""
    for heading, following in zip_longest(headings, headings[1:]):
        title, second = heading.title, following and label_of(following.title)
        kind = second.kind if second else None
        for gap in _GAP.finditer(title, 0, _LONGEST_TITLE) if second and kind in ("chapter", *NUMERALS) else ():
            part, first = label_of(title[: gap.start()]), label_of(title[gap.end() :])
            if part and first and second and part.kind in DIVISIONS and first.kind == kind and _leads_to(first, second):
                yield heading._replace(title=title[: gap.start()])
                yield Heading(heading.offset, title[gap.end() :], following.depth)
                break
        else:
            yield heading


def _leads_to(first: Label, second: Label) -> bool:
    return first.is_first if second.number is None else first.number == second.number - 1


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
