"""What stands for a whole book in a context: its summaries, and passages from end to end."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from alexandria_li.nodes import Level, Payload
from alexandria_li.pyramid.extraction import condense
from alexandria_li.pyramid.framing import framing, is_frame
from alexandria_li.pyramid.repeats import with_text
from alexandria_li.pyramid.shape import far_apart
from alexandria_li.pyramid.spans import equal_stretches, passages_between
from alexandria_li.pyramid.storing import of_book
from alexandria_li.retrieval.runs import TRUNCATED
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of, has_id
from alexandria_li.stores.points import DenseVector, Hit, Search
from alexandria_li.stores.texts import list_chapters

_HEADER_TOKENS = 35
_SHORTEST_SUMMARY = 60  # Tokens.
_MOST_SUMMARIES = 2000
_FEWEST_STRETCHES, _MOST_STRETCHES = 5, 24  # With five, the first three to be taken lie well apart.
_SHORTEST_STRETCH = 12  # Passages.


def ranked_summaries(store: PointStore, book: Payload, query: DenseVector) -> list[Payload]:
    """The book's pyramid from the apex down, each summary with its `similarity`. Empty if it has none."""
    (hits,) = store.search([Search(query, of_book(book, Level.SUMMARY), _MOST_SUMMARIES, fields=None)])
    summaries = sorted(map(with_similarity, hits), key=lambda summary: summary["sequence_index"])
    return summaries if summaries and summaries[0]["is_apex"] else []


def choose_summaries(summaries: Sequence[Payload], budget: int) -> list[Payload]:
    """The apex, then the finest level that fits whole, then the other summaries nearest to the question."""
    if not summaries or not (chosen := fitted(summaries[0], budget)):
        return []
    levels = [list(level) for _, level in groupby(summaries[1:], key=lambda summary: summary["level"])]
    chosen += next((level for level in reversed(levels) if cost(chosen + level) <= budget), [])
    finest = chosen[-1]["level"]
    # An introduction names the book, and so is always near a question about it.
    for summary in sorted(summaries, key=lambda each: (is_frame(each["section_name"]), -each["similarity"])):
        if summary["level"] < finest and cost([*chosen, summary]) <= budget:
            chosen.append(summary)
    return chosen


def closing_summaries(summaries: Sequence[Payload], budget: int) -> list[Payload]:
    """The last summary of each level, from the lowest up, as far as they fit."""
    chosen: list[Payload] = []
    last = {each["level"]: each for each in summaries if not is_frame(each["section_name"])}
    for summary in reversed(last.values()):
        if cost([summary, *chosen]) <= budget:
            chosen.insert(0, summary)
    return chosen


def fitted(summary: Payload, budget: int) -> list[Payload]:
    """The summary, thinned out if it must be, or nothing if the budget is too small for any use."""
    if cost([summary]) <= budget:
        return [summary]
    if (room := budget - _HEADER_TOKENS) < _SHORTEST_SUMMARY:
        return []
    return [with_text(summary, f"{condense(summary['text'], summary['language'], room)}\n{TRUNCATED}")]


def cost(summaries: Sequence[Payload]) -> int:
    return sum(summary["token_count"] + _HEADER_TOKENS for summary in summaries)


def passages_across(
    store: PointStore, book: Payload, query: DenseVector, count: int, *, typical: bool
) -> list[Payload]:
    """The best passage of each of about `count` equal stretches, so ordered that the first few span the book.

    A question about the book itself resembles no passage, and is better served by `typical` ones.
    """
    if not (chapters := _chapters_of_the_work(store, book)):
        return []
    target = np.asarray(query, np.float32)
    if typical:
        points = store.retrieve([chapter["id"] for chapter in chapters], (), vectors=True)
        target = np.mean([np.asarray(point.dense) for point in points], axis=0) + target / 4
    most = min(sum(chapter["child_count"] for chapter in chapters) // _SHORTEST_STRETCH, _MOST_STRETCHES)
    stretches = equal_stretches(chapters, max(min(count, most), _FEWEST_STRETCHES))
    places = (passages_between(book["revision"], *stretches[index]) for index in far_apart(len(stretches)))
    best = [hit.id for hits in store.search([Search(target, all_of(each), 1) for each in places]) for hit in hits]
    (hits,) = store.search([Search(query, all_of(has_id(best)), max(len(best), 1), fields=None)])
    return sorted(map(with_similarity, hits), key=lambda passage: best.index(passage["id"]))


def closing_passages(store: PointStore, book: Payload, query: DenseVector, count: int) -> list[Payload]:
    """The last passages of the last chapter, the very last one first."""
    if not (chapters := _chapters_of_the_work(store, book)):
        return []
    index, size, count = chapters[-1]["section_index"], chapters[-1]["child_count"], max(count, 1)
    place = passages_between(book["revision"], (index, size - count), (index, size - 1))
    (hits,) = store.search([Search(query, place, count, fields=None)])
    return sorted(map(with_similarity, hits), key=lambda passage: -passage["sequence_index"])


def with_similarity(hit: Hit) -> Payload:
    return hit.payload | {"similarity": min(hit.score, 1.0)}


def _chapters_of_the_work(store: PointStore, book: Payload) -> list[Payload]:
    listed = list_chapters(store, book["book_id"])
    body = [each for each in listed if each["matter"] == "body"] or listed
    frame = framing(body)
    return [chapter for index, chapter in enumerate(body) if index not in frame]
