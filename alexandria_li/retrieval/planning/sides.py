"""A question that sets books beside each other gets a search for each side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.grammar.intent import Ask, Kind
from alexandria_li.retrieval.grammar.tokens import specific_words
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.planning.names import (
    Mention,
    are_listed,
    books_called,
    find_mentions,
    is_character,
    is_cited_as_an_author,
    is_possessive,
    without,
)
from alexandria_li.retrieval.planning.parts import books_of, part_for


def sides_of(index: Index, options: SearchOptions, ask: Ask, mentions: Sequence[Mention]) -> list[Part]:
    """A part for each side, if the question sets different books beside each other."""
    are_owners = all(is_possessive(ask.text, each) for each in mentions)  # "Is Victor's ambition Nietzsche's will?"
    groups = _groups(index, ask.text, mentions, ask.compares or are_owners or are_listed(ask.text, mentions))
    if len(groups) < 2 or not any(group[0].books for group in groups):
        return []
    everyone = [mention for group in groups for mention in group]
    is_marked = ask.topic not in ("", ask.text) and not any(each.text in ask.topic for each in everyone)
    shared = ask.topic if is_marked else _trimmed(without(ask.text, everyone))
    owned, parts = _possessions(ask.text, groups), []
    for group in groups:
        name, books = group[0].text, books_of(group)
        if not books:
            warn(no_book_by(index, name, "So that side has no sources."))
            continue
        characters = [each.text for each in group if each.role == "character"]
        if text := " ".join([*characters, owned.get(name, shared)]).strip():
            part = part_for(index, options, text, find_mentions(index, text) if characters else (), given=books)
        else:
            part = replace(part_for(index, options, ask.text, (), Kind.BOOK, books), text=name)
        parts.append(replace(part, side=name))
    return parts


def no_book_by(index: Index, name: str, consequence: str = "") -> Notice:
    """What to say of an author who has no book in scope."""
    if books_called(index.unscoped, name):
        return Notice("filter_empty", f"The books by {name} are left out of this search. {consequence}".strip())
    return Notice("author_absent", f"No book in the library is by {name}. {consequence}".strip())


def _groups(index: Index, question: str, mentions: Sequence[Mention], compares: bool) -> list[list[Mention]]:
    """The mentions by side. A name that an earlier side's books speak of is that side's topic, unless compared."""
    groups: list[list[Mention]] = []
    for mention in sorted(mentions, key=lambda m: (not m.is_catalogued, not is_cited_as_an_author(question, m))):
        books = [book for group in groups for each in group for book in each.books]
        has_an_author = any(each.role == "author" for group in groups for each in group)
        together = (group for group in groups if any(each.book_ids & mention.book_ids for each in group))
        if group := next(together, None):
            if not (compares and mention.role == "title" and any(each.role == "title" for each in group)):
                group.append(mention)
                continue
        elif books and _is_topic_of(index, books, mention, compares):
            continue
        is_listed = are_listed(question, [each for each in mentions if each.books or each is mention])
        # A character whom the author never mentions is being judged by the author's ideas.
        if mention.is_catalogued or (mention.books and (compares or has_an_author)) or (is_listed and has_an_author):
            groups.append([mention])
    return sorted(groups, key=lambda group: group[0].start)


def _is_topic_of(index: Index, books: Sequence[BookInfo], mention: Mention, compares: bool) -> bool:
    if compares:
        return not mention.is_catalogued and is_character(index, mention.text, books)
    return not mention.books or bool(index.books_with(mention.text, books))


def _possessions(question: str, groups: Sequence[Sequence[Mention]]) -> dict[str, str]:
    """For "Victor's ambition" and "Nietzsche's will to power", each side's own topic, if every side has one."""
    firsts = [group[0] for group in groups]
    ends = [*(each.start for each in firsts[1:]), len(question)]
    topics = {each.text: question[each.end + 2 : end].strip(" ?.") for each, end in zip(firsts, ends, strict=True)}
    is_owned = all(is_possessive(question, each) and specific_words(topics[each.text]) for each in firsts)
    return {name: _trimmed(topic, at_start=False) for name, topic in topics.items()} if is_owned else {}


def _trimmed(text: str, *, at_start: bool = True) -> str:
    """The text from its first specific word to its last."""
    kept = list(dropwhile(lambda word: not specific_words(word), text.split()[::-1]))[::-1]
    return " ".join(dropwhile(lambda word: at_start and not specific_words(word), kept)).strip(" ,?.")
