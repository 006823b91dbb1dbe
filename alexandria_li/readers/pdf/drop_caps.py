"""Large initials, which stand on another baseline than their word and may be drawn long before it."""

import re
from dataclasses import replace
from statistics import median

from alexandria_li.readers.pdf.page import Line
from alexandria_li.readers.pdf.spelling import AFTER_DROP_CAP

DROP_CAP_SIZE = 1.8  # Times the size of the text, at least.

_INITIAL = re.compile(r"[“‘\"'«]?[^\W\d_]['’]? ?")
_WIDEST_GAP = 1.5  # Ems of the text, between the initial and its line.
_HIGHEST = 0.2  # Ems of the text, by which the initial's baseline may lie above that of its line.


def with_drop_caps_joined(words: list[Line]) -> list[Line]:
    """The words, with each large initial moved to the start of the highest line that stands against it."""
    words = list(words)
    least = DROP_CAP_SIZE * median(word.size for word in words)
    for initial in [word for word in words if word.size > least or word is words[0]]:
        if not (_INITIAL.fullmatch(initial.text) and initial.text.isupper()):
            continue
        beside = [word for word in words if _stands_against(word, initial)]
        if beside:
            rest = min(beside, key=lambda word: (round(word.baseline), word.left))
            text = initial.text.strip() + AFTER_DROP_CAP + rest.text
            words[words.index(rest)] = replace(rest, text=text, left=initial.left)
            words.remove(initial)
    return words


def _stands_against(word: Line, initial: Line) -> bool:
    return (
        initial.size > DROP_CAP_SIZE * word.size
        and abs(word.left - initial.right) < _WIDEST_GAP * word.size
        and -_HIGHEST * word.size < initial.baseline - word.baseline < initial.size - word.size
    )
