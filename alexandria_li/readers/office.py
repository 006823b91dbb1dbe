"""DOCX, ODT, RTF and PPTX, through the `unstructured` extra."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from unittest.mock import patch

from lxml import html

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Heading, Layout, MatterSpan, PageStart, Span
from alexandria_li.errors import ReadError
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.line_headings import line_headings
from alexandria_li.readers.office_package import Package, inspect_package
from alexandria_li.readers.properties import real_author, real_title
from alexandria_li.readers.rtf_escapes import with_plain_characters
from alexandria_li.text.decoding import read_bytes

_QUIET = {"DO_NOT_TRACK": "1", "SCARF_NO_ANALYTICS": "1", "UNSTRUCTURED_DISABLE_NOTICE": "1"}
_CLASSIFYING_MODULE = {"docx": "docx", "odt": "docx", "pptx": "pptx", "html": "html.parser"}
_FURNITURE = frozenset({"Header", "Footer", "PageBreak", "PageNumber", "Image"})
_NOTES_TITLE = "Notes"
_BACKLINK = "↩︎"
_NOTE_MARK = re.compile(r'<a [^<>]*class="footnote-ref"[^<>]*>.*?</a>')
_RTF_FIELD = re.compile(rb"\{\\(title|author) ([^\\{}]{1,300})\}")
_NUMBERED = re.compile(r"\d{1,3}[.)] ")


def read(path: Path) -> Book:
    kind = path.suffix.lower().removeprefix(".")
    try:
        if kind == "rtf":
            package, elements = _read_rtf(path)
        else:
            package = inspect_package(path)
            with path.open("rb") as file:
                elements = _partition(file, kind)
    except (ReadError, MemoryError):
        raise
    except ImportError as error:
        remedy = "Run: pip install 'alexandria-li[unstructured]'"
        raise ReadError(path, f"{kind.upper()} files need the unstructured extra. {remedy}") from error
    except Exception as error:  # zipfile, lxml, python-docx and pandoc each fail in their own way.
        cause = f"it is damaged, or is not really {kind.upper()} ({type(error).__name__})"
        raise ReadError(path, f"{cause}. Open it and save a new copy.") from error

    slides = kind == "pptx"
    if slides:  # Speaker's notes, and shapes placed high, come out ahead of their slide's title.
        elements.sort(key=lambda element: (element.metadata.page_number, element.category != "Title"))
    text, layout = _assemble(elements, package, slides)
    return Book(
        title=package.title or path.stem,
        text=text,
        author=package.author or UNKNOWN_AUTHOR,
        language=guess_language(text),
        layout=layout,
    )


def _partition(file: BinaryIO, kind: str) -> list[Any]:
    """A file is never passed by name: pandoc's wrapper would take "notes [1].odt" for a pattern."""
    with _offline(kind):
        partition = getattr(import_module(f"unstructured.partition.{kind}"), f"partition_{kind}")
        options = {"include_slide_notes": True} if kind == "pptx" else {}
        elements = partition(file=file, languages=[""], include_page_breaks=False, **options)
    return [element for element in elements if element.category not in _FURNITURE and element.text.strip()]


def _read_rtf(path: Path) -> tuple[Package, list[Any]]:
    data = read_bytes(path)
    if b"{\\rtf" not in data[:100]:  # Pandoc would pass anything through as text.
        raise ReadError(path, "it is not really RTF. Open it and save a new copy.")
    plain = with_plain_characters(data)
    stated = {name.decode(): value.decode() for name, value in reversed(_RTF_FIELD.findall(plain))}
    page = import_module("pypandoc").convert_text(plain, "html", "rtf", ["--wrap=none"], sandbox=True)
    elements = _partition(BytesIO(_NOTE_MARK.sub("", page).encode()), "html")
    notes = tuple(each.text.strip().removesuffix(_BACKLINK) for each in elements if _is_note(each))
    package = Package(real_title(stated.get("title", "")), real_author(stated.get("author", "")), notes)
    return package, [each for each in elements if not _is_note(each)]


def _is_note(element: Any) -> bool:
    """Pandoc lists footnotes at the end, where they would pass for part of the index or the last chapter."""
    return bool(element.text.strip().endswith(_BACKLINK))


@contextmanager
def _offline(kind: str) -> Iterator[None]:
    """Left alone, unstructured reports its use, and installs a spaCy model to tell prose from titles.

    The model has no switch, so the one function that needs it is replaced while a file is read. Only the
    document's own styles then make headings, which is what we want.
    """
    with patch.dict(os.environ, _QUIET):
        module = import_module(f"unstructured.partition.{_CLASSIFYING_MODULE[kind]}")
        with patch.object(module, "is_possible_narrative_text", lambda text: True):
            yield


def _assemble(elements: list[Any], package: Package, slides: bool) -> tuple[str, Layout]:
    layout, paragraphs, offset = Layout(), [], 0
    for element in elements:
        text = _text_of(element)
        if slides and (not layout.pages or layout.pages[-1].label != element.metadata.page_number):
            layout.pages.append(PageStart(offset, element.metadata.page_number))
        if element.category == "Table":
            layout.blocks.append(Span(offset, offset + len(text)))
        elif element.category == "Title" and (offset or text != package.title):
            layout.headings.append(Heading(offset, " ".join(text.split()), (element.metadata.category_depth or 0) + 1))
        paragraphs.append(text)
        offset += len(text) + 2
    body = "\n\n".join(paragraphs)
    if not layout.headings:  # Many manuscripts use no styles.
        layout.headings, layout.headings_method = line_headings(body), "text_headings"
    if not package.notes:
        return body, layout
    whole = "\n\n".join([*paragraphs, _NOTES_TITLE, *package.notes])
    layout.matter.append(MatterSpan(offset, len(whole), "notes"))
    return whole, layout


def _text_of(element: Any) -> str:
    if element.category == "Table" and element.metadata.text_as_html:
        rows = html.fromstring(element.metadata.text_as_html).iter("tr")
        return "\n".join(" | ".join(" ".join(" ".join(cell.itertext()).split()) for cell in row) for row in rows)
    text: str = element.text.strip()
    return f"• {text}" if element.category == "ListItem" and not _NUMBERED.match(text) else text
