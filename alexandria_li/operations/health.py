"""The hierarchy check: does every passage have its chapter, and every book all of its passages?"""

from collections import Counter
from typing import Any

from alexandria_li.nodes import Level, ManifestEntry
from alexandria_li.operations.ingest.doubts import reading_warnings
from alexandria_li.operations.section_sizes import size_warning, small_sections
from alexandria_li.parsers.sections import PROSE_BAND, RUNBOOK_BAND
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, Filter, all_of, at_level
from alexandria_li.stores.manifest import BIN_TOKENS, BINS
from alexandria_li.types import HealthReport


def check_health(store: PointStore) -> HealthReport:
    """docs/operations.md describes each field."""
    with store.session():
        visible = manifest.visible(store)

        def level(name: Level) -> Filter:
            return all_of(at_level(name), visible)

        parents = {point.id for point in store.scroll(level(Level.CHAPTER), (), page_size=4096)}
        by_parent = store.distinct("parent_id", level(Level.PASSAGE))
        by_book = store.distinct("book_id", level(Level.PASSAGE))
        children, legacy = store.count(level(Level.PASSAGE)), store.count(all_of(LEGACY, visible))
        summaries = store.count(level(Level.SUMMARY))
        hidden = store.count() - store.count(visible) if visible else 0
        books = manifest.entries(store)

    linked = sum(count for parent, count in by_parent.items() if parent in parents)
    incomplete = [book for book in books if by_book.get(book.book.id, 0) != book.passage_count]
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
        "unfinished_points": hidden,
        "incomplete_books": [_brief(book) for book in incomplete],
        "mean_passage_tokens": _mean_tokens(books, sum(book.passage_count for book in books)),
        "detection_methods": dict(Counter(book.detection_method for book in books).most_common()),
        "section_sizes": _section_sizes(books),
        "warnings": [
            *(f"{book.source}: some of its passages are missing. Ingest it with --force." for book in incomplete),
            *reading_warnings(books),
            *(f"{book.source}: {warning}" for book in books if (warning := size_warning(book))),
        ],
    }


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
