"""A PDF's structure and metadata, and the files that are refused."""

import random
import re
from contextlib import suppress

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from alexandria_li.errors import ReadError
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.readers import heartbeat, read_book
from tests.pdf_files import BOLD, Text, lines, page_at, paragraph, prose, write_pdf

pytestmark = pytest.mark.slow


@pytest.fixture
def read(tmp_path):
    return lambda pages, **options: read_book(write_pdf(tmp_path / "Night Watch.pdf", pages, **options))


def outline(headings):
    return [(heading.depth, heading.title) for heading in headings]


def body_titles(book):
    found = detect_chapters(book)
    return found.method, [chapter.title for chapter in found.chapters if chapter.matter == "body"]


@pytest.mark.parametrize("y", [None, 280], ids=["to the page", "to the spot"])
def test_bookmarks_nest_and_land_on_their_headings(read, y):
    pages = [
        [Text("Chapter 1", 100, size=18), *paragraph(1, 140)],
        [*paragraph(2, 100), Text("1.1 Section One", 300), *paragraph(3, 330)],
    ]
    book = read(pages, bookmarks=[("Chapter 1", 0, 1, None), ("Section One", 1, 2, y)])
    chapter, section = book.layout.toc
    assert outline(book.layout.toc) == [(1, "Chapter 1"), (2, "Section One")]
    assert book.text[section.offset :].startswith("1.1 Section One")
    assert (page_at(book, chapter.offset), page_at(book, section.offset)) == (1, 2)


def test_a_bookmark_with_other_words_lands_where_it_points(read):
    book = read([[*paragraph(1, 100), *paragraph(2, 300)]], bookmarks=[("Later", 0, 1, 280)])
    assert book.text[book.layout.toc[0].offset :] == prose(2)


def test_a_bookmark_for_every_page_is_no_outline(read):
    book = read([paragraph(n, 100) for n in range(4)], bookmarks=[(f"Page {n}", 0, n, None) for n in (1, 2, 3)])
    assert book.layout.toc == []


def test_a_parts_first_chapter_is_not_its_name(read):
    def chapter(name, *above):
        return [*above, Text(name, 150, size=16), *paragraph(name, 190)]

    pages = [chapter("Ebb", Text("Part One", 100, size=22)), chapter("Slack"), chapter("Turn")]
    pages += [chapter("Flood", Text("Part Two", 100, size=22)), chapter("Calm")]
    assert outline(read(pages).layout.headings)[:3] == [(1, "Part One"), (2, "Ebb"), (2, "Slack")]


def test_a_line_that_ends_two_pages_is_no_footer(read):
    pages = [paragraph(n, 100) + [Text("Exercises follow.", 700)] * (n in (2, 5)) for n in range(8)]
    assert read(pages).text.count("Exercises follow.") == 2


def test_type_size_ranks_headings_and_the_title_page_gives_the_title(read):
    def chapter(number, name):
        return [
            *(Text(f"Chapter {number}", 100, size=16), Text(name, 130, size=22), *paragraph(number, 170)),
            *(Text(f"About {name}", 300, size=14), *paragraph(number + 10, 330)),
            *(Text("Figure 1: A lamp", 450, font=BOLD), *paragraph(number + 20, 480)),
        ]

    book = read([[Text("The Lighthouse", 300, size=30)], chapter(1, "Fog"), chapter(2, "Oil")])
    assert book.title == "The Lighthouse"
    assert outline(book.layout.headings) == [
        (1, "Chapter 1. Fog"), (2, "About Fog"), (1, "Chapter 2. Oil"), (2, "About Oil"),
    ]  # fmt: skip


def test_numbering_ranks_headings_of_one_size(read):
    titles = ["1 Lamps", "1.1 Wicks", "1.2 Oil", "2 Bells", "2.1 Ropes"]
    page = []
    for n, title in enumerate(titles):
        page += [Text(title, 100 + 110 * n, font=BOLD), *paragraph(n, 125 + 110 * n)]
    assert outline(read([page]).layout.headings) == list(zip([1, 2, 2, 1, 2], titles, strict=True))


def test_a_contents_page_is_front_matter_and_its_entries_are_not_headings(read):
    entries = [f"Chapter {n} {'.' * 40} {n + 1}" for n in (1, 2, 3)]
    chapters = [[Text(f"Chapter {n}", 100, size=18), *paragraph(n, 140)] for n in (1, 2, 3)]
    book = read([[Text("Contents", 100, size=18), *lines(entries, 140, leading=24, font=BOLD)], *chapters])
    [(start, end, matter)] = book.layout.matter
    assert (book.text[start:end].split("\n\n"), matter) == (["Contents", *entries], "front")
    assert [page_at(book, h.offset) for h in book.layout.headings if "Chapter" in h.title] == [2, 3, 4]


def test_fifty_pages_without_structure_fall_back_to_token_counts(read):
    pages = [[line for n in range(5) for line in paragraph(5 * p + n, 80 + 125 * n, 120)] for p in range(50)]
    method, titles = body_titles(read(pages))
    assert method == "fallback_tokens"
    assert 5 <= len(titles) <= 10


def test_pages_are_numbered_as_in_the_file_and_each_is_a_sign_of_life(read, monkeypatch):
    beats = []
    monkeypatch.setattr(heartbeat, "_listeners", [beats.append])
    book = read([paragraph(1, 100), [], paragraph(2, 100)])
    assert ([page.label for page in book.layout.pages], len(beats), book.warnings) == ([1, 3], 3, [])


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (("1984", "George Orwell"), ("1984", "George Orwell")),
        (("Microsoft Word - draft3.doc", "Administrator"), ("Night Watch", "Unknown")),
        (("thesis.dvi", "Windows User"), ("Night Watch", "Unknown")),
        (("untitled", "anonymous"), ("Night Watch", "Unknown")),
    ],
)
def test_junk_metadata_is_ignored(read, stated, expected):
    book = read([paragraph(1, 100)], title=stated[0], author=stated[1])
    assert (book.title, book.author) == expected


def test_a_password_is_given_as_the_reason_but_a_ban_on_printing_is_no_obstacle(read):
    with pytest.raises(ReadError, match=r"Night Watch\.pdf: it is encrypted with a password"):
        read([paragraph(1, 100)], encrypt="secret")
    assert read([paragraph(1, 100)], encrypt=StandardEncryption("", "owner", canPrint=0)).text == prose(1)


@pytest.mark.parametrize("content", [b"%PDF-1.7\n1 0 obj", b"%PDF-1.4\n" + bytes(500)])
def test_a_corrupt_file_is_refused(tmp_path, content):
    (tmp_path / "bad.pdf").write_bytes(content)
    with pytest.raises(ReadError, match="damaged, or not a PDF"):
        read_book(tmp_path / "bad.pdf")


def test_a_file_with_random_damage_is_read_or_refused(tmp_path):
    pages = [[Text(f"Chapter {n}", 100, size=18), *paragraph(n, 140), Text(str(n), 760)] for n in (1, 2)]
    path = write_pdf(tmp_path / "a.pdf", pages, bookmarks=[("Two", 0, 2, 80)], pageCompression=0, invariant=1)
    sound, chance, survivors = path.read_bytes(), random.Random(0), 0
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(12):
            data[chance.randrange(len(data))] = chance.choice(b"0000999-. ()/\\\xff")
        path.write_bytes(data)
        with suppress(ReadError):
            book = read_book(path)
            assert all(mark.offset < len(book.text) for mark in [*book.layout.toc, *book.layout.pages])
            survivors += 1
    assert survivors > 30


def test_real_book_with_bookmarks(corpus):
    book = read_book(corpus / "pdf/whitehead-introduction-to-mathematics.pdf")
    method, titles = body_titles(book)
    assert (method, sum(bool(re.match("[IVX]+:", title)) for title in titles)) == ("pdf_outline", 17)
    second = next(entry for entry in book.layout.toc if entry.title.startswith("II:"))
    assert (page_at(book, second.offset), book.text[second.offset :][:11]) == (7, "CHAPTER II\n")
    assert book.text.count("VARIABLES") == 2  # In the contents and over the chapter.
    assert "the use of letters for the ideas of any number" in book.text
    assert (book.title, book.author) == ("An Introduction to Mathematics", "Alfred North Whitehead")


def test_real_report_with_numbered_headings(corpus):
    book = read_book(corpus / "pdf/nist-800-61r2-no-outline.pdf")
    assert {
        (1, "3. Handling an Incident"), (2, "3.1 Preparation"), (3, "3.1.2 Preventing Incidents"),
        (1, "Appendix C—Glossary"),
    } <= set(outline(book.layout.headings))  # fmt: skip
    method, titles = body_titles(book)
    assert method == "text_headings"
    assert [title[:2] for title in titles if title[0].isdigit()] == ["1.", "2.", "3.", "4."]
    assert "COMPUTER SECURITY INCIDENT HANDLING GUIDE" not in book.text


def test_real_book_with_detached_accents(corpus):
    book = read_book(corpus / "pdf/hr-uvod-u-git.pdf")
    assert all(word in book.text for word in (" može ", " između ", "Što je verzioniranje koda?"))
    assert not re.search("[ˇ´]", book.text)
    assert "O težini, teškoćama i problemima" in [entry.title for entry in book.layout.toc]
    assert book.language == "hr"


def test_real_paper_in_two_columns(corpus):
    book = read_book(corpus / "pdf/acl-2020-specter-two-column.pdf")
    assert "In recent years, substantial improvements in NLP tools have been brought about" in book.text
    assert [h.title[0] for h in book.layout.headings if re.match(r"\d ", h.title)] == list("12345678")
