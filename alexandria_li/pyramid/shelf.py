"""Which books deal with a topic: a search of the apexes."""

from collections import defaultdict
from collections.abc import Sequence

from alexandria_li.nodes import Level, Payload
from alexandria_li.pyramid.overview import with_similarity
from alexandria_li.pyramid.storing import APEXES
from alexandria_li.retrieval.relevance import evidence, relevance
from alexandria_li.retrieval.wording import coverage
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, one_of
from alexandria_li.stores.header import read_header
from alexandria_li.stores.keywords import KEYWORD_FIELDS, document_vector, query_terms, query_vector
from alexandria_li.stores.points import DenseVector, Hit, Search

_NEAREST_APEXES = 30
_SUMMARIES_BY_KEYWORD = 100


def apexes_on(
    store: PointStore, topic: str, query: DenseVector, where: Filter, matches: Sequence[Payload]
) -> list[Payload]:
    """Apexes with their `score`, best first.

    An apex is too short to name all that its book treats, so lower summaries and matches speak for it too.
    """
    terms = query_terms(topic, read_header(store).get("analysers", ()))
    searches = [Search(query, all_of(where, APEXES), _NEAREST_APEXES, fields=["book_id"])]
    if terms and store.has_keywords:
        among = all_of(where, at_level(Level.SUMMARY))
        field, fields = KEYWORD_FIELDS[Level.SUMMARY], ["book_id", "text", "language"]
        searches.append(Search(query_vector(terms), among, _SUMMARIES_BY_KEYWORD, field, fields))
    nearest, *by_keyword = store.search(searches)
    mentions: dict[str, list[Hit]] = defaultdict(list)
    for hit in (hit for hits in by_keyword for hit in hits):
        mentions[hit.payload["book_id"]].append(hit)
    best_match = {match["book_id"]: match["score"] for match in reversed(matches) if "book_id" in match}

    if not (books := {*(hit.payload["book_id"] for hit in nearest), *mentions, *best_match}):
        return []
    (hits,) = store.search([Search(query, all_of(where, APEXES, one_of("book_id", books)), len(books), fields=None)])
    weights = {book: sum(hit.score for hit in found) for book, found in mentions.items()}

    def score(apex: Payload) -> float:
        book = apex["book_id"]
        covered = max((coverage(terms, _terms_in(hit.payload)) for hit in mentions[book][:3]), default=0.0)
        sureness = evidence(apex["similarity"], covered)
        standing = weights[book] / max(weights.values()) if book in weights else 1.0
        return float(max(relevance(standing, sureness), best_match.get(book, 0.0)))

    apexes = (apex | {"score": score(apex)} for apex in map(with_similarity, hits))
    return sorted(apexes, key=lambda apex: -apex["score"])


def _terms_in(summary: Payload) -> set[int]:
    return set(document_vector(summary["text"], Level.SUMMARY, summary["language"]).indices)
