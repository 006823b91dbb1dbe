"""Checking a folder's two halves, the engine's files and our copy, by their checksums and against each other."""

from alexandria_li.stores.edge.folder import CollectionFolder
from alexandria_li.stores.edge.groups import GROUP_KEYS, Group, all_groups, points_in
from alexandria_li.stores.edge.layout import segments_of


def check(folder: CollectionFolder, timeout: float, *, deep: bool) -> set[Group]:
    """Raise if the engine's half is damaged, and return the groups that lack a sound copy. Others take turns."""
    copies = folder.copies
    if deep:
        _check_every_byte(folder, timeout)
    with folder.lock.hold(timeout) as shard:
        if (sealed := folder.seal.read()) and (loss := folder.seal.find_loss(sealed)):
            raise folder.damaged(loss)
        labels, changing = list(copies.labels()), copies.changing()
        uncopied = {label.group for label in labels if not copies.is_whole(label)} - changing
        if surplus := folder.check_count(shard):
            if not (unlabelled := all_groups(shard) - {label.group for label in labels} - changing):
                raise folder.damaged(f"its index has {surplus:,} points too many")
            uncopied |= unlabelled
    for group in (label.group for label in labels if deep):
        with folder.lock.hold(timeout) as shard:
            is_in_order = group in copies.changing() or folder.compare(shard, group)
            if not is_in_order and any(points_in(shard, group, GROUP_KEYS)):  # Or it has just been removed.
                uncopied.add(group)
    return uncopied


def _check_every_byte(folder: CollectionFolder, timeout: float) -> None:
    for segment in (None, *(each.name for each in segments_of(folder.shard_path))):
        with folder.lock.hold_closed(timeout):
            folder.finish_moves()
            folder.stamp()
            if folder.verify_seal() and (change := folder.seal.find_change_in(segment)):
                folder.seal.condemn(change)  # Or the next write to that segment would seal the damage in.
                raise folder.damaged(change)
