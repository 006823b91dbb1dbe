"""A book or article in one HTML file."""

import re
from pathlib import Path

from alexandria_li.book import UNKNOWN_AUTHOR, Book
from alexandria_li.readers.gutenberg import gutenberg_fields
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.markup.assembly import assemble
from alexandria_li.readers.markup.parsing import Element, parse_html, text_of
from alexandria_li.readers.markup.rendering import Renderer
from alexandria_li.text.decoding import read_bytes


def read(path: Path) -> Book:
    root = parse_html(read_bytes(path), path)
    renderer = Renderer()
    renderer.add_page(root)
    text, layout, _ = assemble(renderer)
    fields = gutenberg_fields(text)
    first_h1 = next((heading.title for heading in renderer.body.headings if heading.depth == 1), None)
    title = _meta(root, "title") or text_of(root.find("head/title")) or first_h1
    return Book(
        title=fields.get("Title") or title or path.stem,
        text=text,
        author=fields.get("Author") or _meta(root, "author|creator") or UNKNOWN_AUTHOR,
        language=guess_language(text, root.get("lang") or root.get("xml:lang") or _meta(root, "language")),
        layout=layout,
    )


def _meta(root: Element, names: str) -> str | None:
    for meta in root.iter("meta"):
        if re.fullmatch(rf"(?:dc(?:terms)?[.:])?(?:{names})", meta.get("name", "").lower()):
            return " ".join(meta.get("content", "").split())
    return None
