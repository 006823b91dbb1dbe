"""What to search for when a question leans on the ones before it. No model is called for this."""

import re
from collections.abc import Sequence

from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.text.keywords import query_terms

_POINTS_BACK = re.compile(
    r"\b(he|him|his|she|her|hers|it|its|they|them|their|these|those|the (former|latter|same)|else|instead)\b"
    r"|\b(this|that|there|then|so|more)\W*$|\b(did|does|do|is|was|would|could|has|had|about|of|after) (this|that)\b"
    r"|^\W*(and|but|so|then|also|(what|how) about)\b",
    re.IGNORECASE,
)
_NAME_BEFORE = re.compile(r"\s(?!I\b)[A-Z]\w+")
_FEWEST_WORDS_ALONE = 2
_MOST_WORDS_IN_FOLLOW_UP = 8
_QUESTIONS_RECALLED = 3


def standalone_question(question: str, earlier: Sequence[str]) -> str:
    """A follow-up, joined to the questions that lead up to it. Any other question, as it is."""
    thread = [question]
    for previous in reversed(earlier[-_QUESTIONS_RECALLED:]):
        if not is_follow_up(thread[0]):
            break
        thread.insert(0, previous)
    return " ".join(thread)[-MAX_QUESTION_CHARACTERS:]


def is_follow_up(question: str) -> bool:
    """True if it says too little alone, or points back at something before naming anyone itself."""
    word_count = len(query_terms(question, ()))
    pointer = _POINTS_BACK.search(question)
    if pointer and not _NAME_BEFORE.search(question, 0, pointer.start()):
        return word_count <= _MOST_WORDS_IN_FOLLOW_UP
    return word_count < _FEWEST_WORDS_ALONE and not _NAME_BEFORE.search(question)
