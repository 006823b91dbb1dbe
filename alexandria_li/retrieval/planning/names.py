"""The one finder of the books that a question means: by title, by author or by character."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from alexandria_li.nodes import BookInfo
from alexandria_li.retrieval.grammar.tokens import (
    Lexicon,
    capitalised,
    is_written_as_a_title,
    opens_a_sentence,
    possible_names,
    specific_words,
    uses_capitals,
)
from alexandria_li.retrieval.index import MOST_WORDS_LOOKED_UP, NAME_SAMPLE, Index, Usage
from alexandria_li.text.keywords import query_terms
from alexandria_li.text.names import author_forms, title_forms, with_words, work_key
from alexandria_li.text.words import WORD, fold, words

FEW_BOOKS = 3
CHARACTER_PASSAGES = 8  # Of a name's sample, one book must hold this many for the name to be its character.

_MOST_NAMES = 500  # Tried against the catalogue. Only a pasted page has more.
_LONG_NAME = 9  # Letters. Shorter names that differ in one are often two people's.
_COSINE_ALLOWANCE = 0.1  # As a share of what lies above chance.

_SAYS = r"(?:say|said|think|thought|argue|believe|write|wrote|claim|mean|teach|view|defend|reject|describe|explain)s?"
_AS_A_SOURCE_BEFORE = re.compile(r"(?:\b(?:in|by|according to) (?:the )?[\"“‘'*_]?|[\"“‘*_])$", re.IGNORECASE)
_AS_A_SOURCE_AFTER = re.compile(rf"(?:['’]s)?(?: \w+ly)? {_SAYS}\b", re.IGNORECASE)
_BEFORE_A_PERSON = ("", *"does did would is was and with compare about of to from vs".split())  # noqa: SIM905
_ARTICLES = ("the", "a", "an", "my", "this", "that", "it", "its")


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


def find_mentions(index: Index, question: str, *, is_of_authors: bool = False) -> list[Mention]:
    """The titles, authors and other names in a question, in order. Each is weighed together with the others.

    In a question that `is_of_authors`, such as a comparison, an author's surname is taken for that author.
    """
    names = list(_names(question, index.usage(word[0] for word in _cased_words(question)[:MOST_WORDS_LOOKED_UP])))
    found = _catalogued(index, question, names)
    for name in names:  # "Victor Frankenstein" is of the book that is half his name, and "Emma Bovary" is not.
        inside = [each for each in found if name.start <= each.start and each.end <= name.end]
        if len(inside) == 1 and len(inside[0].text) < len(name.text):
            found.remove(inside[0])
            found += _with_the_rest_of(index, question, inside[0], name)
    found += [_placed(index, question, name) for name in names if not any(_overlap(name, each) for each in found)]
    found.sort(key=lambda each: each.start)
    if not (is_of_authors or are_listed(question, found)):
        found = [_as_a_subject(index, each) if _is_a_subject(index, question, each, found) else each for each in found]
    subjects = [each for each in found if not each.is_catalogued]
    if len(subjects) == 2:  # The Jane who is on the same pages as Rochester is Jane Eyre.
        for home, count in index.books_with_names([each.text for each in subjects]).most_common(1):
            if count >= CHARACTER_PASSAGES:
                books = books_by_id(index, [home])
                return [replace(each, role="character", books=books) if each in subjects else each for each in found]
    return found


def are_listed(question: str, mentions: Sequence[Mention]) -> bool:
    """Whether the first two names stand as "Mill and Plato"."""
    between = question[mentions[0].end : mentions[1].start] if len(mentions) > 1 else ""
    return between.removeprefix("'s").removeprefix("’s").strip() in (",", "&", "and", ", and", "or", "vs", "vs.")


def is_cited_as_an_author(question: str, mention: Mention) -> bool:
    """Whether the question asks what this person says."""
    before = " ".join(words(question[: mention.start])[-2:])
    return before in ("according to", "book by", "books by") or bool(_AS_A_SOURCE_AFTER.match(question, mention.end))


def is_character(index: Index, name: str, books: Sequence[BookInfo]) -> bool:
    """Whether any word of the name is on so many of these books' pages that it tells little about the place."""
    ids = {book.id for book in books}

    def is_common(word: str) -> bool:
        anywhere = index.books_with(word)  # As a rule it settles the matter, and it has been looked up already.
        if any(count >= CHARACTER_PASSAGES for book, count in anywhere.items() if not ids or book in ids):
            return True
        is_all_there_is = not ids or _is_rare(index, word)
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
    spans = dict(islice(possible_names(question), _MOST_NAMES))
    by_author: dict[str, list[BookInfo]] = defaultdict(list)
    by_title: dict[str, list[BookInfo]] = defaultdict(list)
    for book in in_scope(index, index.catalogue.called(spans)):
        for called, forms in ((by_author, author_forms(book.author)), (by_title, title_forms(book.title))):
            for name in spans.keys() & forms:
                called[name].append(book)
    for name, (start, end) in spans.items():
        works = [] if name in by_title or name in by_author else _works_called(index, [name])
        if works and is_written_as_a_title(question, start, end, works):
            by_title[name] = works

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


def _works_called(index: Index, names: Iterable[str]) -> list[BookInfo]:
    """Those in scope. If that is some works of a volume, the volume's others are not."""
    works = (work for work in index.catalogue.works_called(names) if work.id in index.books)
    return [work for work in works if work in index.works or all(each.id != work.id for each in index.works)]


def _is_meant_as_a_name(question: str, mention: Mention, names: Sequence[Mention]) -> bool:
    """A marsh is not Cy Marsh, and "the plot" is not The Plot."""
    before, text = question[: mention.start], mention.text
    is_capitalised = text[-1:].isalnum() and not text.split()[-1][0].islower()
    if not specific_words(text):
        return is_capitalised and uses_capitals(question) and not opens_a_sentence(question, mention.start)
    if len(words(text)) > 1 and (is_capitalised or not uses_capitals(question) or len(query_terms(text, ())) > 1):
        return True
    if any(_overlap(mention, name) for name in names):
        return True
    last_word = "".join(words(before)[-1:])
    is_placed_as_a_name = _AS_A_SOURCE_BEFORE.search(before) or (
        last_word in _BEFORE_A_PERSON and (mention.role == "author" or not specific_words(without(question, [mention])))
    )
    return (is_capitalised or not uses_capitals(question)) and bool(is_placed_as_a_name) and last_word not in _ARTICLES


def _with_the_rest_of(index: Index, question: str, part: Mention, name: Mention) -> list[Mention]:
    """The title or the author that is part of a longer name, unless the whole name is at home in another book."""
    is_theirs = any(set(words(name.text)) <= set(words(f"{book.title} {book.author}")) for book in part.books)
    is_sure = is_theirs or is_cited_as_an_author(question, part)
    home = () if is_sure else (book for book, _ in index.books_with(name.text).most_common(1))
    return [replace(part, start=name.start, end=name.end, text=name.text)] if part.book_ids.issuperset(home) else []


def _is_a_subject(index: Index, question: str, mention: Mention, mentions: Sequence[Mention]) -> bool:
    """Among thousands of authors, one is called London and one Jane. The other names decide, or else the topic."""
    others = [each for each in mentions if each is not mention]
    if mention.role != "author" or " " in mention.text or is_cited_as_an_author(question, mention):
        return False
    if any(each.role == "title" and each.book_ids & mention.book_ids for each in others):
        return False
    is_foreign = bool(others) and not any(index.books_with(each.text, mention.books) for each in others)
    if is_foreign and index.books_with_names([each.text for each in mentions]).keys() - mention.book_ids:
        return True
    users = index.books_with_names([mention.text], question) or index.books_with(mention.text)
    homes = [book for book, _ in users.most_common(FEW_BOOKS)]
    if not homes or homes[0] in mention.book_ids or not specific_words(rest := without(question, [mention])):
        return False
    margin = index.cosine_lead(rest, books_by_id(index, set(homes) - mention.book_ids), mention.books)
    return margin > _COSINE_ALLOWANCE * (1 - index.chance_cosine())


def lexicon_of(index: Index) -> Lexicon:
    """Of the whole library, since a book that a filter leaves out is still a name."""
    named = ((book.title, book.author) for book in index.catalogue.books.values())
    return index.remembered("lexicon", lambda: Lexicon(named, index.catalogue.works), in_scope=False)


def editions_of(index: Index, title: str, author: str) -> tuple[BookInfo, ...]:
    """Every book that is this work: its editions, its volumes, its legacy chunks and its place in a collection."""
    name, surname = work_key(title, author)
    books = [book for book in index.catalogue.called([name]) if work_key(book.title, book.author)[0] == name]
    books += index.catalogue.works_called([name])
    found = (book for book in books if (own := work_key(book.title, book.author)[1]) == surname or "" in (own, surname))
    return tuple(sorted(found, key=lambda book: (index.is_legacy(book), bool(book.stretch), book.id)))


def one_of_each_work(books: Iterable[BookInfo]) -> list[BookInfo]:
    """The first edition of each work among the books."""
    return list({work_key(book.title, book.author): book for book in reversed([*books])}.values())[::-1]


def in_scope(index: Index, books: Iterable[BookInfo]) -> list[BookInfo]:
    """Those of the books that are in scope, in the order of their ids. A stand-in gives its tree."""
    found = {index.work_of(book.id): book for book in reversed([*books])}
    return [found[key] if found[key].stretch else index.books[key] for key in sorted(found) if key in index.books]


def books_by_id(index: Index, ids: Iterable[str]) -> tuple[BookInfo, ...]:
    keys, kept_to = dict.fromkeys(map(index.work_of, ids)), index.books if index.works else {}
    return tuple(filter(None, (kept_to.get(key) or index.catalogue.books.get(key) for key in keys)))


def books_in_scope(index: Index, most: int) -> tuple[BookInfo, ...]:
    """All of the books in scope if they are this few, and otherwise none."""
    if len(index.books) > most:
        return ()
    books = books_by_id(index, sorted(index.books))
    found = [each for book in books for each in [work for work in index.works if work.id == book.id] or [book]]
    return tuple(found) if len(found) <= most else ()


def books_with_words(index: Index, key: Literal["title", "author"], typed: str) -> tuple[BookInfo, ...]:
    """The books whose title or author has all of these words, if few titles or authors do."""
    if not all(word in lexicon_of(index).words for word in words(typed)):
        return ()
    names = with_words(typed, {getattr(book, key) for book in index.books.values()})
    if not 0 < len(names) <= (FEW_BOOKS if key == "title" else 1):
        return ()
    return tuple(in_scope(index, (book for book in index.books.values() if getattr(book, key) in names)))


def books_called(index: Index, name: str) -> tuple[BookInfo, ...]:
    """The books in scope that a title, an author's name, or "title by author" stands for."""
    for forms in (title_forms(name), title_forms(name.rpartition(" by ")[0])):
        if found := in_scope(index, index.catalogue.called(forms)):
            exact = [book for book in found if forms[0] in (title_forms(book.title)[0], *author_forms(book.author))]
            return tuple(exact or found)
        if works := _works_called(index, forms):
            return tuple(works)
    return books_with_words(index, "title", name) or books_with_words(index, "author", name)


# Other names


def _cased_words(question: str) -> list["regex.Match[str]"]:
    return [word for word in WORD.finditer(question) if word[0][0].lower() != word[0][0].upper() and len(word[0]) > 1]


def _names(question: str, usages: Mapping[str, Usage]) -> Iterator[Mention]:
    """Runs of words that the writer capitalises, or that the library does where the writer cannot or does not."""

    capitals = capitalised(question)

    def is_name(word: "regex.Match[str]") -> bool:
        if word.start() in capitals:
            return True
        uses = (
            use
            for sample in (usages[word[0]].samples if word[0] in usages else ())
            for use in re.findall(rf"(?<=[a-z,;] ){re.escape(word[0])}\b", sample.text, re.IGNORECASE)
        )
        are_capitalised = [use[0].isupper() for use in uses]
        return len(are_capitalised) > 1 and all(are_capitalised) and bool(specific_words(word[0]))

    runs: list[list[int]] = []
    for word in filter(is_name, _cased_words(question)):
        if runs and question[runs[-1][1] : word.start()] in (" ", ". ", "-"):
            runs[-1][1] = word.end()
        else:
            runs.append([word.start(), word.end()])
    return (Mention(start, end, question[start:end], "name") for start, end in runs)


def _placed(index: Index, question: str, name: Mention) -> Mention:
    """A name as part of a title or of an author's name, or with the book that has most to do with it."""
    homes = index.books_with(name.text)
    is_common = max(homes.values(), default=0) >= CHARACTER_PASSAGES
    is_a_source = _AS_A_SOURCE_BEFORE.search(question, 0, name.start) and not is_common
    if is_a_source and (books := _with_the_short_title(index, name.text)):
        return replace(name, role="title", books=books, is_source=True)
    # Roderick Random is of the book that has him in its title, though another may have more of a Roderick.
    if " " in name.text and (books := books_with_words(index, "title", name.text)):
        return replace(name, role="title", books=books)
    if not is_common or is_cited_as_an_author(question, name):
        books = books_with_words(index, "author", name.text) or _by_a_spelling_of(index, name.text)
        if books and (not is_common or max(homes, key=homes.__getitem__) in {book.id for book in books}):
            return replace(name, role="author", books=books, is_source=True)
    return _as_a_subject(index, name)


def _is_rare(index: Index, name: str) -> bool:
    """Whether too few passages use it to fill its sample."""
    return index.books_with(name).total() < NAME_SAMPLE


def _with_the_short_title(index: Index, name: str) -> tuple[BookInfo, ...]:
    """A name that many books use must open the title: "in the Origin" is a book, and "in England" a place."""
    books, is_rare = books_with_words(index, "title", name), _is_rare(index, name)
    return tuple(book for book in books if is_rare or query_terms(book.title, ())[:1] == query_terms(name, ())[:1])


def _by_a_spelling_of(index: Index, name: str) -> tuple[BookInfo, ...]:
    """The books of an author whose long surname is one letter off, as Dostoevsky is from Dostoyevsky."""
    if len(name) < _LONG_NAME:
        return ()
    surnames = sorted({work_key(book.title, book.author)[1] for book in index.books.values()})
    near = process.extractOne(fold(name), surnames, scorer=OSA.distance, score_cutoff=1)
    return books_called(index, near[0]) if near else ()


def _as_a_subject(index: Index, name: Mention) -> Mention:
    homes = [book for book, count in index.books_with(name.text).most_common(1) if count >= CHARACTER_PASSAGES]
    return replace(name, role="character" if homes else "name", books=books_by_id(index, homes), is_source=False)


# The question without its names


def without(question: str, mentions: Iterable[Mention]) -> str:
    """The question with these names taken out."""
    for mention in sorted(mentions, key=lambda each: -each.start):
        after = question[mention.end :]
        after = after[2:] if is_possessive(question, mention) else after.lstrip("\"”’'*_")
        question = _AS_A_SOURCE_BEFORE.sub("", question[: mention.start]) + after
    return " ".join(question.split()).lstrip(",: ")


def singles_out(index: Index, question: str, mention: Mention, books: Iterable[BookInfo]) -> bool:
    """Whether a name can keep a search to these books: it points to one of them, or it is rare."""
    if _is_a_description(question, mention):
        return False
    return any(book.id in mention.book_ids for book in books) or _is_rare(index, mention.text)


def _is_a_description(question: str, mention: Mention) -> bool:
    """Whether it has one word of substance, after an article or in lower case: "the Princess", "on war"."""
    if " " in mention.text:
        return mention.text.islower() and len(query_terms(mention.text, ())) == 1
    return "".join(words(question[: mention.start])[-1:]) in _ARTICLES


def is_possessive(question: str, mention: Mention) -> bool:
    return question[mention.end : mention.end + 2] in ("'s", "’s")


def _overlap(first: Mention, second: Mention) -> bool:
    return first.start < second.end and second.start < first.end
