"""The user's Calibre highlights. They are read from Calibre when they are wanted, and so are never out of date."""

import re
from collections.abc import Sequence
from pathlib import Path

from alexandria_li import notices
from alexandria_li.calibre_links import calibre_link, is_in_calibre, viewer_link
from alexandria_li.errors import ReadError
from alexandria_li.nodes import BookInfo, ManifestEntry
from alexandria_li.readers.calibre import CalibreHighlight, calibre_highlights
from alexandria_li.text.names import holds_words
from alexandria_li.types import Highlight


def list_highlights(books: Sequence[ManifestEntry], words: str = "") -> list[Highlight]:
    """The highlights in these books that hold the words. A Calibre library that is out of reach gets a warning."""
    in_calibre = [each for each in books if each.calibre_uuid and is_in_calibre(each.book)]
    by_book: dict[str | None, list[CalibreHighlight]] = {}
    for folder in sorted({Path(each.source).parent.parent.parent.absolute() for each in in_calibre}):
        try:
            for highlight in calibre_highlights(folder):
                by_book.setdefault(highlight.book_uuid, []).append(highlight)
        except ReadError as error:
            notices.warn(notices.upkeep(f"Some highlights cannot be shown. {error}"))
    described = (
        _described(highlight, entry.book)
        for entry in in_calibre
        for highlight in sorted(by_book.get(entry.calibre_uuid, ()), key=_reading_order)
    )
    return [each for each in described if holds_words(words, each["text"], each["note"], each["label"])]


def _described(highlight: CalibreHighlight, book: BookInfo) -> Highlight:
    if highlight.position:
        index, cfi = highlight.position
        link = viewer_link(book, f"epubcfi(/{2 * (index + 1)}{cfi})", highlight.file_format)
    else:
        link = calibre_link(book, highlight.text)
    headings = [title for title in highlight.headings if title != book.title]
    return {
        "text": highlight.text,
        "note": highlight.note,
        "label": " › ".join([book.title, *headings]),
        "link": link,
        "book_id": book.id,
        "book_title": book.title,
        "breadcrumbs": headings,
        "made_at": highlight.made_at,
    }


def _reading_order(highlight: CalibreHighlight) -> list[int]:
    index, cfi = highlight.position or (0, "")
    return [index, *map(int, re.findall(r"[/:](\d+)", cfi))]
