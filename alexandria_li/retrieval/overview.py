"""What stands for a whole book in a context: its summaries, and passages from end to end."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, groupby

import numpy as np

from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Address, BookInfo, ChapterInfo, Level, Summary, node_id
from alexandria_li.notices import Notice, warn
from alexandria_li.parsers.editorial import editorial_parts, is_editorial
from alexandria_li.ranges import far_apart, split_evenly
from alexandria_li.retrieval.budget import MATCH_SHARE
from alexandria_li.retrieval.expansion import Expander
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match, in_turn
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.retrieval.reading import in_no_order
from alexandria_li.retrieval.relevance import Signs, above_chance, confidence, relevance
from alexandria_li.retrieval.repeats import is_extract, with_text, without_repeats
from alexandria_li.retrieval.runs import TRUNCATED
from alexandria_li.retrieval.wording import coverage
from alexandria_li.stores.filters import APEXES, all_of, at_level, has_id, of_book, one_of, passages_between
from alexandria_li.stores.points import Hit, Search
from alexandria_li.stores.texts import list_chapters
from alexandria_li.text.extracts import condense
from alexandria_li.text.keywords import KEYWORD_FIELDS, document_vector
from alexandria_li.text.names import command_for

_SHARES = {Kind.BOOK: 0.6, Kind.THREAD: 0.35, Kind.ENDING: 0.25}  # Of the budget, for summaries.
BROAD = (*_SHARES, Kind.WHICH_BOOKS)
_APEX_SHARE = 0.6  # When the question is which books treat a topic.
_LEADING_MATCHES = 2  # Of a thread. They go before the passages from across the book.
_ALONG_THE_THREAD = 0.6  # Of the share for matches. The best matches have the rest, wherever they are.
_OWN_MATCHES = {Kind.BOOK: 3, Kind.ENDING: 0}  # They only mention its title.
_PASSAGE_TOKENS = 220
_HEADER_TOKENS = 35
_SHORTEST_APEX = 200  # Tokens, when many books share a budget.
_SHORTEST_SUMMARY = 60
_MOST_SUMMARIES = 2000
_FEWEST_STRETCHES, _MOST_STRETCHES = 5, 24  # With five, the first three to be taken lie well apart.
_SHORTEST_STRETCH = 12  # Passages.
_NEAREST_APEXES = 30
_SUMMARIES_BY_KEYWORD = 100


def with_summaries(index: Index, matches: list[Match], plan: Plan, threshold: float, expander: Expander) -> list[Match]:
    """The matches, with summaries and supporting passages for each part of the plan that is broad."""
    if expander.mode == "precise" or not any(part.kind in BROAD for part in plan.parts):
        return matches
    budget, summaries, passages = expander.max_tokens // len(plan.parts), [], []
    for part in plan.parts:
        own: list[Match] = [match for match in matches if match.part is part or match.part is None]
        above: list[Match] = []
        if part.kind is Kind.WHICH_BOOKS:
            above, own = _for_topic(index.bounded(part.bounds), part, own, budget, threshold)
        elif part.kind in BROAD:
            above, own = _for_books(index, part, own, budget)
        # They were chosen for their place in the book, so a low cosine does not put them under the threshold.
        summaries += [replace(each, score=max(each.score, threshold), part=part) for each in above]
        passages.append([replace(each, score=max(each.score, threshold), part=part) for each in own])
    return _each_sentence_once(expander, summaries, in_turn(passages))


def summary_searches(index: Index, plan: Plan) -> Iterator[Search]:
    """The first searches of `with_summaries`, which need not wait for the matches."""
    for part in plan.parts:
        if part.kind is Kind.WHICH_BOOKS:
            yield from _apex_searches(index.bounded(part.bounds), part)
        elif part.kind in BROAD:
            yield from (
                _pyramid_search(book, index.embed(part.text)) for book in part.books if not index.is_legacy(book)
            )


def _for_books(index: Index, part: Part, matches: list[Match], budget: int) -> tuple[list[Match], list[Match]]:
    query, kind, books = index.embed(part.text), part.kind, part.books
    budget, best = budget // len(books), max((match.score for match in matches), default=0.0)
    if kind is Kind.THREAD and not matches:  # It seeks something that the book lacks.
        return [], []
    summaries: list[Match] = []
    across = []
    for book in books:
        if index.is_legacy(book):
            warn(in_no_order(book, "These are the nearest of them, and may leave out much of the book."))
            across.append([match for match in matches if match.node.book.id == book.id])
            continue
        if not (pyramid := _ranked_summaries(index, book, query)):
            cause = f"{book.title} has no summaries yet, which this question would gain by."
            warn(Notice("no_summaries", cause, command=command_for("summarize", book.id)))
        choose = _closing_summaries if kind is Kind.ENDING else choose_summaries
        chosen = choose(pyramid, int(_SHARES[kind] * budget))
        room = MATCH_SHARE * (budget - _cost(chosen)) * (_ALONG_THE_THREAD if kind is Kind.THREAD else 1)
        count = int(room / _PASSAGE_TOKENS)
        if kind is Kind.ENDING:
            across.append(_closing_passages(index, book, query, count))
        else:
            across.append(_passages_across(index, part, book, count))
        # They answer the question at least as well as the best passage does.
        summaries += [replace(summary, score=max(summary.score, best)) for summary in chosen]
    if kind is not Kind.THREAD:  # What another book says of this one is not what was asked for.
        ids = {book.id for book in books}
        matches = [match for match in matches if match.node.book.id in ids][: _OWN_MATCHES[kind]]
    leading = matches[:_LEADING_MATCHES] if kind is Kind.THREAD else []
    return summaries, list({each.node.id: each for each in (*leading, *in_turn(across), *matches)}.values())


def _each_sentence_once(expander: Expander, summaries: list[Match], passages: list[Match]) -> list[Match]:
    """The summaries and passages, the extracts less the sentences that the passages will bring.

    Only expanding can tell which those are, and dropping them leaves room for more of the chapters, so
    this is done until nothing changes.
    """
    summaries = without_repeats(summaries)
    while passages and any(is_extract(summary.node) for summary in summaries):
        runs = expander.expand([*summaries, *passages]).context.runs
        fewer = without_repeats(summaries, (run.text for run in runs if not isinstance(run.pieces[0].node, Summary)))
        if fewer == summaries:
            break
        summaries = fewer
    return [*summaries, *passages]


# Summaries


def _ranked_summaries(index: Index, book: BookInfo, query: DenseVector) -> list[Match]:
    """The book's pyramid from the apex down. Empty if it has none."""
    (hits,) = index.search([_pyramid_search(book, query)])
    summaries = sorted(map(_match, hits), key=lambda match: _summary(match).index)
    return summaries if summaries and _summary(summaries[0]).is_apex else []


def _pyramid_search(book: BookInfo, query: DenseVector) -> Search:
    return Search(query, of_book(book, Level.SUMMARY), _MOST_SUMMARIES, fields=None)


def choose_summaries(summaries: Sequence[Match], budget: int) -> list[Match]:
    """The apex, then the finest level that fits whole, then the other summaries nearest to the question."""
    if not summaries or not (chosen := _fitted(summaries[0], budget)):
        return []
    levels = [list(level) for _, level in groupby(summaries[1:], key=lambda match: _summary(match).height)]
    chosen += next((level for level in reversed(levels) if _cost(chosen + level) <= budget), [])
    finest = _summary(chosen[-1]).height
    # An introduction names the book, and so is always near a question about it.
    for summary in sorted(summaries, key=lambda each: (is_editorial(each.node.chapter_title), -each.similarity)):
        if _summary(summary).height < finest and _cost([*chosen, summary]) <= budget:
            chosen.append(summary)
    return chosen


def _closing_summaries(summaries: Sequence[Match], budget: int) -> list[Match]:
    """The last summary of each level, from the lowest up, as far as they fit."""
    chosen: list[Match] = []
    last = {_summary(each).height: each for each in summaries if not is_editorial(each.node.chapter_title)}
    for summary in reversed(last.values()):
        if _cost([summary, *chosen]) <= budget:
            chosen.insert(0, summary)
    return chosen


def _fitted(summary: Match, budget: int) -> list[Match]:
    """The summary, thinned out if it must be, or nothing if the budget is too small for any use."""
    if _cost([summary]) <= budget:
        return [summary]
    if (room := budget - _HEADER_TOKENS) < _SHORTEST_SUMMARY:
        return []
    return [with_text(summary, f"{condense(summary.node.text, summary.node.book.language, room)}\n{TRUNCATED}")]


def _cost(summaries: Sequence[Match]) -> int:
    return sum(summary.node.token_count + _HEADER_TOKENS for summary in summaries)


def _summary(match: Match) -> Summary:
    assert isinstance(match.node, Summary)
    return match.node


def _match(hit: Hit) -> Match:
    return Match(hit.node(), min(hit.score, 1.0), min(hit.score, 1.0))


# Passages from end to end


def _passages_across(index: Index, part: Part, book: BookInfo, count: int) -> list[Match]:
    """The best passage of each of about `count` equal stretches, so ordered that the first few span the book."""
    store = index.store
    if not (chapters := _chapters_of_the_work(index, book)):
        return []
    most = min(sum(chapter.passage_count for chapter in chapters) // _SHORTEST_STRETCH, _MOST_STRETCHES)
    stretches = _equal_stretches(chapters, max(min(count, most), _FEWEST_STRETCHES))
    stretches = [stretches[each] for each in far_apart(len(stretches))]
    search = _search_across(index, part, book, chapters)
    found = store.search([search._replace(where=passages_between(book, *each)) for each in stretches])
    best = [
        hits[0].id if hits else node_id(book.revision, Level.PASSAGE, *first)
        for hits, (first, _) in zip(found, stretches, strict=True)
    ]
    hits = store.with_cosines(index.embed(part.text), all_of(has_id(best)), len(best))
    return sorted(map(_match, hits), key=lambda passage: best.index(passage.node.id))


def _search_across(index: Index, part: Part, book: BookInfo, chapters: Sequence[ChapterInfo]) -> Search:
    """A question about the book itself resembles no passage, and is better served by typical ones."""
    if book.id in index.unembedded:
        return index.by_keywords(index.keywords(part.query, [book]), 1)
    target = index.embed(part.text)
    if part.kind is Kind.BOOK:
        points = index.store.retrieve([chapter.id for chapter in chapters], (), vectors=True)
        target = np.mean([np.asarray(point.dense) for point in points], axis=0) + target / 4
    return Search(target, index.where, 1)


def _closing_passages(index: Index, book: BookInfo, query: DenseVector, count: int) -> list[Match]:
    """The last passages of the last chapter, the very last one first."""
    if not (chapters := _chapters_of_the_work(index, book)):
        return []
    last, size = chapters[-1].chapter_index, chapters[-1].passage_count
    count = max(min(count, size), 1)
    hits = index.store.with_cosines(query, passages_between(book, (last, size - count), (last, size - 1)), count)
    return sorted(map(_match, hits), key=lambda passage: -(passage.index or 0))


def _chapters_of_the_work(index: Index, book: BookInfo) -> list[ChapterInfo]:
    listed = index.remembered(("chapters", book.revision), lambda: list_chapters(index.store, book), in_scope=False)
    body = [each for each in listed if each.matter == "body"] or listed
    editorial = editorial_parts(body)
    return [chapter for at, chapter in enumerate(body) if at not in editorial]


def _equal_stretches(chapters: Sequence[ChapterInfo], count: int) -> list[tuple[Address, Address]]:
    """The first and last passages of `count` stretches that tile these chapters."""
    starts = list(accumulate((chapter.passage_count for chapter in chapters), initial=0))

    def address(passage: int) -> Address:
        index = bisect_right(starts, passage) - 1
        return chapters[index].chapter_index, passage - starts[index]

    return [(address(part[0]), address(part[-1])) for part in split_evenly(range(starts[-1]), count)]


# Which books treat a topic


def _for_topic(
    index: Index, part: Part, matches: list[Match], budget: int, threshold: float
) -> tuple[list[Match], list[Match]]:
    budget = int(_APEX_SHARE * budget)
    relevant = [apex for apex in _apexes_on(index, part, matches) if apex.score >= threshold]
    if not (apexes := relevant[: max(budget // _SHORTEST_APEX, 1)]):
        return [], matches
    return [summary for apex in apexes for summary in _fitted(apex, budget // len(apexes))], matches


def _apex_searches(index: Index, part: Part) -> list[Search]:
    nearest = Search(index.embed(part.text), all_of(index.where, APEXES), _NEAREST_APEXES, fields=None)
    among, keywords = all_of(index.where, at_level(Level.SUMMARY)), index.keywords(part.topic)
    by_keywords = Search(keywords, among, _SUMMARIES_BY_KEYWORD, KEYWORD_FIELDS[Level.SUMMARY], fields=None)
    return [nearest, *([by_keywords] if keywords else [])] if index.has_trees() else []


def _apexes_on(index: Index, part: Part, matches: Sequence[Match]) -> list[Match]:
    """Apexes, best first. One is too short to name all that its book treats, so what lies below speaks for it too."""
    store, where, query, terms = index.store, index.where, index.embed(part.text), index.terms(part.topic)
    nearest, *by_keyword = index.search(_apex_searches(index, part)) or [[]]
    if not nearest:
        return []
    mentions: dict[str, list[Hit]] = defaultdict(list)
    for hit in chain.from_iterable(by_keyword):
        mentions[hit.book_id].append(hit)
    best_match = {match.node.book.id: match.score for match in reversed(matches) if match.node.book.id}
    books = {*(hit.book_id for hit in nearest), *mentions, *best_match}
    (hits,) = store.search([Search(query, all_of(where, APEXES, one_of("book_id", books)), len(books), fields=None)])
    weights = {book: sum(hit.score for hit in found) for book, found in mentions.items()}

    def scored(apex: Match) -> Match:
        book = apex.node.book
        texts = (document_vector(hit.node().text, Level.SUMMARY, book.language) for hit in mentions[book.id][:3])
        covered = max((coverage(terms, set(text.indices)) for text in texts), default=0.0)
        share = weights[book.id] / max(weights.values()) if book.id in weights else 1.0
        score = relevance(share, confidence(Signs(above_chance(apex.similarity, index.chance_cosine()), covered)))
        return replace(apex, score=max(score, best_match.get(book.id, 0.0)))

    return sorted((scored(_match(hit)) for hit in hits), key=lambda apex: -apex.score)
