"""Filling a new store from a folder's copy of the books. It is the repair of any damage, and the way to a new engine.

Where the copy is damaged too, or the folder is too old to have one, the engine is asked for what it can still read.
"""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from alexandria_li.errors import StoreError
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.damage import Mended
from alexandria_li.stores.edge import apart, version_1
from alexandria_li.stores.edge.copies import Label
from alexandria_li.stores.edge.dictionary import DICTIONARY
from alexandria_li.stores.edge.folder import CollectionFolder
from alexandria_li.stores.edge.groups import Group, all_groups, points_in
from alexandria_li.stores.edge.layout import dense_fields, segments_of
from alexandria_li.stores.edge.seal import STAMP
from alexandria_li.stores.edge.shard import Shard
from alexandria_li.stores.files import check_space, copy_sparse, space_used
from alexandria_li.stores.points import DENSE, Point, is_unit, tree_of, with_keywords

logger = logging.getLogger(__name__)


def refill(target: PointStore, folder: CollectionFolder, scratch: Path) -> Mended:
    """The closed `folder` is only read. `scratch` is a new folder on its disk, which the caller deletes."""
    labels, size = list(folder.copies.labels()), _last_size(folder)
    check_space(folder.path, space_used(folder.shard_path) + space_used(folder.copies.folder))
    target.create(_dimension(folder, labels))
    restored: set[Group] = set()
    for number, label in enumerate(labels, 1):
        logger.info("Indexing part %d of %d", number, len(labels))
        if points := folder.copies.restored(label.group):
            _store(target, points)
            restored.add(label.group)
    is_lossy = not restored or len(restored) < len(folder.copies.files()) or target.count() < size
    if is_lossy or not size:
        for points in _remains(folder.shard_path, scratch, restored):
            _store(target, points)
    entries = [Point(label.entry["id"], label.entry) for label in labels if label.entry]
    known = [*entries, *version_1.records(folder.path)]  # By these, a book that is lost stays in sight.
    present = target.payloads([point.id for point in known], ())
    target.upsert([point for point in known if point.id not in present])
    unknown = "Nothing says which books the library had, so one that is wholly gone cannot be named."
    warnings = [] if size or known else [f"{unknown} Ingest your folders again to be sure."]
    return Mended(points_before=size, is_lossy=is_lossy, warnings=warnings)


def _last_size(folder: CollectionFolder) -> int:
    """The number of points that it had, or 0 if that is not known."""
    if sealed := folder.seal.read():
        return 0 if folder.seal.left_open_in() else sealed.points
    return version_1.last_size(folder.path)


def _dimension(folder: CollectionFolder, labels: list[Label]) -> int:
    if labels:
        return labels[0].dimension
    with suppress(OSError, ValueError, KeyError, TypeError):
        return int(json.loads((folder.path / STAMP).read_bytes())["dimension"])
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dense_fields(folder.shard_path)[DENSE].dimension
    raise StoreError(f"Too little is left of {folder.location} to repair. Import an export into a new library.")


def _store(target: PointStore, points: list[Point]) -> None:
    if not target.has_muvera and (sizes := {len(each.muvera) for each in points if each.muvera is not None}):
        target.add_muvera_field(max(sizes))
    target.upsert(points)


def _remains(shard: Path, scratch: Path, but_for: set[Group]) -> Iterator[list[Point]]:
    """Each segment is tried alone, as a copy, so that damage to one costs no other and is made no worse."""
    with ExitStack() as stack:
        opened = []
        for number, segment in enumerate(segments_of(shard)):
            check_space(shard, space_used(segment))
            alone = scratch / str(number)
            shutil.copytree(segment, alone / "segments" / segment.name, copy_function=copy_sparse)
            if apart.try_out("read", alone, scratch / "trial.lock") is None and segments_of(alone):
                opened.append(stack.enter_context(closing(Shard(alone, shard / DICTIONARY))))
            else:
                shutil.rmtree(alone)
        # A point that is in two segments is newer in the one that takes writes, which has no index.
        opened.sort(key=lambda each: each.engine.info().indexed_vectors_count, reverse=True)
        for group in set().union(*map(all_groups, opened)) - but_for:
            found = {
                point.id: point for each in opened for point in points_in(each, group, vectors=True) if point.payload
            }
            for point in found.values():
                point.dense = point.dense if is_unit(point.dense) else None
                point.sparse = {} if tree_of(point) else point.sparse
            yield with_keywords(list(found.values()))
