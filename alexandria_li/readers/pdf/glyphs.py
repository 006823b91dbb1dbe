"""A page's characters as PDFium reports them, with detached accents put back on their letters."""

import ctypes
import math
import re
import sys
import unicodedata
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from alexandria_li.readers.pdf.page import Style

_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT_REACH = 150  # Glyphs. An accent over a capital can come out at the far end of its line.
_ACCENT_RISE = 0.6  # Of the accent's height, above or below its letter.
_WIDEST_STROKE = 10  # Points.
_TOUCHING = 0.12  # Of a glyph's height: a narrower gap is no space.
_SCRIPT_RISE = 0.7  # Of a glyph's height, above or below the glyph before it.
_SIZE_STEP = 0.5  # Points. Sizes are rounded to it.
_LONGEST_FONT_NAME = 256  # Bytes.
_LINE_END_HYPHEN = 2  # PDFium's code for it.
_SUPERIOR_RISE = 0.2  # Ems from the baseline to the ink.
_MAY_BE_SUPERIOR = re.compile(r"[0-9]+[a-z]{0,2}")
_DOTLESS = {"ı": "i", "ȷ": "j"}
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|cmbx|cmb\d|sfbx|ssbx", re.IGNORECASE)
_MONOSPACED = re.compile(r"courier|mono(?!type)|monl|consol|menlo|typewriter|cmtt|sftt", re.IGNORECASE)
_FORCE_BOLD = 1 << 18


class Box(NamedTuple):
    """In PDF space, where y runs up."""

    left: float
    bottom: float
    right: float
    top: float


class Font(NamedTuple):
    style: Style
    monospaced: bool
    degrees: float  # The direction of writing, anticlockwise.


class Glyphs:
    """`characters[i]` is glyph i, or "" once it has been removed. Geometry is fetched only when asked for."""

    def __init__(self, page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> None:
        self._page = text_page.raw
        self._fonts: dict[bytes, Font] = {}
        self.characters = [self._character(index) for index in range(text_page.count_chars())]
        if "ˇ" in self.characters:
            self._attach_strokes(page)
        self._attach_accents()
        self._close_false_breaks()
        self.superiors = self._find_superiors()

    def box(self, index: int) -> Box:
        rect = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._page, index, rect)
        return Box(rect.left, rect.bottom, rect.right, rect.top)

    def ink(self, index: int) -> Box:
        """The box of what the glyph prints, which for a vowel sign lies apart from the room that it takes."""
        left, right, bottom, top = ctypes.c_double(), ctypes.c_double(), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharBox(self._page, index, left, right, bottom, top)
        return Box(left.value, bottom.value, right.value, top.value)

    def is_generated(self, index: int) -> bool:
        """True of the spaces and line breaks that PDFium adds."""
        return not self.characters[index].strip() and bool(raw.FPDFText_IsGenerated(self._page, index))

    def origin(self, index: int) -> tuple[float, float]:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._page, index, x, y)
        return x.value, y.value

    def string(self, index: int) -> bytes:
        """Which of the page's strings the glyph is in. The glyphs of one string share a font and a baseline."""
        return bytes(raw.FPDFText_GetTextObject(self._page, index))

    def font(self, index: int, string: bytes | None = None) -> Font:
        string = string or self.string(index)
        if string not in self._fonts:
            self._fonts[string] = self._font(index)
        return self._fonts[string]

    def _font(self, index: int) -> Font:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        size = abs(raw.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        family, flags = self._font_info(index)
        # The name says more than the weight, which PDFium guesses from the stem width.
        bold = bool(_BOLD.search(family) or flags & _FORCE_BOLD)
        degrees = math.degrees(math.atan2(matrix.b, matrix.a))
        return Font(Style(round(size / _SIZE_STEP, 0) * _SIZE_STEP, bold), bool(_MONOSPACED.search(family)), degrees)

    def invisible(self, index: int) -> bool:
        """True of the text that OCR software lays over a scan."""
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._page, index))
        return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    def _character(self, index: int) -> str:
        code = raw.FPDFText_GetUnicode(self._page, index)
        if code == ord("0") and "CMSY" in self._font_info(index)[0]:
            return "′"  # TeX's symbol font has no zero, and keeps the prime in its place.
        if code > ord(" "):
            return chr(code) if code <= sys.maxunicode else "\ufffd"
        if chr(code) in "\r\n" and raw.FPDFText_IsGenerated(self._page, index):
            return "\n"
        if code == _LINE_END_HYPHEN and raw.FPDFText_IsHyphen(self._page, index):
            return "-\n"
        return chr(code).replace("\t", " ")

    def _font_info(self, index: int) -> tuple[str, int]:
        name, flags = ctypes.create_string_buffer(_LONGEST_FONT_NAME), ctypes.c_int()
        raw.FPDFText_GetFontInfo(self._page, index, name, len(name), flags)
        return name.value.decode("latin-1"), flags.value

    def _find_superiors(self) -> set[int]:
        """A font's own raised figures and letters have the text's baseline and size. Only their ink is high."""
        text = "".join(character[:1] or "\0" for character in self.characters)
        return {
            index
            for found in _MAY_BE_SUPERIOR.finditer(text)
            for index in range(*found.span())
            if text[index].isalnum() and self._is_high(index)
        }

    def _is_high(self, index: int) -> bool:
        rise, font = self.ink(index).bottom - self.origin(index)[1], self.font(index)
        return not font.degrees and _SUPERIOR_RISE * font.style.size < rise < font.style.size

    def _attach_strokes(self, page: pdfium.PdfPage) -> None:
        """A font that needs a loose caron for ž has no đ either, so TeX rules a bar through a d."""
        for shape in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
            bar = Box(*shape.get_bounds())
            if bar.top - bar.bottom < bar.right - bar.left < _WIDEST_STROKE:
                x, y = (bar.left + bar.right) / 2, (bar.bottom + bar.top) / 2
                index = raw.FPDFText_GetCharIndexAtPos(self._page, x, y, 0, 0)
                if index >= 0:
                    self.characters[index] = self.characters[index].replace("d", "đ").replace("D", "Đ")

    def _attach_accents(self) -> None:
        """TeX prints ž as ˇ and z. Only an accent that stands over a letter moves: a `backtick` stays."""
        for index, character in enumerate(self.characters):
            if character not in _ACCENTS or (letter := self._letter_under(index)) is None:
                continue
            base = self.characters[letter]
            self.characters[letter] = unicodedata.normalize("NFC", _DOTLESS.get(base, base) + _ACCENTS[character])
            self.characters[index] = ""

    def _letter_under(self, index: int) -> int | None:
        accent = self.box(index)
        middle, height = (accent.left + accent.right) / 2, accent.top - accent.bottom
        for distance in range(1, _ACCENT_REACH):
            for other in (index + distance, index - distance):
                character = self.characters[other] if 0 <= other < len(self.characters) else ""
                if character.isalpha() and character not in _ACCENTS:
                    box = self.box(other)
                    if box.left < middle < box.right and abs(box.bottom - accent.bottom) < _ACCENT_RISE * height:
                        return other
        return None

    def _close_false_breaks(self) -> None:
        """PDFium starts a new line or word after a raised glyph, even where the next one touches it."""
        before = None
        for index, character in enumerate(self.characters):
            if not character.strip():
                continue
            between: list[str] = [] if before is None else self.characters[before + 1 : index]
            if before is not None and ("\n" in between or "" in between):
                one, other = self.box(before), self.box(index)
                height = other.top - other.bottom
                touches = abs(other.left - one.right) < _TOUCHING * height
                if touches and abs(other.bottom - one.bottom) < _SCRIPT_RISE * height:
                    self.characters[before + 1 : index] = [""] * len(between)
            before = index
