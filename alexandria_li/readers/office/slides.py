"""A PPTX, through python-pptx. `unstructured` cannot read one without downloading a spaCy model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from alexandria_li.readers.office.pieces import Piece, list_item
from alexandria_li.text.decoding import clean


def read_pieces(path: Path) -> Iterator[Piece]:
    """Each slide's title, its shapes from the top down, and then its speaker's notes."""
    import pptx

    for number, slide in enumerate(pptx.Presentation(str(path)).slides, 1):
        title, notes = slide.shapes.title, slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        pieces = [
            *([Piece(title.text, depth=1)] if title and title.has_text_frame else []),
            *(piece for shape in _shapes(slide.shapes) if shape != title for piece in _pieces(shape)),
            *([Piece(notes.text)] if notes else []),
        ]
        yield from (each._replace(text=text, page=number) for each in pieces if (text := clean(each.text).strip()))


def _shapes(group: Any) -> Iterator[Any]:
    for shape in sorted(group, key=lambda shape: (shape.top or 0, shape.left or 0)):
        yield from _shapes(shape.shapes) if hasattr(shape, "shapes") else [shape]


def _pieces(shape: Any) -> Iterator[Piece]:
    if getattr(shape, "has_table", False):
        rows = (" | ".join(" ".join(cell.text.split()) for cell in row.cells) for row in shape.table.rows)
        yield Piece("\n".join(rows), is_table=True)
    elif shape.has_text_frame:
        for each in shape.text_frame.paragraphs:
            yield Piece(list_item(each.text) if each.text and each._p.xpath("a:pPr/a:buChar") else each.text)
