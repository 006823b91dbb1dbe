"""Which level of the tree a reader would call the chapters: not a volume, nor a numbered aphorism."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from alexandria_li.book import Book
from alexandria_li.parsers.chapters.model import Chapter, Place, plain_chapter
from alexandria_li.parsers.chapters.numbering import NUMERALS
from alexandria_li.parsers.chapters.repairs import names_the_book
from alexandria_li.parsers.chapters.trees import Node
from alexandria_li.readers.labels import DIVISIONS, is_index, letters

# Sizes in tokens.
_APHORISM = 500
_SHORT_CHAPTER = 1000
_LONG_CHAPTER = 30_000
_OVERLONG_CHAPTER = 60_000
_SEVERAL = 3  # Headings.


class Draft(NamedTuple):
    """A chapter to be. The text between a part's heading and its first chapter is an opening."""

    chapter: Chapter
    is_opening: bool = False


def draft_chapters(book: Book, tree: list[Node]) -> list[Draft]:
    """Drafts that tile the text."""
    total = sum(node.size for node in tree)
    drafts = list(_drafts(book, tree, (), total))
    if not drafts or drafts[0].chapter.start > 0:
        drafts.insert(0, Draft(plain_chapter(book.title, 0, 0), is_opening=True))
    bounds = pairwise([*(draft.chapter.start for draft in drafts), len(book.text)])
    return [
        Draft(replace(chapter, end=end), is_opening)
        for (chapter, is_opening), (start, end) in zip(drafts, bounds, strict=True)
        if start < end
    ]


def _drafts(
    book: Book, siblings: list[Node], above: tuple[str, ...], total: int, work: str | None = None
) -> Iterator[Draft]:
    parts = _parts(book, siblings, total)
    for node in siblings:
        trail, within = (*above, node.title), node.title if node.is_work else work
        if node in parts:
            yield Draft(Chapter(node.title, node.offset, 0, (Place(node.offset, trail),), work=within), is_opening=True)
            yield from _drafts(
                book, node.children, trail if _is_crumb(book, node, above, total) else above, total, within
            )
        else:
            places = {place.offset: place for place in _places(node, above)}
            own = [Place(node.offset, trail)] * (places[node.offset].breadcrumbs != trail)
            yield Draft(Chapter(node.title, node.offset, 0, (*own, *places.values()), work=within), node.is_furniture)


def _places(node: Node, above: tuple[str, ...]) -> Iterator[Place]:
    trail = (*above, node.title)
    yield Place(node.offset, trail)
    for child in node.children:
        yield from _places(child, trail)


def _is_crumb(book: Book, node: Node, above: tuple[str, ...], total: int) -> bool:
    """A citation names the book already, so its title is no breadcrumb. Nor is a root that some tool added."""
    if book.layout.markdown or node.is_work:
        return True
    is_marked = any(start <= node.offset < end for start, end, _ in book.layout.matter)
    is_implied = letters(node.title) in ("mainmatter", letters(book.title), *map(letters, above[-1:]))
    is_root = not node.label and node.size >= (0.5 if names_the_book(node.title, book) else 0.9) * total
    is_root = is_root and not node.role
    return not (is_marked or is_implied or is_root or node.role in ("contents", "apparatus"))


def _parts(book: Book, siblings: list[Node], total: int) -> set[Node]:
    """The siblings that hold chapters. Those that are labelled alike are judged together."""
    groups: dict[object, list[Node]] = {}
    for node in siblings:
        groups.setdefault(node if node.role else node.kind, []).append(node)
    unnamed = sum(node.size for node in siblings if book.layout.markdown or not node.role)
    parts = set()
    for group in groups.values():
        are_parts = _are_parts(group)
        for node in (node for node in group if node.children):
            if node.role not in (None, "prose") and not book.layout.markdown:
                # An index has letters under it; a title page may have the whole book.
                is_part = (5 * node.size > 2 * total and not is_index(node.title)) or _has_named_pieces(node)
            else:
                is_whole = len(siblings) == 1 if book.layout.markdown else 10 * node.size >= 9 * unnamed
                is_whole = is_whole or (letters(node.title) == letters(book.title) and not book.layout.markdown)
                is_part = are_parts or _holds_chapters(node) or (is_whole and _is_the_book(node, total))
                is_part = is_part or any(each.is_work for each in node.descendants())
                is_named = node.is_plain or (node.kind in DIVISIONS and node.size > _OVERLONG_CHAPTER)
                is_bulk = is_named and node.size > max(_LONG_CHAPTER, total / 3) and len(node.children) > _SEVERAL
                is_part = is_part or (is_bulk and not book.layout.markdown)
                is_scrap = node.size < _APHORISM and total > _LONG_CHAPTER and not node.label
                is_part = is_part or (is_scrap and _has_named_pieces(node) and not book.layout.markdown)
            if is_part:
                parts.add(node)
        # Siblings open to one depth, however their chapters are worded.
        parents = {node for node in group if len(node.children) > 1}
        if 2 * len(parts & parents) >= len(parents) and group[0].kind != "chapter" and not book.layout.markdown:
            parts |= {node for node in parents if _median_size(node.children) >= _APHORISM}
    return {node for node in parts if not _has_only_a_motto(node) or book.layout.markdown}


def _has_only_a_motto(node: Node) -> bool:
    """Whether its one subheading is a subtitle or an epigraph, which is no chapter's name."""
    only = node.children[0]
    is_single = len(node.children) == 1 and not only.children and not only.stands_alone
    return is_single and node.is_plain and only.is_plain and not node.has_prose


def _has_named_pieces(node: Node) -> bool:
    """A preface can end up under the heading of a title page."""
    return node.role != "notes" and (
        letters(node.title).endswith("matter") or any(child.role for child in node.children)
    )


def _is_the_book(node: Node, total: int) -> bool:
    has_several = len(node.children) > 1 or len(list(node.descendants())) > 2
    return has_several and 2 * node.size > total and node.kind != "chapter" and not node.role


def _holds_chapters(node: Node) -> bool:
    """What a heading's own subtree settles, whatever its siblings are like."""
    if node.kind == "chapter":
        return sum(child.kind == "chapter" for child in node.children) > 1 and node.size > _OVERLONG_CHAPTER
    if any(each.kind in ("chapter", "act") for each in node.descendants()):
        return True
    if node.kind in (*NUMERALS, "letter", "decimal", "act"):
        return False
    has_divisions = sum(child.kind in DIVISIONS for child in node.children) > 1 and node.size > _LONG_CHAPTER
    is_overlong = (
        node.size > _OVERLONG_CHAPTER and len(node.children) > 1 and _median_size(node.children) > _SHORT_CHAPTER
    )
    return has_divisions or is_overlong or (node.role == "prose" and _are_parts(node.children))


def _are_parts(group: list[Node]) -> bool:
    parents = [node for node in group if node.children]
    children = [child for node in parents for child in node.children]
    kind = group[0].kind
    if 2 * len(parents) < len(group) or kind in ("chapter", "act", "scene", "decimal"):
        return False
    child_size = _median_size(children)
    if 4 * sum(len(node.children) == 1 for node in parents) >= 3 * len(parents) and not any(
        child.label for child in children
    ):
        return False  # A heading's only subheading is its name or its argument.
    if kind in DIVISIONS:
        return child_size >= _APHORISM or len(children) < 8 * len(parents)
    if all(child.stands_alone and child.kind != "decimal" for child in children) and len(children) > len(parents):
        return child_size >= _APHORISM
    numbered = [child.label for child in children if child.label and child.kind in NUMERALS]
    if 2 * len(numbered) > len(children):
        runs_on = len(parents) > 1 and sum(label.is_first for label in numbered) == 1
        are_many = len(children) >= 4 * len(parents) and (kind is None or len(group) <= 8)
        return (runs_on and child_size >= _APHORISM) or (are_many and child_size >= _SHORT_CHAPTER)
    is_long = _median_size(parents) >= (_OVERLONG_CHAPTER if kind else _LONG_CHAPTER) and len(children) > len(parents)
    return is_long and child_size >= _SHORT_CHAPTER and not any(each.kind == "decimal" for each in children)


def _median_size(nodes: list[Node]) -> float:
    return median(node.size for node in nodes)
