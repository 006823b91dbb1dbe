"""The table of contents and the list of print pages, from the nav page or the NCX."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from alexandria_li.book import Heading
from alexandria_li.readers.markup.parsing import Element, text_of
from alexandria_li.readers.markup.rendering import Target, resolve

Locate = Callable[[Target], int | None]  # The offset to which a link leads.

_CFI = re.compile(r"epubcfi\(/6/(\d{1,6})[^!]*!(.*)")
_CFI_ID = re.compile(r"/\d+\[([^\]]+)\]")


class Entry(NamedTuple):
    title: str
    depth: int
    target: Target | None  # An entry without a link only groups those under it.


class Navigation(NamedTuple):
    toc: list[Entry]
    pages: list[Entry]


def from_nav(root: Element, file: str) -> Navigation:
    navs = {f"{nav.get('epub:type', '')} {nav.get('role', '')}": nav for nav in reversed(list(root.iter("nav")))}
    toc = next((nav for kind, nav in navs.items() if "toc" in kind), navs.get(" "))
    pages = next((nav for kind, nav in navs.items() if "page" in kind), None)
    return Navigation(list(_list_entries(toc, file)), list(_list_entries(pages, file)))


def from_ncx(root: Element, file: str) -> Navigation:
    def entry(point: Element) -> Entry:
        source = point.find("content[@src]")
        depth = 1 + sum(1 for _ in point.iterancestors("navpoint"))
        target = None if source is None else resolve(file, source.get("src"))
        return Entry(text_of(point.find("navlabel")) or point.get("value", ""), depth, target)

    return Navigation(*([entry(point) for point in root.iter(tag)] for tag in ("navpoint", "pagetarget")))


def place_toc(entries: list[Entry], locate: Locate, headings: list[Heading], length: int) -> list[Heading]:
    """The entries that can be found in a text of this length, in reading order."""
    by_title = {heading.title.casefold(): heading.offset for heading in headings}
    by_offset = {heading.offset: heading.title for heading in headings}
    placed: list[Heading] = []
    groups: list[Entry] = []
    for entry in entries:
        groups = [group for group in groups if group.depth < entry.depth]
        offset = locate(entry.target) if entry.target else None
        if offset is None and entry.target and (file_start := locate((entry.target[0], ""))) is not None:
            # Editing loses ids. Look for the heading; failing that, a file's first entry gets its start.
            is_first_in_file = not placed or placed[-1].offset < file_start
            offset = by_title.get(entry.title.casefold(), -1)
            offset = offset if offset >= file_start else file_start if is_first_in_file else None
        if offset is None:
            groups.append(entry)
        elif offset < length:
            placed += [Heading(offset, group.title, group.depth) for group in groups]
            placed.append(Heading(offset, entry.title or by_offset.get(offset, ""), entry.depth))
            groups = []
    return sorted((entry for entry in placed if entry.title), key=lambda entry: entry.offset)


def without_cfi(target: Target, spine: list[str]) -> Target:
    """A canonical fragment identifier counts its way to a character. Its last id is near enough."""
    cfi = _CFI.match(target[1])
    if cfi is None or not 0 < int(cfi[1]) // 2 <= len(spine):
        return target
    return spine[int(cfi[1]) // 2 - 1], ["", *_CFI_ID.findall(cfi[2])][-1]


def _list_entries(nav: Element | None, file: str) -> Iterator[Entry]:
    for item in [] if nav is None else nav.iter("li"):
        own = [child for child in item if child.tag not in ("ol", "ul")]
        link = next((link for child in own for link in child.iter("a") if link.get("href")), None)
        words = [item.text or "", *("".join(child.itertext()) + (child.tail or "") for child in own)]
        described = [text for child in own for text in child.xpath(".//@alt | .//@title")]
        title = text_of(link) or "".join(words).strip() or next(iter(described), "")
        depth = sum(1 for _ in item.iterancestors("ol", "ul"))
        yield Entry(" ".join(title.split()), depth, None if link is None else resolve(file, link.get("href")))
