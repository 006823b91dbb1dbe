import random
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.readers import read_book
from tests.readers.epubs import nav, ncx, package, page, write_epub

pytestmark = pytest.mark.slow

MARKUP = [
    *(f"<{slash}{tag}>" for tag in ("p", "h1", "h2", "hgroup", "table", "tr", "td", "pre") for slash in ("", "/")),
    *('<aside epub:type="footnote">', "</aside>", '<div epub:type="colophon">', "</div>", "<nav>", "</nav>"),
    *(
        '<a href="#n">',
        "</a>",
        '<p id="n">',
        "<sup>",
        "<br/>",
        '<span class="pagenum">',
        "</span>",
        "<!--",
        "&#0;",
    ),
    *(
        "Chapter 1",
        "Part II",
        "Notes",
        "Contents",
        "1",
        "²",
        " ",
        "\n\n",
        "Some words.",
        "第一回",
        "&#xD800;",
        "\r",
    ),
]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.epub", b"", "empty"),
        ("a.txt", b" \n\n ", "no text"),
        ("a.epub", b"PK\x03\x04 and no more", "damaged, cut short"),
        ("a.epub", b"%PDF-1.7", "is a PDF"),
        ("a.pdf", b"<!DOCTYPE html><p>Not found", "a web page"),
        ("a.txt", b"PK\x03\x04", "is a zip archive"),
        ("a.html", b"\x89PNG\r\n", "is a picture"),
        ("a.djvu", b"AT&T", "not supported"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_reason(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ReadError, match=f"{name}: .*{reason}"):
        read_book(tmp_path / name)


def test_a_missing_file_a_folder_and_a_forbidden_file_are_told_apart(tmp_path, monkeypatch):
    with pytest.raises(ReadError, match="no such file"):
        read_book(tmp_path / "a.txt")
    with pytest.raises(ReadError, match="folder"):
        read_book(tmp_path)

    def forbid(*_):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "a.txt").write_text("Words.")
    monkeypatch.setattr(Path, "open", forbid)
    with pytest.raises(ReadError, match="Permission denied"):
        read_book(tmp_path / "a.txt")


@pytest.mark.parametrize(("name", "limit"), [("a.txt", MAX_TEXT_BYTES), ("a.epub", MAX_FILE_BYTES)])
def test_an_oversized_file_is_refused(tmp_path, name, limit):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(limit + 1)
    with pytest.raises(ReadError, match="over the limit"):
        read_book(tmp_path / name)


def assert_read_or_refused(path):
    with suppress(ReadError):
        book = read_book(path)
        chapters = detect_chapters(book).chapters
        assert "".join(book.text[each.start : each.end] for each in chapters) == book.text
        assert b"\0" not in book.text.encode()
        assert all(0 <= mark[0] <= len(book.text) for mark in (*book.layout.headings, *book.layout.pages))


@pytest.mark.parametrize("suffix", [".html", ".txt"])
@given(data=st.binary(max_size=200) | st.text(max_size=200).map(str.encode))
def test_any_bytes_are_read_or_refused(tmp_path, suffix, data):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(data)
    assert_read_or_refused(path)


@pytest.mark.parametrize("suffix", [".html", ".txt"])
def test_any_tag_soup_is_read_or_refused(tmp_path, suffix):
    chance, path = random.Random(1), tmp_path / f"a{suffix}"
    for _ in range(300):
        path.write_bytes("".join(chance.choices(MARKUP, k=chance.randrange(60))).encode())
        assert_read_or_refused(path)


def test_a_damaged_epub_is_read_or_refused(tmp_path):
    chance = random.Random(2)
    toc = ("Part I", "a.xhtml", ("Chapter 1", "a.xhtml#c"))
    files = {"a.xhtml": page('<h1>I</h1><p id="c">Words.</p>'), "nav.xhtml": nav(toc), "toc.ncx": ncx(toc)}

    def damaged(data):
        data = bytearray(data)
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(4)] = chance.choice([b"<", b'"', b"&", b":", b"", chance.randbytes(2)])
        return bytes(data)

    for _ in range(200):
        opf = damaged(package(files, ["a.xhtml"]).encode())
        path = write_epub(tmp_path, {name: damaged(text.encode()) for name, text in files.items()}, opf=opf)
        assert_read_or_refused(path)
        path.write_bytes(damaged(path.read_bytes()))
        assert_read_or_refused(path)
