"""Headings as a tree, with the levels that a flat list only implies (BOOK ONE, CHAPTER I, CHAPTER II)."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple

from alexandria_li.book import Book, Heading
from alexandria_li.parsers.chapters.measures import body_size, has_prose, is_only
from alexandria_li.parsers.chapters.numbering import NUMERALS, WORDED, labels_in_context, one_title_each
from alexandria_li.parsers.chapters.repairs import (
    name_unheaded_texts,
    names_the_book,
    with_letters_in_their_index,
    with_the_end_set_free,
    without_title_pages,
)
from alexandria_li.parsers.chapters.trees import BARE, Node
from alexandria_li.parsers.chapters.works import mark_works
from alexandria_li.readers.labels import DIVISIONS, Kind, Label, is_appended, is_cast, letters

_MAX_DEPTH = 12
_TITLE_PAGE = 200  # Tokens: a subtitle, a motto, a short cast.
_FEWEST_IN_A_PART = 4  # Chapters. More frequent titles are captions or running heads.
_OUTERMOST = -1.0  # A tier.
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


class _Open(NamedTuple):
    """A heading that later ones may still fall under."""

    node: Node
    series: object  # Equal for headings that are numbered alike.
    tier: float


def build_tree(book: Book, headings: Sequence[Heading]) -> list[Node]:
    """The outermost headings. A Markdown file's depths are its writer's own, and are left as they are."""
    inside = sorted((each for each in headings if 0 <= each.offset < len(book.text)), key=lambda each: each.offset)
    if book.layout.markdown:
        return _nested_by_depth(book, inside)
    root = Node(
        0, "", None, 0, children=without_title_pages(book, _nested_by_depth(book, one_title_each(book, inside)))
    )
    for parent in [root, *root.descendants()]:
        parent.children = _under_part_names(book, _nested_by_label(book, with_letters_in_their_index(parent.children)))
    name_unheaded_texts(book, root.children)
    top = with_the_end_set_free(book, root.children)
    mark_works(book, top)
    return top


def _nested_by_depth(book: Book, marks: Sequence[Heading]) -> list[Node]:
    file_starts = set(book.layout.file_starts)
    root = Node(0, "", None, 0)
    trail = [(-1, root)]
    ends = [*(each.offset for each in marks[1:]), len(book.text)]
    for mark, label, end in zip(marks, labels_in_context(marks), ends, strict=False):
        while len(trail) > 1 and (trail[-1][0] >= mark.depth or len(trail) > _MAX_DEPTH):
            trail.pop()
        depth = mark.depth
        if label and not book.layout.markdown and (peer := _continued([each for _, each in trail], label)):
            depth, trail = trail[peer][0], trail[:peer]
        node = Node(
            mark.offset, mark.title, label, body_size(book, mark.offset, end), has_prose(book, mark.offset, end)
        )
        node.stands_alone = mark.offset in file_starts
        trail[-1][1].children.append(node)
        trail.append((depth, node))
    return root.children


def _continued(trail: list[Node], label: Label) -> int | None:
    """The index of the open heading that a label counts on from: BOOK TWO is not inside BOOK ONE, however it is set."""
    if label.kind not in WORDED or not label.number or any(each.kind == label.kind for each in trail[-1].children):
        return None
    before = (label.kind, label.number - 1)
    return next((at for at, node in enumerate(trail) if node.label and node.label[:2] == before), None)


def _nested_by_label(book: Book, siblings: list[Node]) -> list[Node]:
    owners, part_names = _owners(book, siblings), _part_names(book, siblings)
    last_chapter = _last_offset(siblings, WORDED) or _last_offset(siblings, NUMERALS)
    with_pieces = {kind for kind in DIVISIONS if _has_pieces(siblings, kind)}
    counted: set[Kind] = set()
    top: list[Node] = []
    trail: list[_Open] = []
    for node, coming in zip(siblings, _next_labels(siblings), strict=True):
        if node.is_furniture:  # The title comes again where the book itself begins, or a volume.
            trail = [] if coming and coming.is_first else trail
            if not node.has_prose:
                continue
        opened = None
        is_late_addition = is_appended(node.title) and 3 * node.offset > len(book.text)
        in_appendix = bool(trail) and trail[0].tier == _OUTERMOST
        if node.label:
            counted.add(node.label.kind)
            trail, opened = _above(trail, node.label), _Open(node, _series(node.label), _TIERS[node.label.kind])
        elif coming and coming.is_first and coming.kind in counted and is_late_addition and len(owners) < 2:
            # A commentary goes through the book's parts and chapters again.
            is_inside = in_appendix and not trail[0].node.holds_prose
            trail, opened = trail[:is_inside], _Open(node, None, _OUTERMOST)
        elif coming and node in owners and (trail or coming.kind in counted or _is_a_work(book, node, owners, top)):
            trail, opened = _succeeding(trail, node, coming)
        elif node in part_names and not any(each.node.kind in DIVISIONS for each in trail):
            trail, opened = [], _Open(node, None, _OUTERMOST / 2)
        elif node.role and trail and _awaits_chapters(trail[-1].node) and not trail[-1].node.children:
            pass
        elif node.role and last_chapter is not None and node.offset > last_chapter:
            trail, opened = [], _Open(node, None, _TIERS["scene"])  # An appendix has numerals of its own.
        else:
            trail = _above_unnumbered(trail, node, coming, with_pieces)
        (trail[-1].node.children if trail else top).append(node)
        trail = [*trail, opened] if opened else trail
    return top


def _owners(book: Book, siblings: list[Node]) -> set[Node]:
    """The titles with no text that each stand before a first chapter or act. A preface or a cast may come between."""
    owners: set[Node] = set()
    owner, in_cast = None, False
    before_casts = {node for node, after in pairwise(siblings) if node.is_plain and is_cast(after.title)}
    for node in siblings:
        in_cast = is_cast(node.title) or (in_cast and node.is_plain and not node.has_prose)
        is_marked = any(start <= node.offset < end for start, end, _ in book.layout.matter)
        is_title = not (_heads_a_text(node) or is_marked or in_cast or node.role in ("contents", "apparatus", "notes"))
        if node.label:
            owners |= {owner} if owner and node.label.is_first else set()
            owner = None
        elif node in before_casts and not owner and not node.children:  # A play may open with a note on its setting.
            owner = node
        elif (
            node.is_furniture
            or (node.is_plain and _heads_a_text(node))
            or (owner and node.holds_prose and names_the_book(owner.title, book))
        ):
            owner = None
        elif is_title and (node.is_plain or node.size <= BARE) and not (owner and owner.is_plain):
            owner = node if node.is_plain or not node.children else owner
        elif owner and not owner.is_plain:
            owner = None
    return owners


def _is_a_work(book: Book, owner: Node, owners: set[Node], before: list[Node]) -> bool:
    """Whether a title before the first chapter is one of several pieces, and not a dedication or the like."""
    is_among_others = any(each.is_plain and each.size > 4 * _TITLE_PAGE for each in before)
    return len(owners) > 1 or (owner.is_plain and (is_among_others or letters(owner.title) in letters(book.title)))


def _part_names(book: Book, siblings: list[Node]) -> set[Node]:
    """A few titles with no text, each between two chapters of one count: "LIFE AS A FREEMAN"."""
    names = {
        node
        for before, node, after in zip(siblings, siblings[1:], siblings[2:], strict=False)
        if before.label and after.label and before.kind == after.kind == "chapter" and not after.label.is_first
        if node.is_plain and not node.children and not names_the_book(node.title, book)
        if node.size > 1 and is_only(node.title, book.text, node.offset, after.offset)
    }
    return names if _FEWEST_IN_A_PART * len(names) <= sum(each.kind == "chapter" for each in siblings) else set()


def _heads_a_text(node: Node) -> bool:
    """Whether it has prose under it, other than a cast, a prologue and the like."""
    return (node.has_prose and node.own_size > _TITLE_PAGE) or any(
        _heads_a_text(child) for child in node.children if not child.role
    )


def _succeeding(trail: list[_Open], owner: Node, first: Label) -> tuple[list[_Open], _Open | None]:
    """The open headings above the owner of a new count, and its own place among them."""
    trail = _above(trail, first)
    works = [at for at, each in enumerate(trail) if each.series is None and each.node.is_plain]
    if (
        trail and trail[-1].node.kind in DIVISIONS and not _has_chapters(trail[-1].node)
    ):  # It is one of a part's pieces.
        return trail, _Open(owner, None, _TIERS[first.kind] - 0.5) if owner.is_plain else None
    if not trail or (works and owner.is_plain):
        return trail[: works[0]] if works else [], _Open(owner, None, _OUTERMOST / 2)
    if trail[-1].node.size > BARE:  # FIRST EPILOGUE, before a new CHAPTER I, succeeds BOOK TEN.
        return trail[:-1], trail[-1]._replace(node=owner)
    return trail, None


def _has_chapters(node: Node) -> bool:
    return any(child.label for child in node.children)


def _has_pieces(siblings: list[Node], kind: Kind) -> bool:
    """Whether most divisions of a kind are followed by pieces with no number: "BOOK II" and its poems."""
    followers = [after for before, after in pairwise(siblings) if before.kind == kind and not before.children]
    return sum(each.is_plain for each in followers) > max(len(followers) / 2, 1)


def _last_offset(nodes: list[Node], kinds: tuple[Kind, ...]) -> int | None:
    return max((node.offset for node in nodes if node.kind in kinds), default=None)


def _next_labels(siblings: list[Node]) -> list[Label | None]:
    """For each heading, the next label after it."""
    found: list[Label | None] = [None]
    for node in siblings[:0:-1]:
        found.append(node.label or found[-1])
    return found[::-1][: len(siblings)]


def _above_unnumbered(trail: list[_Open], node: Node, coming: Label | None, with_pieces: set[Kind]) -> list[_Open]:
    """The open headings that one with no number falls under: those of the count that it interrupts, or its part."""
    going_on = _above(trail, coming) if coming else []
    if coming and coming.is_first and not node.role:  # The work before it has ended.
        going_on = list(takewhile(lambda each: each.series or not _has_chapters(each.node), going_on))
    parts = [at for at, each in enumerate(trail, 1) if each.node.kind in with_pieces or _awaits_chapters(each.node)]
    return going_on if node.role else max(going_on, trail[: max(parts, default=0)], key=len)


def _awaits_chapters(node: Node) -> bool:
    """A part with no text of its own holds the headings after it, numbered or not."""
    return node.own_size <= (4 * BARE if node.kind in DIVISIONS else BARE if node.kind == "section" else -1)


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
        peers = [index for index, each in enumerate(trail) if each.node.kind == label.kind and each.node.size > BARE]
    if not peers:
        return [each for each in trail if each.tier <= tier]
    # Where the count starts again, an introduction with numbered pieces is over.
    return [each for each in trail[: peers[-1]] if not (label.is_first and each.node.role)]


def _under_part_names(book: Book, siblings: list[Node]) -> list[Node]:
    """Titles with no text, each before several full chapters, name parts: "The Old Testament"."""
    if len(siblings) < 6 or median(node.size for node in siblings) < 10 * BARE:
        return siblings
    parts = {
        node
        for node, following in pairwise(siblings)
        if not (node.label or node.role or node.children or letters(node.title) == letters(book.title))
        and node.size > 1
        and is_only(node.title, book.text, node.offset, following.offset)
        and following.size > 10 * BARE
    }
    if len(parts) < 2 or 3 * len(parts) > len(siblings):
        return siblings
    top: list[Node] = []
    for node in siblings:
        is_member = top and top[-1] in parts and node not in parts and not node.role
        (top[-1].children if is_member else top).append(node)
        node.stands_alone = True
    return top
