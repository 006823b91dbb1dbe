"""What Calibre knows now of the books that came from it. It is read when it is wanted, and so is never out of date."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from alexandria_li import notices
from alexandria_li.book import Span
from alexandria_li.calibre_links import calibre_link, is_in_calibre, viewer_link
from alexandria_li.errors import ReadError, UnknownBookError
from alexandria_li.nodes import BookInfo, Chapter, ManifestEntry
from alexandria_li.readers.calibre import CalibreHighlight, calibre_highlights, calibre_positions
from alexandria_li.readers.calibre_search import calibre_searches, uuids_matching
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.stores.texts import read_chapters
from alexandria_li.text.folding import folded, pattern_for, spans_of
from alexandria_li.text.names import holds_words, same_name
from alexandria_li.types import Highlight

_WORDS_TO_PLACE = 12  # So many seldom stand twice in a book, and seldom have a note's mark among them.


def calibre_folders(books: Iterable[ManifestEntry]) -> dict[Path, list[ManifestEntry]]:
    """Those of the books that are Calibre's, by their library."""
    found = defaultdict(list)
    for entry in (each for each in books if each.calibre_uuid and is_in_calibre(each.book)):
        found[Path(entry.source).parents[2].absolute()].append(entry)
    return dict(found)


def own_folders(catalogue: Catalogue) -> dict[Path, list[ManifestEntry]]:
    return catalogue.remembered("calibre", lambda: calibre_folders(catalogue.entries.values()))


def virtual_libraries(catalogue: Catalogue) -> list[str]:
    """Their names, and those of the saved searches."""
    return sorted({name for folder in own_folders(catalogue) for name in calibre_searches(folder)})


def books_in_virtual_library(catalogue: Catalogue, name: str) -> list[BookInfo]:
    if not same_name(name, known := virtual_libraries(catalogue)):
        remedy = f"Choose from {', '.join(known)}." if known else "Make one in Calibre, and ingest its library."
        raise UnknownBookError(f"Calibre has no virtual library or saved search called {name!r}. {remedy}")
    books = []
    for folder, entries in own_folders(catalogue).items():
        searches = calibre_searches(folder)
        uuids = {uuid for each in same_name(name, searches) for uuid in uuids_matching(folder, searches[each])}
        books += [entry.book for entry in entries if entry.calibre_uuid in uuids]
    return books


def last_read(store: PointStore, entry: ManifestEntry) -> tuple[Chapter, Span] | None:
    """The words that end where Calibre's viewer last stood, if it has shown this book's EPUB."""
    from alexandria_li.readers.epub.positions import text_before, viewer_positions  # Few questions need a reader.

    file, folders = Path(entry.source), calibre_folders([entry])
    if file.suffix.lower() != ".epub" or not file.is_file():
        return None
    kept = [each for folder in folders for each in calibre_positions(folder, entry.calibre_uuid or "")]
    if not (kept := [*kept, *viewer_positions(file)]):
        return None
    chapters, words = read_chapters(store, entry), text_before(file, max(kept)[1]).split()
    ends = range(len(words), _WORDS_TO_PLACE - 1, -_WORDS_TO_PLACE // 2)
    found = (first_place(chapters, " ".join(words[end - _WORDS_TO_PLACE : end])) for end in ends)
    return next(filter(None, found), (chapters[0], Span(0, 0)))  # Else the reader is still among the title pages.


def first_place(chapters: Sequence[Chapter], words: str) -> tuple[Chapter, Span] | None:
    if pattern := pattern_for(words.replace("*", " ")):
        for chapter in (each for each in chapters if pattern.search(folded(each.text))):
            return chapter, spans_of(pattern, chapter.text)[0]
    return None


def highlighted_place(chapters: Sequence[Chapter], highlight: Highlight) -> tuple[Chapter, Span] | None:
    """Calibre's positions are in its own rendering, so it is found by its first words, and its chapter's title."""
    own_first = sorted(chapters, key=lambda each: each.chapter_title not in highlight["breadcrumbs"])
    if not (found := first_place(own_first, " ".join(highlight["text"].split()[:_WORDS_TO_PLACE]))):
        return None
    chapter, (start, _) = found
    return chapter, Span(start, min(start + len(highlight["text"].strip()), len(chapter.text)))


def highlighted_passages(catalogue: Catalogue, highlights: Sequence[Highlight]) -> list[list[str]]:
    """For each highlight, the ids of the passages that hold it."""
    known = catalogue.remembered("highlighted", dict[tuple[str, str], list[str]])

    def key(highlight: Highlight) -> tuple[str, str]:
        return catalogue.books[highlight["book_id"]].revision, f"{highlight['label']} {highlight['text']}"

    for book_id in {each["book_id"] for each in highlights if key(each) not in known}:
        chapters = read_chapters(catalogue.store, catalogue.entries[book_id])
        for each in (each for each in highlights if each["book_id"] == book_id):
            found = highlighted_place(chapters, each)
            known[key(each)] = found[0].passage_ids(found[1]) if found else []
    return [known[key(each)] for each in highlights]


def list_highlights(folders: Mapping[Path, Sequence[ManifestEntry]], words: str = "") -> list[Highlight]:
    """The highlights in these books that hold the words. A Calibre library that is out of reach gets a warning."""
    by_book: dict[str | None, list[CalibreHighlight]] = defaultdict(list)
    for folder in folders:
        try:
            for highlight in calibre_highlights(folder):
                by_book[highlight.book_uuid].append(highlight)
        except ReadError as error:
            notices.warn(notices.upkeep(f"Some highlights cannot be shown. {error}"))
    described = (
        _described(highlight, entry.book)
        for entries in folders.values()
        for entry in entries
        for highlight in sorted(by_book.get(entry.calibre_uuid, ()), key=_reading_order)
    )
    return [each for each in described if not words or holds_words(words, each["text"], each["note"], each["label"])]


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
