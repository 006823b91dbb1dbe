"""The health check: are the files sound, has every passage its chapter, and is every book all there?"""

from collections import Counter
from typing import Any

from alexandria_li.nodes import Level, ManifestEntry
from alexandria_li.notices import upkeep
from alexandria_li.operations.ingest.doubts import doubted, reading_warnings
from alexandria_li.operations.section_sizes import size_warning, small_sections
from alexandria_li.operations.whole_books import stored_books, what_is_missing
from alexandria_li.parsers.sections import PROSE_BAND, RUNBOOK_BAND
from alexandria_li.retrieval.unembedded import awaiting_notice
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.damage import REPAIR, DamageError
from alexandria_li.stores.describing import BIN_TOKENS, BINS
from alexandria_li.stores.desk_file import DeskFile
from alexandria_li.stores.filters import LEGACY, Filter, all_of, at_level
from alexandria_li.text.words import counted
from alexandria_li.types import HealthReport

_NO_KEYWORDS = "A search by keywords misses {}, stored without them. A repair adds them."


def check_health(store: PointStore, *, deep: bool = False) -> HealthReport:
    """The report that docs/operations.md describes. Raises `DamageError` if any file is damaged."""
    if cause := store.check(deep=deep):
        raise DamageError.at(store.location, cause)
    DeskFile.of(store).check()
    with store.session():
        visible = (catalogue := catalogue_of(store)).visible

        def level(name: Level) -> Filter:
            return all_of(at_level(name), visible)

        parents = {point.id for point in store.scroll(level(Level.CHAPTER), (), page_size=4096)}
        by_parent = store.distinct("parent_id", level(Level.PASSAGE))
        by_book = store.distinct("book_id", level(Level.PASSAGE))
        children, legacy = store.count(level(Level.PASSAGE)), store.count(all_of(LEGACY, visible))
        summaries = store.count(level(Level.SUMMARY))
        hidden = store.count() - store.count(visible) if visible else 0
        books, unindexed = list(catalogue.entries.values()), store.books_without_keywords()

    linked = sum(count for parent, count in by_parent.items() if parent in parents)
    missing = {book.book.id: "passages" for book in books if by_book.get(book.book.id, 0) != book.passage_count}
    missing |= _read_everything(store) if deep else {}
    awaiting = sum(book.awaits_vectors for book in books)
    incomplete = [book for book in books if book.book.id in missing]
    return {
        "total_parents": len(parents),
        "total_children": children,
        "orphan_children": sum(by_parent.values()) - linked,
        "empty_parents": len(parents - by_parent.keys()),
        "avg_children_per_parent": round(linked / len(parents), 2) if parents else 0.0,
        "hierarchy_coverage": linked / (children + legacy) if children + legacy else 0.0,
        "total_books": len(books),
        "total_sections": sum(book.section_count for book in books),
        "total_summaries": summaries,
        "legacy_chunks": legacy,
        "books_awaiting_vectors": awaiting,
        "unfinished_points": hidden,
        "incomplete_books": [_brief(book) for book in incomplete],
        "doubted_books": [
            {**_brief(book), "confidence": book.structure_confidence, "warnings": list(book.reading_warnings)}
            for book in doubted(books)
        ],
        "mean_passage_tokens": _mean_tokens(books, sum(book.passage_count for book in books)),
        "detection_methods": dict(Counter(book.detection_method for book in books).most_common()),
        "section_sizes": _section_sizes(books),
        "warnings": [
            *(
                f"{book.source or book.book.title}: some of its {missing[book.book.id]} are missing."
                for book in incomplete
            ),
            *store.shortcomings(),
            *([awaiting_notice(catalogue_of(store))] if awaiting else []),
            *([upkeep(_NO_KEYWORDS.format(counted(len(unindexed), "book")), REPAIR)] if unindexed else []),
            *reading_warnings(books),
            *(f"{book.source}: {warning}" for book in books if (warning := size_warning(book))),
        ],
    }


def _read_everything(store: PointStore) -> dict[str, str]:
    """What each book has lost some of, by its id."""
    found = ((book.entry, what_is_missing(store, book)) for book in stored_books(store))
    return {entry.book.id: missing for entry, missing in found if entry and missing}


def _section_sizes(books: list[ManifestEntry]) -> dict[str, Any]:
    def of_kind(is_runbook: bool, band: tuple[int, int]) -> dict[str, Any]:
        chosen = [book for book in books if book.is_runbook == is_runbook and book.section_count]
        histogram = [sum(book.section_sizes[index] for book in chosen) for index in range(BINS)]
        return {
            "band": list(band),
            "histogram": histogram,
            "mean_tokens": _mean_tokens(chosen, sum(book.section_count for book in chosen)),
        }

    return {
        "bin_tokens": BIN_TOKENS,
        "prose": of_kind(False, PROSE_BAND),
        "runbooks": of_kind(True, RUNBOOK_BAND),
        "needs_attention": [
            {**_brief(book), "small_sections": small_sections(book), "section_count": book.section_count}
            for book in books
            if size_warning(book)
        ],
    }


def _mean_tokens(books: list[ManifestEntry], count: int) -> int:
    return round(sum(book.token_count for book in books) / max(count, 1))


def _brief(entry: ManifestEntry) -> dict[str, str]:
    return {"book_id": entry.book.id, "book_title": entry.book.title, "source": entry.source}
