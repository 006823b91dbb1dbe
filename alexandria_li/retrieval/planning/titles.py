"""Finding the titles and authors that a question names. Pure functions."""

import re
from collections.abc import Collection

from alexandria_li.retrieval.planning.question_type import AUTHOR, TITLE, Reach, reach_of, specific_words
from alexandria_li.text.names import author_forms, title_forms
from alexandria_li.text.words import spelled_out

_MOST_TITLES_FOR_A_PART = 3
_MOST_WORDS_IN_A_NAME = 16


def possible_names(question: str) -> set[str]:
    """Every run of words that could be a title or an author."""
    words = spelled_out(question).split()
    runs = (words[start : start + size + 1] for start in range(len(words)) for size in range(_MOST_WORDS_IN_A_NAME))
    return set(map(" ".join, runs))


def without_namesakes(question: str, titles: Collection[str], authors: Collection[str]) -> list[str]:
    """In "Darwin's book", Darwin is the author, and not a biography of that name."""
    plain = f" {spelled_out(question)} "
    owners = {name for author in authors for name in author_forms(author) if f" {name} s " in plain}
    return sorted(title for title in titles if owners.isdisjoint(title_forms(title)))


def named_titles(question: str, titles: Collection[str]) -> tuple[list[str], str]:
    """The titles that it names, with or without subtitle and article, and the question with `TITLE` for each."""
    rest = f" {spelled_out(question)} "
    by_name: dict[str, list[str]] = {}
    for title in titles:
        for name in title_forms(title):
            # A book called "The Plot" or "It" is named only by its capitals.
            if f" {name} " in rest and (specific_words(name) or re.search(rf" {re.escape(title)}\b", question)):
                by_name.setdefault(name, []).append(title)
    named: list[str] = []
    for name in sorted(by_name, key=len, reverse=True):
        if f" {name} " in rest:
            named += by_name[name]
            rest = rest.replace(f" {name} ", f" {TITLE} ")
    return list(dict.fromkeys(named)), rest.strip()


def named_authors(question: str, rest: str, authors: Collection[str]) -> tuple[list[str], str]:
    """The authors that `rest` of the question names, and `rest` with `AUTHOR` for each. "The mill" is no author."""
    capitalised = _capitalised(f"- {question}")
    uses_capitals = not question[1:].islower()
    by_name: dict[str, list[str]] = {}
    for author in authors:
        for name in author_forms(author):
            if specific_words(name) and (not uses_capitals or name.split()[-1] in capitalised or f"{name} s " in rest):
                by_name.setdefault(name, []).append(author)
    named: list[str] = []
    for name in sorted(by_name, key=len, reverse=True):
        rest, count = re.subn(rf"(?<!\bthe )(?<!\ba )\b{re.escape(name)}\b", AUTHOR, rest)
        named += by_name[name] if count else []
    return named, rest


def partly_named_titles(question: str, titles: Collection[str]) -> tuple[list[str], str]:
    """The same for a title known by some of its words, if those are all that the question seeks."""
    rest = spelled_out(question)
    sought = specific_words(rest)
    if not is_shaped_like_a_title(question, in_capitals=len(sought) < 2):
        return [], rest
    named = [title for title in titles if all(f" {word} " in f" {title_forms(title)[0]} " for word in sought)]
    return (named, _with_title_for(sought, rest)) if 0 < len(named) <= _MOST_TITLES_FOR_A_PART else ([], rest)


def is_shaped_like_a_title(question: str, *, in_capitals: bool) -> bool:
    """Whether the question would be about a whole book, if the words that it seeks were a title."""
    rest = spelled_out(question)
    sought = specific_words(rest)
    if not sought or (in_capitals and not _capitalised(question).issuperset(sought)):
        return False
    return reach_of(_with_title_for(sought, rest)) in (Reach.BOOK, Reach.ENDING)


def _with_title_for(sought: Collection[str], question: str) -> str:
    words = question.split()
    places = [index for index, word in enumerate(words) if word in sought]
    return " ".join([*words[: places[0]], TITLE, *words[places[-1] + 1 :]])


def _capitalised(question: str) -> set[str]:
    """The first word has a capital anyway."""
    return set(spelled_out(" ".join(word for word in question.split()[1:] if not word.islower())).split())
