"""Taking in what Calibre gains or changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from alexandria_li.operations.ingest.report import IngestReport, OnProgress
from alexandria_li.readers.calibre import Stamp, calibre_changes, stamp_of
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.in_calibre import own_folders


@dataclass
class _Known:
    """Of one Calibre library, by its own ids."""

    left_out: set[int]  # It had them when the watch began, and they were not ingested.
    stamp: Stamp | None = None
    changed_at: dict[int, str] = field(default_factory=dict)
    failed: set[int] = field(default_factory=set)
    looks: int = 0  # Since the latest of those failed.


class CalibreWatch:
    """Follows the Calibre libraries that a library has books from. `Library.watch_calibre` gives one.

    Books that Calibre had when it began, and that were not ingested, stay out: the reader may have chosen a shelf.
    """

    def __init__(self, store: PointStore, ingest: Callable[..., IngestReport]) -> None:
        self._store, self._ingest = store, ingest
        self._known: dict[Path, _Known] = {}

    def catch_up(self, on_progress: OnProgress | None = None) -> Iterator[IngestReport]:
        """A report for each Calibre library that has changed. The first call brings the stored books up to date."""
        for folder, entries in own_folders(catalogue_of(self._store)).items():
            stored = {entry.book.calibre_id for entry in entries}
            if folder not in self._known:
                self._known[folder] = _Known(left_out=calibre_changes(folder).keys() - stored)
            known, stamp = self._known[folder], stamp_of(folder)
            known.looks += 1
            # A file on a synced drive may come after its entry. It is tried ever more seldom, since it may never read.
            again = known.failed if known.looks.bit_count() == 1 else set()
            if stamp == known.stamp and not again:
                continue
            now, before, left_out = calibre_changes(folder), known.changed_at, known.left_out - stored
            changed = (key for key, when in now.items() if when != before.get(key) or key in again)
            due = [key for key in changed if key not in left_out]
            # A run with nothing to read still says which books have gone.
            if ids := due or (sorted(key for key in now if key in stored)[:1] if before.keys() - now.keys() else []):
                report = self._ingest(folder, calibre_ids=ids, on_progress=on_progress)
                read = {each.get("calibre_id") for each in (*report.added, *report.updated, *report.unchanged)}
                failed = {key for key in (*known.failed, *due) if key in now and key not in read}
                known.failed, known.looks = failed, known.looks if failed <= known.failed else 0
                yield report
            known.stamp, known.changed_at = stamp, now
