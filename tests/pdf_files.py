"""Small PDFs, set line by line so that a test decides where everything stands."""

import random
import textwrap
from typing import NamedTuple

import pypdfium2 as pdfium
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

WIDTH, HEIGHT = 612, 792
BOLD = "Times-Bold"
_WORDS = (  # noqa: SIM905
    "the keeper of a lamp by the harbour saw that one ship and two boats came in from sea at night with oil "
    "for his light while fog lay on water so he rang an old bell to warn them"
).split()


class Text(NamedTuple):
    """`y` is the baseline, from the top of the page."""

    text: str
    y: float
    x: float = 72
    size: float = 11
    font: str = "Times-Roman"


def lines(texts, y=100, x=72, leading=13.5, **style):
    return [Text(text, y + leading * index, x, **style) for index, text in enumerate(texts)]


def prose(seed, words=60):
    return " ".join(random.Random(seed).choices(_WORDS, k=words)).capitalize() + "."


def paragraph(seed, y, words=60, columns=90, **place):
    return lines(textwrap.wrap(prose(seed, words), columns), y, **place)


def write_pdf(path, pages, *, bookmarks=(), title=None, author=None, **options):
    """A page is a list of `Text`s and of functions that draw. A bookmark is (title, level, page, y)."""
    canvas = Canvas(str(path), (WIDTH, HEIGHT), **options)
    canvas.setTitle(title)
    canvas.setAuthor(author)
    for number, page in enumerate(pages, 1):
        for item in page:
            if callable(item):
                item(canvas)
            else:
                canvas.setFont(item.font, item.size)
                canvas.drawString(item.x, HEIGHT - item.y, item.text)
        for key, (name, level, target, y) in enumerate(bookmarks):
            if target == number:
                canvas.bookmarkPage(str(key), **({} if y is None else {"fit": "XYZ", "top": HEIGHT - y}))
                canvas.addOutlineEntry(name, str(key), level)
        canvas.showPage()
    canvas.save()
    return path


def scans(path, dpi=150, turn=0):
    """Each page of a PDF as a page that holds only its picture."""
    with pdfium.PdfDocument(path) as document:
        pictures = [page.render(scale=dpi / 72, grayscale=True).to_pil().rotate(turn) for page in document]
    return [
        [lambda canvas, picture=picture: canvas.drawImage(ImageReader(picture), 0, 0, WIDTH, HEIGHT)]
        for picture in pictures
    ]


def cut_pages(source, numbers, path):
    with pdfium.PdfDocument(source) as document, pdfium.PdfDocument.new() as excerpt:
        excerpt.import_pages(document, [number - 1 for number in numbers])
        excerpt.save(path)
    return path


def page_at(book, offset):
    return [None, *(page.label for page in book.layout.pages if page.offset <= offset)][-1]


def scripted(y, *pieces, x=72, size=11):
    """A line of which a piece that starts with ^ is raised, and one that starts with _ is lowered."""

    def draw(canvas):
        text = canvas.beginText(x, HEIGHT - y)
        for piece in pieces:
            rise = {"^": 0.36, "_": -0.2}.get(piece[0], 0)
            text.setFont("Times-Roman", 0.7 * size if rise else size)
            text.setRise(rise * size)
            text.textOut(piece[1:] if rise else piece)
        text.setRise(0)
        canvas.drawText(text)

    return draw


def rule(left, top, right, bottom):
    return lambda canvas: canvas.line(left, HEIGHT - top, right, HEIGHT - bottom)


def cells(rows, y=100, x=72, pitch=100, leading=15, **style):
    """A table without rules, row by row."""
    return [
        Text(cell, y + leading * down, x + pitch * across, **style)
        for down, row in enumerate(rows)
        for across, cell in enumerate(row)
        if cell
    ]
