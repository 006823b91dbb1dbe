"""Scanned and garbled pages, with the real Tesseract and without it."""

import shutil
from difflib import SequenceMatcher
from functools import cache

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.readers import read_book
from alexandria_li.readers.pdf import tesseract
from tests.pdf_files import Text, cut_pages, lines, page_at, paragraph, prose, scans, write_pdf

pytestmark = pytest.mark.slow

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")


@pytest.fixture
def scan(tmp_path):
    return lambda *pages, **options: scans(write_pdf(tmp_path / "original.pdf", pages), **options)


@pytest.fixture
def read(tmp_path):
    return lambda *pages: read_book(write_pdf(tmp_path / "scan.pdf", pages))


@pytest.fixture
def no_tesseract(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def likeness(one, other):
    return SequenceMatcher(None, one.split(), other.split(), autojunk=False).ratio()


@needs_tesseract
def test_a_fifty_page_scan_falls_back_to_token_counts(scan, read, monkeypatch):
    """Two sheets alternate, so that Tesseract's real reading of each is paid for once."""
    monkeypatch.setattr(tesseract, "_run", _remembered(tesseract._run))
    specks = [Text("I", 60, 300, size=20), Text("2", 690, 90, size=24)]
    sheets = [[line for n in range(4) for line in paragraph(4 * s + n, 180 + 125 * n, 125)] for s in (0, 1)]
    book = read(*scan(sheets[0] + specks, sheets[1]) * 25)
    found = detect_chapters(book)
    assert (found.method, book.layout.headings, book.warnings) == ("fallback_tokens", [], [])
    assert 5 <= len(found.chapters) <= 10
    assert [page.label for page in book.layout.pages] == list(range(1, 51))


def _remembered(run):
    cached = cache(lambda arguments, picture: run(list(arguments), picture))
    return lambda arguments, picture=b"": cached(tuple(arguments), picture)


@needs_tesseract
def test_a_scan_keeps_its_chapter_lines_and_a_scanned_page_its_place(scan, read):
    pages = scan(*([Text(f"CHAPTER {n}", 100, size=14), *paragraph(n, 140, 30)] for n in (4, 5)))
    book = read(pages[0], paragraph(9, 100), pages[1])
    assert [(h.title, page_at(book, h.offset)) for h in book.layout.headings] == [
        ("CHAPTER 4", 1),
        ("CHAPTER 5", 3),
    ]
    assert likeness(book.text, f"CHAPTER 4 {prose(4, 30)} {prose(9)} CHAPTER 5 {prose(5, 30)}") > 0.9


@needs_tesseract
@pytest.mark.parametrize("turn", [90, 180])
def test_a_page_scanned_the_wrong_way_up_is_read(scan, read, turn):
    assert likeness(read(*scan(paragraph(1, 300, 80), turn=turn)).text, prose(1, 80)) > 0.9


@needs_tesseract
def test_missing_language_data_is_named(scan, read, monkeypatch):
    monkeypatch.setattr("alexandria_li.readers.pdf.loading.installed_languages", lambda: ["eng"])
    german = ["Als der Wächter am Abend die Lampe anzündete, lag der Nebel schon auf dem Wasser."] * 14
    book = read(lines(german), *scan(lines(german[:1])))
    (warning,) = book.warnings
    assert "Install tesseract-ocr-deu and ingest this file again with --force" in warning


@needs_tesseract
def test_a_page_that_runs_out_of_time_is_named(scan, read, monkeypatch):
    monkeypatch.setattr("alexandria_li.readers.pdf.loading.installed_languages", lambda: ["eng"])
    monkeypatch.setattr(tesseract, "PAGE_SECONDS", 0.001)
    book = read(paragraph(1, 100), *scan(paragraph(2, 100)))
    assert book.text == prose(1)
    assert "left out: 2. OCR could not make them out" in book.warnings[0]


@needs_tesseract
def test_real_scan(corpus):
    assert "tip-toeing along a path amongst the trees" in read_book(corpus / "pdf/scan-no-text-layer.pdf").text


@needs_tesseract
def test_real_garbled_page_is_read_by_ocr(corpus, tmp_path):
    path = cut_pages(corpus / "pdf/debian-guide-garbled-text.pdf", [30], tmp_path / "guide.pdf")
    assert "As you initially install Debian, you will proceed" in read_book(path).text


def test_real_garbled_pages_are_refused_without_tesseract(corpus, tmp_path, no_tesseract):
    path = cut_pages(corpus / "pdf/debian-guide-garbled-text.pdf", range(1, 13), tmp_path / "guide.pdf")
    with pytest.raises(ReadError, match=r"pages are garbled .* Install Tesseract"):
        read_book(path)


def test_a_scan_is_refused_without_tesseract_even_if_stamped(scan, read, no_tesseract):
    pages = [[*page, Text("Digitized by the town library", 780)] for page in scan(paragraph(1, 100)) * 2]
    with pytest.raises(ReadError, match=r"2 of its 2 pages are scanned\. Install Tesseract"):
        read(*pages)


def test_a_few_scanned_pages_give_a_warning_without_tesseract(scan, read, no_tesseract):
    book = read(paragraph(1, 100), *scan(paragraph(2, 100)) * 2, paragraph(3, 100), paragraph(4, 100))
    assert book.text.split("\n\n") == [prose(1), prose(3), prose(4)]
    assert "left out: 2-3. Install Tesseract" in book.warnings[0]


def test_an_earlier_ocr_layer_is_used_but_its_type_sizes_make_no_headings(scan, read, no_tesseract):
    def hidden(items):
        def draw(canvas):
            for item in items:
                text = canvas.beginText(item.x, 792 - item.y)
                text.setTextRenderMode(3)
                text.setFont(item.font, item.size)
                text.textOut(item.text)
                canvas.drawText(text)

        return draw

    [picture] = scan(paragraph(1, 100))
    smudges = ["Wm ee", "Tl oo", "Ay nn"]
    book = read(*([*picture, hidden([Text(s, 300, size=20), *paragraph(n, 340)])] for n, s in enumerate(smudges)))
    assert prose(2) in book.text
    assert (book.layout.headings, book.warnings) == ([], [])
