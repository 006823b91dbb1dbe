"""What goes into a store and what comes out, and the way from a tree's payloads to its points."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from alexandria_li.codec import book_id_in, decode, encode
from alexandria_li.models.tokens import first_tokens
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import BookInfo, Chapter, Chunk, Level, Node, Passage, Payload, Section
from alexandria_li.settings import PARENT_MAX_TOKENS
from alexandria_li.stores.filters import Filter
from alexandria_li.text.keywords import KEYWORD_FIELDS, SparseVector, document_terms, weighted

Fields = Sequence[str] | None  # Which payload keys to fetch. None: all of them.

DENSE = ""  # The dense vector is the unnamed one, which is where plain Qdrant clients look.
MUVERA = "muvera"  # The field for a passage's encoding of its token vectors, which only `embed` adds.

KEYWORD_INDEXES = (
    *("chunk_level", "parent_id", "book_id", "book_title", "author", "domain", "language", "tags"),
    *("severity", "service_owner", "doc_id"),
    *("source", "content_hash", "calibre_uuid"),  # Of manifest entries.
    "state",  # Of an apex.
)
INTEGER_INDEXES = ("sequence_index",)
TREE_KEYS = ("book_id", "revision", "chunk_level")  # A point with all of them is in a book's tree.
GRAPH_LINKS, GRAPH_BUILD_DEPTH = 16, 100  # HNSW's m and ef_construct.
# A filter that leaves fewer of a segment's points than this is answered exactly. It is a fifth of a full segment. One
# that leaves more keeps enough of the graph for ACORN to walk it, so no graph is built for any filter.
POINTS_SCANNED = 26_000
SEARCH_DEPTH = 256  # HNSW's ef, at which recall was measured.
WRITE_BATCH = 256  # Points. The embedded engine holds the GIL while it writes, and queries get in between batches.

_T = TypeVar("_T")

_LENGTH_TOLERANCE = 0.01
_POINT_ID = re.compile(r"0|[1-9][0-9]{0,19}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_INDEXED_AS = {**{level.value: level for level in KEYWORD_FIELDS}, Level.ABSTRACT.value: Level.SECTION}


@dataclass
class Point:
    """An id is a UUID. A legacy chunk's may be a whole number, which is written here in digits."""

    id: str
    payload: Payload
    dense: DenseVector | None = None
    sparse: Mapping[str, SparseVector] = field(default_factory=dict)
    muvera: DenseVector | None = None

    def node(self) -> Node:
        return decode(self.id, self.payload)

    def vectors(self) -> dict[str, DenseVector | SparseVector]:
        """Those that it has, by the name of their field."""
        dense = {DENSE: self.dense, MUVERA: self.muvera}
        return {**self.sparse, **{name: each for name, each in dense.items() if each is not None}}


def tree_of(point: Point) -> str | None:
    """The id of the book in whose tree the point is, if it is in one."""
    return str(point.payload["book_id"]) if all(point.payload.get(key) for key in TREE_KEYS) else None


def batches(items: Iterable[_T], size: int | None) -> Iterator[list[_T]]:
    """With no `size`, all of them in one."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def is_point_id(text: str) -> bool:
    return _POINT_ID.fullmatch(text) is not None and (not text.isdigit() or int(text) < 2**64)


def is_unit(vector: DenseVector | None) -> bool:
    """Whether it is there and has length 1, as it does in a store that compares cosines unless it is damaged."""
    return vector is not None and abs(float(np.linalg.norm(vector)) - 1) < _LENGTH_TOLERANCE


def point_id(text: str) -> Any:
    """The id as Qdrant takes it."""
    return int(text) if text.isdigit() else text


def kilobytes(points: int, dimension: int, datatype: str = "float32") -> int:
    """The size of so many dense vectors. Qdrant measures a segment by its largest field."""
    return points * dimension * {"float32": 4, "float16": 2}[datatype] // 1024


class Keywords(tuple[tuple[Filter | None, SparseVector], ...]):
    """Keyword vectors, each with the filter for the books that it is for. It is empty if there is nothing to seek."""


class Search(NamedTuple):
    vector: DenseVector | SparseVector | Keywords
    where: Filter
    limit: int
    using: str = DENSE
    fields: Fields = ()

    @property
    def one_vector(self) -> DenseVector | SparseVector:
        """For a store, which is given `Keywords` one language at a time."""
        assert not isinstance(self.vector, Keywords)
        return self.vector


class Hit(NamedTuple):
    id: str
    score: float
    payload: Payload

    def node(self) -> Node:
        """The node, if the search asked for all of its fields."""
        return decode(self.id, self.payload)

    @property
    def book_id(self) -> str:
        """A legacy chunk's takes its `book_title` and `author`."""
        return book_id_in(self.payload)


def to_point(node: Node, dense: DenseVector | None) -> Point:
    """The point for a node: indexed by all of its text, and holding only as much of it as its level needs."""
    return Point(node.id, as_stored(node), dense, keyword_vectors(node))


def tree_points(nodes: Sequence[Node], parent_max_tokens: int, store_full_text: bool) -> list[Point]:
    """The same for a whole tree, with no dense vectors. Its passages give the terms of its sections and chapters."""
    terms = defaultdict[str | None, list[int]](list)
    for node in nodes:
        if isinstance(node, Passage):
            terms[node.id] = document_terms(node.text, node.book.language)
            terms[node.section_id] += terms[node.id]
            terms[node.chapter_id] += terms[node.id]
    return [
        Point(
            node.id,
            as_stored(node, parent_max_tokens, store_full_text),
            None,
            keyword_vectors(node, terms.get(node.id)),
        )
        for node in nodes
    ]


def as_stored(node: Node, parent_max_tokens: int = PARENT_MAX_TOKENS, store_full_text: bool = True) -> Payload:
    if isinstance(node, Section):  # Its whole text is a range of its chapter.
        return encode(replace(node, text=node.abstract, stored_text=None))
    if not isinstance(node, Chapter):
        return encode(node)
    opening = first_tokens(node.text, parent_max_tokens) if node.token_count > parent_max_tokens else node.text
    opening = node.text if opening == node.text else f"{opening}..."
    return encode(replace(node, stored_text=opening) if store_full_text else replace(node, text=opening))


def relabelled(point: Point, book: BookInfo) -> Point:
    """A tree's point, of the same book under another title, say. Its keywords do not outlive a change of language."""
    if isinstance(node := point.node(), Chunk):
        return point
    sparse = point.sparse if node.book.language == book.language else {}
    return replace(point, payload=encode(replace(node, book=book)), sparse=sparse)


def keyword_vectors(node: Node, terms: list[int] | None = None) -> dict[str, SparseVector]:
    """The BM25 vector of a node's text and of the headings above it, which the text seldom repeats.

    `terms` are those of its text, if they are known.
    """
    level = _INDEXED_AS.get(
        str(node.payload.get("chunk_level") if isinstance(node, Chunk) else node.level), Level.PASSAGE
    )
    language = node.book.language
    terms = document_terms(node.text, language) if terms is None else terms
    return {
        KEYWORD_FIELDS[level]: weighted(document_terms("\n".join(node.breadcrumbs), language) + terms, level, language)
    }


def with_keywords(points: list[Point]) -> list[Point]:
    """The points, each with its keyword vector. Legacy chunks get none: they would skew the word statistics."""
    nodes = [point.node() for point in points]
    chapters = _chapter_texts(nodes)
    for point, node in zip(points, nodes, strict=True):
        point.sparse = {name: each for name, each in point.sparse.items() if name in KEYWORD_FIELDS.values()}
        if not point.sparse and _is_searched(point):
            text = chapters.get(node.id, node.text)
            if isinstance(node, Section) and node.chapter_id in chapters:
                text = chapters[node.chapter_id][node.start : node.end]
            point.sparse = keyword_vectors(replace(node, text=text))
    return points


def _is_searched(point: Point) -> bool:
    """True of a tree's nodes, with or without their vectors yet, and of another program's embedded parents."""
    is_embedded = bool(point.payload.get("chunk_level")) and point.dense is not None
    return is_embedded or not isinstance(point.node(), Chunk)


def _chapter_texts(nodes: Sequence[Node]) -> dict[str | None, str]:
    """Each chapter's text from the passages that tile it, since its own may be cut short."""
    parts = defaultdict(list)
    for passage in sorted((each for each in nodes if isinstance(each, Passage)), key=lambda each: each.index):
        parts[passage.chapter_id].append(passage.text)
    return {chapter: "".join(texts) for chapter, texts in parts.items()}
