"""Reading scanned pages: which they are, in what language, and several at a time."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from alexandria_li.readers.heartbeat import beat
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.pdf.page import Page
from alexandria_li.readers.pdf.tesseract import POINTS_PER_INCH, Picture, recognise

_STAMP_LENGTH = 200  # Characters that a scan may carry as text: "Digitized by...", a page number.
_MIN_COVER = 0.4  # The share of a page that a scan fills.
_MIN_COVER_ALONE = 0.1  # Likewise, where the page has no text at all.
_MIN_OUTLINES = 300  # Shapes on a page whose letters were converted to curves.
_DPI_RANGE = (150, 300)
_MAX_PIXELS_A_SIDE = 4200
_MAX_LANGUAGES_AT_ONCE = 5
_MAX_WORKERS = 8
_SAMPLE_LENGTH = 1000  # Characters.
_TESSERACT_NAMES = {
    "ar": "ara", "bg": "bul", "bs": "bos", "ca": "cat", "cs": "ces", "da": "dan", "de": "deu", "el": "ell",
    "en": "eng", "es": "spa", "fa": "fas", "fi": "fin", "fr": "fra", "he": "heb", "hi": "hin", "hr": "hrv",
    "hu": "hun", "id": "ind", "it": "ita", "ja": "jpn", "ko": "kor", "la": "lat", "nl": "nld", "no": "nor",
    "pl": "pol", "pt": "por", "ro": "ron", "ru": "rus", "sk": "slk", "sl": "slv", "sr": "srp", "sv": "swe",
    "th": "tha", "tr": "tur", "uk": "ukr", "vi": "vie", "zh": "chi_sim+chi_tra",
}  # fmt: skip


@dataclass
class Recognition:
    pages: dict[int, Page | None] = field(default_factory=dict)  # By number. None where OCR failed.
    missing_language: str | None = None


def is_scanned(source: pdfium.PdfPage, page: Page) -> bool:
    """The page has next to no text, and shows something that may be text."""
    if len(page.text) > _STAMP_LENGTH or page.recognised:
        return False
    kinds = [each.type for each in source.get_objects()]
    if not page.lines and kinds.count(raw.FPDF_PAGEOBJ_PATH) >= _MIN_OUTLINES:
        return True
    # A picture inside a form has the form's coordinates, so the form's own bounds stand in for it.
    holders = source.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM], max_depth=1)
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in (h.get_bounds() for h in holders))
    needed = _MIN_COVER if page.lines else _MIN_COVER_ALONE
    return raw.FPDF_PAGEOBJ_IMAGE in kinds and covered > needed * source.get_width() * source.get_height()


def recognise_pages(
    document: pdfium.PdfDocument, numbers: list[int], known_text: str, installed: list[str]
) -> Recognition:
    """The language comes from the text already known, or else from a page in the middle of the rest."""
    result = Recognition()
    candidates = installed if len(installed) <= _MAX_LANGUAGES_AT_ONCE or "eng" not in installed else ["eng"]
    languages = "+".join(sorted(candidates[:_MAX_LANGUAGES_AT_ONCE], key=lambda name: name != "eng"))
    if len(known_text) < _SAMPLE_LENGTH:
        middle = len(numbers) // 2
        result.pages = dict(_in_parallel(document, numbers[middle : middle + 2], languages))
        known_text += "\n".join(page.text for page in result.pages.values() if page)
    if wanted := _TESSERACT_NAMES.get(guess_language(known_text)):
        usable = "+".join(name for name in wanted.split("+") if name in installed)
        if not usable:
            result.missing_language = wanted.split("+")[0]
        elif usable != languages and any(map(str.isalpha, known_text)):
            languages, result.pages = usable, {}
    result.pages.update(_in_parallel(document, [n for n in numbers if n not in result.pages], languages))
    return result


def _in_parallel(document: pdfium.PdfDocument, numbers: list[int], languages: str) -> Iterator[tuple[int, Page | None]]:
    """PDFium is not thread-safe, so pages are drawn here, never far ahead of the workers."""
    workers = min(_MAX_WORKERS, os.cpu_count() or 1)
    waiting, running = deque(numbers), deque[tuple[int, Future[Page | None]]]()
    with ThreadPoolExecutor(workers) as pool:
        while waiting or running:
            while waiting and len(running) <= workers:
                number = waiting.popleft()
                running.append((number, pool.submit(recognise, _picture(document, number), languages)))
            number, future = running.popleft()
            yield number, future.result()
            beat()


def _picture(document: pdfium.PdfDocument, number: int) -> Picture:
    """Drawn at the resolution of the scan, as more would cost time and add nothing."""
    with closing(document[number - 1]) as source:
        inches = max(*source.get_size(), 1) / POINTS_PER_INCH
        sides = [max(image.get_px_size()) for image in source.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
        lowest, highest = _DPI_RANGE
        native = sides[0] / inches if len(sides) == 1 and is_scanned(source, Page(number, 0)) else highest
        dpi = max(1, round(min(max(lowest, native), highest, _MAX_PIXELS_A_SIDE / inches)))
        with closing(
            source.render(scale=dpi / POINTS_PER_INCH, grayscale=True, force_bitmap_format=raw.FPDFBitmap_Gray)
        ) as bitmap:
            return Picture(number, dpi, bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy())
