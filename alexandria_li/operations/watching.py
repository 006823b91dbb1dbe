"""Taking in what Calibre gains or changes."""

from collections.abc import Callable, Iterator
from pathlib import Path

from alexandria_li.operations.ingest.report import IngestReport, OnProgress
from alexandria_li.readers.calibre import Stamp, calibre_changes, stamp_of
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.in_calibre import own_folders


class CalibreWatch:
    """Follows the Calibre libraries that a library has books from. `Library.watch_calibre` gives one.

    Books that Calibre had when it began, and that were not ingested, stay out: the reader may have chosen a shelf.
    """

    def __init__(self, store: PointStore, ingest: Callable[..., IngestReport]) -> None:
        self._store, self._ingest = store, ingest
        self._seen: dict[Path, tuple[Stamp, dict[int, str]]] = {}
        self._failed: dict[Path, tuple[set[int], int]] = {}  # Ids, and the calls since the first of them failed.
        self._had: dict[Path, set[int]] = {}  # The ids that stay out.

    def catch_up(self, on_progress: OnProgress | None = None) -> Iterator[IngestReport]:
        """A report for each Calibre library that has changed. The first call brings the stored books up to date."""
        for folder, entries in own_folders(catalogue_of(self._store)).items():
            stamp, (earlier_stamp, before) = stamp_of(folder), self._seen.get(folder, (None, {}))
            failed, calls = self._failed.get(folder, (set(), 0))
            self._failed[folder] = failed, (calls := calls + 1)
            # A file on a synced drive may come after its entry. It is tried ever more seldom, since it may never read.
            again = failed if calls.bit_count() == 1 else set()
            if stamp == earlier_stamp and not again:
                continue
            now, stored = calibre_changes(folder), {entry.book.calibre_id for entry in entries}
            left_out = self._had.setdefault(folder, now.keys() - stored) - stored
            due = [
                key for key, when in now.items() if (when != before.get(key) or key in again) and key not in left_out
            ]
            # A run with nothing to read still says which books have gone.
            if ids := due or (sorted(key for key in now if key in stored)[:1] if before.keys() - now.keys() else []):
                report = self._ingest(folder, calibre_ids=ids, on_progress=on_progress)
                read = {each.get("calibre_id") for each in (*report.added, *report.updated, *report.unchanged)}
                still = {key for key in (*failed, *due) if key in now and key not in read}
                self._failed[folder] = still, calls if still <= failed else 0
                yield report
            self._seen[folder] = stamp, now
