"""Books that a LlamaIndex pipeline stored. They have no manifest entry, so their nodes must describe them."""

from collections import defaultdict
from collections.abc import Sequence

from alexandria_li.nodes import Level, Payload
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, any_of, at_level, is_empty, none_of, one_of

_SHARED = ("book_id", "book_title", "author", "domain", "language", "tags", "ingested_at", "metadata")
_COUNTED = ("chunk_level", "token_count", "child_count", "section_ends")
_UNRECORDED = {"detection_method": "unknown", "merges": 0, "splits": 0}
# Chapters, or in a flat book passages: the fewest nodes that cover it.
_TOPMOST = all_of(
    any_of(at_level(Level.CHAPTER), all_of(at_level(Level.PASSAGE), is_empty("parent_id"))),
    none_of(is_empty("revision")),
)


def piped_books(store: PointStore, entries: Sequence[Payload], where: Filter | None = None) -> list[Payload]:
    """For each book that is not among these manifest entries, as much of an entry as its nodes can give."""
    ids = store.distinct("book_id", where).keys() - {entry["book_id"] for entry in entries}
    if not ids:
        return []
    theirs = all_of(one_of("book_id", sorted(ids)), _TOPMOST, manifest.visible(store))
    nodes = defaultdict(list)
    for point in store.scroll(theirs, (*_SHARED, *_COUNTED)):
        nodes[point.payload["book_id"]].append(point.payload)
    return [_described(each) for each in nodes.values()]


def _described(nodes: list[Payload]) -> Payload:
    chapters = [node for node in nodes if node["chunk_level"] == Level.CHAPTER]
    return {
        **{key: nodes[0][key] for key in _SHARED if key in nodes[0]},
        **_UNRECORDED,
        "stored_by": "pipeline",
        "source": nodes[0]["metadata"].get("source") or "",
        "hierarchy_enabled": bool(chapters),
        "token_count": sum(node["token_count"] for node in nodes),
        "parent_count": len(chapters),
        "section_count": sum(len(chapter.get("section_ends", ())) for chapter in chapters),
        "child_count": sum(chapter.get("child_count", 0) for chapter in chapters) if chapters else len(nodes),
    }
