"""What an element is for, as EPUB types, ARIA roles and the customary class names tell it."""

import re
from enum import Enum, auto
from functools import lru_cache

from alexandria_li.readers.labels import letters
from alexandria_li.readers.markup.parsing import Element, local_name, text_of
from alexandria_li.text.words import count_words


class Purpose(Enum):
    APPARATUS = auto()  # Title pages, contents, licences and the like.
    NOTES = auto()
    NOTE = auto()
    NOTE_MARKER = auto()
    BACKLINK = auto()
    PAGE_NUMBER = auto()
    LINE_NUMBER = auto()
    SPEAKER = auto()
    STANZA = auto()
    NAVIGATION = auto()  # A bar of links: next, previous, up.


_TYPES = {
    Purpose.APPARATUS: "cover titlepage halftitlepage imprint colophon copyright-page toc loi lot landmarks"
    " page-list pagelist index seriespage other-credits",
    Purpose.NOTES: "endnotes footnotes rearnotes",
    Purpose.NOTE: "footnote endnote rearnote annotation",
    Purpose.NOTE_MARKER: "noteref annoref",
    Purpose.BACKLINK: "backlink referrer",
    Purpose.PAGE_NUMBER: "pagebreak",
    Purpose.SPEAKER: "z3998:persona",
}
_CLASSES = {
    Purpose.APPARATUS: "pg-boilerplate",
    Purpose.NOTES: "footnotes endnotes",
    Purpose.NOTE: "footnote endnote fnote",
    Purpose.NOTE_MARKER: "noteref fnanchor footnote-ref footnote-reference footnoteref sdfootnoteanc",
    Purpose.BACKLINK: "footnote-back footnote-backref",
    Purpose.PAGE_NUMBER: "pagenum pageno x-ebookmaker-pageno",
    Purpose.LINE_NUMBER: "linenum lnum",
    Purpose.STANZA: "stanza linegroup lg",
    Purpose.NAVIGATION: "navheader navfooter navbar nav-panel navigation",
}
_BY_TYPE = {name: purpose for purpose, names in _TYPES.items() for name in names.split()}
_BY_CLASS = {name: purpose for purpose, names in _CLASSES.items() for name in names.split()}

HEADING_DEPTHS = {f"h{depth}": depth for depth in range(1, 7)}

_MARKER = re.compile(r"[\[(〔（]?(?:\d{1,4}[a-z]?|[a-zA-Z]|[ivx]{1,5}|[*†‡§¶①-⑳]{1,3}|[注註]\d*)[\])〕）]?")
_PAGE_ID = re.compile(r"(?:page|pg|seite)[_.-]?(?:\d{1,5}|[ivxlc]{1,8})", re.IGNORECASE)
_FILE_NAME = re.compile(r"\w\.(?:png|jpe?g|gif|svg|webp|tiff?|bmp)\b|\w_\w|\(\d+K\)", re.IGNORECASE)
_CALIBRE_MARK = re.compile(r"calibre_(?:pb|toc)_|mbp_?pagebreak|page-break-(?:before|after): *always")
_OWN_NUMBER = re.compile(r"\(?(?:\d{1,4}|[a-zA-Z]|[ivxIVX]{1,5})[.)] ")
_IS_APPARATUS_LIST = "ancestor::nav or count(li[.//a[@href and not(contains(@href, '://'))]]) = count(li)"
_LONGEST_MARKER = 12
_FEWEST_DESCRIBING_WORDS = 4  # "Publisher's logo" and "Decorative graphic" have fewer.
_CAPTION_REACH = 2000  # Characters.


def purpose_of(element: Element) -> Purpose | None:
    purpose = _purpose(element.get("epub:type"), element.get("role"), element.get("class"))
    # A block that holds a page is a converter's, which counts from the cover.
    if purpose is None and _PAGE_ID.fullmatch(id_of(element)) and (element.tag in ("a", "span") or _is_empty(element)):
        return Purpose.PAGE_NUMBER
    return purpose or (Purpose.NAVIGATION if "nav" in (element.tag, element.get("role", "")[:3]) else None)


def _is_empty(element: Element) -> bool:
    return len(element) == 0 and not text_of(element)


def id_of(element: Element) -> str:
    return str(element.get("id") or element.get("name", ""))


@lru_cache(maxsize=1024)
def _purpose(types: str | None, roles: str | None, classes: str | None) -> Purpose | None:
    found = [_BY_TYPE.get(name) for name in (types or "").split()]
    found += [_BY_TYPE.get(role[4:]) for role in (roles or "").split() if role.startswith("doc-")]
    found += [_BY_CLASS.get(name) for name in (classes or "").lower().split()]
    return next(filter(None, found), None)


def note_link(element: Element, purpose: Purpose | None, follows_word: bool) -> str | None:
    """Where a note marker leads, or None if the element is no marker. An exponent has no link."""
    links = [element] if element.tag == "a" else element.findall(".//a[@href]")
    href: str = links[0].get("href", "") if links else ""
    if purpose is None and ("#" not in href or "://" in href):
        return None
    text = text_of(element)
    if purpose is Purpose.NOTE_MARKER:
        is_word = len(text) > _LONGEST_MARKER or (text.isalpha() and not _MARKER.fullmatch(text))
        return None if is_word else href
    is_raised = element.tag == "sup" or element.find("sup") is not None
    is_set_off = is_raised or not text.isalnum() or (follows_word and text.isdigit())
    return href if is_set_off and _MARKER.fullmatch(text) else None


def starts_with_marker(text: str) -> bool:
    return _MARKER.fullmatch(text.partition(" ")[0].rstrip(".:")) is not None


def item_numbers(listing: Element) -> dict[Element, str]:
    """The numbers that a browser would give a procedure's steps, which the text may refer to.

    Contents, notes and the like are often ordered lists whose numbers a stylesheet hides. They have links.
    """
    items = listing.findall("li")
    is_plain = listing.get("type", "1") == "1" and "list-style" not in listing.get("style", "")
    if not is_plain or listing.get("reversed") is not None or listing.xpath(_IS_APPARATUS_LIST):
        return {}
    numbers, number = {}, _integer(listing.get("start"), 1)
    for item in items:
        if _OWN_NUMBER.match(text_of(item)):
            return {}
        number = _integer(item.get("value"), number)
        numbers[item], number = f"{number}. ", number + 1
    return numbers


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 6 else default


def description_of(image: Element) -> str | None:
    """What a picture's alternative text says of it, unless that is a file's name, a mere label or its caption."""
    alt = " ".join((image.get("alt") or image.get("aria-label") or text_of(image)).split())
    if count_words(alt) < _FEWEST_DESCRIBING_WORDS or _FILE_NAME.search(alt):
        return None
    around = [
        *image.xpath("ancestor::*[position() < 3][not(self::body or self::html)]"),
        *image.xpath("../following-sibling::*[1]"),
    ]
    is_caption = any(letters(alt) in letters(text_of(each)[:_CAPTION_REACH]) for each in around)
    return None if is_caption and not text_of(image) else alt  # A drawing's `desc` is itself among that text.


def is_calibre_mark(element: Element) -> bool:
    return element.tag == "mbp:pagebreak" or _CALIBRE_MARK.search(" ".join(element.values())) is not None


def is_simple_row(row: Element) -> bool:
    """Whether a table row fits on a line. Tables that only lay out a page hold whole paragraphs."""
    for cell in row:
        tags = [local_name(each.tag) for each in cell.iterdescendants()]
        if any(tag in HEADING_DEPTHS or tag in ("table", "pre") for tag in tags):
            return False
        if sum(tag in ("p", "div", "br", "li") for tag in tags) > 2:
            return False
    return True
