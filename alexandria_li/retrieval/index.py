"""`Index`: the library as one search sees it, with the look-ups that planning and ranking share."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import ceil
from statistics import median
from typing import Any, TypeVar, cast

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.nodes import BookInfo, Level, Node, Passage
from alexandria_li.parsers.editorial import is_by_an_editor, is_note, may_be_an_editors
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level, one_of
from alexandria_li.stores.points import Hit, Search
from alexandria_li.stores.texts import fetch_chapters
from alexandria_li.text.keywords import KEYWORD_FIELDS, SparseVector, query_terms, query_vector
from alexandria_li.types import Voice

_T = TypeVar("_T")

LEAVES = any_of(at_level(Level.PASSAGE), LEGACY)
NAME_SAMPLE = 30  # Passages by which a name is placed.

_MOST_REMEMBERED = 20_000
_FEW_AND_MANY, _SMALL_SCOPE_ALLOWANCE = (100, 500), 0.08  # Passages, and a cosine.
_CHANCE_BY_KEYWORDS = 0.09  # Of the way from an unrelated text to the same text.
_BOOKS_BETWEEN_MEASURINGS = 100  # Of chance, while a library is being embedded.
_EMBEDDED_TO_COMPARE = 6
_SAMPLE_FIELDS = ("text", "book_id")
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
    analysers: Sequence[str]
    where: Filter  # What is in scope, and visible.
    _vectors: dict[str, Vectors] = field(default_factory=dict)
    _found: dict[object, tuple[int, list[Hit]]] = field(default_factory=dict)  # With the limit that was asked for.
    _passage_vectors: dict[str, Vectors] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._memory: dict[object, object] = self.store.remembered("searches", dict)
        self._scope = json.dumps(self.where, sort_keys=True)
        if len(self._memory) > _MOST_REMEMBERED:
            self._memory.clear()

    def remembered(self, key: object, compute: Callable[[], _T], *, in_scope: bool = True) -> _T:
        """`compute()`, or what it gave an earlier search of the same library."""
        key = (key, self._scope if in_scope else None)
        if (value := self._memory.get(key)) is None:
            value = self._memory[key] = compute()
        return cast(_T, value)

    def embed(self, text: str) -> Vectors:
        if text not in self._vectors:
            self._vectors[text] = unit(self.embed_model.get_query_embedding(text))
        return self._vectors[text]

    @cached_property
    def unembedded(self) -> set[str]:
        """The ids of the books that await their vectors. Keywords find their passages, and the best are embedded."""
        return manifest.awaiting_vectors(self.store)

    def embed_passages(self, passages: Sequence[Node]) -> dict[str, Vectors]:
        """The vectors that these passages will have, by id."""
        if missing := [each.text for each in passages if each.text not in self._passage_vectors]:
            made = unit(self.embed_model.get_text_embedding_batch(missing))
            self._passage_vectors.update(zip(missing, made, strict=True))
        return {each.id: self._passage_vectors[each.text] for each in passages}

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        """As the store's, in which a search that planning has made already is not made again for ranking."""
        keys = [(np.asarray(each.vector).tobytes(), repr((each.where, each.using, each.fields))) for each in searches]
        asked = list(zip(keys, searches, strict=True))
        if due := {key: each for key, each in asked if self._found.get(key, (0,))[0] < each.limit}:
            for (key, search), hits in zip(due.items(), self.store.search([*due.values()]), strict=True):
                self._found[key] = search.limit, hits
        return [self._found[key][1][: each.limit] for key, each in asked]

    def know_vector(self, text: str, vector: Sequence[float]) -> None:
        self._vectors[text] = unit(vector)

    def terms(self, text: str) -> list[frozenset[int]]:
        return query_terms(text, self.analysers)

    def keywords(self, text: str) -> SparseVector:
        """The keyword vector of a text, which is empty if the store has no keyword index."""
        return query_vector(self.terms(text) if self.store.has_keywords else [])

    def within(self, books: Iterable[BookInfo]) -> Filter:
        """The scope, narrowed to these books if there are any."""
        ids = sorted(book.id for book in books)
        return all_of(self.where, one_of("book_id", ids) if ids else None)

    def by_keywords(self, keywords: SparseVector, limit: int, books: Iterable[BookInfo] = (), **more: Any) -> Search:
        among = all_of(self.within(books), at_level(Level.PASSAGE))
        return Search(keywords, among, limit, KEYWORD_FIELDS[Level.PASSAGE], **more)

    def usage(self, words: Iterable[str], samples: int = 3) -> dict[str, Usage]:
        """How the books in scope use each of these words. Stop words are left out."""
        keys = {word: (("usage", word.lower()), self._scope) for word in words if self.keywords(word).indices}
        known = {word: cast(Usage | None, self._memory.get(key)) for word, key in keys.items()}
        found = {word: usage for word, usage in known.items() if usage}
        if missing := [word for word in keys if word not in found]:
            searches = [self.by_keywords(self.keywords(word), samples, fields=_SAMPLE_FIELDS) for word in missing]
            for word, hits in zip(missing, self.store.search(searches), strict=True):
                usage = Usage(hits[0].score if hits else 0.0, tuple(hit.node() for hit in hits))
                found[word] = self._memory[keys[word]] = usage
        return found

    def books_with(self, name: str, books: Sequence[BookInfo] = ()) -> Counter[str]:
        """For the passages that use a name most, how many are in each book, by its id."""

        def count() -> Counter[str]:
            keywords = self.keywords(name)
            if not keywords.indices:
                return Counter()
            (hits,) = self.store.search([self.by_keywords(keywords, NAME_SAMPLE, books, fields=["book_id"])])
            return Counter(hit.book_id for hit in hits)

        return self.remembered(("name", name.lower(), *sorted(book.id for book in books)), count)

    def voice_of(self, node: Node) -> Voice:
        """Whose text it is. Notes count as an editor's, since a book seldom says whose they are."""
        if is_note(node.matter, node.breadcrumbs):
            return "editor"
        if not (isinstance(node, Passage) and (chapter_id := node.chapter_id) and may_be_an_editors(node)):
            return "author"

        def judge() -> bool:
            return any(map(is_by_an_editor, fetch_chapters(self.store, [chapter_id]).values()))

        key = ("voice", chapter_id, node.book.author)
        return "editor" if self.remembered(key, judge, in_scope=False) else "author"

    def best_cosine(self, text: str, books: Sequence[BookInfo] = ()) -> float:
        searches = [Search(vector := self.embed(text), all_of(self.within(books), LEAVES), 1)]
        if self.unembedded and (keywords := self.keywords(text)).indices:
            searches.append(self.by_keywords(keywords, _EMBEDDED_TO_COMPARE, books, fields=None))
        nearest, *by_keywords = self.store.search(searches)
        waiting = [hit.node() for hits in by_keywords for hit in hits if hit.book_id in self.unembedded]
        on_the_spot = (float(vector @ each) for each in self.embed_passages(waiting).values())
        return max([*(hit.score for hit in nearest), *on_the_spot], default=0.0)

    def chance_cosine(self, among: Filter | None = None) -> float:
        """The cosine that a question with no answer here reaches all the same.

        It is a property of the embedder and of how much is searched, so every bar is set against it.
        """

        def measure() -> float:
            where = all_of(self.where, among, LEAVES)
            # The probes range over many things, so among few passages they come nearer than a question on one thing.
            allowance = float(np.interp(self.store.count(where), _FEW_AND_MANY, (_SMALL_SCOPE_ALLOWANCE, 0)))
            searches = [Search(each, where, 1) for each in self._unanswerable()]
            return median(hits[0].score if hits else 0.0 for hits in self.store.search(searches)) - allowance

        stage = ceil(len(self.unembedded) / _BOOKS_BETWEEN_MEASURINGS)
        key = ("chance", self.embed_model.model_name, json.dumps(among), stage)
        measured = self.remembered(key, measure)
        if not self.unembedded:
            return measured
        # No stored vector shows how near a passage comes merely by sharing a word with the question.
        unrelated = median(float(one @ other) for one, other in combinations(self._unanswerable(), 2))
        return max(measured, unrelated + _CHANCE_BY_KEYWORDS * (1 - unrelated))

    def unrelated_cosine(self, text: str) -> float:
        """The usual cosine between this text and one that has nothing to do with it."""
        return median(float(self.embed(text) @ each) for each in self._unanswerable())

    def _unanswerable(self) -> list[Vectors]:
        key = ("unanswerable", self.embed_model.model_name)
        return self.remembered(key, lambda: [self.embed(each) for each in _UNANSWERABLE], in_scope=False)
