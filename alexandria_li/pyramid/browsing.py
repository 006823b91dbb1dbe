"""Reading a stored pyramid."""

from collections import Counter
from collections.abc import Iterator, Sequence

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.errors import UnknownBookError, UsageError
from alexandria_li.nodes import Level, Payload
from alexandria_li.options import check_question
from alexandria_li.pyramid.repeats import with_text, without_repeats
from alexandria_li.pyramid.spans import passages_between
from alexandria_li.pyramid.storing import APEXES, of_book
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, equals, has_id
from alexandria_li.stores.header import check_model, read_header
from alexandria_li.stores.keywords import (
    KEYWORD_FIELDS,
    SparseVector,
    analyser_name,
    query_terms,
    query_vector,
)
from alexandria_li.stores.names import find_book
from alexandria_li.stores.points import DenseVector, Search

_FEWEST_CANDIDATES = 30
_TOKENS_PER_CANDIDATE = 100
_KEYWORD_WEIGHT = 0.5
_PASSAGE_SHARE = 0.35  # However tall the pyramid, the author's own words keep this share.
_WORTH_AFTER_A_SHARE = 0.5  # What a level's nodes are worth once it has had its share of the budget.


def summaries_of(store: PointStore, book_id: str) -> list[Payload]:
    """The apex first, then each lower level in reading order."""
    with store.session():
        apex = store.first(all_of(equals("book_id", book_id), APEXES, manifest.visible(store)))
        found = [point.payload for point in store.scroll(of_book(apex.payload, Level.SUMMARY))] if apex else []
    return sorted(found, key=lambda summary: summary["sequence_index"])


def retrieve_context(
    store: PointStore, embed_model: BaseEmbedding, node_id: str, query: str, token_budget: int
) -> list[Payload]:
    """Summaries, sections' abstracts and passages under a book or a summary, in reading order."""
    query = check_question(query)
    if token_budget < 1:
        raise UsageError(f"token_budget cannot be {token_budget!r}: it should be 1 or more.")
    check_model(store, read_header(store), embed_model.model_name)
    dense = embed_model.get_query_embedding(query)
    limit = max(_FEWEST_CANDIDATES, token_budget // _TOKENS_PER_CANDIDATE)
    with store.session():
        book, levels = _levels_under(store, node_id)
        keywords = query_vector(query_terms(query, [analyser_name(book["language"])]))
        candidates = [node for level, where in levels for node in _scored(store, level, where, dense, keywords, limit)]
    return sorted(choose_across_levels(candidates, token_budget), key=_reading_order)


def choose_across_levels(candidates: Sequence[Payload], budget: int) -> list[Payload]:
    """The best node that fits, again and again. The more a level has had, the less its next one is worth."""
    share = budget / max(len(set(map(_height, candidates))), 1)
    for_passages = max(share, _PASSAGE_SHARE * budget)
    spent: Counter[int] = Counter()
    chosen: list[Payload] = []
    left = list(candidates)

    def worth(node: Payload) -> float:
        after = spent[_height(node)] + node["token_count"] / 2
        due = for_passages if node["chunk_level"] == Level.PASSAGE else share
        return float(node["score"] * _WORTH_AFTER_A_SHARE ** (after / due))

    while left := [node for node in left if node["token_count"] <= budget - spent.total()]:
        chosen.append(best := max(left, key=worth))
        left.remove(best)
        spent[_height(best)] += best["token_count"]
    passages = (node["text"] for node in chosen if node["chunk_level"] == Level.PASSAGE)
    kept = without_repeats(chosen, passages)
    while sum(node["token_count"] for node in kept) > budget:  # Sentences, once parted, may count for more.
        kept.pop()
    return kept


def _levels_under(store: PointStore, node_id: str) -> tuple[Payload, list[tuple[Level, Filter]]]:
    """The book, and a filter for each level of it that lies under the node."""
    node = store.payloads([node_id]).get(node_id)
    if node and node.get("chunk_level") not in (Level.BOOK, Level.SUMMARY):
        raise UsageError(f"{node_id} is neither a book nor a summary. Give the id of one of those.")
    book = node or find_book(store, node_id)
    summaries = {summary["id"]: summary for summary in summaries_of(store, book["book_id"])}
    if not node or node["chunk_level"] == Level.BOOK:
        *above, _ = _descend(list(summaries)[:1], summaries)
        text = [(level, of_book(book, level)) for level in (Level.SECTION, Level.PASSAGE)]
    elif node_id in summaries:
        *above, sections = _descend([node_id], summaries)
        passages = passages_between(book["revision"], node["first_passage"], node["last_passage"])
        text = [(Level.SECTION, has_id(sections)), (Level.PASSAGE, passages)]
    else:
        raise UnknownBookError(f"The summary {node_id} is part of no finished pyramid. Summarise its book again.")
    return book, [(Level.SUMMARY, all_of(has_id(ids))) for ids in above] + text


def _descend(ids: list[str], summaries: dict[str, Payload]) -> Iterator[list[str]]:
    """These ids, then those of each level below them, down to the sections."""
    yield ids
    if ids and ids[0] in summaries:
        yield from _descend([below for each in ids for below in summaries[each]["covers"]], summaries)


def _scored(
    store: PointStore, level: Level, where: Filter, dense: DenseVector, keywords: SparseVector, limit: int
) -> list[Payload]:
    """A level's best nodes. The cosine is raised by a node's keyword score, as a share of the level's best."""
    by_words = Search(keywords, all_of(where), limit, KEYWORD_FIELDS[level])
    searches = [
        Search(dense, all_of(where), limit),
        *([by_words] if keywords.indices and store.has_keywords else []),
    ]
    found = store.search(searches)
    if not (ids := {hit.id for hits in found for hit in hits}):
        return []
    shares = {hit.id: hit.score / (hits[0].score or 1) for hits in found[1:] for hit in hits}
    (hits,) = store.search([Search(dense, all_of(has_id(ids)), len(ids), fields=None)])

    def score(node: str, cosine: float) -> float:
        return (1 - _KEYWORD_WEIGHT) * min(max(cosine, 0), 1) + _KEYWORD_WEIGHT * shares.get(node, 0)

    return [
        with_text(hit.payload, hit.payload["text"]) | {"score": score(hit.id, hit.score), "similarity": hit.score}
        for hit in hits
    ]


def _height(node: Payload) -> int:
    """Passages are at -1, and sections at 0."""
    return int(node["level"]) if node["chunk_level"] == Level.SUMMARY else -(node["chunk_level"] == Level.PASSAGE)


def _reading_order(node: Payload) -> tuple[int, int, int]:
    """A node comes just before the first thing that it covers."""
    if node["chunk_level"] == Level.SUMMARY:
        passage = node["first_passage"][1]
    else:
        passage = node["child_range"][0] if node["chunk_level"] == Level.SECTION else node["sequence_index"]
    return node["section_index"], passage, -_height(node)
