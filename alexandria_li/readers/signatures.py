"""What a file is, by its first bytes, whatever its name says."""

import re
from pathlib import Path

from alexandria_li.errors import ReadError

_HEAD_BYTES = 256
# A format's description, its signature, and the suffixes that suit it, the usual one first.
_FORMATS: list[tuple[str, bytes, tuple[str, ...]]] = [
    ("a PDF", rb"%PDF-\d", (".pdf",)),
    ("an EPUB", rb"PK\x03\x04.*mimetype.*application/epub\+zip", (".epub", ".kepub")),
    ("an OpenDocument text", rb"PK\x03\x04.*mimetype.*opendocument\.text", (".odt",)),
    ("a zip archive, such as an EPUB or DOCX", rb"PK\x03\x04", (".epub", ".kepub", ".docx", ".pptx", ".odt")),
    ("a Kindle book", rb".{60}BOOKMOBI", (".mobi", ".azw3", ".azw")),
    ("an RTF document", rb"\{\\rtf", (".rtf",)),
    ("a picture", rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,8}[\x00-\x08]", ()),
    ("a compressed archive", rb"\x1f\x8b\x08|Rar!\x1a|7z\xbc\xaf", ()),
    (
        "a web page, perhaps from a failed download",
        rb"(?:\xef\xbb\xbf)?\s*(?i:<!doctype html|<html)",
        (".html", ".htm", ".xhtml", ".md", ".markdown", ".txt"),
    ),
]


def check_signature(path: Path) -> None:
    """Refuse a file that is plainly in another format than its suffix names."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    suffix = path.suffix.lower()
    for description, signature, suffixes in _FORMATS:
        if re.match(signature, head, re.DOTALL):
            if suffix in suffixes:
                return
            remedy = f"Give it the right suffix, such as {suffixes[0]}." if suffixes else "Get the book itself."
            raise ReadError(path, f"it is named {suffix} but is {description}. {remedy}")
