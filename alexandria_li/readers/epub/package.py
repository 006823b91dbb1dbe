"""The package document: what a book is called, and which files it has in what order."""

from dataclasses import dataclass

from ebooklib import epub
from lxml import etree

from alexandria_li.book import Credits
from alexandria_li.errors import ReadError
from alexandria_li.readers.epub.archive import Archive
from alexandria_li.readers.epub.credits import NO_NAMES, package_credits, properties_of
from alexandria_li.readers.markup.parsing import Element, parse_xml, text_of
from alexandria_li.readers.markup.rendering import Target, resolve

_OPF, _DC = epub.NAMESPACES["OPF"], epub.NAMESPACES["DC"]
_MOST_SUBJECTS = 30
_NCX_TYPE = "application/x-dtbncx+xml"


@dataclass(frozen=True)
class Package:
    """Files are named by their full path in the archive."""

    title: str | None
    credits: Credits
    language: str | None
    subjects: list[str]
    spine: list[str]
    pictures: frozenset[str]
    nav: str | None
    ncx: str | None
    guide: list[tuple[str, Target]]


class _PackageReader(epub.EpubReader):
    """ebooklib's reader, held to the package document.

    Left alone, it unpacks every image and font, and loses the book over one absent file or odd TOC.
    """

    def __init__(self, package: Element) -> None:
        super().__init__(None)
        self.container = etree.ElementTree(package)

    def read_file(self, name: str) -> bytes:
        return b""

    def load(self) -> epub.EpubBook:
        self._load_metadata()
        self._load_manifest()
        self._load_spine()
        self._load_guide()
        return self.book


def read_package(archive: Archive) -> Package:
    name, document = _package_document(archive)
    book = _PackageReader(_repaired(document)).load()
    items = list(book.get_items())
    files = {item.id: resolve(name, item.file_name.replace("%", "%25").replace("#", "%23"))[0] for item in items}
    pages = [files[item.id] for item in items if "html" in item.media_type]
    spine = [files.get(idref, idref) for idref, _ in book.spine]
    navs = [files[item.id] for item in items if isinstance(item, epub.EpubNav)]
    ncxs = [file for file in files.values() if file.lower().endswith(".ncx")]
    ncxs += [files[item.id] for item in items if item.media_type == _NCX_TYPE]
    titles = sorted(_values(book, "title"), key=lambda title: title[1].get("title-type") != "main")
    return Package(
        title=next((value for value, _ in titles), None),
        credits=package_credits(document),
        language=next((value for value, _ in _values(book, "language")), None),
        subjects=[value for value, _ in _values(book, "subject")][:_MOST_SUBJECTS],
        spine=list(dict.fromkeys(spine or pages)),  # A page that is listed twice is read once.
        pictures=frozenset(files[item.id] for item in items if _is_picture(item.media_type)),
        nav=next(iter(navs), None),
        ncx=next(iter(ncxs), None),
        guide=[(entry["type"].lower(), resolve(name, entry["href"])) for entry in book.guide],
    )


def _is_picture(media_type: str) -> bool:
    return media_type.startswith(("image/", "audio/", "video/")) and "svg" not in media_type


def _values(book: epub.EpubBook, name: str) -> list[tuple[str, dict[str, str]]]:
    return [(value, others) for value, others in book.get_metadata("DC", name) if value.lower() not in NO_NAMES]


def _package_document(archive: Archive) -> tuple[str, Element]:
    """The container's first rendition is the default one. Without a container, any package will do."""
    container = parse_xml(archive.read("META-INF/container.xml") or b"", archive.path)
    listed = [rootfile.get("full-path", "") for rootfile in container.iter("rootfile")]
    for name in [*listed, *(name for name in archive.names if name.lower().endswith(".opf"))][:10]:
        document = parse_xml(archive.read(name) or b"", archive.path)
        if document.find(".//item") is not None:
            return archive.find(name) or name, document
    raise ReadError(archive.path, "it has no readable package file, so it is damaged or no EPUB. Get a new copy.")


def _repaired(document: Element) -> Element:
    """The same facts in the one strict shape that ebooklib can read."""
    package = etree.Element(f"{{{_OPF}}}package", nsmap={None: _OPF, "dc": _DC})
    metadata, manifest, spine, guide = (
        etree.SubElement(package, f"{{{_OPF}}}{name}") for name in ("metadata", "manifest", "spine", "guide")
    )
    for field in document.iter("title", "language", "subject"):
        copy = etree.SubElement(metadata, f"{{{_DC}}}{field.tag}")
        copy.text = text_of(field)
        for value in properties_of(field, "title-type", document)[:1]:
            copy.set("title-type", value)
    for item in document.iter("item"):
        if item.get("id") and item.get("href"):
            copy = etree.SubElement(manifest, f"{{{_OPF}}}item", id=item.get("id"), href=item.get("href"))
            is_nav = "nav" in item.get("properties", "").split()
            copy.set("media-type", "application/xhtml+xml" if is_nav else item.get("media-type") or "text/html")
            copy.set("properties", "nav" if is_nav else "")
    for itemref in document.iter("itemref"):
        if itemref.get("idref"):
            etree.SubElement(spine, f"{{{_OPF}}}itemref", idref=itemref.get("idref"))
    for each in document.iter("reference"):
        etree.SubElement(guide, f"{{{_OPF}}}reference", type=each.get("type", ""), href=each.get("href", ""))
    return package
