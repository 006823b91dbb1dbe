"""The stored keys, and the conversion of the typed tree to and from payloads and LlamaIndex nodes.

A field is stored under its own name unless `_KEYS` gives another, and is left out while it is None.
"""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from alexandria_li.nodes import (
    Abstract,
    BookInfo,
    Chapter,
    ChapterInfo,
    Chunk,
    Level,
    ManifestEntry,
    Node,
    NodePlace,
    Passage,
    Payload,
    Section,
    Summary,
    node_id,
    stable_id,
)
from alexandria_li.text.credits import credits_of, described
from alexandria_li.types import BookEntry, ChapterEntry, NodeFields

if TYPE_CHECKING:
    from llama_index.core.schema import BaseNode, TextNode

APEX_STATE = "apex"  # Unlike `is_apex`, `state` has an index, which finds apexes among millions of points.
GENERATION = "_generation"  # In which a point was written. See `stores.changes`.
STOCK_KEYS = frozenset({"_node_content", "_node_type", "doc_id", "document_id", "ref_doc_id"})  # LlamaIndex's own.

_T = TypeVar("_T")
_CLASSES: dict[str, type[Node]] = {each.level: each for each in (Chapter, Section, Abstract, Passage, Summary)}
_KEYS = {
    "chapter_id": "parent_id",
    "chapter_title": "section_name",
    "chapter_index": "section_index",
    "chapter_count": "parent_count",
    "passage_count": "child_count",
    "passage_range": "child_range",
    "index": "sequence_index",
    "height": "level",
    # A Document's own metadata may well have these names.
    "work": "volume_work",
    "notes": "called_notes",
}
_BOOK_KEYS = {
    "id": "book_id",
    "revision": "revision",
    "title": "book_title",
    **{name: name for name in ("author", "domain", "language", "ingested_at", "embedding_model")},
}
_STORED_WHEN_NONE = frozenset({"parent_section_id", "covered_by", "calibre_uuid"})
_OF_A_CUT_CHAPTER = ("child_count", "passage_ends", "section_ends", "places", "pages", "is_runbook")
_DERIVED = frozenset(
    {"id", "chunk_level", "strategy", "metadata", "full_text", "section_id", GENERATION, *_BOOK_KEYS.values()}
)
_DERIVED_IN = {Summary: {"state"}, ManifestEntry: {"source", "calibre_id", "state", "replaces", "names", "_writer"}}
_SEQUENCES = (list, tuple)
_SHOWN_TO_LLM = frozenset({"book_title", "section_name"})


@cache
def stored_keys(kind: type) -> dict[str, str]:
    """The stored key of each field of one of the tree's classes."""
    names = (each.name for each in fields(kind) if each.name not in ("book", "stored_text"))
    return {name: _KEYS.get(name, name) for name in names}


def own_metadata(metadata: Mapping[str, Any]) -> Payload:
    """A Document's metadata without the keys that would pass for part of a tree."""
    taken = _DERIVED.union(*(stored_keys(kind).values() for kind in (Chapter, Section, Passage)))
    return {key: value for key, value in metadata.items() if key not in taken}


# From payloads


def decode(point_id: str, payload: Mapping[str, Any]) -> Node:
    """The node that a point holds. Whatever is not a whole node of one of our trees is a `Chunk`."""
    kind = _CLASSES.get(str(payload.get("chunk_level")))
    # A node that another parser cut from one of ours inherits its keys, but has an id of its own.
    if kind is None or "revision" not in payload or payload.get("id") != point_id or _lacks_a_field(kind, payload):
        return _chunk(point_id, payload)
    whole = {"text": payload["full_text"], "stored_text": payload["text"]} if "full_text" in payload else {}
    return _load(kind, payload, book=_book(kind, payload), **whole)


def book_id_in(payload: Mapping[str, Any]) -> str:
    """Chunks that have no id for their book are known by its title and author."""
    if own := payload.get("book_id"):
        return str(own)
    title, author = _as_name(payload.get("book_title")), _as_name(payload.get("author"))
    return stable_id("legacy", title, author) if title else ""


def _as_name(value: object) -> str:
    """Several authors are joined as Calibre joins them."""
    if isinstance(value, list):
        return " & ".join(filter(None, map(_as_name, value)))
    return "" if isinstance(value, dict) else str(value or "")


def decode_entry(payload: Mapping[str, Any]) -> ManifestEntry:
    return _load(ManifestEntry, payload, book=_book(ManifestEntry, payload))


def decode_chapter_info(payload: Mapping[str, Any]) -> ChapterInfo:
    return _load(ChapterInfo, payload)


def decode_place(payload: Mapping[str, Any]) -> NodePlace:
    return _load(NodePlace, payload)


def _load(kind: type[_T], payload: Mapping[str, Any], **others: Any) -> _T:
    values = {name: payload[key] for name, key in stored_keys(cast(type, kind)).items() if key in payload}
    return kind(**values | others)


@cache
def _required_keys(kind: type) -> frozenset[str]:
    required = (each.name for each in fields(kind) if each.default is MISSING and each.name != "book")
    return frozenset(stored_keys(kind)[name] for name in required)


def _lacks_a_field(kind: type, payload: Mapping[str, Any]) -> bool:
    return not _required_keys(kind) <= payload.keys()


@cache
def _known_keys(kind: type) -> frozenset[str]:
    return _DERIVED.union(stored_keys(kind).values(), _DERIVED_IN.get(kind, ()))


def _book(kind: type, payload: Mapping[str, Any]) -> BookInfo:
    known, nested = _known_keys(kind), payload.get("metadata") or {}
    return BookInfo(
        **{name: payload[key] for name, key in _BOOK_KEYS.items() if key in payload},
        source=nested.get("source"),
        calibre_id=nested.get("calibre_id"),
        metadata={key: value for key, value in payload.items() if key not in known},
    )


def _chunk(point_id: str, payload: Mapping[str, Any]) -> Chunk:
    """Another program's payload may hold anything under any key."""

    def text(key: str) -> str:
        return str(payload.get(key) or "")

    def number(key: str) -> int | None:
        return value if isinstance(value := payload.get(key), int) else None

    trail = payload.get("breadcrumbs") or ()
    own = {key: value for key, value in own_metadata(payload).items() if key not in STOCK_KEYS}
    keys = {name: key for name, key in _BOOK_KEYS.items() if name not in ("revision", "embedding_model")}
    names = {name: _as_name(payload.get(key)) for name, key in keys.items()}
    names["id"] = book_id_in(payload)
    return Chunk(
        id=point_id,
        text=text("full_text") or text("text"),
        book=BookInfo(**names, metadata=own),  # type: ignore[arg-type]
        payload=payload,
        chapter_id=text("parent_id") or None,
        chapter_title=text("section_name"),
        chapter_index=number("section_index") or 0,
        breadcrumbs=[str(title) for title in (trail if isinstance(trail, list | tuple) else [trail]) if title],
        page=payload.get("page"),
        token_count=number("token_count") or 0,
        index=number("sequence_index"),
        is_legacy=not payload.get("chunk_level") and not payload.get("parent_id"),
        is_parent=payload.get("chunk_level") == Level.CHAPTER,
    )


# To payloads


def encode(node: Node) -> Payload:
    """A node's payload, as the public API returns it. `stores.points` keeps less of a long text."""
    if isinstance(node, Chunk):
        return {**node.payload, "id": node.id}
    payload = encode_book(node.book) | _dump(node)
    payload["chunk_level"] = str(node.level)
    payload["strategy"] = "universal-semantic" if isinstance(node, Passage) else "hierarchical"
    if "parent_id" in payload:
        payload["metadata"]["parent_id"] = payload["parent_id"]
    if node.stored_text is not None:
        payload |= {"text": node.stored_text, "full_text": node.text}
    match node:
        case Section():
            payload["section_id"] = node.id
        case Summary(is_apex=True):
            payload["state"] = APEX_STATE
        case Chapter(passage_count=0):
            return {key: value for key, value in payload.items() if key not in _OF_A_CUT_CHAPTER}
    return payload


def encode_book(book: BookInfo) -> Payload:
    """The fields that all of a book's points share."""
    named = {key: value for name, key in _BOOK_KEYS.items() if (value := getattr(book, name)) is not None}
    nested = {"source": book.source, "domain": book.domain, "calibre_id": book.calibre_id}
    return {**book.metadata, **named, "metadata": nested}


def encode_entry(entry: ManifestEntry) -> Payload:
    book = entry.book
    return {
        **encode_book(book),
        **_dump(entry),
        **({} if book.calibre_id is None else {"calibre_id": book.calibre_id}),
        "id": entry_id(book.id),
        "chunk_level": Level.BOOK.value,
        "strategy": "hierarchical" if entry.hierarchy_enabled else "flat",
        "source": entry.source,
    }


def entry_id(book_id: str) -> str:
    return stable_id(book_id, Level.BOOK.value)


def _dump(value: Any) -> Payload:
    stored = ((key, getattr(value, name)) for name, key in stored_keys(cast(type, type(value))).items())
    return {
        key: _as_json(each) if isinstance(each, _SEQUENCES) else each
        for key, each in stored
        if each is not None or key in _STORED_WHEN_NONE
    }


def _as_json(values: Sequence[Any]) -> list[Any]:
    return [_as_json(each) if isinstance(each, _SEQUENCES) else each for each in values]


# To the public API's dicts


def node_fields(node: Node) -> NodeFields:
    return cast(NodeFields, encode(node))


def book_entry(entry: ManifestEntry, **more: Any) -> BookEntry:
    return cast(BookEntry, encode_entry(entry) | described(credits_of(entry)) | more)


def chapter_entry(chapter: ChapterInfo) -> ChapterEntry:
    return cast(ChapterEntry, _dump(chapter))


# To and from LlamaIndex


def from_llama(node: "BaseNode", without: frozenset[str] = frozenset()) -> Node:
    """The typed form of a LlamaIndex node. `without` names metadata that is no part of it."""
    metadata = {key: value for key, value in node.metadata.items() if key not in without}
    return decode(node.node_id, {**metadata, "text": node.get_content()})


def to_llama(node: Node, kind: "type[TextNode] | None" = None, **notes: Any) -> "TextNode":
    """A LlamaIndex node whose metadata, `notes` included, stays out of its embedding and mostly out of prompts."""
    from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode

    metadata = {key: value for key, value in encode(node).items() if key not in ("text", "full_text")} | notes
    start = _start_in_book(node)  # LlamaIndex expects a node's offsets to slice its Document.
    return (kind or TextNode)(
        id_=node.id,
        text=node.text,
        metadata=metadata,
        start_char_idx=start,
        end_char_idx=None if start is None else start + len(node.text),
        excluded_embed_metadata_keys=list(metadata),
        excluded_llm_metadata_keys=[key for key in metadata if key not in _SHOWN_TO_LLM],
        relationships={
            NodeRelationship[name]: RelatedNodeInfo(node_id=target)
            if isinstance(target, str)
            else [RelatedNodeInfo(node_id=each) for each in target]
            for name, target in _links(node).items()
            if target
        },
    )


def note_embedder(node: "BaseNode", model: str) -> None:
    """Have a node say which model embedded it, so that whichever store it goes to can record that."""
    key = _BOOK_KEYS["embedding_model"]
    node.metadata[key] = model
    node.excluded_embed_metadata_keys = list(dict.fromkeys([*node.excluded_embed_metadata_keys, key]))
    node.excluded_llm_metadata_keys = list(dict.fromkeys([*node.excluded_llm_metadata_keys, key]))


def _start_in_book(node: Node) -> int | None:
    if isinstance(node, Section | Passage):
        return node.chapter_start + node.start
    return node.chapter_start if isinstance(node, Chapter) else None


def _links(node: Node) -> dict[str, str | list[str] | None]:
    def at(level: Level, *path: int) -> str:
        return node_id(node.book.revision, level, *path)

    def neighbours(level: Level, path: tuple[int, ...], index: int, count: int) -> dict[str, str | None]:
        before, after = (at(level, *path, each) if 0 <= each < count else None for each in (index - 1, index + 1))
        return {"SOURCE": node.book.id, "PREVIOUS": before, "NEXT": after}

    chapter = node.chapter_index
    match node:
        case Chapter():
            sections = [at(Level.SECTION, chapter, each) for each in range(len(node.section_ends))]
            return {**neighbours(node.level, (), chapter, node.sibling_count), "CHILD": sections}
        case Section(passage_range=[first, last]):
            passages = [at(Level.PASSAGE, chapter, each) for each in range(first, last + 1)]
            around = neighbours(node.level, (chapter,), node.index, node.sibling_count)
            return {**around, "PARENT": node.chapter_id, "CHILD": passages}
        case Passage():
            return {**neighbours(node.level, (chapter,), node.index, node.sibling_count), "PARENT": node.section_id}
        case Summary():
            return {"SOURCE": node.book.id, "CHILD": list(node.covers)}
    return {} if isinstance(node, Chunk) else {"SOURCE": node.book.id}
