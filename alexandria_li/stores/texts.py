"""The whole text of chapters and sections, which a store keeps once or rebuilds from passages."""

from collections.abc import Iterable, Sequence

from alexandria_li.nodes import Level, Payload
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import all_of, at_level, between, equals

_LISTED = (
    "id",
    "section_name",
    "section_index",
    "breadcrumbs",
    "matter",
    "page",
    "token_count",
    "child_count",
)


def fetch_chapters(store: PointStore, ids: Iterable[str]) -> dict[str, Payload]:
    """The chapters that exist, by id, each with its `full_text`."""
    chapters = store.payloads(list(dict.fromkeys(ids)))
    for chapter in chapters.values():
        if "full_text" not in chapter:
            passages = fetch_passages(store, chapter["id"])
            chapter["full_text"] = "".join(each["text"] for each in passages) or chapter.get("text", "")
    return chapters


def list_chapters(store: PointStore, book_id: str) -> list[Payload]:
    """A book's chapters in reading order, without their text."""
    where = all_of(equals("book_id", book_id), at_level(Level.CHAPTER), manifest.visible(store))
    return sorted((point.payload for point in store.scroll(where, _LISTED)), key=lambda each: each["section_index"])


def fetch_passages(store: PointStore, parent_id: str, indexes: range | None = None) -> list[Payload]:
    """A chapter's passages in reading order: all of them, or those in a range."""
    wanted = None if indexes is None else between("sequence_index", indexes.start, indexes.stop - 1)
    found = store.scroll(all_of(equals("parent_id", parent_id), at_level(Level.PASSAGE), wanted))
    return sorted(({**point.payload, "id": point.id} for point in found), key=lambda each: each["sequence_index"])


def fetch_siblings(store: PointStore, parent_id: str, centre: int, window: int) -> list[Payload]:
    around = fetch_passages(store, parent_id, range(centre - window, centre + window + 1))
    return [passage for passage in around if passage["sequence_index"] != centre]


def with_full_text(store: PointStore, payloads: Sequence[Payload]) -> list[Payload]:
    """The payloads, with a `full_text` on each chapter and section."""

    def chapter_of(payload: Payload) -> str | None:
        key = {Level.CHAPTER: "id", Level.SECTION: "parent_id"}.get(payload.get("chunk_level", ""))
        return payload[key] if key and "full_text" not in payload else None

    chapters = fetch_chapters(store, filter(None, map(chapter_of, payloads)))

    def completed(payload: Payload) -> Payload:
        chapter = chapters.get(chapter_of(payload) or "")
        if chapter is None:
            return payload
        return {**payload, "full_text": chapter["full_text"][payload.get("start") : payload.get("end")]}

    return [completed(payload) for payload in payloads]
