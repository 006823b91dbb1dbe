"""Finding the stored books whose files have gone from the folders that were ingested."""

import os
from pathlib import Path

from alexandria_li.nodes import Payload
from alexandria_li.operations.ingest.sources import Survey, path_text
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore


def vanished(store: PointStore, found: Survey) -> list[Payload]:
    """A Calibre book is gone when Calibre no longer lists it. Nothing under an unreadable path is gone."""
    present = {source.name for source in found.sources}

    def is_gone(entry: Payload) -> bool:
        path = Path(entry["source"])
        if entry["source"] in present or not any(_is_under(path, folder) for folder in found.folders):
            return False
        libraries = [uuids for folder, uuids in found.calibre_uuids.items() if _is_under(path, folder)]
        if entry.get("calibre_uuid") and libraries:
            return all(entry["calibre_uuid"] not in uuids for uuids in libraries)
        # A Calibre library does not lose its database by having books deleted, so its disk must be away.
        in_doubt = found.unreadable + (found.empty if entry.get("calibre_uuid") else [])
        return not os.path.lexists(path) and not any(_is_under(path, folder) for folder in in_doubt)

    return [entry for entry in manifest.entries(store) if is_gone(entry)]


def _is_under(path: Path, folder: Path) -> bool:
    return path.is_relative_to(path_text(folder))
