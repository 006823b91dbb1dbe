"""The texts in which a phrase could stand, likeliest first: chapters, and chunks that have none."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from alexandria_li.answers.verbatim import Phrase
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.retrieval.candidates import chapter_key
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level, equals, is_empty
from alexandria_li.stores.header import read_header
from alexandria_li.stores.keywords import KEYWORD_FIELDS, query_terms, query_vector
from alexandria_li.stores.points import Search
from alexandria_li.stores.texts import fetch_chapters

_LIKELIEST_PASSAGES = 30
_MOST_TERMS = 4
_FEW_ENOUGH = 20  # Chapters. Reading these is quicker than another look-up.
_BATCH_SIZE = 16

_FLAT = all_of(at_level(Level.PASSAGE), is_empty("parent_id"))
_FLAT_PLACE = ("revision", "section_index", "sibling_count")


def haystacks(store: PointStore, phrase: Phrase, where: Filter) -> Iterator[Payload]:
    """Each once, with its `full_text`. Only a text that the keyword index rules out is left out."""
    seen: set[str] = set()

    def is_new(key: str) -> bool:
        was_seen = key in seen
        seen.add(key)
        return not was_seen

    analysers = read_header(store).get("analysers", ()) if store.has_keywords else ()
    for passage in _likeliest(store, phrase.text, analysers, where):
        if is_new(passage.get("parent_id") or (chapter_key(passage) if _is_flat(passage) else passage["id"])):
            yield _around(store, passage)

    terms = _sure_terms(phrase.plain_words, analysers)
    chapters = filter(is_new, _chapters_with(store, terms, where))
    while batch := list(islice(chapters, _BATCH_SIZE)):
        yield from fetch_chapters(store, batch).values()
    for key, passage in _flat_chapters_with(store, terms, where).items():
        if is_new(key):
            yield _flat_chapter(store, passage)
    for point in store.scroll(all_of(where, LEGACY)):  # Another program may have left them out of the index.
        if point.id not in seen:
            yield _alone({**point.payload, "id": point.id})


def _likeliest(store: PointStore, text: str, analysers: Sequence[str], where: Filter) -> list[Payload]:
    vector = query_vector(query_terms(text, analysers))
    if not store.has_keywords or not vector.indices:
        return []
    among = all_of(where, any_of(at_level(Level.PASSAGE), LEGACY))
    (hits,) = store.search([Search(vector, among, _LIKELIEST_PASSAGES, KEYWORD_FIELDS[Level.PASSAGE], None)])
    return [{**hit.payload, "id": hit.id} for hit in hits]


def _sure_terms(words: Sequence[str], analysers: Sequence[str]) -> list[frozenset[int]]:
    """The terms of the longest words, if they are stop words in none of the library's languages."""
    longest_first = sorted(words, key=len, reverse=True)
    by_language = ([query_terms(word, [name]) for name in analysers] for word in longest_first)
    sure = (frozenset[int]().union(*(terms[0] for terms in each)) for each in by_language if each and all(each))
    return list(islice(sure, _MOST_TERMS))


def _chapters_with(store: PointStore, terms: list[frozenset[int]], where: Filter) -> Iterable[str]:
    among = all_of(where, at_level(Level.CHAPTER))
    if not terms:
        return (point.id for point in store.scroll(among, ()))
    return _with_all(store, terms, Level.CHAPTER, among)


def _flat_chapters_with(store: PointStore, terms: list[frozenset[int]], where: Filter) -> dict[str, Payload]:
    if not terms:
        firsts = store.scroll(all_of(where, _FLAT, equals("sequence_index", 0)), _FLAT_PLACE)
        return {chapter_key(point.payload): point.payload for point in firsts}
    return _with_all(store, terms, Level.PASSAGE, all_of(where, _FLAT))


def _with_all(store: PointStore, terms: list[frozenset[int]], level: Level, among: Filter) -> dict[str, Payload]:
    """The chapters that hold every term, since a phrase may cross from one passage into the next."""
    count, is_flat = store.count(among), level == Level.PASSAGE
    kept: dict[str, Payload] | None = None
    for term in terms if count else ():
        fields = _FLAT_PLACE if is_flat else ()
        (hits,) = store.search([Search(query_vector([term]), among, count, KEYWORD_FIELDS[level], fields)])
        found = {chapter_key(hit.payload) if is_flat else hit.id: hit.payload for hit in hits}
        kept = found if kept is None else {key: place for key, place in kept.items() if key in found}
        if len(kept) <= _FEW_ENOUGH:
            break
    return kept or {}


def _is_flat(passage: Payload) -> bool:
    return not passage.get("parent_id") and "revision" in passage


def _around(store: PointStore, passage: Payload) -> Payload:
    if _is_flat(passage):
        return _flat_chapter(store, passage)
    parent_id = passage.get("parent_id") or ""
    return fetch_chapters(store, [parent_id]).get(parent_id) or _alone(passage)


def _flat_chapter(store: PointStore, place: Payload) -> Payload:
    """A chapter of a book that was ingested flat, put together from its passages."""
    indexes = range(place["sibling_count"])
    ids = [node_id(place["revision"], Level.PASSAGE, place["section_index"], index) for index in indexes]
    passages = list(store.payloads(ids).values())
    return {
        **(passages[0] if passages else place),
        "full_text": "".join(each["text"] for each in passages),
        "places": [[each["start"], each["breadcrumbs"]] for each in passages],
        "pages": [[each["start"], each["page"]] for each in passages if "page" in each],
    }


def _alone(chunk: Payload) -> Payload:
    return {**chunk, "full_text": str(chunk.get("text") or "")}
