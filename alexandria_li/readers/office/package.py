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


Notes = tuple[tuple[str, str], ...]  # The key by which each is called, and its text.


class Package(NamedTuple):
    title: str | None = None
    author: str | None = None
    notes: Notes = ()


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


def _notes(archive: Archive) -> Notes:
    def text_of(note: etree._Element) -> str:
        paragraphs = ("".join(run.text or "" for run in each.iter("{*}t")).split() for each in note.iter("{*}p"))
        return "\n\n".join(" ".join(words) for words in paragraphs if words)

    notes = ((kind, each) for kind in ("footnote", "endnote") for each in _find(archive, kind, f"word/{kind}s.xml"))
    keyed = (
        (f"{kind} {''.join(each.xpath('@*[local-name() = $id]', id='id'))}", text_of(each)) for kind, each in notes
    )
    return tuple((key, text) for key, text in keyed if text)


def _find(archive: Archive, tag: str, *parts: str) -> list[etree._Element]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    return [
        element
        for part in parts
        if (data := archive.read(part))
        for element in etree.fromstring(data, parser).iter(f"{{*}}{tag}")
    ]
