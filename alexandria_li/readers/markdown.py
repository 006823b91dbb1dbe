"""Markdown, kept as written so that commands and tables can be quoted exactly."""

from itertools import accumulate
from pathlib import Path

from markdown_it import MarkdownIt

from alexandria_li.book import Book, Heading, Layout, Span

_BLOCKS = frozenset({"fence", "code_block", "table_open", "ordered_list_open"})


def read(path: Path) -> Book:
    text = path.read_text(encoding="utf-8-sig")
    layout = markdown_layout(text)
    title = next((heading.title for heading in layout.headings if heading.depth == 1), path.stem)
    return Book(title=title, text=text, layout=layout)


def markdown_layout(text: str) -> Layout:
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    layout = Layout(headings_method="markdown_headers", markdown=True)
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = (min(line_starts[line], len(text)) for line in token.map)
        if token.type == "heading_open" and token.level == 0:
            layout.headings.append(Heading(start, tokens[index + 1].content, int(token.tag[1])))
        elif token.type in _BLOCKS:
            layout.blocks.append(Span(start, end))
    return layout
