"""What goes into a store and what comes out, and the way from a tree's payloads to its points."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alexandria_li.models.tokens import first_tokens
from alexandria_li.nodes import Level, Payload
from alexandria_li.stores.filters import Filter
from alexandria_li.stores.keywords import KEYWORD_FIELDS, SparseVector, document_vector

DenseVector = Sequence[float] | NDArray[np.float32]
Fields = Sequence[str] | None  # Which payload keys to fetch. None: all of them.

DENSE = ""  # The dense vector is the unnamed one, which is where plain Qdrant clients look.
PARENT_MAX_TOKENS = 8192

KEYWORD_INDEXES = (
    *("chunk_level", "parent_id", "book_id", "book_title", "author", "domain", "language", "tags"),
    *("severity", "service_owner", "doc_id"),
    *("source", "content_hash", "calibre_uuid", "names", "state"),  # Of manifest entries. An apex has a `state` too.
)
INTEGER_INDEXES = ("sequence_index",)

_POINT_ID = re.compile(r"0|[1-9][0-9]{0,19}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_INDEXED_AS = {**{level.value: level for level in KEYWORD_FIELDS}, Level.ABSTRACT.value: Level.SECTION}


@dataclass
class Point:
    """An id is a UUID. A legacy chunk's may be a whole number, which is written here in digits."""

    id: str
    payload: Payload
    dense: DenseVector | None = None
    sparse: Mapping[str, SparseVector] = field(default_factory=dict)


def is_point_id(text: str) -> bool:
    return _POINT_ID.fullmatch(text) is not None and (not text.isdigit() or int(text) < 2**64)


class Search(NamedTuple):
    vector: DenseVector | SparseVector
    where: Filter
    limit: int
    using: str = DENSE
    fields: Fields = ()


class Hit(NamedTuple):
    id: str
    score: float
    payload: Payload


def to_point(
    payload: Payload,
    dense: DenseVector | None,
    *,
    parent_max_tokens: int = PARENT_MAX_TOKENS,
    store_full_text: bool = True,
) -> Point:
    """Index a node by all of its text, and store only as much of that text as its level needs."""
    return Point(payload["id"], as_stored(payload, parent_max_tokens, store_full_text), dense, keyword_vectors(payload))


def as_stored(payload: Payload, parent_max_tokens: int = PARENT_MAX_TOKENS, store_full_text: bool = True) -> Payload:
    text, level = payload["text"], payload.get("chunk_level")
    if level == Level.SECTION:
        return {**payload, "text": payload["abstract"]}  # The whole text is a range of its chapter.
    if level != Level.CHAPTER:
        return payload
    opening = first_tokens(text, parent_max_tokens) if payload["token_count"] > parent_max_tokens else text
    whole = {"full_text": text} if store_full_text else {}
    return {**payload, "text": text if opening == text else f"{opening}...", **whole}


def keyword_vectors(payload: Payload) -> dict[str, SparseVector]:
    """A node is also found by the headings above it, which its own text seldom repeats."""
    level = _INDEXED_AS.get(payload.get("chunk_level", ""), Level.PASSAGE)
    text = "\n".join([*map(str, payload.get("breadcrumbs") or ()), payload["text"]])
    return {KEYWORD_FIELDS[level]: document_vector(text, level, payload.get("language"))}
