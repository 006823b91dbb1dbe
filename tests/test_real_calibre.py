"""A library that Calibre made, from its folder to a cited answer. It needs no Calibre, so it runs on any system."""

import shutil

import pytest

from tests.texts import assert_healthy

pytestmark = [pytest.mark.slow, pytest.mark.platform]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_is_only_read_and_an_answer_cites_it(corpus, empty_library, llm_server, tmp_path):
    calibre = shutil.copytree(corpus / "calibre/cops-some-books", tmp_path / "My Drive" / "Knjige & č #1")
    before = contents(calibre)
    (entry,) = empty_library.ingest(calibre, calibre_ids=[17], embed=False).added
    assert (entry["book_title"], entry["author"]) == ("Alice's Adventures in Wonderland", "Lewis Carroll")

    llm_server.reply = lambda prompt: 'She is "burning with curiosity" [1].'
    result = empty_library.ask("Why does Alice follow the Rabbit down the hole?", llm=llm_server.llm())
    (cited,) = result.cited
    assert cited["link"].startswith(f"calibre://view-book/_hex_-{'Knjige_&_č_#1'.encode().hex()}/17/EPUB")
    assert [each["status"] for each in result.quotations] in (["verified"], ["found_elsewhere"])
    assert len(empty_library.ingest(calibre, calibre_ids=[17], embed=False).unchanged) == 1
    assert contents(calibre) == before
    assert_healthy(empty_library)
