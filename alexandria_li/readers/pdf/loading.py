"""Getting legible text for every page, from the text layer or by OCR, and owning up to the rest."""

from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from alexandria_li.errors import ReadError
from alexandria_li.readers.heartbeat import beat
from alexandria_li.readers.pdf.gibberish import garbled_pages, is_unprintable
from alexandria_li.readers.pdf.ocr import is_scanned, recognise_pages
from alexandria_li.readers.pdf.page import Line, Page
from alexandria_li.readers.pdf.spelling import plain_characters
from alexandria_li.readers.pdf.tesseract import installed_languages
from alexandria_li.readers.pdf.text_layer import read_text_layer

_FEW_PAGES = 10
_OCR_GAIN = 1.5  # Times the characters of the text layer, which OCR must find to replace it.
_MOST_RANGES = 8  # Of pages, in a warning.
_AGAIN = "ingest this file again with --force"  # Or a book that was stored in part would count as unchanged.
_GET_TESSERACT = (
    "Install Tesseract (`apt install tesseract-ocr`, `brew install tesseract` or, on Windows, its installer "
    f"with its folder added to PATH) and {_AGAIN}."
)
_OPENING_FAULTS = {
    raw.FPDF_ERR_PASSWORD: "it is encrypted with a password. Save a copy without one (`qpdf --decrypt`).",
    raw.FPDF_ERR_SECURITY: "it is encrypted by DRM. Use a copy without DRM.",
    raw.FPDF_ERR_FILE: "it cannot be opened. Check its permissions.",
}
_DAMAGED = "it is damaged, or not a PDF (a failed download is often a web page). Get a fresh copy."


def open_pdf(path: Path) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        raise ReadError(path, _OPENING_FAULTS.get(error.err_code, _DAMAGED)) from error


def load_pages(document: pdfium.PdfDocument, path: Path) -> tuple[list[Page], list[str]]:
    """The pages, and warnings about those left out. A file that is mostly illegible is refused."""
    pages, scanned, damaged = _text_layers(document)
    if not pages:
        raise ReadError(path, _DAMAGED)
    garbled = {list(pages)[index] for index in garbled_pages([page.text for page in pages.values()])}
    for number in garbled:
        pages[number] = Page(number, pages[number].height)
    warnings = [f"Damaged pages were left out: {_ranges(damaged)}."] if damaged else []
    unread = scanned | garbled
    is_cover_only = unread == scanned == {1} and len(pages) > _FEW_PAGES  # Nobody misses a cover's text.
    remedy = _GET_TESSERACT
    if unread and (installed := installed_languages()):
        known = "\n".join(page.text for page in pages.values() if page.number not in unread)
        recognition = recognise_pages(document, sorted(unread), known, installed)
        for number, page in recognition.pages.items():
            if page is not None:
                unread.remove(number)
                # OCR of a plate finds only its caption, which the text layer has without errors.
                if len(page.text) > _OCR_GAIN * len(pages[number].text):
                    pages[number] = page
        remedy = "OCR could not make them out. Check the scan, and that Tesseract has data for its language."
        if (name := recognition.missing_language) and not is_cover_only:
            package = f"tesseract-ocr-{name.replace('_', '-')}"
            warnings.append(f"OCR lacked this book's language. Install {package} and {_AGAIN}.")
    if unread and not is_cover_only:
        fault = "scanned" if not unread & garbled else "garbled (their fonts have no character map)"
        legible = sum(bool(page.lines) for page in pages.values() if page.number not in unread)
        if len(unread) > legible:
            raise ReadError(path, f"{len(unread)} of its {len(document)} pages are {fault}. {remedy}")
        warnings.append(f"Pages that are {fault} were left out: {_ranges(unread)}. {remedy}")
    for page in pages.values():
        page.lines, page.sideways = _legible(page.lines), _legible(page.sideways)
    return list(pages.values()), warnings


def _text_layers(document: pdfium.PdfDocument) -> tuple[dict[int, Page], set[int], set[int]]:
    pages, scanned, damaged = {}, set(), set()
    for number in range(1, len(document) + 1):
        try:
            with closing(document[number - 1]) as source:
                pages[number] = read_text_layer(source, number)
                if is_scanned(source, pages[number]):
                    scanned.add(number)
        except pdfium.PdfiumError:
            damaged.add(number)
        beat()
    return pages, scanned, damaged


def _legible(lines: list[Line]) -> list[Line]:
    """One broken font can garble single lines of a sound page."""
    plain = (replace(line, text=plain_characters(line.text)) for line in lines if not is_unprintable(line.text))
    return [line for line in plain if line.text.strip("\xad")]


def _ranges(numbers: set[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])]
    names = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return ", ".join(names[:_MOST_RANGES]) + (" and more" if len(names) > _MOST_RANGES else "")
