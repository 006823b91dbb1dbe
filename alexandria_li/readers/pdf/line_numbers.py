"""Taking out the numbers that manuscripts, transcripts and editions of verse print beside their lines."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean

from alexandria_li.readers.pdf.notes import mark_labels
from alexandria_li.readers.pdf.page import SMALL_PRINT, Line, Page, by_baseline

_LONGEST_NUMBER = 5  # Digits.
_STEPS = (1, 2, 3, 4, 5, 10)  # Lines from one number to the next.
_FEWEST = 3  # Numbers on a page that prove a margin. Elsewhere in that margin one is enough.
_REGULAR = 0.7  # Of the steps between numbers, which may start again.
_SHORTEST_PROSE = 25  # Characters in the mean line.
_RUNNING_ON = 0.25  # Of the lines: those that start in lower case, as the items of a list do not.
_MOST_PARTS = 1.5  # In the mean line. A table has more.
_CLEARANCE = 2  # Ems above and below the numbers that are free of other text.
_FEWEST_OF_A_TRANSCRIPT = 20  # Lines on each page, numbered from 1.


def remove_line_numbers(pages: list[Page]) -> None:
    stacks = [(page, stack) for page in pages for stack in _stacks(page.lines)]
    proven = [stack for page, stack in stacks if _counts_lines(stack, page)]
    proven += _of_a_transcript([stack for _, stack in stacks])
    margins = {(stack[-1].style, round(stack[-1].middle / stack[-1].size)) for stack in proven}
    steps = {step for stack in proven if (step := _step(stack))}
    gone = {id(number) for stack in proven for number in stack}
    for page, stack in stacks:
        last = stack[-1]
        is_in_margin = any((last.style, round(last.middle / last.size) + off) in margins for off in (-1, 0, 1))
        if is_in_margin and (
            _step(stack) in steps or any(all(int(n.text) % s == 0 for n in stack) for s in steps - {1})
        ):
            gone.update(map(id, stack))
        page.lines = [line for line in page.lines if id(line) not in gone]


def _stacks(parts: list[Line]) -> Iterator[list[Line]]:
    """Numbers that stand one under another, with no other text above or below them."""
    numbers = [part for part in parts if part.text.isdecimal() and len(part.text) <= _LONGEST_NUMBER and part.size]
    others = [part for part in parts if not part.text.isdecimal()]
    stacks: list[list[Line]] = []
    for number in sorted(numbers, key=lambda number: number.left):
        if stacks and number.left < max(each.right for each in stacks[-1]):
            stacks[-1].append(number)
        else:
            stacks.append([number])
    for stack in stacks:
        stack.sort(key=lambda number: number.baseline)
        top, bottom = stack[0].baseline, stack[-1].baseline
        inside = [part for part in others if part.distance_to(stack[-1]) < 0]
        # A title may cross the gutter that the numbers stand in. A column's heading stands right over its numbers.
        reach = _CLEARANCE * stack[0].size
        is_clear = not any(top - reach < part.baseline < bottom + reach for part in inside)
        if is_clear and not {number.text for number in stack} <= mark_labels(parts):  # Those are of footnotes.
            yield stack


def _step(stack: list[Line]) -> int | None:
    """By how much the numbers rise, if they do so regularly."""
    steps = Counter(int(below.text) - int(above.text) for above, below in pairwise(stack))
    return next((step for step in _STEPS if steps[step] and steps[step] >= _REGULAR * (len(stack) - 1)), None)


def _counts_lines(stack: list[Line], page: Page) -> bool:
    """Whether the numbers rise with the lines beside them, and those are running text and not a list or a table."""
    step = _step(stack)
    if step is None or len(stack) < (_FEWEST if step == 1 else 2):
        return False
    top, bottom = stack[0].baseline - stack[0].size, stack[-1].baseline + stack[0].size / 2
    numbers = set(stack)
    beside = [part for part in page.lines if top < part.baseline < bottom and part not in numbers]
    rows = by_baseline(beside)
    if not rows:
        return False
    if step > 1:  # Anything else that counts in fives has a line to each number.
        return all(int(each.text) % step == 0 for each in stack) and len(rows) > _REGULAR * step * (len(stack) - 1) + 1
    words = [part for part in beside if not part.text.isdecimal()]
    if not words:
        return False
    is_prose = fmean(len(part.text) for part in words) >= _SHORTEST_PROSE
    if stack[0].size < SMALL_PRINT * max(words, key=lambda part: len(part.text)).size:
        return is_prose or len(words) <= _MOST_PARTS * len(rows)
    runs_on = fmean(part.text[0].islower() for part in words) >= _RUNNING_ON
    return is_prose and runs_on and len(rows) <= len(stack) + 1


def _of_a_transcript(stacks: list[list[Line]]) -> list[list[Line]]:
    """Court papers number every line of every page from 1, however short the lines are."""
    full = [
        each for each in stacks if len(each) >= _FEWEST_OF_A_TRANSCRIPT and each[0].text == "1" and _step(each) == 1
    ]
    lengths = Counter(map(len, full))
    return [stack for stack in full if lengths[len(stack)] > 1]
