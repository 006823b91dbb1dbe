"""A question that sets books beside each other gets a search for each side."""

import re
from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Kind, Part
from alexandria_li.retrieval.planning import question_type
from alexandria_li.retrieval.planning.books import (
    Mention,
    find_mentions,
    is_character,
    is_cited_as_an_author,
    is_possessive,
    without,
)
from alexandria_li.retrieval.planning.parts import (
    named_books,
    part_for,
    whole_books,
)
from alexandria_li.retrieval.planning.question_type import specific_words
from alexandria_li.text.words import spelled_out

_ON = re.compile(r"\b(?:on|about|regarding) \w+\W*$")  # After these, even "character" is a thing that is sought.
_AND = re.compile(r",? (?:and|or|&|vs\.?) |, ")


def sides_of(index: Index, options: SearchOptions, question: str, mentions: Sequence[Mention]) -> list[Part]:
    """A part for each side, if the question sets different books beside each other."""
    is_comparison = question_type.is_comparison(spelled_out(question)) or _are_listed(question, mentions)
    groups = _groups(index, question, mentions, is_comparison)
    if len(groups) < 2 or not any(group[0].books for group in groups):
        return []
    everyone = [mention for group in groups for mention in group]
    shared = question_type.without_comparing(without(question, everyone))
    owned = _possessions(question, groups)
    parts = []
    for group in groups:
        name, books = group[0].text, named_books([replace(each, is_source=True) for each in group])
        if not books:
            warn(f"No book in the library is by {name}, or has much on that name, so that side has no sources.")
            continue
        characters = " ".join(each.text for each in group if each.role == "character")
        topic = owned.get(name, shared)
        if specific_words(spelled_out(topic)) or _ON.search(question):
            text = f"{characters} {topic}".strip()
            part = part_for(index, options, text, find_mentions(index, text) if characters else (), books)
            parts.append(replace(part, kind=Kind.PASSAGES, side=name))
        elif options.summaries and options.context_mode != "precise" and not characters:
            parts.append(Part(name, question, question, Kind.BOOK, whole_books(index, books), is_named=True, side=name))
        else:
            parts.append(Part(name, question, question, books=books, is_named=True, side=name))
    return parts


def _groups(index: Index, question: str, mentions: Sequence[Mention], is_comparison: bool) -> list[list[Mention]]:
    """The mentions by side. A name that an earlier side's books speak of is that side's topic, unless compared."""
    groups: list[list[Mention]] = []
    for mention in sorted(mentions, key=lambda m: (not m.is_catalogued, not is_cited_as_an_author(question, m))):
        books = [book for group in groups for each in group for book in each.books]
        together = (group for group in groups if any(each.book_ids & mention.book_ids for each in group))
        if group := next(together, None):
            is_another_title = mention.role == "title" and any(each.role == "title" for each in group)
            group.append(mention)
            if not (is_another_title and is_comparison):
                continue
            group.pop()
        elif books and _is_topic_of(index, books, mention, is_comparison):
            continue
        is_listed = _are_listed(question, [each for each in mentions if each.books or each is mention])
        is_an_absent_side = is_listed and any(each.role == "author" for group in groups for each in group)
        if mention.is_catalogued or (is_comparison and (mention.books or is_an_absent_side)):
            groups.append([mention])
    return sorted(groups, key=lambda group: group[0].start)


def _is_topic_of(index: Index, books: Sequence[BookInfo], mention: Mention, is_comparison: bool) -> bool:
    if is_comparison:
        return not mention.is_catalogued and is_character(index, mention.text, books)
    return not mention.is_catalogued or bool(index.books_with(mention.text, books))


def _are_listed(question: str, mentions: Sequence[Mention]) -> bool:
    """Whether the first two names stand as "Mill and Plato"."""
    if len(mentions) < 2:
        return False
    between = re.sub(r"^['’]s", "", question[mentions[0].end : mentions[1].start])
    is_compared = re.fullmatch(r" (?:\w+ )?(?:compares?|differs?|(?:dis)?agrees?)? ?(?:with|to|from) ", between)
    return bool(_AND.fullmatch(between) or is_compared)


def _possessions(question: str, groups: Sequence[Sequence[Mention]]) -> dict[str, str]:
    """For "Victor's ambition" and "Nietzsche's will to power", each side's own topic, if every side has one."""
    firsts = [group[0] for group in groups]
    if not all(is_possessive(question, each) for each in firsts):
        return {}
    ends = [*(each.start for each in firsts[1:]), len(question)]
    topics = {
        each.text: question_type.without_comparing(question[each.end + 2 : end])
        for each, end in zip(firsts, ends, strict=True)
    }
    return topics if all(specific_words(spelled_out(topic)) for topic in topics.values()) else {}
