"""Which stored books have gone from the surveyed folders, and which only look so because a drive is away."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from alexandria_li.nodes import ManifestEntry
from alexandria_li.operations.ingest.sources import Survey, path_text
from alexandria_li.text.words import counted, first_few

_FEW_BOOKS = 10  # Up to this many may go at once, even if they are most of their folder.
_MOST_NAMED = 3


@dataclass
class Vanished:
    gone: list[ManifestEntry] = field(default_factory=list)
    in_doubt: dict[Path, list[ManifestEntry]] = field(default_factory=dict)  # By the folder that may be away.

    @property
    def doubtful(self) -> list[ManifestEntry]:
        return [entry for entries in self.in_doubt.values() for entry in entries]

    def offers_to_prune(self) -> list[str]:
        """For an ingest that removes nothing: which files have gone, and how to remove their books."""
        named = first_few([f"{each.book.title} ({each.source})" for each in self.gone], _MOST_NAMED, "; ")
        gone = (
            f"The library still has {counted(len(self.gone), 'book')} whose file has gone: {named}. "
            "To remove such books, ingest again with --prune."
        )
        return [*([gone] if self.gone else []), *([self.warning()] if self.in_doubt else [])]

    def warning(self) -> str:
        folders = first_few(sorted(map(str, self.in_doubt)), _MOST_NAMED)
        return (
            f"{counted(len(self.doubtful), 'book')} of {folders} could not be found, "
            "and nothing there was pruned, since a drive that is away or still syncing looks the same. "
            "If the files are gone for good, ingest again with --prune-all."
        )


def vanished(entries: Iterable[ManifestEntry], found: Survey) -> Vanished:
    """The books whose files have gone from the surveyed folders, or that Calibre no longer lists.

    A named folder that gave no books, and any folder that cannot be read, has lost none. A book is in doubt if its
    own folder gave none, if Calibre has dropped it but left its file, or if most of the books there went with it.
    """
    present = {source.name for source in found.sources}
    stocked = {folder for name in present for folder in Path(name).parents}
    libraries = {_as_stored(folder): uuids for folder, uuids in found.calibre_uuids.items()}
    stocked.update(folder for library, uuids in libraries.items() if uuids for folder in (library, *library.parents))
    named, unreadable = set(map(_as_stored, found.folders)), set(map(_as_stored, found.unreadable))

    by_root: defaultdict[Path, list[ManifestEntry]] = defaultdict(list)
    for entry in entries:
        above = Path(entry.source).parents
        nearest_named = next((each for each in above if each in named), None)
        if not entry.stored_by and nearest_named in stocked and unreadable.isdisjoint(above):
            by_root[next(each for each in above if each in named or each in libraries)].append(entry)

    result = Vanished()
    for root, stored in by_root.items():
        gone: list[ManifestEntry] = []
        for entry in (each for each in stored if each.source not in present):
            path = Path(entry.source)
            if entry.calibre_uuid and root in libraries:
                if entry.calibre_uuid in libraries[root]:
                    continue
                # Calibre takes away the file of a book that it deletes, so this database is a new or an old one.
                doubted = root if os.path.lexists(path) or root not in stocked else None
            elif os.path.lexists(path):
                continue
            else:
                doubted = next((each for each in reversed(path.parents) if each not in stocked), None)
            (result.in_doubt.setdefault(doubted, []) if doubted else gone).append(entry)
        is_most = len(gone) > max(_FEW_BOOKS, len(stored) / 2)
        (result.in_doubt.setdefault(root, []) if is_most else result.gone).extend(gone)
    return result


def _as_stored(folder: Path) -> Path:
    return Path(path_text(folder))
