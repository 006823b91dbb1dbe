"""The texts in which a phrase could stand, likeliest first: chapters, and chunks that have none."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise

from alexandria_li.book import Span
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Chapter, Chunk, Level, Node, Passage, node_id
from alexandria_li.notices import Notice, warn
from alexandria_li.quotes.verbatim import Phrase
from alexandria_li.retrieval.bounds import Bounds, bounds_filter, clipped
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.stores.filters import LEGACY, Filter, all_of, any_of, at_level, is_empty
from alexandria_li.stores.folded_books import FoldedBooks
from alexandria_li.stores.points import Search
from alexandria_li.stores.texts import fetch_chapters, flat_chapter, read_chapters
from alexandria_li.text.folding import pattern_for
from alexandria_li.text.keywords import KEYWORD_FIELDS, query_terms, query_vector

_LIKELIEST_PASSAGES = 30
_MOST_TERMS = 4
_FEW_ENOUGH = 20  # Chapters. Reading these is quicker than another look-up.
_BATCH_SIZE = 16
_MOST_CHUNKS, _NEAREST_CHUNKS = 3000, 500  # A few books' worth. The user's collection has millions.
_NOT_ALL_READ = Notice(
    "legacy_book",
    f"Of the legacy chunks, only the {_NEAREST_CHUNKS} nearest in meaning were read, so the words may stand in others "
    "too.",
    f"Name books with up to {_MOST_CHUNKS:,} chunks to have them all read, or migrate.",
)

_PASSAGES = any_of(at_level(Level.PASSAGE), LEGACY)
_FLAT = all_of(at_level(Level.PASSAGE), is_empty("parent_id"))


def texts_to_search(
    catalogue: Catalogue,
    phrase: Phrase,
    where: Filter | None,
    bounds: Bounds,
    meaning: Callable[[], DenseVector] | None = None,
    most_books: int | None = None,
) -> Iterator[Node]:
    """Each chapter, and each chunk that has none, unless the phrase can be ruled out there.

    For a phrase of stop words that takes a scan, which ends after `most_books`.
    """
    where = all_of(where, catalogue.visible, bounds_filter(catalogue, bounds))
    if not catalogue.is_flat:
        yield from (clipped(bounds, each) for each in _indexed_texts(catalogue, phrase, where, most_books))
    # Legacy chunks have no keywords. The text of those that stand in for a tree has been read there.
    yield from (each for each in _chunks(catalogue, where, meaning) if each.book.id not in catalogue.stand_ins)


def _chunks(catalogue: Catalogue, where: Filter, meaning: Callable[[], DenseVector] | None) -> list[Node]:
    """All of them if they are few, and otherwise those nearest in meaning. With no `meaning`, the first."""
    store, among = catalogue.store, all_of(where, catalogue.only_legacy)
    ids = [point.id for point in islice(store.scroll(among, (), page_size=_MOST_CHUNKS + 1), _MOST_CHUNKS + 1)]
    if len(ids) <= _MOST_CHUNKS or not meaning:
        return list(store.nodes(ids).values())
    warn(_NOT_ALL_READ)
    (hits,) = store.search([Search(meaning(), among, _NEAREST_CHUNKS, fields=None)])
    return [hit.node() for hit in hits]


def _indexed_texts(catalogue: Catalogue, phrase: Phrase, where: Filter, most_books: int | None) -> Iterator[Node]:
    store, seen = catalogue.store, set[str]()

    def is_new(key: str) -> bool:
        was_seen = key in seen
        seen.add(key)
        return not was_seen

    analysers = catalogue.header.analysers if store.has_keywords else ()
    for passage in _likeliest(store, phrase.text, analysers, all_of(where, at_level(Level.PASSAGE))):
        if is_new(passage.chapter_key if isinstance(passage, Passage) else _parent_of(passage) or passage.id):
            yield _around(store, passage)

    if not (terms := _sure_terms(phrase.plain_words, analysers)):
        for chapter in _scanned(catalogue, phrase, where, most_books):
            if is_new(chapter.id or node_id(chapter.book.revision, Level.CHAPTER, chapter.chapter_index)):
                yield chapter
        return
    chapters = filter(is_new, _with_all(store, terms, Level.CHAPTER, all_of(where, at_level(Level.CHAPTER))))
    while batch := list(islice(chapters, _BATCH_SIZE)):
        yield from fetch_chapters(store, batch).values()
    for key, passage in _with_all(store, terms, Level.PASSAGE, all_of(where, _FLAT)).items():
        if is_new(key):
            yield _around(store, passage)


def _scanned(catalogue: Catalogue, phrase: Phrase, where: Filter, most_books: int | None) -> Iterator[Chapter]:
    store, pattern = catalogue.store, pattern_for(phrase.longest_run.replace("*", " "))
    kept, ids = FoldedBooks(store), store.distinct("book_id", where).keys() & catalogue.entries.keys()
    for entry in map(catalogue.entries.__getitem__, sorted(ids)[:most_books]):
        book = kept.get(entry)
        spans = zip(book.indexes, pairwise([*book.starts, len(book.text)]), strict=True)
        if indexes := [index for index, span in spans if not pattern or pattern.search(book.text, *span)]:
            yield from read_chapters(store, entry, where, indexes)


def texts_like(
    catalogue: Catalogue, phrase: Phrase, where: Filter | None, bounds: Bounds, meaning: DenseVector | None
) -> Iterator[tuple[Node, Span]]:
    """The passages that share most of the phrase's words or its meaning: each as a text, and its range in that.

    The range reaches into the passages either side, since a line may cross from one into the next.
    """
    store, where = catalogue.store, all_of(where, catalogue.visible, None if catalogue.is_flat else _PASSAGES)
    where = all_of(where, bounds_filter(catalogue, bounds))
    passages = _likeliest(store, phrase.text, catalogue.header.analysers, where)
    if meaning is not None:
        (hits,) = store.search([Search(meaning, where, _LIKELIEST_PASSAGES, fields=None)])
        passages += [hit.node() for hit in hits]
    chapters = fetch_chapters(store, filter(None, map(_parent_of, passages)))
    for passage in {each.id: each for each in passages}.values():
        if isinstance(passage, Passage) and (chapter := chapters.get(passage.chapter_id or "")):
            yield (
                clipped(bounds, chapter),
                Span(max(passage.start - len(phrase.text), 0), passage.end + len(phrase.text)),
            )
        else:
            yield passage, Span(0, len(passage.text))


def _likeliest(store: PointStore, text: str, analysers: Sequence[str], among: Filter) -> list[Node]:
    vector = query_vector(query_terms(text, analysers))
    if not store.has_keywords or not vector.indices:
        return []
    (hits,) = store.search([Search(vector, among, _LIKELIEST_PASSAGES, KEYWORD_FIELDS[Level.PASSAGE], None)])
    return [hit.node() for hit in hits]


def _sure_terms(words: Sequence[str], analysers: Sequence[str]) -> list[frozenset[int]]:
    """The terms of the longest words, if they are stop words in none of the library's languages."""
    longest_first = sorted(words, key=len, reverse=True)
    by_language = ([query_terms(word, [name]) for name in analysers] for word in longest_first)
    sure = (frozenset[int]().union(*(terms[0] for terms in each)) for each in by_language if each and all(each))
    return list(islice(sure, _MOST_TERMS))


def _with_all(store: PointStore, terms: list[frozenset[int]], level: Level, among: Filter) -> dict[str, Node]:
    """The chapters that hold every term, since a phrase may cross from one passage into the next."""
    count, is_flat = store.count(among), level == Level.PASSAGE
    kept: dict[str, Node] | None = None
    for term in terms if count else ():
        fields = None if is_flat else ()
        (hits,) = store.search([Search(query_vector([term]), among, count, KEYWORD_FIELDS[level], fields)])
        nodes = (hit.node() for hit in hits)
        found = {node.chapter_key if isinstance(node, Passage) else node.id: node for node in nodes}
        kept = found if kept is None else {key: place for key, place in kept.items() if key in found}
        if len(kept) <= _FEW_ENOUGH:
            break
    return kept or {}


def _parent_of(node: Node) -> str | None:
    return node.chapter_id if isinstance(node, Passage | Chunk) else None


def _around(store: PointStore, passage: Node) -> Node:
    """The passage's chapter, or else the passage."""
    if isinstance(passage, Passage) and not passage.chapter_id:
        return _flat_chapter(store, passage)
    parent_id = _parent_of(passage) or ""
    return fetch_chapters(store, [parent_id]).get(parent_id, passage)


def _flat_chapter(store: PointStore, passage: Passage) -> Chapter:
    book, indexes = passage.book, range(passage.sibling_count)
    found = store.nodes([node_id(book.revision, Level.PASSAGE, passage.chapter_index, index) for index in indexes])
    return flat_chapter([each for each in found.values() if isinstance(each, Passage)] or [passage])
