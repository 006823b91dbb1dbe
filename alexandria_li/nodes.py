"""The tree's vocabulary: its levels, its ids, and how a payload becomes a LlamaIndex node."""

import uuid
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llama_index.core.schema import BaseNode, TextNode

Payload = dict[str, Any]

DEFAULT_DOMAIN = "general"

_NAMESPACE = uuid.UUID("7d1c5a0e-3b0f-5f43-9a57-a1e8a9d21a00")
_SHOWN_TO_LLM = frozenset({"book_title", "section_name"})


class Level(StrEnum):
    """The values of `chunk_level`. A point without one is a legacy chunk."""

    LIBRARY = "library"
    BOOK = "book"
    SUMMARY = "summary"
    CHAPTER = "parent"
    SECTION = "section"
    ABSTRACT = "abstract"
    PASSAGE = "child"
    REPLY = "reply"  # What a model wrote for a summary. Its `parent_id` is its book.


def stable_id(*parts: object) -> str:
    """A UUID that depends on `parts` alone."""
    return str(uuid.uuid5(_NAMESPACE, "/".join(map(str, parts))))


def node_id(revision: str, level: Level, *indexes: int) -> str:
    """A node's id follows from its place in the tree, so links between nodes need not be stored."""
    return stable_id(revision, level.value, *indexes)


def is_legacy(payload: Mapping[str, Any]) -> bool:
    return not payload.get("chunk_level") and not payload.get("parent_id")


def to_node(payload: Mapping[str, Any]) -> "TextNode":
    """The payload as a node whose metadata stays out of its embedding, and mostly out of prompts."""
    from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode

    metadata = {key: value for key, value in payload.items() if key not in ("text", "full_text")}
    text = payload.get("full_text") or payload.get("text") or ""
    # A payload's offsets count from its chapter, but LlamaIndex expects a node's to slice its Document.
    start = payload["chapter_start"] + payload.get("start", 0) if "chapter_start" in payload else None
    return TextNode(
        id_=str(payload["id"]),
        text=text,
        metadata=metadata,
        start_char_idx=start,
        end_char_idx=None if start is None else start + len(text),
        excluded_embed_metadata_keys=list(metadata),
        excluded_llm_metadata_keys=[key for key in metadata if key not in _SHOWN_TO_LLM],
        relationships={
            NodeRelationship[name]: [RelatedNodeInfo(node_id=each) for each in target]
            if isinstance(target, list)
            else RelatedNodeInfo(node_id=target)
            for name, target in _links(payload).items()
        },
    )


def to_payload(node: "BaseNode") -> Payload:
    return {**node.metadata, "id": node.node_id, "text": node.get_content()}


def _links(payload: Mapping[str, Any]) -> dict[str, str | list[str]]:
    if "revision" not in payload:
        return {}
    revision, level = payload["revision"], Level(payload["chunk_level"])
    links: dict[str, str | list[str] | None] = {"SOURCE": payload["book_id"]}

    def link_neighbours(path: tuple[int, ...], index: int, count: int) -> None:
        links["PREVIOUS"] = node_id(revision, level, *path, index - 1) if index > 0 else None
        links["NEXT"] = node_id(revision, level, *path, index + 1) if index + 1 < count else None

    def link_children(child_level: Level, indexes: range) -> None:
        links["CHILD"] = [node_id(revision, child_level, payload["section_index"], i) for i in indexes]

    match level:
        case Level.CHAPTER:
            link_neighbours((), payload["section_index"], payload["sibling_count"])
            link_children(Level.SECTION, range(len(payload.get("section_ends", ()))))
        case Level.SECTION:
            links["PARENT"] = payload["parent_id"]
            link_neighbours((payload["section_index"],), payload["sequence_index"], payload["sibling_count"])
            link_children(Level.PASSAGE, range(payload["child_range"][0], payload["child_range"][1] + 1))
        case Level.PASSAGE:
            links["PARENT"] = payload.get("section_id")
            link_neighbours((payload["section_index"],), payload["sequence_index"], payload["sibling_count"])
        case Level.SUMMARY:
            links["CHILD"] = payload.get("covers")
    return {name: target for name, target in links.items() if target}
