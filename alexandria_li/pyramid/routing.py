"""Deciding how much of a context goes to summaries, and to which."""

import shlex
from collections.abc import Sequence
from itertools import chain, zip_longest

from llama_index.core.schema import NodeWithScore, QueryBundle

from alexandria_li.nodes import Payload, to_node, to_payload
from alexandria_li.notices import warn
from alexandria_li.options import SearchOptions
from alexandria_li.pyramid.breadth import Reach, may_be_broad, shelf_topic
from alexandria_li.pyramid.overview import (
    choose_summaries,
    closing_passages,
    closing_summaries,
    cost,
    fitted,
    passages_across,
    ranked_summaries,
)
from alexandria_li.pyramid.repeats import is_extract, without_repeats
from alexandria_li.pyramid.shelf import apexes_on
from alexandria_li.pyramid.subjects import subject_of
from alexandria_li.retrieval.budget import MATCH_SHARE
from alexandria_li.retrieval.expander import ContextExpander
from alexandria_li.retrieval.scope import scope_filter
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of
from alexandria_li.stores.points import DenseVector
from alexandria_li.stores.spelling import spelled_out

_SHARES = {Reach.BOOK: 0.6, Reach.THREAD: 0.35, Reach.ENDING: 0.25}  # Of the budget, for summaries.
_SHELF_SHARE = 0.6
_LEADING_MATCHES = 2  # Of a thread. They go before the passages from across the book.
_ALONG_THE_THREAD = 0.6  # Of the share for matches. The best matches have the rest, wherever they are.
_OWN_MATCHES = {Reach.BOOK: 3, Reach.ENDING: 0}  # They only mention its title.
_PASSAGE_TOKENS = 220
_SHORTEST_APEX = 200  # Tokens, when many books share a budget.


def with_summaries(
    matches: list[NodeWithScore],
    query: QueryBundle,
    store: PointStore,
    options: SearchOptions,
    expander: ContextExpander,
) -> list[NodeWithScore]:
    """For a broad question, the matches with summaries and supporting passages. For any other, the matches."""
    if not options.summaries or options.context_mode == "precise" or not query.embedding:
        return matches
    question = spelled_out(query.query_str)
    topic = shelf_topic(question)
    if not topic and not may_be_broad(question):
        return matches

    found = [to_payload(match.node) | {"score": match.score or 0.0} for match in matches]
    with store.session():
        where = all_of(scope_filter(store, options), manifest.visible(store))
        if topic:
            summaries, passages = _for_shelf(store, topic, query.embedding, where, found, options)
        else:
            reach, books = subject_of(store, query.query_str, where, found)
            summaries, passages = _for_books(store, reach, books, query.embedding, found, options)
        if not summaries and passages is found:
            return matches
        given = {match.node_id: match for match in matches}
        nodes = [given.get(passage["id"]) or _as_node(passage, options) for passage in passages]
        return _each_sentence_once(expander, summaries, nodes, options)


def _for_books(
    store: PointStore,
    reach: Reach,
    books: Sequence[Payload],
    query: DenseVector,
    matches: list[Payload],
    options: SearchOptions,
) -> tuple[list[Payload], list[Payload]]:
    if not books:
        return [], matches
    budget = options.max_context_tokens // len(books)
    summaries: list[Payload] = []
    across = []
    for book in books:
        if not (pyramid := ranked_summaries(store, book, query)):
            command = f"alexandria summarize {shlex.quote(book['book_title'])}"
            warn(f"{book['book_title']} has no summaries yet, which this question would gain by. Run `{command}`.")
        choose = closing_summaries if reach is Reach.ENDING else choose_summaries
        chosen = choose(pyramid, int(_SHARES[reach] * budget))
        room = MATCH_SHARE * (budget - cost(chosen)) * (_ALONG_THE_THREAD if reach is Reach.THREAD else 1)
        count = int(room / _PASSAGE_TOKENS)
        if reach is Reach.ENDING:
            across.append(closing_passages(store, book, query, count))
        else:
            across.append(passages_across(store, book, query, count, typical=reach is Reach.BOOK))
        # They answer the question at least as well as the best passage does.
        best = max((match["score"] for match in matches), default=0.0)
        summaries += [summary | {"score": max(summary["similarity"], best)} for summary in chosen]

    if reach is not Reach.THREAD:  # What another book says of this one is not what was asked for.
        ids = {book["book_id"] for book in books}
        matches = [match for match in matches if match.get("book_id") in ids][: _OWN_MATCHES[reach]]
    leading = matches[:_LEADING_MATCHES] if reach is Reach.THREAD else []
    in_turn = filter(None, chain.from_iterable(zip_longest(*across)))
    return summaries, list({each["id"]: each for each in (*leading, *in_turn, *matches)}.values())


def _for_shelf(
    store: PointStore,
    topic: str,
    query: DenseVector,
    where: Filter,
    matches: list[Payload],
    options: SearchOptions,
) -> tuple[list[Payload], list[Payload]]:
    budget = int(_SHELF_SHARE * options.max_context_tokens)
    relevant = [apex for apex in apexes_on(store, topic, query, where, matches) if apex["score"] >= options.threshold]
    if not (apexes := relevant[: max(budget // _SHORTEST_APEX, 1)]):
        return [], matches
    best_of_each = {match.get("book_id"): match["id"] for match in reversed(matches)}.values()
    passages = sorted(matches, key=lambda match: match["id"] not in best_of_each)
    return [summary for apex in apexes for summary in fitted(apex, budget // len(apexes))], passages


def _each_sentence_once(
    expander: ContextExpander, summaries: list[Payload], passages: list[NodeWithScore], options: SearchOptions
) -> list[NodeWithScore]:
    """Extracts give up the sentences that the passages will bring, which only expanding them can tell.

    That leaves room for more of the chapters, so it is done until nothing changes.
    """
    summaries = without_repeats(summaries)
    while True:
        nodes = [*(_as_node(summary, options) for summary in summaries), *passages]
        if not passages or not any(map(is_extract, summaries)):
            return nodes
        runs = expander.expand(nodes).citations
        fewer = without_repeats(summaries, (run["text"] for run in runs if run["kind"] != "summary"))
        if fewer == summaries:
            return nodes
        summaries = fewer


def _as_node(payload: Payload, options: SearchOptions) -> NodeWithScore:
    """It was chosen for its place in the book, so a low cosine does not put it under the threshold."""
    score = max(payload.get("score") or payload["similarity"], options.threshold)
    return NodeWithScore(node=to_node(payload | {"score": score}), score=score)
