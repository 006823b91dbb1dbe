"""Kindle files, made and converted by the real Calibre."""

import os
import shutil
import subprocess
import sys

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.readers import converted, read_book

needs_calibre = pytest.mark.skipif(not shutil.which("ebook-convert"), reason="Calibre is not installed")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kindle")
    page = folder / "book.html"
    page.write_text("<h1>Fog</h1><p>The caf&eacute; was shut.</p><h1>Oil</h1><p>The lamp was lit.</p>")
    options = ["--title=The Lighthouse", "--authors=Ann Keeper", "--level1-toc=//h:h1"]
    for kind in ("mobi", "azw3"):
        subprocess.run(["ebook-convert", page, folder / f"-h.{kind}", *options], check=True, capture_output=True)
    return folder


@needs_calibre
@pytest.mark.parametrize("name", ["-h.mobi", "-h.azw3"])
def test_a_kindle_book_is_read_even_if_named_like_an_option(made, monkeypatch, name):
    monkeypatch.chdir(made)
    before = set(made.iterdir())
    book = read_book(name)
    assert (book.title, book.author) == ("The Lighthouse", "Ann Keeper")
    assert [entry.title for entry in book.layout.toc] == ["Fog", "Oil"]
    assert "The café was shut." in book.text
    assert set(made.iterdir()) == before


@needs_calibre
def test_drm_is_given_as_the_reason(made, tmp_path):
    data = bytearray((made / "-h.mobi").read_bytes())
    first_record = int.from_bytes(data[78:82])
    data[first_record + 13] = 2  # The header's encryption type.
    (tmp_path / "locked.azw").write_bytes(data)
    with pytest.raises(ReadError, match=r"locked\.azw: it is locked by DRM"):
        read_book(tmp_path / "locked.azw")


@needs_calibre
def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "bad.mobi").write_bytes(b"not a book")
    with pytest.raises(ReadError, match="damaged"):
        read_book(tmp_path / "bad.mobi")


@needs_calibre
def test_a_slow_conversion_is_stopped(made, monkeypatch):
    monkeypatch.setattr(converted, "CONVERSION_SECONDS", 0)
    with pytest.raises(ReadError, match="did not convert it in 0 s"):
        read_book(made / "-h.mobi")


def test_without_calibre_the_refusal_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "book.azw3").write_bytes(b"BOOKMOBI")
    with pytest.raises(ReadError, match=r"ebook-convert on PATH\. Install Calibre"):
        read_book(tmp_path / "book.azw3")


@needs_calibre
@pytest.mark.slow
def test_an_fb2_is_read_with_our_packages_on_the_path_as_in_an_ingest(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    sections = "".join(f"<section><title><p>{name}</p></title><p>Море.</p></section>" for name in ("Fog", "Oil"))
    (tmp_path / "a.fb2").write_text(
        '<?xml version="1.0" encoding="windows-1251"?><FictionBook xmlns="http://www.gribuser.ru/xml/fictionbook/2.0">'
        f"<description><title-info><book-title>Lamp</book-title></title-info></description><body>{sections}</body>"
        "</FictionBook>",
        encoding="cp1251",
    )
    book = read_book(tmp_path / "a.fb2")
    assert (book.title, [each.title for each in book.layout.toc], book.text.count("Море.")) == (
        "Lamp",
        ["Fog", "Oil"],
        2,
    )
