"""Finding the titles that a question names. Pure functions."""

import re
from collections.abc import Collection

from alexandria_li.pyramid.breadth import TITLE, specific_words
from alexandria_li.stores.spelling import spelled_out, title_forms

_MOST_TITLES_FOR_A_PART = 3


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


def partly_named_titles(question: str, titles: Collection[str]) -> tuple[list[str], str]:
    """The same for a title known by some of its words, if those are all that the question seeks."""
    rest = spelled_out(question)
    sought = specific_words(rest)
    capitalised = spelled_out(" ".join(word for word in question.split()[1:] if word[0].isupper())).split()
    if len(sought) < 2 and not set(sought) & set(capitalised):
        return [], rest
    named = [title for title in titles if all(f" {word} " in f" {title_forms(title)[0]} " for word in sought)]
    if not 0 < len(named) <= _MOST_TITLES_FOR_A_PART:
        return [], rest
    return named, " ".join(TITLE if word in sought else word for word in rest.split())
