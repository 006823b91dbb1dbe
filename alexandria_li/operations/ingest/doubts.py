"""What the manifest says of books that may have been read badly."""

from collections.abc import Iterable, Sequence

from alexandria_li.nodes import ManifestEntry
from alexandria_li.notices import upkeep
from alexandria_li.readers import READER_VERSION
from alexandria_li.text.words import counted


def doubted(entries: Iterable[ManifestEntry]) -> list[ManifestEntry]:
    """The books that have a reading warning, worst first: by how much is searched and how sure its chapters are."""

    def soundness(entry: ManifestEntry) -> tuple[float, int, int]:
        sound = (entry.structure_confidence or 0) * (entry.searchable_share or 0)
        return sound, -len(entry.reading_warnings), -entry.token_count

    return sorted((each for each in entries if each.reading_warnings), key=soundness)


def reading_warnings(entries: Sequence[ManifestEntry]) -> list[str]:
    """A line for each doubt about a book, and one for all the books that an older reader read."""
    books = doubted(entries)
    lines = [f"{each.source or each.book.title}: {warning}" for each in books for warning in each.reading_warnings]
    return lines + offer_to_reread(entries)


def offer_to_reread(entries: Iterable[ManifestEntry]) -> list[str]:
    """One notice if any of these files were read by an older reader, else none."""
    count = sum(each.reader_version < READER_VERSION and not each.stored_by for each in entries)
    message = (
        f"An older version of Alexandria read {counted(count, 'book')}, and may have missed text or chapters. "
        "The next ingest reads them again, and embeds only the passages that change."
    )
    return [upkeep(message, "alexandria ingest PATH")] if count else []


def offer_to_recut(entries: Iterable[ManifestEntry], recipe: str) -> list[str]:
    """One notice if any of these books were cut by another recipe, else none."""
    count = sum(each.recipe != recipe for each in entries)
    message = (
        f"The settings for cutting books, such as HIERARCHY_ENABLED, have changed since {counted(count, 'book')} "
        "came in. Nothing was cut again, since that can cost summaries. To have it done, ingest with --recut."
    )
    return [message] if count else []
