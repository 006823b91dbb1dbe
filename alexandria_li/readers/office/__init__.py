"""DOCX, ODT, RTF and PPTX, through the `unstructured` extra. Pandoc makes a DOCX of an ODT or RTF."""

import re
from collections.abc import Iterable
from pathlib import Path

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Heading, Layout, MatterSpan, NoteCall, PageStart, Span
from alexandria_li.errors import ReadError
from alexandria_li.readers.gutenberg import gutenberg_matter
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.line_headings import line_headings
from alexandria_li.readers.office import slides, word
from alexandria_li.readers.office.package import Notes, Package, inspect_package
from alexandria_li.readers.office.pieces import CALL, Piece
from alexandria_li.readers.office.rtf_escapes import with_plain_characters
from alexandria_li.readers.properties import real_author, real_title
from alexandria_li.readers.scratch import scratch_folder
from alexandria_li.text.decoding import read_bytes

_NOTES_TITLE = "Notes"
_RTF_FIELD = re.compile(rb"\{\\(title|author) ([^\\{}]{1,300})\}")


def read(path: Path) -> Book:
    kind = path.suffix.lower().removeprefix(".")
    try:
        package, pieces = _read_rtf(path) if kind == "rtf" else _read_zipped(path, kind)
    except (ReadError, MemoryError):
        raise
    except ImportError as error:
        remedy = 'Run: pip install "alexandria-li[unstructured]"'
        raise ReadError(path, f"{kind.upper()} files need the unstructured extra. {remedy}") from error
    except Exception as error:  # zipfile, lxml, python-docx and pandoc each fail in their own way.
        cause = f"it is damaged, or is not really {kind.upper()} ({type(error).__name__})"
        raise ReadError(path, f"{cause}. Open it and save a new copy.") from error
    text, layout = _assemble(pieces, package)
    return Book(
        title=package.title or path.stem,
        text=text,
        author=package.author or UNKNOWN_AUTHOR,
        language=guess_language(text),
        layout=layout,
    )


def _read_zipped(path: Path, kind: str) -> tuple[Package, list[Piece]]:
    package = inspect_package(path)
    if kind == "odt":
        notes, pieces = _through_pandoc(path.read_bytes(), kind)
        return package._replace(notes=notes), pieces
    return package, list((slides if kind == "pptx" else word).read_pieces(path))


def _read_rtf(path: Path) -> tuple[Package, list[Piece]]:
    data = read_bytes(path)
    if b"{\\rtf" not in data[:100]:  # Pandoc would pass anything through as text.
        raise ReadError(path, "it is not really RTF. Open it and save a new copy.")
    plain = with_plain_characters(data)
    stated = {name.decode(): value.decode() for name, value in reversed(_RTF_FIELD.findall(plain))}
    notes, pieces = _through_pandoc(plain, "rtf", "-Mtitle=", "-Mauthor=")  # It would print them as text.
    return Package(real_title(stated.get("title", "")), real_author(stated.get("author", "")), notes), pieces


def _through_pandoc(data: bytes, kind: str, *options: str) -> tuple[Notes, list[Piece]]:
    """The notes and the pieces. Pandoc gets a copy, as its wrapper takes "notes [1].odt" for a pattern."""
    import pypandoc

    with scratch_folder() as folder:
        source, converted = Path(folder, f"book.{kind}"), Path(folder, "book.docx")
        source.write_bytes(data)
        pypandoc.convert_file(source, "docx", kind, ["--quiet", *options], outputfile=converted, sandbox=True)
        return inspect_package(converted).notes, list(word.read_pieces(converted))


def _assemble(pieces: Iterable[Piece], package: Package) -> tuple[str, Layout]:
    layout, paragraphs, offset = Layout(), [], 0
    marks: list[tuple[int, str]] = []
    for marked, depth, is_table, page in pieces:
        text = CALL.sub("", marked)
        marks += [(offset + len(CALL.sub("", marked[: each.start()])), each[1]) for each in CALL.finditer(marked)]
        if page and (not layout.pages or layout.pages[-1].label != page):
            layout.pages.append(PageStart(offset, page))
        if is_table:
            layout.blocks.append(Span(offset, offset + len(text)))
        elif depth and (offset or text != package.title):
            layout.headings.append(Heading(offset, " ".join(text.split()), depth))
        paragraphs.append(text)
        offset += len(text) + 2
    body = "\n\n".join(paragraphs)
    if not layout.headings:  # Many manuscripts use no styles.
        layout.headings, layout.headings_method = line_headings(body), "text_headings"
    layout.matter = gutenberg_matter(body)
    if not package.notes:
        return body, layout
    whole, spans = "\n\n".join([*paragraphs, _NOTES_TITLE]), {}
    for key, note in package.notes:
        whole += f"\n\n{note}"
        spans[key] = len(whole) - len(note), len(whole)
    layout.calls = [NoteCall(at, *spans[key]) for at, key in marks if key in spans]
    layout.matter.append(MatterSpan(offset, len(whole), "notes"))
    return whole, layout
