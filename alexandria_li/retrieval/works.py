"""Ranking whole works for a topic, and then the passages of each, so that no long book takes the others' place."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from alexandria_li.arguments import listed
from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.nodes import BookInfo
from alexandria_li.options import DEFAULT_THRESHOLD, SearchOptions
from alexandria_li.retrieval.editions import Forms
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match, in_turn
from alexandria_li.retrieval.parameters import fitted_parameters
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.ranking import Ranker
from alexandria_li.retrieval.relevance import above_chance
from alexandria_li.retrieval.voting import Votes
from alexandria_li.stores.filters import has_id
from alexandria_li.stores.points import DENSE, Keywords, Search
from alexandria_li.text.keywords import terms_in_order
from alexandria_li.text.names import work_key
from alexandria_li.types import SURVEYED_BOOKS

_HITS_IN_A_LIST, _PASSAGES_FOR_A_HIT = (200, 2000), 300  # These set the cost, and longer lists gain nothing.
_SHORT_BOOK = 100  # Passages. One hit in a leaflet does not make it the leading work.
_CANDIDATES, _MATCHES = 6, 4  # Of one book: from each search of it, and in all.
_SPARE_WORKS = 3  # Some turn out to have no passage on the topic.
_GAIN = 4  # Of the hits, before their logarithm. A first good one counts for much.
_LABELS_EMBEDDED = 100
_SPREAD = 6.0  # A work whose log odds are this far below the best one's is under the default threshold.
_OF_A_BOOK = ("book_id", "book_title", "author")  # A legacy chunk is known by the last two.


@dataclass
class WorkRanker:
    """For a part that asks which books treat a topic. It has the methods of a `Ranker`."""

    index: Index
    options: SearchOptions
    part: Part

    def first_searches(self) -> Iterator[Search]:
        return iter(self._lists)

    def second_searches(self) -> Iterator[Search]:
        for book in self._chosen:
            yield from self._searches([book], _CANDIDATES, ())

    def rank(self, forms: Forms) -> list[Match]:
        """The best match of each work in the works' order, then the second best of each, and so on."""
        ids = sorted({hit.id for hits in self.index.search(list(self.second_searches())) for hit in hits})
        if not ids:
            return []
        among = replace(self.part, books=tuple(self._chosen))
        found = Ranker(self.index, self.options, among, len(ids), has_id(ids)).rank(forms)
        best, by_book = max((each.score for each in found), default=0.0), defaultdict(list)
        for match in found:
            by_book[self.index.work_of(match.node.book.id)].append(match)
        odds = {book.id: self.scores[book.id] for book in self._chosen if book.id in by_book}
        rankings = []
        for book_id, own in odds.items():
            behind, first = (max(odds.values()) - own) / _SPREAD, by_book[book_id][0]
            if (score := max(best - behind * max(best - DEFAULT_THRESHOLD, 0.01), 0.0)) >= self.options.threshold:
                matches = by_book[book_id][:_MATCHES]
                rankings.append(
                    [replace(each, part=self.part, score=score, is_pinned=each is first) for each in matches]
                )
        return in_turn(rankings)

    @cached_property
    def books(self) -> list[BookInfo]:
        return list(self.part.books or self.index.books.values())

    @cached_property
    def features(self) -> dict[str, Votes]:
        """What is known of each of `books`. A book's label is its title, with its tags and subjects."""
        sizes = [_size_of(self.index, book) for book in self.books]
        features = {
            "amount": self._amount_on_the_topic(),
            "size": np.log10(np.maximum(sizes, _SHORT_BOOK)),
            "label's words": self._words_in_labels(),
        }
        return features | {"label's meaning": self._nearness_of_labels(_best_first(features)[:_LABELS_EMBEDDED])}

    @cached_property
    def scores(self) -> dict[str, float]:
        """By id, the log odds that a book is one of those that treat the topic, best first."""
        totals = _log_odds(self.features)
        return {self.books[row].id: float(totals[row]) for row in _best_first(self.features)}

    @cached_property
    def _chosen(self) -> list[BookInfo]:
        """The best edition of each of the best works."""
        by_id, works = {book.id: book for book in self.books}, dict[tuple[str, str], BookInfo]()
        for book in map(by_id.__getitem__, self.scores if self.books and self._lists else ()):
            works.setdefault(work_key(book.title, book.author), book)
            if len(works) > wanted_works(self.options) + _SPARE_WORKS:
                break
        return list(works.values())

    @cached_property
    def _lists(self) -> list[Search]:
        length = sum(_size_of(self.index, book) for book in self.books) // _PASSAGES_FOR_A_HIT
        return self._searches(self.part.books, int(np.clip(length, *_HITS_IN_A_LIST)), _OF_A_BOOK)

    def _searches(self, books: Sequence[BookInfo], limit: int, fields: Sequence[str]) -> list[Search]:
        """For passages of these books, or of all: by the topic's words, by their kin, and by its meaning."""
        index = self.index
        by_words = (index.keywords(self.part.query, books), self._kindred) if index.has_trees(books) else ()
        searches = [index.by_keywords(each, limit, books, fields=fields) for each in by_words if each]
        if index.has_chunks(books) or any(book.id not in index.unembedded for book in books or self.books):
            searches.append(Search(index.embed(self.part.topic), index.leaves(books), limit, fields=fields))
        return searches

    @cached_property
    def _kindred(self) -> Keywords:
        return self.index.kindred(self.index.sense(self.part.topic, self.index.embed(self.part.topic)))

    def _amount_on_the_topic(self) -> Votes:
        """The mean over the lists that a book can be in. A legacy one has no keywords, and a waiting one no vectors."""
        index, total, lists = self.index, np.zeros(len(self.books)), np.zeros(len(self.books))
        for search, hits in zip(self._lists, index.search(self._lists), strict=True):
            # The best hit counts 1, and the last of a full list nothing.
            floor, sums = hits[-1].score if len(hits) == search.limit else 0.0, defaultdict[str, float](float)
            for hit in hits:
                sums[index.work_of(hit.book_id)] += max(hit.score - floor, 0) / max(hits[0].score - floor, 1e-9)
            total += np.log1p([_GAIN * sums[book.id] for book in self.books])
            lists += [
                book.id not in index.unembedded if search.using == DENSE else not index.is_legacy(book)
                for book in self.books
            ]
        return total / np.maximum(lists, 1)

    def _words_in_labels(self) -> Votes:
        """The share of the topic's words that each label has, where a word counts by its rarity among labels."""
        terms = set(terms_in_order(self.part.topic, None))
        held = np.array([[term in _terms_of(label) for term in terms] for label in self._labels], float)
        rarity = np.log((len(self.books) + 1) / (held.sum(axis=0) + 0.5))
        return np.asarray(held @ rarity / max(rarity.sum(), 1))

    def _nearness_of_labels(self, rows: Sequence[int]) -> Votes:
        """Those at these rows are embedded, and the others are given what is usual among them."""
        index, labels = self.index, [self._labels[row] for row in rows]
        known = index.remembered(("labels", index.embed_model.model_name), dict[str, Vectors], in_scope=False)
        if new := [each for each in dict.fromkeys(labels) if each not in known]:
            known.update(zip(new, unit(index.embed_model.get_text_embedding_batch(new)), strict=True))
        topic, unrelated = index.embed(self.part.topic), index.unrelated_cosine(self.part.topic)
        near = [above_chance(float(known[each] @ topic), unrelated) for each in labels]
        nearness = np.full(len(self.books), np.median(near))
        nearness[list(rows)] = near
        return nearness

    @cached_property
    def _labels(self) -> list[str]:
        def label(book: BookInfo) -> str:
            entry = self.index.catalogue.entries.get(book.id)
            subjects = [*map(str, listed(book.metadata.get("tags"))), *(entry.subjects if entry else ())]
            return f"{book.title}. {'; '.join(dict.fromkeys(subjects))}"

        return list(map(label, self.books))


def wanted_works(options: SearchOptions) -> int:
    return options.survey_books or SURVEYED_BOOKS


def first_works(matches: Sequence[Match], count: int) -> tuple[list[Match], int]:
    """The matches of the first so many works, and how many works there are in all."""
    keys = [work_key(match.node.book.title, match.node.book.author) for match in matches]
    works = list(dict.fromkeys(keys))
    return [match for match, key in zip(matches, keys, strict=True) if key in works[:count]], len(works)


def _size_of(index: Index, book: BookInfo) -> int:
    catalogue = index.catalogue
    return (
        catalogue.entries[book.id].passage_count
        if book.id in catalogue.entries
        else catalogue.legacy[book.id].chunk_count
    )


def _log_odds(features: Mapping[str, Votes]) -> Votes:
    return np.asarray(np.sum([fitted_parameters().works[name] * each for name, each in features.items()], axis=0))


def _best_first(features: Mapping[str, Votes]) -> list[int]:
    return list(np.argsort(-_log_odds(features), kind="stable").tolist())


@lru_cache(maxsize=2**15)
def _terms_of(label: str) -> frozenset[int]:
    return frozenset(terms_in_order(label, None))
