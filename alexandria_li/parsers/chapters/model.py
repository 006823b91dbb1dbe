"""The result of chapter detection."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from alexandria_li.book import Matter


class Place(NamedTuple):
    """From this offset on, text stands under these headings, outermost first."""

    offset: int
    breadcrumbs: tuple[str, ...]


@dataclass(frozen=True)
class Chapter:
    """A range of the book's text. Its first place is at `start`; the others are its subheadings."""

    title: str
    start: int
    end: int
    places: tuple[Place, ...]
    matter: Matter = "body"
    own_place: int = 0  # Other places come first if the chapter has taken in its part's heading.
    work: str | None = None  # In a volume of several. It is one of the breadcrumbs.

    @property
    def breadcrumbs(self) -> tuple[str, ...]:
        """The levels above the chapter, then its own title."""
        return self.places[self.own_place].breadcrumbs

    def after(self, earlier: "Chapter") -> "Chapter":
        """This chapter, reaching back over an earlier one."""
        places, own_place = earlier.places + self.places, len(earlier.places) + self.own_place
        return replace(self, start=earlier.start, places=places, own_place=own_place)

    def before(self, later: "Chapter") -> "Chapter":
        """This chapter, reaching on over a later one."""
        return replace(self, end=later.end, places=self.places + later.places)

    def cut(self, start: int, end: int) -> "Chapter":
        """A part of this chapter, with the places that apply to it."""
        opening = [place for place in self.places if place.offset <= start][-1]
        inner = [place for place in self.places if start < place.offset < end]
        return replace(self, start=start, end=end, places=(Place(start, opening.breadcrumbs), *inner), own_place=0)


class Outline(NamedTuple):
    """Chapters tile the book's text: no gap, no overlap."""

    method: str
    chapters: list[Chapter]


def plain_chapter(title: str, start: int, end: int, matter: Matter = "body") -> Chapter:
    return Chapter(title, start, end, (Place(start, (title,)),), matter)
