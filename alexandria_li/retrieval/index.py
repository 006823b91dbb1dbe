"""`Index`: the library as one search sees it, with the look-ups that planning and ranking share."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from math import ceil
from statistics import median
from typing import Any, TypeVar, cast

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.embedders import model_key
from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.models.word_vectors import english_words
from alexandria_li.nodes import BookInfo, Level, Node, Passage
from alexandria_li.parsers.editorial import is_by_an_editor, is_word_list, may_be_an_editors
from alexandria_li.retrieval.bounds import Bounds, bounds_filter, is_hidden
from alexandria_li.retrieval.requests import Requests
from alexandria_li.retrieval.wording import Sense
from alexandria_li.settings import DEFAULT_EMBEDDING_MODEL
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level
from alexandria_li.stores.languages import ENGLISH, among, keywords_for, language_of, languages_of
from alexandria_li.stores.points import DENSE, Hit, Keywords, Search
from alexandria_li.text.keywords import KEYWORD_FIELDS, query_terms, terms_in_order
from alexandria_li.text.words import WORD
from alexandria_li.types import Voice

_T = TypeVar("_T")

MOST_WORDS_LOOKED_UP = 24  # Of a question.
NAME_SAMPLE = 30  # Passages by which a name is placed.

_MOST_REMEMBERED = 20_000
_FEW_AND_MANY, _SMALL_SCOPE_ALLOWANCE = (100, 500), 0.08  # Passages, and a cosine.
_CHANCE_BY_KEYWORDS = 0.09  # Of the way from an unrelated text to the same text.
_BOOKS_BETWEEN_MEASURINGS = 100  # Of chance, while a library is being embedded.
_EMBEDDED_TO_COMPARE = 6
_SAMPLES_OF_A_WORD = 3
_SAMPLE_FIELDS = ("text", "book_id")
_CHUNK_SAMPLE_FIELDS = (*_SAMPLE_FIELDS, "book_title", "author", "language")
# Each joins two everyday things that have nothing to do with each other, so no library answers them.
_UNANSWERABLE = (
    "Why does a dishwasher need a passport in winter?",
    "How do I teach a parking meter to play the trombone?",
    "What is the best toothpaste for a satellite dish?",
    "Who invented the underwater spreadsheet for giraffes?",
    "How does a mortgage affect the flavour of volcanoes?",
    "Why did the penguins cancel their broadband contract?",
    "When should a tractor be vaccinated against jazz?",
    "What causes hiccups in a suspension bridge?",
    "How do I knit a firewall out of spaghetti?",
    "Why are helicopters allergic to crossword puzzles?",
    "Where does a referee keep his spare glaciers?",
)


@dataclass(frozen=True)
class Usage:
    """How the library uses one word."""

    weight: float  # Its best keyword score, which grows with its rarity. 0: no passage has it.
    samples: tuple[Node, ...]


@dataclass
class Index:
    store: PointStore
    embed_model: BaseEmbedding
    catalogue: Catalogue
    scope: Filter
    requests: Requests
    works: Sequence[BookInfo] = ()  # Those of volumes that the scope keeps to.
    _vectors: dict[str, Vectors] = field(default_factory=dict)
    _passage_vectors: dict[str, Vectors] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.where = all_of(self.scope, self.catalogue.visible)
        self._memory: dict[object, object] = self.catalogue.remembered("searches", dict)
        self._scope = json.dumps(self.scope, sort_keys=True)
        if len(self._memory) > _MOST_REMEMBERED:
            self._memory.clear()

    def remembered(self, key: object, compute: Callable[[], _T], *, in_scope: bool = True) -> _T:
        """`compute()`, or what it gave an earlier search of the same library."""
        key = (key, self._scope if in_scope else None)
        if (value := self._memory.get(key)) is None:
            value = self._memory[key] = compute()
        return cast(_T, value)

    def _remembers(self, key: object, *, in_scope: bool = True) -> bool:
        return (key, self._scope if in_scope else None) in self._memory

    # The books

    @property
    def analysers(self) -> Sequence[str]:
        return self.catalogue.header.analysers

    @property
    def unembedded(self) -> Set[str]:
        """The ids of the books that await their vectors. Words find their passages, and the best are embedded."""
        return self.catalogue.awaiting_vectors

    @cached_property
    def books(self) -> dict[str, BookInfo]:
        """Those in scope, by id. Chunks that stand in for a tree count as that tree."""
        known = self.catalogue.books
        if self.scope != all_of():
            ids = self.remembered("book ids", lambda: [each.id for each in self.catalogue.matching(self.scope)])
            uses = Counter(work.id for work in self.works)
            known = known | {work.id: work for work in self.works if uses[work.id] == 1} if self.works else known
            return {key: known[key] for key in map(self.work_of, ids) if key in known}
        stand_ins = self.catalogue.stand_ins
        return {key: book for key, book in known.items() if key not in stand_ins} if stand_ins else known

    def work_of(self, book_id: str) -> str:
        """The id of the tree for which a legacy book stands in. Any other book's own."""
        return self.catalogue.stand_ins.get(book_id, book_id)

    def is_legacy(self, book: BookInfo) -> bool:
        return book.id in self.catalogue.legacy and book.id not in self.catalogue.entries

    def has_trees(self, books: Sequence[BookInfo] = ()) -> bool:
        """Whether these books, or with none the scope, may have passages."""
        return not self.catalogue.is_flat and not (books and all(map(self.is_legacy, books)))

    def has_chunks(self, books: Sequence[BookInfo] = ()) -> bool:
        """Whether these books, or with none the scope, have legacy chunks."""
        if books:
            return any(self.is_legacy(book) or book.id in self.catalogue.stand_ins.values() for book in books)
        if self.catalogue.is_flat or (self.catalogue.legacy and self.scope == all_of()):
            return True
        # Chunks with no title are in no catalogue.
        return self.remembered("has chunks", lambda: self.store.first(all_of(self.where, LEGACY), ()) is not None)

    def word_lists(self) -> list[str]:
        """The ids of the dictionaries and the like among the trees."""
        entries = self.catalogue.entries
        return self.remembered(
            "word lists",
            lambda: [key for key, each in entries.items() if is_word_list(each.book.title, ())],
            in_scope=False,
        )

    def within(self, books: Iterable[BookInfo]) -> Filter:
        """The scope, narrowed to these books if there are any."""
        books = list(books)
        return all_of(self.where, self.catalogue.points_of(books) if books else None)

    def leaves(self, books: Iterable[BookInfo] = ()) -> Filter:
        """The passages and legacy chunks in scope, or of these books."""
        return all_of(self.within(books), leaves_of(self.catalogue))

    def chunks(self, books: Iterable[BookInfo] = ()) -> Filter:
        return all_of(self.within(books), self.catalogue.only_legacy)

    @cached_property
    def unscoped(self) -> "Index":
        """The whole library, whatever the filters."""
        return self if self.scope == all_of() else replace(self, scope=all_of(), works=())

    def bounded(self, bounds: Bounds) -> "Index":
        """The scope, less what is out of bounds."""
        if not bounds:
            return self
        index = replace(self, scope=all_of(self.scope, bounds_filter(self.catalogue, bounds)))
        hidden = {book.id for bound in bounds for book in bound.books if is_hidden(bounds, book.id)}
        index.books = {key: book for key, book in self.books.items() if key not in hidden}
        return index

    # Vectors and terms

    def embed(self, text: str) -> Vectors:
        if text not in self._vectors:
            self._vectors[text] = unit(self.embed_model.get_query_embedding(text))
        return self._vectors[text]

    def embed_passages(self, passages: Sequence[Node]) -> dict[str, Vectors]:
        """The vectors that these passages will have, by id."""
        if missing := [each.text for each in passages if each.text not in self._passage_vectors]:
            made = unit(self.embed_model.get_text_embedding_batch(missing))
            self._passage_vectors.update(zip(missing, made, strict=True))
        return {each.id: self._passage_vectors[each.text] for each in passages}

    def know_vector(self, text: str, vector: Sequence[float]) -> None:
        self._vectors[text] = unit(vector)

    def terms(self, text: str) -> list[frozenset[int]]:
        # Legacy chunks seldom name a language, and are then read as English.
        return query_terms(text, [*self.analysers, *(["english"] if self.catalogue.legacy else [])])

    def keywords(self, text: str, books: Sequence[BookInfo] = ()) -> Keywords:
        """For a search in these books, or with none in all the scope. Empty if the store has no keyword index."""
        if not (self.store.has_keywords and self.has_trees()):
            return Keywords()
        in_scope = partial(languages_of, (book for book in self.books.values() if not self.is_legacy(book)))
        return keywords_for(text, languages_of(books) if books else self.remembered("languages", in_scope))

    def sense(self, text: str, embedding: Vectors) -> Sense | None:
        """None unless the text is English. `embedding` stands for it."""
        terms, table = list(dict.fromkeys(terms_in_order(text, "en"))), english_words()
        if not terms or language_of(text, self.analysers) != ENGLISH:
            return None
        is_the_tables = model_key(self.embed_model.model_name) == model_key(DEFAULT_EMBEDDING_MODEL)
        return Sense(terms, table.sketch_from(embedding) if is_the_tables else table.sketch(terms))

    def kindred(self, sense: Sense | None) -> Keywords:
        """The question's words with their kin, by which books are searched by meaning without their vectors."""
        is_of_use = self.store.has_keywords and self.has_trees()
        return among(self.catalogue.languages, [ENGLISH], sense.keywords) if sense and is_of_use else Keywords()

    # Searches

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        return self.requests.search(searches)

    def by_keywords(self, keywords: Keywords, limit: int, books: Iterable[BookInfo] = (), **more: Any) -> Search:
        where = all_of(self.within(books), at_level(Level.PASSAGE))
        return Search(keywords, where, limit, KEYWORD_FIELDS[Level.PASSAGE], **more)

    def usage(self, words: Iterable[str]) -> dict[str, Usage]:
        """How the trees in scope use each of these words. Stop words are left out."""
        searches = self._usage_searches(words)
        self.search(self.searches_for_usage(searches))

        def usage_of(word: str) -> Usage:
            (hits,) = self.search([searches[word]])
            return Usage(hits[0].score if hits else 0.0, tuple(hit.node() for hit in hits))

        return {word: self.remembered(("usage", word.lower()), partial(usage_of, word)) for word in searches}

    def searches_for_usage(self, words: Iterable[str]) -> list[Search]:
        """Those that `usage` has yet to make."""
        return [*self._usage_searches(word for word in words if not self._remembers(("usage", word.lower()))).values()]

    def _usage_searches(self, words: Iterable[str]) -> dict[str, Search]:
        vectors = {word: keywords for word in words if (keywords := self.keywords(word))}
        return {
            word: self.by_keywords(each, _SAMPLES_OF_A_WORD, fields=_SAMPLE_FIELDS) for word, each in vectors.items()
        }

    def books_with(self, name: str, books: Sequence[BookInfo] = ()) -> Counter[str]:
        """For the passages that use a name most, how many are in each book, by its id.

        Legacy chunks have no keyword index, so those nearest to the name in meaning are read for it.
        """

        def count() -> Counter[str]:
            searches, terms = self._name_searches(name, books), self.terms(name)
            found: Counter[str] = Counter()
            for search, hits in zip(searches, self.search(searches), strict=True):
                users = (hit for hit in hits if search.using != DENSE or _has_all(hit.node(), terms))
                found |= Counter(self.work_of(hit.book_id) for hit in users)
            return found

        return self.remembered(_name_key(name, books), count)

    def searches_for_name(self, name: str, books: Sequence[BookInfo] = ()) -> list[Search]:
        """Those that `books_with` has yet to make."""
        return [] if self._remembers(_name_key(name, books)) else self._name_searches(name, books)

    def _name_searches(self, name: str, books: Sequence[BookInfo]) -> list[Search]:
        searches = []
        if self.has_trees(books) and (keywords := self.keywords(name, books)):
            searches.append(self.by_keywords(keywords, NAME_SAMPLE, books, fields=["book_id"]))
        if self.has_chunks(books) and self.terms(name):
            searches.append(Search(self.embed(name), self.chunks(books), NAME_SAMPLE, fields=_CHUNK_SAMPLE_FIELDS))
        return searches

    def books_with_names(self, names: Sequence[str], beside: str = "") -> Counter[str]:
        """By book, how many of the best passages for some names, and for a text `beside` them, have two of the names.

        Of one name they need only that. Legacy chunks have no keyword index, and do not count.
        """
        searches = self.searches_for_names(names, beside)
        lasts = ["".join(WORD.findall(name)[-1:]) for name in names]
        forms = [{last.capitalize(), last.upper(), last[:1].upper() + last[1:]} for last in lasts]
        held = ((hit, set(WORD.findall(hit.node().text))) for hits in self.search(searches) for hit in hits)
        wanted = min(len(names), 2)
        return Counter(hit.book_id for hit, own in held if sum(not own.isdisjoint(each) for each in forms) >= wanted)

    def searches_for_names(self, names: Sequence[str], beside: str = "") -> list[Search]:
        keywords = self.keywords(" ".join([*names, beside]))
        return [self.by_keywords(keywords, NAME_SAMPLE, fields=_SAMPLE_FIELDS)] if keywords else []

    def voices_of(self, nodes: Iterable[Node]) -> dict[str, Voice]:
        """Whose text each is, by id."""
        nodes = list(nodes)
        doubtful = {each.id: each for each in nodes if isinstance(each, Passage) and may_be_an_editors(each)}
        keys = {key: ("voice", key, each.book.author) for key, each in doubtful.items()}
        unknown = (doubtful[node].chapter_id for node, key in keys.items() if not self._remembers(key, in_scope=False))
        self.requests.nodes(list(filter(None, unknown)))

        def judge(node: Passage) -> Voice:
            chapter = self.requests.chapters([node.chapter_id]).get(node.chapter_id) if node.chapter_id else None
            return "editor" if is_by_an_editor(node.text, node.breadcrumbs, chapter or node) else "author"

        judged = {
            node: self.remembered(key, partial(judge, doubtful[node]), in_scope=False) for node, key in keys.items()
        }
        return {node.id: judged.get(node.id, "author") for node in nodes}

    def cosine_lead(self, text: str, books: Sequence[BookInfo], others: Sequence[BookInfo]) -> float:
        """By how much these books come nearer to the text than the others do. No books stand for all in scope."""
        sides = [self._searches_for_nearest(text, each) for each in (books, others)]
        self.search([*sides[0], *sides[1]])
        return self._best_cosine(text, sides[0]) - self._best_cosine(text, sides[1])

    def _best_cosine(self, text: str, searches: Sequence[Search]) -> float:
        nearest, *by_keywords = self.search(searches)
        waiting = [hit.node() for hits in by_keywords for hit in hits if hit.book_id in self.unembedded]
        on_the_spot = (float(self.embed(text) @ each) for each in self.embed_passages(waiting).values())
        return max([*(hit.score for hit in nearest), *on_the_spot], default=0.0)

    def _searches_for_nearest(self, text: str, books: Sequence[BookInfo]) -> list[Search]:
        searches = [Search(self.embed(text), self.leaves(books), 1)]
        if self.unembedded and (keywords := self.keywords(text)):
            searches.append(self.by_keywords(keywords, _EMBEDDED_TO_COMPARE, books, fields=None))
        return searches

    def chance_cosine(self, books: Sequence[BookInfo] = ()) -> float:
        """The cosine that a question with no answer in scope, or in these books, reaches all the same.

        It is a property of the embedder and of how much is searched, so every bar is set against it.
        """

        def measure() -> float:
            found = self.search(self._chance_searches(books))
            # The probes range over many things, so among few passages they come nearer than a question on one thing.
            size = max(map(len, found)) + self.unembedded_passages(books)
            allowance = float(np.interp(size, _FEW_AND_MANY, (_SMALL_SCOPE_ALLOWANCE, 0)))
            return median(hits[0].score if hits else 0.0 for hits in found) - allowance

        measured = self.remembered(self._chance_key(books), measure)
        if not self.unembedded:
            return measured
        # No stored vector shows how near a passage comes merely by sharing a word with the question.
        unrelated = median(float(one @ other) for one, other in combinations(self._unanswerable(), 2))
        return max(measured, unrelated + _CHANCE_BY_KEYWORDS * (1 - unrelated))

    def searches_for_chance(self, books: Sequence[BookInfo] = ()) -> list[Search]:
        """Those that `chance_cosine` has yet to make."""
        return [] if self._remembers(self._chance_key(books)) else self._chance_searches(books)

    def _chance_searches(self, books: Sequence[BookInfo]) -> list[Search]:
        """The first also counts what is searched, as far as the number matters. An exact count would visit it all."""
        first, *others = (Search(each, self.leaves(books), 1) for each in self._unanswerable())
        return [first._replace(limit=_FEW_AND_MANY[1]), *others]

    def unembedded_passages(self, books: Sequence[BookInfo] = ()) -> int:
        ids = self.unembedded & ({book.id for book in books} or self.books.keys()) if self.unembedded else ()
        return sum(self.catalogue.entries[each].passage_count for each in ids)

    def _chance_key(self, books: Sequence[BookInfo]) -> object:
        stage = ceil(len(self.unembedded) / _BOOKS_BETWEEN_MEASURINGS)
        return "chance", self.embed_model.model_name, stage, *sorted(book.id for book in books)

    def unrelated_cosine(self, text: str) -> float:
        """The usual cosine between this text and one that has nothing to do with it."""
        return median(float(self.embed(text) @ each) for each in self._unanswerable())

    def _unanswerable(self) -> list[Vectors]:
        key = ("unanswerable", self.embed_model.model_name)
        return self.remembered(key, lambda: [self.embed(each) for each in _UNANSWERABLE], in_scope=False)


def leaves_of(catalogue: Catalogue) -> Filter | None:
    """The filter for passages and legacy chunks. A flat collection has nothing else."""
    return None if catalogue.is_flat else any_of(at_level(Level.PASSAGE), LEGACY)


def _name_key(name: str, books: Sequence[BookInfo]) -> object:
    return "name", name.lower(), *sorted(book.id for book in books)


def _has_all(node: Node, terms: Sequence[Set[int]]) -> bool:
    held = set(terms_in_order(node.text, node.book.language))
    return all(not held.isdisjoint(word) for word in terms)
