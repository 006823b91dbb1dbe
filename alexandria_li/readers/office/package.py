"""The zip file that a DOCX, PPTX or ODT is: its limits, and the parts that `unstructured` passes over."""

import zipfile
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_ARCHIVE_ENTRIES, MAX_FILE_BYTES, MEGABYTE
from alexandria_li.readers.epub.archive import Archive
from alexandria_li.readers.properties import real_author, real_title

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # Office keeps both encrypted and pre-2007 files in this container.
_LOCKED = "it is locked with a password{}. Save an unlocked copy in the current format."


class Package(NamedTuple):
    title: str | None = None
    author: str | None = None
    notes: tuple[str, ...] = ()


def inspect_package(path: Path) -> Package:
    """Refuse a file that is locked or unpacks too large. Call this before anything else opens it."""
    with path.open("rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise ReadError(path, _LOCKED.format(", or is in Office's format from before 2007"))
    with zipfile.ZipFile(path) as zip_file:
        entries = zip_file.infolist()
        if len(entries) > MAX_ARCHIVE_ENTRIES or sum(entry.file_size for entry in entries) > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // MEGABYTE} MB or {MAX_ARCHIVE_ENTRIES:,} files"
            raise ReadError(path, f"it unpacks to over the limit of {limit}. Save it without its pictures.")
        archive = Archive(path, zip_file)
        archive.check_size(name for name in archive.names if name.lower().endswith((".xml", ".rels")))
        if _find(archive, "encryption-data", "META-INF/manifest.xml"):
            raise ReadError(path, _LOCKED.format(""))
        title, author = (
            "".join(each.text or "" for each in _find(archive, name, "docProps/core.xml", "meta.xml")[:1])
            for name in ("title", "creator")
        )
        return Package(real_title(title), real_author(author), _notes(archive))


def _notes(archive: Archive) -> tuple[str, ...]:
    word = _find(archive, "p", "word/footnotes.xml", "word/endnotes.xml")
    texts = ["".join(run.text or "" for run in paragraph.iter("{*}t")) for paragraph in word]
    texts += ["".join(each.itertext()) for note in _find(archive, "note-body", "content.xml") for each in note]
    return tuple(" ".join(text.split()) for text in texts if text.strip())


def _find(archive: Archive, tag: str, *parts: str) -> list[etree._Element]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    return [
        element
        for part in parts
        if (data := archive.read(part))
        for element in etree.fromstring(data, parser).iter(f"{{*}}{tag}")
    ]
