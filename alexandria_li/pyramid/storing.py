"""A stored pyramid. Its apex commits it: no summary is read unless the book's apex is there."""

from collections.abc import Sequence

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.errors import AlexandriaError, StoreError
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level, Payload, node_id
from alexandria_li.parsers.abstracts import ABSTRACT_TOKENS
from alexandria_li.pyramid.extraction import condense
from alexandria_li.pyramid.payloads import APEX_STATE, body_in_order, embed_whole
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level, equals, has_id
from alexandria_li.stores.points import DenseVector, Point, to_point
from alexandria_li.stores.texts import with_full_text

APEXES = equals("state", APEX_STATE)


def of_book(book: Payload, level: Level) -> Filter:
    """`book` is its manifest entry, or any of its nodes."""
    return all_of(equals("book_id", book["book_id"]), at_level(level), equals("revision", book["revision"]))


def read_sections(store: PointStore, entry: Payload) -> tuple[list[Payload], dict[str, DenseVector]]:
    """Level 0 with its `full_text`, and its vectors."""
    with store.session():
        points = list(store.scroll(of_book(entry, Level.SECTION), vectors=True))
        sections = with_full_text(store, body_in_order(point.payload for point in points))
    if not entry.get("section_count"):
        raise AlexandriaError(
            f"{entry['book_title']} was ingested without sections. Ingest it with HIERARCHY_ENABLED=true first."
        )
    if not sections or not all("full_text" in section for section in sections):
        raise _changed(entry)
    return sections, {point.id: point.dense for point in points if point.dense is not None}


def check_current(store: PointStore, entry: Payload) -> None:
    current = manifest.entry_of(store, entry["book_id"])
    if current is None or current["revision"] != entry["revision"]:
        raise _changed(entry)


def replace_pyramid(store: PointStore, entry: Payload, points: Sequence[Point], levels: list[int]) -> None:
    """`points` start with the apex, which is the first to go and the last to come."""
    apex, lower = points[0], points[1:]
    with store.writing():
        record(store, entry, None, None)
        store.delete_points(has_id([apex.id]))
        store.flush()
        store.delete_points(all_of(equals("book_id", entry["book_id"]), at_level(Level.SUMMARY)))
        store.upsert(lower)
        store.flush()
        store.upsert([apex])
        record(store, entry, apex.payload["model"], levels)
        store.flush()


def record(store: PointStore, entry: Payload, model: str | None, levels: list[int] | None) -> None:
    manifest.update_entry(store, entry["book_id"], {"summary_model": model, "summary_levels": levels})


def replace_abstract(store: PointStore, section: Payload, written: str, model: str, embed_model: BaseEmbedding) -> None:
    """A section is indexed by its whole text, so only a runbook's separate abstract needs new vectors."""
    text = condense(written, section["language"], ABSTRACT_TOKENS[1])
    store.set_payload(has_id([section["id"]]), {"abstract": text, "text": text, "abstract_model": model})
    twin = node_id(section["revision"], Level.ABSTRACT, section["section_index"], section["sequence_index"])
    for payload in store.payloads([twin]).values():
        changed = payload | {"text": text, "token_count": count_tokens(text), "abstract_model": model}
        store.upsert([to_point(changed, embed_whole(text, section["language"], embed_model))])


def _changed(entry: Payload) -> StoreError:
    return StoreError(
        f"{entry['book_title']} was changed or removed while it was being summarised. "
        "Summarise it again: no finished call is repeated."
    )
