"""Headings as a tree, with the levels that a flat list only implies (BOOK ONE, CHAPTER I, CHAPTER II)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from alexandria_li.book import Book, Heading
from alexandria_li.parsers.chapters.measures import body_size, is_only
from alexandria_li.parsers.chapters.numbering import NUMERALS, labels_in_context, one_title_each
from alexandria_li.readers.labels import DIVISIONS, Kind, Label, Role, letters, role_of

_WORDED = (*DIVISIONS, "act", "chapter")
_MAX_DEPTH = 12
_BARE = 40  # Tokens: a heading with a subtitle or a date, and no text of its own.
# Kinds of one tier nest in the order in which they appear: some books have parts, and some parts books.
_TIERS: dict[Kind, float] = {
    "volume": 0,
    "part": 1,
    "book": 1,
    "act": 2,
    "chapter": 3,
    "section": 3,
    "scene": 4,
    "roman": 5,
    "number": 5,
    "letter": 5,
    "decimal": 6,
}


@dataclass(eq=False)
class Node:
    offset: int
    title: str
    label: Label | None
    own_size: int  # Up to the next heading of any level.
    children: list["Node"] = field(default_factory=list)
    stands_alone: bool = False  # It has a file of its own, or was its part's peer in a flat list.

    @property
    def kind(self) -> Kind | None:
        return self.label.kind if self.label else None

    @property
    def role(self) -> Role | None:
        return role_of(self.title)

    @property
    def size(self) -> int:
        return self.own_size + sum(child.size for child in self.children)

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()


class _Open(NamedTuple):
    """A heading that later ones may still fall under."""

    node: Node
    series: object  # Equal for headings that are numbered alike.
    tier: float


def build_tree(book: Book, headings: Sequence[Heading]) -> list[Node]:
    inside = sorted((each for each in headings if 0 <= each.offset < len(book.text)), key=lambda each: each.offset)
    marks = inside if book.layout.markdown else one_title_each(book.text, inside)
    file_starts = set(book.layout.file_starts)
    root = Node(0, "", None, 0)
    trail = [(-1, root)]
    ends = [*(each.offset for each in marks[1:]), len(book.text)]
    for mark, label, end in zip(marks, labels_in_context(marks), ends, strict=False):
        while len(trail) > 1 and (trail[-1][0] >= mark.depth or len(trail) > _MAX_DEPTH):
            trail.pop()
        node = Node(mark.offset, mark.title, label, body_size(book, mark.offset, end))
        node.stands_alone = mark.offset in file_starts
        trail[-1][1].children.append(node)
        trail.append((mark.depth, node))
    if not book.layout.markdown:
        for parent in [root, *root.descendants()]:
            parent.children = _under_part_names(book, _nested_by_label(parent.children))
    return root.children


def _nested_by_label(siblings: list[Node]) -> list[Node]:
    restarts = Counter(node.kind for node in siblings if node.label and node.label.is_first)
    last_chapter = _last_offset(siblings, _WORDED) or _last_offset(siblings, NUMERALS)
    followers = [after for before, after in pairwise(siblings) if before.kind in DIVISIONS]
    # Where most books are followed by pieces with no number, the pieces are theirs: "BOOK II" and its poems.
    have_pieces = sum(not (each.label or each.role) for each in followers) > max(len(followers) / 2, 1)
    top: list[Node] = []
    trail: list[_Open] = []
    for node, (distance, coming) in zip(siblings, _next_labels(siblings), strict=True):
        opened = None
        is_bare = node.size <= _BARE and not node.children and node.role not in ("contents", "apparatus")
        if node.label:
            trail, opened = (
                _above(trail, node.label),
                _Open(node, _series(node.label), _TIERS[node.label.kind]),
            )
        elif is_bare and coming and coming.is_first and distance == 1 and (trail or restarts[coming.kind] > 1):
            trail = _above(trail, coming)
            if not trail:
                opened = _Open(node, None, _TIERS[coming.kind] - 0.5)
            elif trail[-1].node.size > _BARE:  # FIRST EPILOGUE, before a new CHAPTER I, succeeds BOOK TEN.
                opened = trail.pop()._replace(node=node)
        elif trail and _takes_in(trail[-1].node, node, have_pieces):
            pass
        elif node.role and last_chapter is not None and node.offset > last_chapter:
            trail, opened = [], _Open(node, None, _TIERS["scene"])  # An appendix has numerals of its own.
        elif coming:
            trail = _above(trail, coming)
        else:
            trail = [] if node.role else [each for each in trail if _awaits_chapters(each.node)]
        (trail[-1].node.children if trail else top).append(node)
        trail = [*trail, opened] if opened else trail
    return top


def _last_offset(nodes: list[Node], kinds: tuple[Kind, ...]) -> int | None:
    return max((node.offset for node in nodes if node.kind in kinds), default=None)


def _next_labels(siblings: list[Node]) -> list[tuple[int, Label | None]]:
    """For each heading, the next label after it and how many headings away that is."""
    found: list[tuple[int, Label | None]] = [(0, None)]
    for node in siblings[:0:-1]:
        found.append((1, node.label) if node.label else (found[-1][0] + 1, found[-1][1]))
    return found[::-1][: len(siblings)]


def _takes_in(part: Node, node: Node, have_pieces: bool) -> bool:
    """Whether a heading with no number stands under the open heading before it."""
    if node.role:
        return _awaits_chapters(part) and not part.children
    return _awaits_chapters(part) or (have_pieces and part.kind in DIVISIONS)


def _awaits_chapters(node: Node) -> bool:
    """A part with no text of its own holds the headings after it, numbered or not."""
    return node.kind in DIVISIONS and node.own_size <= 4 * _BARE


def _series(label: Label) -> object:
    """Numerals with and without a name can be two levels: "I. A Scandal", then "I." and "II." inside it."""
    return (label.kind, bool(label.name)) if label.kind in NUMERALS else label.kind


def _above(trail: list[_Open], label: Label) -> list[_Open]:
    """The open headings that a heading with this label falls under."""
    series, tier = _series(label), _TIERS[label.kind]
    peers = [index for index, each in enumerate(trail) if each.series == series]
    if not peers and label.kind in NUMERALS and not label.is_first:
        peers = [index for index, each in enumerate(trail) if each.node.kind == label.kind]
    elif not peers and label.kind in NUMERALS and label.name:  # "I. Ebb" is not inside a "III" that has text.
        peers = [index for index, each in enumerate(trail) if each.node.kind == label.kind and each.node.size > _BARE]
    if not peers:
        return [each for each in trail if each.tier <= tier]
    # Where the count starts again, an introduction with numbered pieces is over.
    return [each for each in trail[: peers[-1]] if not (label.is_first and each.node.role)]


def _under_part_names(book: Book, siblings: list[Node]) -> list[Node]:
    """Titles with no text, each before several full chapters, name parts: "The Old Testament"."""
    if len(siblings) < 6 or median(node.size for node in siblings) < 10 * _BARE:
        return siblings
    parts = {
        node
        for node, following in pairwise(siblings)
        if not (node.label or node.role or node.children or letters(node.title) == letters(book.title))
        and node.size > 1
        and is_only(node.title, book.text, node.offset, following.offset)
        and following.size > 10 * _BARE
    }
    if len(parts) < 2 or 3 * len(parts) > len(siblings):
        return siblings
    top: list[Node] = []
    for node in siblings:
        is_member = top and top[-1] in parts and node not in parts and not node.role
        (top[-1].children if is_member else top).append(node)
        node.stands_alone = True
    return top
