"""Plain text, in any common encoding, hard-wrapped or not."""

from pathlib import Path

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Layout
from alexandria_li.readers.gutenberg import gutenberg_fields, gutenberg_matter
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.line_headings import line_headings
from alexandria_li.readers.unwrap import unwrap
from alexandria_li.text.decoding import read_text


def read(path: Path) -> Book:
    saved = read_text(path).replace("\N{NO-BREAK SPACE}", " ").replace("\N{SOFT HYPHEN}", "")
    fields = gutenberg_fields(saved)
    text = unwrap(saved)
    return Book(
        title=fields.get("Title", path.stem),
        text=text,
        author=fields.get("Author", UNKNOWN_AUTHOR),
        language=guess_language(text),
        layout=text_layout(text),
    )


def text_layout(text: str) -> Layout:
    """The structure that shows in the words themselves."""
    matter = gutenberg_matter(text)
    start = next((span.end for span in matter if span.matter == "front"), 0)
    end = next((span.start for span in matter if span.matter == "back"), len(text))
    return Layout(headings=line_headings(text, start, end), headings_method="text_headings", matter=matter)
