"""The straight lines that a page draws: the borders of tables, the bars of fractions and the rule over footnotes."""

import ctypes
from collections.abc import Iterator
from itertools import groupby, pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from alexandria_li.readers.pdf.frame import Frame
from alexandria_li.readers.pdf.page import Rule

_Point = tuple[float, float]

_THICKEST = 2.5  # Points. Pieces of a rule may also lie this far apart.
_MOST_SEGMENTS = 5000  # On a page. More make a map or a chart.
_DEEPEST_FORM = 3  # Forms within forms.
_SEGMENTS_OF_A_BOX = 5


def read_rules(source: pdfium.PdfPage, frame: Frame) -> list[Rule]:
    """The page's rules, each in one piece even if it was drawn cell by cell."""
    objects = [raw.FPDFPage_GetObject(source.raw, index) for index in range(raw.FPDFPage_CountObjects(source.raw))]
    paths = list(_paths(objects, pdfium.PdfMatrix(), _DEEPEST_FORM))
    if sum(raw.FPDFPath_CountSegments(path) for path, _ in paths) > _MOST_SEGMENTS:
        return []
    across, upright = [], []
    for path, matrix in paths:
        for ends in _strokes(path, matrix):
            left, right = sorted(frame.along(*point) for point in ends)
            top, bottom = sorted(frame.down(*point) for point in ends)
            if bottom - top <= _THICKEST < right - left:
                across.append((round((top + bottom) / 2), left, right))
            elif right - left <= _THICKEST < bottom - top:
                upright.append((round((left + right) / 2), top, bottom))
    return [
        *(Rule(left, right, y, y) for y, left, right in _unbroken(across)),
        *(Rule(x, x, top, bottom) for x, top, bottom in _unbroken(upright)),
    ]


def _paths(
    objects: list[raw.FPDF_PAGEOBJECT], outer: pdfium.PdfMatrix, depth: int
) -> Iterator[tuple[raw.FPDF_PAGEOBJECT, pdfium.PdfMatrix]]:
    for each in objects:
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_PATH or (kind == raw.FPDF_PAGEOBJ_FORM and depth):
            own = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(each, own)
            matrix = pdfium.PdfMatrix.from_raw(own).multiply(outer)
            if kind == raw.FPDF_PAGEOBJ_PATH:
                yield each, matrix
            else:
                inner = [raw.FPDFFormObj_GetObject(each, at) for at in range(raw.FPDFFormObj_CountObjects(each))]
                yield from _paths(inner, matrix, depth - 1)


def _strokes(path: raw.FPDF_PAGEOBJECT, matrix: pdfium.PdfMatrix) -> Iterator[tuple[_Point, _Point]]:
    """The ends of each line that is stroked, or the corners of each shape that is filled, which may be a thin bar."""
    fill, stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, fill, stroked)
    shapes: list[list[_Point]] = [[]]
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            shapes.append([])
        shapes[-1].append(matrix.on_point(x.value, y.value))
    for points in shapes:
        if stroked.value:
            yield from pairwise(points)
        elif 1 < len(points) <= _SEGMENTS_OF_A_BOX:
            xs, ys = zip(*points, strict=True)
            yield (min(xs), min(ys)), (max(xs), max(ys))


def _unbroken(pieces: list[tuple[int, float, float]]) -> Iterator[tuple[int, float, float]]:
    """Each is (where it lies, start, end). Pieces that meet end to end become one."""
    for place, group in groupby(sorted(pieces), key=lambda piece: piece[0]):
        (_, start, end), *rest = group
        for _, next_start, next_end in rest:
            if next_start > end + _THICKEST:
                yield place, start, end
                start = next_start
            end = max(end, next_end)
        yield place, start, end
