"""EPUB 2 and 3, as they occur: what can be read is read, and each gap is named in a warning."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Heading, PageStart, Span
from alexandria_li.errors import ReadError
from alexandria_li.readers.epub.archive import Archive, open_archive
from alexandria_li.readers.epub.navigation import Locate, Navigation, from_nav, from_ncx, place_toc, without_cfi
from alexandria_li.readers.epub.package import Package, read_package
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.markup.assembly import Assembled, assemble
from alexandria_li.readers.markup.parsing import Element, NestingError, parse_html, parse_xml
from alexandria_li.readers.markup.rendering import Renderer, Target, resolve
from alexandria_li.readers.pages import page_label
from alexandria_li.text.decoding import decode

_LOCK_FILES = ("META-INF/rights.xml", "META-INF/sinf.xml", "META-INF/license.lcpl", "rights.xml")
_APPARATUS_GUIDES = frozenset({"cover", "title-page", "copyright-page", "toc", "colophon", "index"})
_LONGEST_GUIDED_PAGE = 2000  # A guide may point at a file that goes on into the book itself.
_CAPTION_CHARACTERS = 15
_CALIBRE_PLACEHOLDER = "Start"  # The one entry that Calibre writes when it finds no chapters.
_DRM = "it is locked with DRM. Get a copy without DRM."


def read(path: Path) -> Book:
    with open_archive(path) as archive:
        package = read_package(archive)
        archive.check_size(set(package.spine) - package.pictures)
        if _encrypted_files(archive) & {archive.find(file) or file for file in package.spine}:
            raise ReadError(path, _DRM)
        renderer, files, lost = _render(archive, package)
        navigations = list(_navigations(archive, package))
        for navigation in navigations:
            listed = _listed_pages(navigation, _locator(archive, package, renderer.body.anchors))
            renderer.body.pages = max(renderer.body.pages, listed, key=len)
        assembled = assemble(renderer, _apparatus(archive, package, files))
        _check_readable(archive, assembled, renderer.pictures, lost)

    text, layout, anchors = assembled
    layout.toc = _contents(navigations, _locator(archive, package, anchors), assembled)
    layout.file_starts = sorted({anchors[file, ""] for file in files})
    calibre_files = {anchors[file, ""] for file in files if "_split_" in file}
    layout.calibre_breaks = sorted({*layout.calibre_breaks, *calibre_files})
    return Book(
        title=package.title or path.stem,
        text=text,
        author=" & ".join(package.credits.authors) or UNKNOWN_AUTHOR,
        language=guess_language(text, package.language),
        layout=layout,
        subjects=package.subjects,
        credits=package.credits,
        warnings=[f"{file} is missing or damaged, so its text is left out. Get a new copy." for file in lost],
    )


def _encrypted_files(archive: Archive) -> set[str]:
    """Publishers also list fonts here, which are scrambled only against copying."""
    encryption = parse_xml(archive.read("META-INF/encryption.xml") or b"", archive.path)
    files = (resolve("", each.get("URI", ""))[0] for each in encryption.iter("cipherreference"))
    return {archive.find(file) or file for file in files}


def _parsed(archive: Archive, file: str | None, parse: Callable[[bytes, Path], Element]) -> Element | None:
    data = archive.read(file) if file else None
    try:
        return None if data is None else parse(data, archive.path)
    except NestingError:
        raise
    except ReadError:  # Not text.
        return None


def _render(archive: Archive, package: Package) -> tuple[Renderer, dict[str, Span], list[str]]:
    """The text of the spine, where each file lies in it, and the files that could not be read."""

    @cache
    def stylesheet(file: str) -> str:
        with suppress(ReadError):
            return decode(archive.read(file) or b"", archive.path)
        return ""

    renderer = Renderer()
    files: dict[str, Span] = {}
    lost = []
    for listed in package.spine:
        file, start = archive.find(listed) or listed, renderer.body.length
        if listed in package.pictures:
            renderer.pictures += 1
        elif file.partition("#")[0] in files or file in files:  # Some spines list a page again for each anchor.
            continue
        elif (root := _parsed(archive, file, parse_html)) is None:
            lost.append(file)
        else:
            links = root.xpath("//link[contains(@rel, 'stylesheet')][not(@media) or @media='all']/@href")
            renderer.add_page(root, file, [stylesheet(resolve(file, href)[0]) for href in links])
            files[file] = Span(start, renderer.body.length)
    return renderer, files, lost


def _apparatus(archive: Archive, package: Package, files: dict[str, Span]) -> Iterator[Span]:
    guided = [file for kind, (file, fragment) in package.guide if kind in _APPARATUS_GUIDES and not fragment]
    for file in guided:
        span = files.get(archive.find(file) or "")
        if span and span.end - span.start <= _LONGEST_GUIDED_PAGE and len(files) > 2:
            yield span
    span = files.get(archive.find(package.nav or "") or "")
    if span and 2 * (span.end - span.start) < max(end for _, end in files.values()) + _LONGEST_GUIDED_PAGE:
        yield span


def _check_readable(archive: Archive, assembled: Assembled, pictures: int, lost: list[str]) -> None:
    apparatus = sum(end - start for start, end, matter in assembled.layout.matter if matter != "notes")
    size = len(assembled.text) - apparatus
    if lost and size < _LONGEST_GUIDED_PAGE and any(map(archive.find, _LOCK_FILES)):
        raise ReadError(archive.path, _DRM)
    if lost and not size:
        raise ReadError(archive.path, f"its pages, such as {lost[0]}, are missing or damaged. Get a new copy.")
    if pictures and size <= _CAPTION_CHARACTERS * (pictures - 1) and (pictures > 2 or not assembled.text):
        raise ReadError(archive.path, "it holds pictures only, and no text. Convert it to PDF to have it read by OCR.")


def _locator(archive: Archive, package: Package, anchors: dict[Target, int]) -> Locate:
    def locate(target: Target) -> int | None:
        file, fragment = without_cfi(target, package.spine)
        return anchors.get((archive.find(file) or file, fragment))

    return locate


def _contents(navigations: list[Navigation], locate: Locate, assembled: Assembled) -> list[Heading]:
    """Of nav and NCX, the one that names more places in the text."""
    real = (each.toc for each in navigations if [entry.title for entry in each.toc] != [_CALIBRE_PLACEHOLDER])
    placed = [place_toc(toc, locate, assembled.layout.headings, len(assembled.text)) for toc in real]
    return max(placed, key=lambda toc: len({entry.offset for entry in toc}), default=[])


def _listed_pages(navigation: Navigation, locate: Locate) -> list[PageStart]:
    listed = [(locate(page.target), page_label(page.title)) for page in navigation.pages if page.target]
    return [PageStart(offset, label) for offset, label in listed if offset is not None and label is not None]


def _navigations(archive: Archive, package: Package) -> Iterator[Navigation]:
    if package.nav and (nav := _parsed(archive, package.nav, parse_html)) is not None:
        yield from_nav(nav, package.nav)
    if package.ncx and (ncx := _parsed(archive, package.ncx, parse_xml)) is not None:
        yield from_ncx(ncx, package.ncx)
