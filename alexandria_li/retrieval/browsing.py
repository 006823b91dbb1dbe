"""`retrieve_context`: summaries, abstracts and passages under one book or summary, chosen across the levels."""

from collections import Counter
from collections.abc import Iterator, Sequence

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.codec import entry_id
from alexandria_li.errors import UnknownBookError, UsageError
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import BookInfo, Level, Passage, Section, Summary
from alexandria_li.options import check_question
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.repeats import with_text, without_repeats
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue, consistently
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.filters import Filter, all_of, has_id, of_book, passages_between
from alexandria_li.stores.lookup import find_book
from alexandria_li.stores.points import Search
from alexandria_li.stores.texts import fetch_summaries
from alexandria_li.text.keywords import KEYWORD_FIELDS, SparseVector, analyser_name, query_terms, query_vector

_FEWEST_CANDIDATES = 30
_TOKENS_PER_CANDIDATE = 100
_KEYWORD_WEIGHT = 0.5
_PASSAGE_SHARE = 0.35  # However tall the pyramid, the author's own words keep this share.
_WORTH_AFTER_A_SHARE = 0.5  # What a level's nodes are worth once it has had its share of the budget.


def retrieve_context(
    store: PointStore, embed_model: BaseEmbedding, node_id: str, query: str, token_budget: int
) -> list[Match]:
    """Summaries, sections' abstracts and passages under a book or a summary, in reading order."""
    query = check_question(query)
    if token_budget < 1:
        raise UsageError(f"token_budget cannot be {token_budget!r}: it should be 1 or more.")
    dense = embed_model.get_query_embedding(query)
    limit = max(_FEWEST_CANDIDATES, token_budget // _TOKENS_PER_CANDIDATE)

    def under_the_node(catalogue: Catalogue) -> list[Match]:
        check_embedder(catalogue, embed_model)
        book, levels = _levels_under(store, node_id)
        keywords = query_vector(query_terms(query, [analyser_name(book.language)]))
        return [node for level, where in levels for node in _scored(store, level, where, dense, keywords, limit)]

    with store.session():
        candidates = consistently(store, under_the_node, lambda found: (each.node for each in found))
    return sorted(choose_across_levels(candidates, token_budget), key=_reading_order)


def choose_across_levels(candidates: Sequence[Match], budget: int) -> list[Match]:
    """The best node that fits, again and again. The more a level has had, the less its next one is worth."""
    share = budget / max(len(set(map(_height, candidates))), 1)
    for_passages = max(share, _PASSAGE_SHARE * budget)
    spent: Counter[int] = Counter()
    chosen: list[Match] = []
    left = list(candidates)

    def worth(match: Match) -> float:
        after = spent[_height(match)] + match.node.token_count / 2
        due = for_passages if isinstance(match.node, Passage) else share
        return float(match.score * _WORTH_AFTER_A_SHARE ** (after / due))

    while left := [match for match in left if match.node.token_count <= budget - spent.total()]:
        chosen.append(best := max(left, key=worth))
        left.remove(best)
        spent[_height(best)] += best.node.token_count
    passages = (match.node.text for match in chosen if isinstance(match.node, Passage))
    kept = without_repeats(chosen, passages)
    while sum(match.node.token_count for match in kept) > budget:  # Sentences, once parted, may count for more.
        kept.pop()
    return kept


def _levels_under(store: PointStore, node_id: str) -> tuple[BookInfo, list[tuple[Level, Filter]]]:
    """The book, and a filter for each level of it that lies under the node."""
    top = store.nodes([node_id]).get(node_id)
    if top and not isinstance(top, Summary) and node_id != entry_id(top.book.id):
        raise UsageError(f"{node_id} is neither a book nor a summary. Give the id of one of those.")
    book = top.book if isinstance(top, Summary) else find_book(store, top.book.id if top else node_id).book
    summaries = {summary.id: summary for summary in fetch_summaries(store, book)}
    if not isinstance(top, Summary):
        *above, _ = _descend(list(summaries)[:1], summaries)
        text = [(level, of_book(book, level)) for level in (Level.SECTION, Level.PASSAGE)]
    elif node_id in summaries:
        *above, sections = _descend([node_id], summaries)
        passages = passages_between(book, top.first_passage, top.last_passage)
        text = [(Level.SECTION, has_id(sections)), (Level.PASSAGE, passages)]
    else:
        raise UnknownBookError(f"The summary {node_id} is part of no finished pyramid. Summarise its book again.")
    return book, [(Level.SUMMARY, all_of(has_id(ids))) for ids in above] + text


def _descend(ids: list[str], summaries: dict[str, Summary]) -> Iterator[list[str]]:
    """These ids, then those of each level below them, down to the sections."""
    yield ids
    if ids and ids[0] in summaries:
        yield from _descend([below for each in ids for below in summaries[each].covers], summaries)


def _scored(
    store: PointStore, level: Level, where: Filter, dense: DenseVector, keywords: SparseVector, limit: int
) -> list[Match]:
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
    hits = store.with_cosines(dense, all_of(has_id(ids)), len(ids))

    def score(node: str, cosine: float) -> float:
        return (1 - _KEYWORD_WEIGHT) * min(max(cosine, 0), 1) + _KEYWORD_WEIGHT * shares.get(node, 0)

    matches = (Match(hit.node(), score(hit.id, hit.score), hit.score) for hit in hits)
    return [with_text(match, match.node.text) for match in matches]  # A section's count is then its abstract's.


def _height(match: Match) -> int:
    """Passages are at -1, and sections at 0."""
    return match.node.height if isinstance(match.node, Summary) else -isinstance(match.node, Passage)


def _reading_order(match: Match) -> tuple[int, int, int]:
    """A node comes just before the first thing that it covers."""
    node, passage = match.node, match.index or 0
    if isinstance(node, Summary | Section):
        passage = node.first_passage[1] if isinstance(node, Summary) else node.passage_range[0]
    return node.chapter_index, passage, -_height(match)
