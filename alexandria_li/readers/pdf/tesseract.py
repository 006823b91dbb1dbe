"""Running Tesseract on one picture of a page."""

import csv
import os
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alexandria_li.readers.pdf.frame import QUARTER_TURN
from alexandria_li.readers.pdf.page import USUAL_STYLE, Line, Page, Style

PAGE_SECONDS = 120
POINTS_PER_INCH = 72
_EM = 1.1  # Times the height of a line's tallest word.
_ON_THE_BASELINE = 1 / 3  # Of a line's words, at least.
_MIN_LINE_CONFIDENCE = 40  # Of 100. Below it a line is a rule, a smudge or part of a picture.
_MIN_PAGE_CONFIDENCE = 60  # Below it the page is turned, or in a script that the language data lacks.


class Picture(NamedTuple):
    page: int
    dpi: int
    pixels: NDArray[np.uint8]  # Grey, by rows.

    @property
    def pgm(self) -> bytes:
        height, width = self.pixels.shape
        return f"P5 {width} {height} 255\n".encode() + self.pixels.tobytes()


class _Word(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    confidence: float
    text: str


def installed_languages() -> list[str]:
    """Tesseract's names for them. Empty if Tesseract is missing or broken."""
    listing = _run(["--list-langs"]) or ""
    return [name for name in listing.splitlines()[1:] if name not in ("osd", "equ") and "/" not in name]


def recognise(picture: Picture, languages: str) -> Page | None:
    """The page's text, which may be none at all; None if Tesseract fails or cannot make it out."""
    rows = _read(picture, languages)
    if rows and (_run_vertically(rows) or not _are_legible(rows)) and (turns := _turns_to_upright(picture)):
        picture = picture._replace(pixels=np.rot90(picture.pixels, -turns))
        rows = _read(picture, languages)
    return None if rows is None or (rows and not _are_legible(rows)) else _page(rows, picture)


def _read(picture: Picture, languages: str) -> list[list[_Word]] | None:
    table = _run(
        ["stdin", "stdout", "-l", languages, "--dpi", str(picture.dpi), "-c", "tessedit_create_tsv=1"],
        picture.pgm,
    )
    return None if table is None else _rows(table, POINTS_PER_INCH / picture.dpi)


def _are_legible(rows: list[list[_Word]]) -> bool:
    words = [word for row in rows for word in row]
    confidence = fmean([word.confidence for word in words], [len(word.text) for word in words])
    return confidence >= _MIN_PAGE_CONFIDENCE


def _run_vertically(rows: list[list[_Word]]) -> bool:
    return sum(word.height - word.width for row in rows for word in row) > 0


def _turns_to_upright(picture: Picture) -> int:
    """Quarter turns, clockwise."""
    report = _run(["stdin", "stdout", "--dpi", str(picture.dpi), "--psm", "0"], picture.pgm)
    degrees = re.search(r"Rotate: (\d+)", report or "")
    return int(degrees[1]) // QUARTER_TURN if degrees else 0


def _run(arguments: list[str], picture: bytes = b"") -> str | None:
    program = shutil.which("tesseract")
    if program is None:
        return None
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}  # Its own threads only get in each other's way.
    try:
        done = subprocess.run(
            [program, *arguments],
            input=picture,
            capture_output=True,
            timeout=PAGE_SECONDS,
            env=environment,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode("utf-8", "replace")


def _rows(table: str, scale: float) -> list[list[_Word]]:
    rows: defaultdict[tuple[str, ...], list[_Word]] = defaultdict(list)
    for record in csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        if text := (record.get("text") or "").strip():
            left, top, width, height = (scale * int(record[key]) for key in ("left", "top", "width", "height"))
            line = (record["block_num"], record["par_num"], record["line_num"])
            rows[line].append(_Word(left, top, width, height, float(record["conf"]), text))
    return list(rows.values())


def _page(rows: list[list[_Word]], picture: Picture) -> Page:
    lines = [_line(row, picture.page) for row in rows if fmean(w.confidence for w in row) >= _MIN_LINE_CONFIDENCE]
    style = Style(max(1, round(median(line.size for line in lines)))) if lines else USUAL_STYLE
    return Page(
        picture.page,
        len(picture.pixels) * POINTS_PER_INCH / picture.dpi,
        [replace(line, style=style) for line in lines],
        recognised=True,
    )


def _line(words: list[_Word], page: int) -> Line:
    bottoms = sorted(word.top + word.height for word in words)
    return Line(
        text=" ".join(word.text for word in words),
        page=page,
        left=min(word.left for word in words),
        right=max(word.left + word.width for word in words),
        baseline=bottoms[int(_ON_THE_BASELINE * len(bottoms))],  # The lowest have descenders.
        style=Style(_EM * max(word.height for word in words)),
    )
