"""Build the sample library: one EPUB from the Markdown in book/, and the runbooks beside it.

Usage: python examples/build_sample.py [FOLDER]
"""

import argparse
import io
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from ebooklib import epub
from markdown_it import MarkdownIt

TITLE = "The Scour: A History of Marlhaven"
AUTHOR = "The Alexandria Project"
DEFAULT_TARGET = Path("build/sample-library")

_SOURCES = Path(__file__).parent
_FIXED_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # With the real time, each build would look like a new book.
_UNIX = 3
_TITLE_PAGE = f"""<section epub:type="titlepage">
<h1>{TITLE}</h1><p>{AUTHOR}</p><p>A work of fiction, written as a sample text for Alexandria.</p>
</section>"""


def build_sample_library(target: Path) -> Path:
    """Fill the folder `target` and return it. The same sources always give the same bytes."""
    target.mkdir(parents=True, exist_ok=True)
    book = _assemble_book(sorted((_SOURCES / "book").glob("*.md")))
    (target / "the-scour.epub").write_bytes(epub_bytes(book))
    for runbook in (_SOURCES / "runbooks").glob("*.md"):
        shutil.copyfile(runbook, target / runbook.name)
    return target


def epub_bytes(book: epub.EpubBook) -> bytes:
    """The book's file, with a nav and an NCX, and with no trace of when it was made."""
    book.add_item(epub.EpubNav())
    book.add_item(epub.EpubNcx())
    stamped, packed = io.BytesIO(), io.BytesIO()
    epub.write_epub(stamped, book, {"mtime": _FIXED_TIME, "raise_exceptions": True})
    with zipfile.ZipFile(stamped) as source, zipfile.ZipFile(packed, "w") as archive:
        for entry in source.infolist():
            undated = zipfile.ZipInfo(entry.filename, _FIXED_TIME.timetuple()[:6])
            undated.create_system = _UNIX  # Or the bytes, and so the book's id, would differ on Windows.
            archive.writestr(undated, source.read(entry), entry.compress_type)
    return packed.getvalue()


def _assemble_book(sources: list[Path]) -> epub.EpubBook:
    """A file that opens with `#` is a preface or a part; one with `##` is a chapter of the last part."""
    book = epub.EpubBook()
    book.set_identifier("alexandria-sample-the-scour")
    book.set_title(TITLE)
    book.set_language("en")
    book.add_author(AUTHOR)
    book.add_metadata("DC", "subject", "Fiction")

    outline: list[tuple[epub.EpubHtml, list[epub.EpubHtml]]] = []
    outline.append((_add_page(book, "titlepage", "Title Page", _TITLE_PAGE), []))
    for source in sources:
        text = source.read_text(encoding="utf-8")
        marker, title = text.splitlines()[0].split(" ", 1)
        page = _add_page(book, source.stem, title, MarkdownIt().render(text))
        if marker == "#":
            outline.append((page, []))
        else:
            outline[-1][1].append(page)
    book.toc = [
        (epub.Section(page.title, page.file_name), chapters) if chapters else page for page, chapters in outline
    ]
    return book


def _add_page(book: epub.EpubBook, name: str, title: str, html: str) -> epub.EpubHtml:
    page = epub.EpubHtml(uid=f"page-{name}", file_name=f"{name}.xhtml", title=title, content=html)
    book.add_item(page)
    book.spine.append(page)
    return page


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the sample library.")
    parser.add_argument("target", nargs="?", type=Path, default=DEFAULT_TARGET, help="default: %(default)s")
    try:
        print(build_sample_library(parser.parse_args().target))
    except OSError as error:
        parser.exit(1, f"{error.filename}: {error.strerror}. Name a folder that you can write to.\n")
