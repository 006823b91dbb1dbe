"""The EPUB, HTML and text books of the corpus, from file to chapters."""

import posixpath
import re
import unicodedata
import zipfile
from collections import Counter
from functools import cache
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.parsers.merging import merge_small_chapters
from alexandria_li.readers import read_book

pytestmark = pytest.mark.slow

read = cache(read_book)

PICTURE_BOOK = "idpf-haruko-jpeg.epub"
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
INLINE = {
    "a",
    "abbr",
    "b",
    "big",
    "cite",
    "em",
    "i",
    "ins",
    "small",
    "span",
    "strong",
    "sub",
    "sup",
    "u",
    "ruby",
}


def body(path):
    return [chapter for chapter in detect_chapters(read(path)).chapters if chapter.matter == "body"]


@pytest.mark.parametrize(
    ("name", "count", "first", "last"),
    [
        ("epub/se-beyond-good-and-evil.epub", 11, "Preface", "From the Heights"),
        ("epub/pg3-4363-beyond-good-and-evil.epub", 11, "PREFACE", "FROM THE HEIGHTS"),
        ("txt/4363-beyond-good-and-evil.txt", 11, "PREFACE", "FROM THE HEIGHTS"),
        ("html/4363-beyond-good-and-evil.htm", 11, "PREFACE", "FROM THE HEIGHTS"),
        ("epub/se-pride-and-prejudice.epub", 61, "I", "LXI"),
        ("epub/pg2-old-1342-pride-and-prejudice.epub", 61, "Chapter 1", "Chapter 61"),
        ("epub/pg3-2600-war-and-peace.epub", 365, "CHAPTER I", "CHAPTER XII"),
        ("epub/pg2-alice-in-wonderland.epub", 12, "CHAPTER I.", "CHAPTER XII."),
        ("txt/11-alice-utf8-bom.txt", 12, "CHAPTER I. Down", "CHAPTER XII."),
        ("epub/pg2-sherlock-holmes.epub", 12, "I. A SCANDAL", "XII."),
        ("epub/pg2-christmas-carol.epub", 6, "PREFACE", "STAVE FIVE"),
        ("epub/pg3-23962-zh-journey-to-the-west.epub", 100, "第一回", "第一○○回"),
        ("epub/pg3-10-kjv-bible.epub", 66, "The First Book of Moses", "The Revelation"),
        ("epub/se-hamlet.epub", 5, "Act I", "Act V"),
        ("epub/se-meditations.epub", 12, "Book I", "Book XII"),
        ("txt/22367-de-verwandlung-latin1.txt", 3, "I.", "III."),
        ("html/22367-de-verwandlung-latin1.htm", 3, "I.", "III."),
    ],
)
def test_body_chapters_are_those_that_a_reader_would_name(corpus, name, count, first, last):
    chapters, text = body(corpus / name), read(corpus / name).text
    assert len(chapters) == count
    assert chapters[0].title.startswith(first)
    assert chapters[-1].title.startswith(last)
    assert not any("Gutenberg" in text[each.start : each.end] for each in chapters)


def test_levels_above_and_below_the_chapter_are_breadcrumbs(corpus):
    parts = Counter(each.breadcrumbs[:-1] for each in body(corpus / "epub/pg3-2600-war-and-peace.epub"))
    assert (len(parts), parts["BOOK ONE: 1805",], parts["SECOND EPILOGUE",]) == (17, 28, 12)
    story = body(corpus / "epub/pg2-sherlock-holmes.epub")[0]
    assert [place.breadcrumbs[1:] for place in story.places] == [(), ("I.",), ("II.",), ("III.",)]
    part = body(corpus / "epub/se-beyond-good-and-evil.epub")[1]
    assert part.places[-1].breadcrumbs == ("I: Prejudices of Philosophers", "23")


def test_tiny_endnotes_make_no_twelfth_chapter(corpus):
    book = read(corpus / "epub/se-beyond-good-and-evil.epub")
    searched = [each for each in detect_chapters(book).chapters if each.matter in ("body", "notes")]
    chapters = merge_small_chapters(book.text, searched, 500)
    assert (len(chapters), chapters[-1].places[-1].breadcrumbs) == (11, ("Endnotes",))


def test_a_picture_book_is_refused(corpus):
    with pytest.raises(ReadError, match="pictures only"):
        read_book(corpus / "epub" / PICTURE_BOOK)


def words(text):
    return Counter(WORD.findall(unicodedata.normalize("NFC", re.sub("[\xad\u2060]", "", text))))


def visible_text(element):
    tag = element.tag.rpartition("}")[2]
    if tag in ("head", "rt", "rp", "script", "style", "case") or "noteref" in " ".join(element.attrib.values()).split():
        return ""
    text = (element.text or "") + "".join(visible_text(child) + (child.tail or "") for child in element)
    return text if tag in INLINE else f" {text} "


def spine_words(path):
    """Counted with the standard library alone, so that it shares no code with the reader."""
    with zipfile.ZipFile(path) as archive:
        opf = ElementTree.fromstring(archive.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        package = ElementTree.fromstring(archive.read(opf))
        hrefs = {item.get("id"): unquote(item.get("href")) for item in package.iterfind(".//{*}item")}
        spine = {hrefs[itemref.get("idref")] for itemref in package.iterfind(".//{*}itemref")}
        pages = (archive.read(posixpath.join(posixpath.dirname(opf), href)) for href in spine)
        return words(" ".join(visible_text(ElementTree.fromstring(page.replace(b"&nbsp;", b" "))) for page in pages))


@pytest.mark.exhaustive
def test_the_words_of_every_spine_land_in_a_chapter_once(corpus):
    shares = {}
    for path in sorted(set(corpus.glob("epub/*.epub")) - {corpus / "epub" / PICTURE_BOOK}):
        book, expected = read(path), spine_words(path)
        found = words(" ".join(book.text[each.start : each.end] for each in detect_chapters(book).chapters))
        lost_or_repeated = (expected - found).total() + (found - expected).total()
        shares[path.name] = 1 - lost_or_repeated / expected.total()
    assert shares
    assert {name: share for name, share in shares.items() if share < 0.995} == {}
