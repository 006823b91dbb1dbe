"""A tree of headings."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from alexandria_li.readers.labels import Kind, Label, Role, role_of

BARE = 40  # Tokens: a heading with a subtitle or a date, and no text of its own.


@dataclass(eq=False)
class Node:
    offset: int
    title: str
    label: Label | None
    own_size: int  # In tokens, up to the next heading of any level.
    has_prose: bool = False  # Of its own. A title page or a list has none.
    children: list["Node"] = field(default_factory=list)
    stands_alone: bool = False  # It has a file of its own, or was its part's peer in a flat list.
    is_furniture: bool = False  # A line of a title page, or a running title.
    is_work: bool = False  # One of several in a volume.

    @property
    def kind(self) -> Kind | None:
        return self.label.kind if self.label else None

    @property
    def role(self) -> Role | None:
        return role_of(self.title)

    @property
    def is_plain(self) -> bool:
        """Its title is neither numbered nor customary."""
        return not (self.label or self.role or self.is_furniture)

    @property
    def size(self) -> int:
        return self.own_size + sum(child.size for child in self.children)

    @property
    def holds_prose(self) -> bool:
        return self.has_prose or any(child.holds_prose for child in self.children)

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()
