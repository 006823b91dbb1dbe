"""Files in, `Book`s out. One module for each format; none imports LlamaIndex."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from alexandria_li.book import Book
from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_FILE_BYTES, MEGABYTE
from alexandria_li.readers.credits import with_credits
from alexandria_li.readers.long_paths import too_long
from alexandria_li.readers.notes import with_unlinked_notes
from alexandria_li.readers.pages import written_pages
from alexandria_li.readers.properties import storable
from alexandria_li.readers.signatures import check_signature

# Each of these modules has `read(path) -> Book`, and is imported when first needed.
_READER_MODULES = {
    **dict.fromkeys((".epub", ".kepub"), "epub"),
    **dict.fromkeys((".azw3", ".mobi", ".azw", ".prc", ".fb2", ".fbz", ".lit", ".lrf", ".pdb"), "converted"),
    **dict.fromkeys((".chm", ".htmlz", ".txtz", ".pml", ".pmlz", ".rb", ".snb", ".tcr"), "converted"),
    **dict.fromkeys((".docx", ".odt", ".rtf", ".pptx"), "office"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    ".pdf": "pdf",
    ".txt": "text",
}
SUPPORTED_SUFFIXES = frozenset(_READER_MODULES)

# Each book records it. Raise it when a change to the readers or the parsers makes books come out better.
READER_VERSION = 2


def read_book(path: str | Path) -> Book:
    """Read one file, or raise a `ReadError` that gives the cause and the remedy."""
    path = Path(path).expanduser()
    try:
        book = _read(path)
    except OSError as error:
        cause = error.strerror or error
        raise ReadError(path, f"it cannot be read ({cause}). Check its permissions and its disk.") from error
    if not book.text.strip():
        raise ReadError(path, "it holds no text. Check that this is the right file.")
    if not book.layout.pages:
        book.layout.pages = written_pages(book.text)
    book = with_credits(book)
    return replace(
        with_unlinked_notes(book),
        title=storable(book.title),
        author=storable(book.author),
        tags=[storable(tag) for tag in book.tags],
        subjects=[storable(each) for each in book.subjects],
        severity=book.severity and storable(book.severity),
        service_owner=book.service_owner and storable(book.service_owner),
    )


def _read(path: Path) -> Book:
    if path.is_dir():
        raise ReadError(path, "it is a folder. Name a file in it.")
    if not path.is_file():
        raise ReadError(path, too_long(path) or "there is no such file. Check the path.")
    module = _READER_MODULES.get(path.suffix.lower())
    if module is None:
        kinds = ", ".join(sorted(SUPPORTED_SUFFIXES))
        raise ReadError(path, f"this kind of file is not supported. Convert it to one of: {kinds}.")
    size = path.stat().st_size
    if size == 0:
        raise ReadError(path, "it is empty, so it holds no text. Get a new copy.")
    if size > MAX_FILE_BYTES:
        raise ReadError(path, f"it is over the limit of {MAX_FILE_BYTES // MEGABYTE:,} MB. Split it up.")
    check_signature(path)
    book: Book = import_module(f"{__name__}.{module}").read(path)
    return book
