"""Telling a question that leans on the one before from one that stands alone. Pure functions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from alexandria_li.retrieval.planning.question_type import specific_words
from alexandria_li.text.words import spelled_out
from alexandria_li.types import Citation

_PERSON = r"he|him|his|she|her|hers|they|them|their"
_POINTS_AT_A_PERSON = re.compile(rf"\b(?:{_PERSON})\b", re.IGNORECASE)
_POINTS_AT_A_THING = re.compile(
    r"\b(?:its?|these|those|the (?:former|latter|same)|instead|else)\b|\b(?:this|that|there|so)\W*$"
    r"|\b(?:did|does|do|is|was|would|could|has|had|about|of|after|with|to|for) (?:this|that)\b",
    re.IGNORECASE,
)
_NOUN_PHRASE = re.compile(r"\b(?:the|an?|my|our|your|some|every) (?!former|latter|same)\w", re.IGNORECASE)
_EMPTY_IT = re.compile(r"\bit\b.*\b(?:to|that|when|if) \w", re.IGNORECASE)  # "Is it safe to", "does it take to".
_WHAT_ABOUT = re.compile(
    r"\W*(?:(?:and|but|so|ok|okay),? )?(?:what|how) about (?P<one>.+?)\W*|\W*and (?P<two>.+?)\W*", re.I
)
_OPENS_AS_A_SEQUEL = re.compile(r"\W*(?:and|but|so|then|also)\b", re.IGNORECASE)
_SOURCE = re.compile(
    r"\b(?:source|citation|reference|passage|result) (?:no\.? ?|number |#)?\[?(\d{1,3})\b\]?|\[(\d{1,3})\]", re.I
)
_CHAT = frozenset({"elaborate", "expand", "detail", "details", "example", "examples", "come", "ok", "okay", "else"})
_MOST_WORDS_IN_A_FRAGMENT = 4


@dataclass(frozen=True)
class Turn:
    """An earlier question, and its sources if the caller has kept them."""

    question: str
    answer: str = ""
    citations: Sequence[Citation] | None = None
    cited: Sequence[int] = ()  # The numbers of those that the answer refers to.


def source_referred_to(question: str) -> int | None:
    """The 2 of "tell me more about source 2"."""
    return int(found[1] or found[2]) if (found := _SOURCE.search(question)) else None


def changed_subject(question: str) -> str | None:
    """The X of "And what about X?", and of "And X?"."""
    found = _WHAT_ABOUT.fullmatch(question)
    if found and found["two"] and len(found["two"].split()) > _MOST_WORDS_IN_A_FRAGMENT:
        return None
    return (found["one"] or found["two"]) if found else None


def says_nothing_new(question: str) -> bool:
    """Whether it is "Why?", "Tell me more" or the like."""
    return _CHAT.issuperset(specific_words(spelled_out(question)))


def points_at_a_person(question: str, first_name_at: int) -> bool:
    """Whether it has a "he" or "her" that nothing earlier in it could be."""
    return _is_unbound(_POINTS_AT_A_PERSON.search(question), question, first_name_at)


def needs_only_names(question: str) -> bool:
    """Whether all that it lacks is who "he" or "she" is. "They" and "that" may be anything in the earlier question."""
    is_vague = re.search(r"\b(?:they|them|their)\b", question, re.IGNORECASE) or says_nothing_new(question)
    return not is_vague and not points_at_a_thing(question.removeprefix("And "), len(question) + 1)


def points_at_a_thing(question: str, first_name_at: int) -> bool:
    if _OPENS_AS_A_SEQUEL.match(question) and first_name_at == len(question):
        return True
    found = _POINTS_AT_A_THING.search(question)
    return _is_unbound(found, question, first_name_at) and not (found and _EMPTY_IT.match(question, found.start()))


def _is_unbound(pointer: re.Match[str] | None, question: str, first_name_at: int) -> bool:
    if pointer is None or first_name_at < pointer.start():
        return False
    phrase = _NOUN_PHRASE.search(question, 0, pointer.start())
    return phrase is None or not specific_words(spelled_out(question[phrase.start() : pointer.start()]))
