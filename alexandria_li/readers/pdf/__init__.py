"""PDF. A page says only where its glyphs go, so lines, paragraphs and headings are all inferred."""

from contextlib import closing
from pathlib import Path

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Layout
from alexandria_li.readers.gutenberg import gutenberg_matter
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.pdf.bookmarks import place_bookmarks, read_bookmarks
from alexandria_li.readers.pdf.columns import in_reading_order
from alexandria_li.readers.pdf.contents import contents_spans
from alexandria_li.readers.pdf.feet import mark_feet
from alexandria_li.readers.pdf.flow import reflow
from alexandria_li.readers.pdf.folios import page_labels, stated_labels
from alexandria_li.readers.pdf.headings import headings_by_type, headings_by_wording
from alexandria_li.readers.pdf.line_numbers import remove_line_numbers
from alexandria_li.readers.pdf.loading import load_pages, open_pdf
from alexandria_li.readers.pdf.margins import remove_running_text
from alexandria_li.readers.pdf.metadata import printed_title, stated_title_and_author, title_page_author
from alexandria_li.readers.pdf.notes import pair_notes
from alexandria_li.readers.pdf.spelling import Vocabulary
from alexandria_li.readers.pdf.tables import join_tables


def read(path: Path) -> Book:
    with closing(open_pdf(path)) as document:
        pages, warnings = load_pages(document, path)
        bookmarks = read_bookmarks(document)
        title, author = stated_title_and_author(document)
        stated = stated_labels(document)
    remove_line_numbers(pages)
    labels = page_labels(pages, remove_running_text(pages), stated)
    vocabulary = Vocabulary(part.text for page in pages for part in page.lines)
    for page in pages:
        page.lines = [vocabulary.with_drop_cap(part) for part in page.lines]
    parts = [part for page in pages for part in page.lines]
    join_tables(pages, vocabulary)
    for page in pages:
        page.lines = in_reading_order(page.lines)
    mark_feet(pages)
    pair_notes(pages)
    flow = reflow(pages, labels, vocabulary)

    recognised = {page.number for page in pages if page.recognised}
    typeset = [paragraph for paragraph in flow.paragraphs if paragraph.page not in recognised]
    contents = contents_spans(flow.paragraphs)
    is_scan = len(recognised) > len(pages) / 2
    by_type = [] if is_scan else headings_by_type(typeset, contents)
    headings = by_type or headings_by_wording(flow.text, is_scan, contents)
    layout = Layout(
        toc=place_bookmarks(bookmarks, flow.paragraphs, contents),
        toc_method="pdf_outline",
        headings=headings,
        headings_method="text_headings",
        pages=flow.pages,
        matter=sorted(contents + gutenberg_matter(flow.text)),
        blocks=flow.blocks,
        calls=flow.calls,
    )
    printed = printed_title(typeset, {heading.offset for heading in headings})
    titles = [each for each in (title, printed.one_line if printed else None) if each]
    language = guess_language(flow.text)
    return Book(
        title=titles[0] if titles else path.stem,
        text=flow.text,
        author=author or title_page_author(flow, parts, titles, language) or UNKNOWN_AUTHOR,
        language=language,
        layout=layout,
        warnings=warnings,
    )
