"""The one finder of the books that a question means: by title, by author or by character."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import regex

from alexandria_li.nodes import BookInfo
from alexandria_li.retrieval.index import MOST_WORDS_LOOKED_UP, NAME_SAMPLE, Index, Usage
from alexandria_li.retrieval.planning.question_type import specific_words
from alexandria_li.text.keywords import query_terms
from alexandria_li.text.names import author_forms, title_forms, with_words
from alexandria_li.text.words import WORD, fold, spelled_out, words

_MOST_WORDS_IN_A_NAME = 16
_MOST_NAMES = 500  # Tried against the catalogue. Only a pasted page has more.
_FEW_BOOKS = 3
CHARACTER_PASSAGES = 8  # Of a name's sample, one book must hold this many for the name to be its character.
_COSINE_ALLOWANCE = 0.1  # As a share of what lies above chance.

_WORD_OR_AND = regex.compile(rf"&|{WORD.pattern}")
_SAYS = r"(?:say|said|think|thought|argue|believe|write|wrote|claim|mean|teach|view|defend|reject|describe|explain)s?"
_AS_A_SOURCE_BEFORE = re.compile(r"(?:\b(?:in|by|according to) (?:the )?[\"“‘'*_]?|[\"“‘*_])$", re.IGNORECASE)
_AS_A_SOURCE_AFTER = re.compile(rf"(?:['’]s)?(?: \w+ly)? {_SAYS}\b", re.IGNORECASE)
_AS_A_PERSON_BEFORE = re.compile(r"(?:^|\b(?:does|did|would|is|was|and|with|compare|about|of|to|from|vs\.?) )$", re.I)
_ARTICLE_BEFORE = re.compile(r"\b(?:the|an?|my|this|that|its?) $", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:^|[.?!:] )\W*$")
_HONORIFIC = re.compile(r"\b(?:Mrs?|Ms|Dr|St)\. $")
_BETWEEN_NAMES = re.compile(r"\.? |-")
_POSSESSIVE = re.compile(r"['’]s\b")


@dataclass(frozen=True)
class Mention:
    """A name in a question, and the books that it points to."""

    start: int
    end: int
    text: str
    role: Literal["author", "title", "character", "name"]  # "name": one that no book is much concerned with.
    books: tuple[BookInfo, ...] = ()
    is_source: bool = False  # It says where to look ("Mill", "in Emma"), and is not what to look for.

    @property
    def is_catalogued(self) -> bool:
        return self.role in ("author", "title")

    @property
    def book_ids(self) -> frozenset[str]:
        return frozenset(book.id for book in self.books)


def find_mentions(index: Index, question: str) -> list[Mention]:
    """The titles, authors and other names in a question, in order."""
    names = list(_names(question, index.usage(word[0] for word in _cased_words(question)[:MOST_WORDS_LOOKED_UP])))
    found = _catalogued(index, question, names)
    if len(found) == 1 and _is_anothers_character(index, question, found[0]):
        found = []
    # "Victor Frankenstein" is one person, though half of it is a title.
    for name in names:
        inside = [each for each in found if name.start <= each.start and each.end <= name.end]
        if len(inside) == 1 and not inside[0].is_source:
            found[found.index(inside[0])] = replace(inside[0], start=name.start, end=name.end, text=name.text)
    others = [_placed(index, question, name) for name in names if not any(_overlap(name, each) for each in found)]
    return sorted([*found, *others], key=lambda each: each.start)


def is_cited_as_an_author(question: str, mention: Mention) -> bool:
    """Whether the question asks what this person says."""
    is_cited = re.search(r"\b(according to|books? by) $", question[: mention.start], re.IGNORECASE)
    return bool(is_cited or _AS_A_SOURCE_AFTER.match(question, mention.end))


def is_character(index: Index, name: str, books: Sequence[BookInfo]) -> bool:
    """Whether any word of the name is on so many of these books' pages that it tells little about the place."""
    ids = {book.id for book in books}

    def is_common(word: str) -> bool:
        anywhere = index.books_with(word)  # As a rule it settles the matter, and it has been looked up already.
        if any(count >= CHARACTER_PASSAGES for book, count in anywhere.items() if not ids or book in ids):
            return True
        is_all_there_is = not ids or anywhere.total() < NAME_SAMPLE
        return not is_all_there_is and max(index.books_with(word, books).values(), default=0) >= CHARACTER_PASSAGES

    return any(map(is_common, name.split()))


def guess_mentions(index: Index, question: str) -> list[Mention]:
    """What `find_mentions` is likely to find, from the catalogue and the capitals alone, with no search."""
    names = list(_names(question, {}))
    found = _catalogued(index, question, names)
    return [*found, *(name for name in names if name.text not in {each.text for each in found})]


# Titles and authors


def _catalogued(index: Index, question: str, names: Sequence[Mention]) -> list[Mention]:
    """Of names that overlap, the longest: "Adam Smith" is not every Smith."""
    spans = dict(list(possible_names(question))[:_MOST_NAMES])
    by_author: dict[str, list[BookInfo]] = defaultdict(list)
    by_title: dict[str, list[BookInfo]] = defaultdict(list)
    for book in in_scope(index, index.catalogue.called(spans)):
        for called, forms in ((by_author, author_forms(book.author)), (by_title, title_forms(book.title))):
            for name in spans.keys() & forms:
                called[name].append(book)

    mentions: list[Mention] = []
    for name in sorted(by_author | by_title, key=lambda name: (-len(name), name)):
        start, end = spans[name]
        is_title = name not in by_author  # In "Darwin's book", Darwin is the author and not his biography.
        is_source = not is_title or bool(
            _AS_A_SOURCE_BEFORE.search(question, 0, start) or _AS_A_SOURCE_AFTER.match(question, end)
        )
        books = tuple(by_title[name] if is_title else by_author[name])
        mention = Mention(start, end, question[start:end], "title" if is_title else "author", books, is_source)
        if _is_meant_as_a_name(question, mention, names) and not any(_overlap(mention, each) for each in mentions):
            mentions.append(mention)
    return mentions


def possible_names(question: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each run of words that could be a title or an author, spelled out, with its place in the question."""
    found = list(_WORD_OR_AND.finditer(question))
    spelled = [spelled_out(word[0]) for word in found]
    for end in range(1, len(found) + 1):
        for start in range(max(end - _MOST_WORDS_IN_A_NAME, 0), end):
            if len(name := " ".join(filter(None, spelled[start:end]))) > 1:
                yield name, (found[start].start(), found[end - 1].end())


def _is_meant_as_a_name(question: str, mention: Mention, names: Sequence[Mention]) -> bool:
    """A marsh is not Cy Marsh, and "the plot" is not The Plot."""
    before, text = question[: mention.start], mention.text
    is_capitalised = text[-1:].isalnum() and not text.split()[-1][0].islower()
    if not specific_words(spelled_out(text)):
        return is_capitalised and _uses_capitals(question) and not _SENTENCE_START.search(before)
    if len(words(text)) > 1 and (is_capitalised or not _uses_capitals(question) or len(query_terms(text, ())) > 1):
        return True
    if any(_overlap(mention, name) for name in names):
        return True
    is_placed_as_a_name = _AS_A_SOURCE_BEFORE.search(before) or (
        _AS_A_PERSON_BEFORE.search(before)
        and (mention.role == "author" or not specific_words(_rest(question, mention)))
    )
    may_be_a_name = is_capitalised or not _uses_capitals(question)
    return may_be_a_name and bool(is_placed_as_a_name) and not _ARTICLE_BEFORE.search(before)


def _is_anothers_character(index: Index, question: str, mention: Mention) -> bool:
    """Among thousands of authors, one shares a name with Mr Collins. The books that fit the question decide."""
    if mention.role != "author" or len(mention.text.split()) > 1 or is_cited_as_an_author(question, mention):
        return False
    home = next((book for book, _ in index.books_with(mention.text).most_common(1)), None)
    if home is None or home in mention.book_ids or not specific_words(rest := _rest(question, mention)):
        return False
    margin = index.cosine_lead(rest, books_by_id(index, [home]), mention.books)
    return margin > _COSINE_ALLOWANCE * (1 - index.chance_cosine())


def in_scope(index: Index, books: Iterable[BookInfo]) -> list[BookInfo]:
    """Those of the books that are in scope, in the order of their ids. A stand-in gives its tree."""
    return [index.books[key] for key in sorted({index.work_of(book.id) for book in books}) if key in index.books]


def books_by_id(index: Index, ids: Iterable[str]) -> tuple[BookInfo, ...]:
    return tuple(filter(None, map(index.catalogue.books.get, dict.fromkeys(map(index.work_of, ids)))))


def books_in_scope(index: Index, most: int) -> tuple[BookInfo, ...]:
    """All of the books in scope if they are this few, and otherwise none."""
    return books_by_id(index, sorted(index.books)) if len(index.books) <= most else ()


def languages_in_scope(index: Index) -> list[str]:
    """The codes of the languages that the books in scope are in. A book that names none counts as English."""
    return sorted({book.language or "en" for book in index.books.values()}) or ["en"]


def catalogue_words(index: Index) -> frozenset[str]:
    """The folded words of every title and author's name."""

    def collect() -> frozenset[str]:
        return frozenset(word for book in index.books.values() for word in words(f"{book.title} {book.author}"))

    return index.remembered("catalogue words", collect)


def books_with_words(index: Index, key: Literal["title", "author"], typed: str) -> tuple[BookInfo, ...]:
    """The books whose title or author has all of these words, if few titles or authors do."""
    if not catalogue_words(index).issuperset(words(typed)):
        return ()
    names = with_words(typed, {getattr(book, key) for book in index.books.values()})
    if not 0 < len(names) <= (_FEW_BOOKS if key == "title" else 1):
        return ()
    return tuple(in_scope(index, (book for book in index.books.values() if getattr(book, key) in names)))


def books_called(index: Index, name: str) -> tuple[BookInfo, ...]:
    """The books in scope that a title, an author's name, or "title by author" stands for."""
    for forms in (title_forms(name), title_forms(name.rpartition(" by ")[0])):
        if found := in_scope(index, index.catalogue.called(forms)):
            exact = [book for book in found if forms[0] in (title_forms(book.title)[0], *author_forms(book.author))]
            return tuple(exact or found)
    return books_with_words(index, "title", name) or books_with_words(index, "author", name)


# Other names


def _cased_words(question: str) -> list["regex.Match[str]"]:
    return [word for word in WORD.finditer(question) if word[0][0].lower() != word[0][0].upper() and len(word[0]) > 1]


def _names(question: str, usages: Mapping[str, Usage]) -> Iterator[Mention]:
    """Runs of words that the writer capitalises, or that the library does where the writer cannot or does not."""

    def is_name(word: "regex.Match[str]") -> bool:
        before = question[: word.start()]
        is_first = _SENTENCE_START.search(before) and not _HONORIFIC.search(before)
        if word[0][0].isupper() and _uses_capitals(question) and not is_first:
            return bool(query_terms(word[0], ()))
        uses = (
            use
            for sample in (usages[word[0]].samples if word[0] in usages else ())
            for use in re.findall(rf"(?<=[a-z,;] ){re.escape(word[0])}\b", sample.text, re.IGNORECASE)
        )
        capitals = [use[0].isupper() for use in uses]
        return len(capitals) > 1 and all(capitals) and bool(specific_words(fold(word[0])))

    runs: list[list[int]] = []
    for word in filter(is_name, _cased_words(question)):
        if runs and _BETWEEN_NAMES.fullmatch(question[runs[-1][1] : word.start()]):
            runs[-1][1] = word.end()
        else:
            runs.append([word.start(), word.end()])
    return (Mention(start, end, question[start:end], "name") for start, end in runs)


def _placed(index: Index, question: str, name: Mention) -> Mention:
    """A name as part of a title or of an author's name, or with the book that has most to do with it."""
    homes = index.books_with(name.text)
    is_common = max(homes.values(), default=0) >= CHARACTER_PASSAGES
    is_a_source = _AS_A_SOURCE_BEFORE.search(question, 0, name.start) and not is_common
    if is_a_source and (books := books_with_words(index, "title", name.text)):
        return replace(name, role="title", books=books, is_source=True)
    if not is_common or is_cited_as_an_author(question, name):
        books = books_with_words(index, "author", name.text)
        if books and (not is_common or max(homes, key=homes.__getitem__) in {book.id for book in books}):
            return replace(name, role="author", books=books, is_source=True)
    if not is_common:
        return name
    return replace(name, role="character", books=books_by_id(index, [max(homes, key=homes.__getitem__)]))


# The question without its names


def without(question: str, mentions: Iterable[Mention], stand_in: str = "") -> str:
    """The question with these names taken out, or with a stand-in for each."""
    for mention in sorted(mentions, key=lambda each: -each.start):
        before, after = question[: mention.start], question[mention.end :]
        if not stand_in:
            before = _AS_A_SOURCE_BEFORE.sub("", before)
            after = re.sub(r"^(['’]s\b|[\"”’'*_])", "", after)
        question = before + stand_in + after
    return " ".join(question.split()).lstrip(",: ")


def is_a_description(question: str, mention: Mention) -> bool:
    """Whether it is one word after an article, as in "the Princess"."""
    return " " not in mention.text and _ARTICLE_BEFORE.search(question, 0, mention.start) is not None


def is_possessive(question: str, mention: Mention) -> bool:
    return _POSSESSIVE.match(question, mention.end) is not None


def _rest(question: str, mention: Mention) -> str:
    return spelled_out(without(question, [mention]))


def _uses_capitals(question: str) -> bool:
    """Whether its capitals tell names from other words."""
    later = [word for word in re.findall(r"\w{2,}", question)[1:] if word[0].lower() != word[0].upper()]
    return any(word[0].isupper() for word in later) and (len(later) < 4 or any(word[0].islower() for word in later))


def _overlap(first: Mention, second: Mention) -> bool:
    return first.start < second.end and second.start < first.end
