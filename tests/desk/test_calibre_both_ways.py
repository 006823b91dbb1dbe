"""Links, references, highlights and covers, on a library that Calibre itself wrote."""

import json
import shutil
from io import BytesIO
from urllib.parse import parse_qs, unquote, urlparse

import pytest
from alexandria_apps.cli import app
from alexandria_apps.web.access import Access
from alexandria_apps.web.server import create_app
from lxml.html import fromstring
from PIL import Image
from starlette.testclient import TestClient
from typer.testing import CliRunner

from alexandria_li import Library
from alexandria_li.calibre_links import calibre_link
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import collecting
from alexandria_li.operations.ingest import sources
from tests.calibre_library import highlight, in_calibre
from tests.texts import OYSTERS

pytestmark = pytest.mark.slow

MUD = "Every tide that enters the Spill brings a little mud"
ADD = """
    from datetime import datetime, timezone
    from calibre.ebooks.metadata.book.base import Metadata
    book = Metadata("The Scour", ["Ada van Marsh"])
    book.publisher, book.isbn, book.pubdate = "Quay & Sons", "9780140432077", datetime(1911, 6, 15, tzinfo=timezone.utc)
    book.cover_data = "jpg", open(cover, "rb").read()
    db.add_books([(book, {"EPUB": file})])
    db.merge_annotations_for_book(1, "EPUB", highlights)
"""
# What the viewer does with `open_at=search:`, in its own rendering of the book.
SEARCH = """
    import os, tempfile
    from calibre.gui2.viewer import search
    from calibre.srv.render_book import render
    folder = tempfile.mkdtemp()
    render(db.format_abspath(1, "EPUB"), folder, book_hash="", serialize_metadata=False, max_workers=1)
    search.get_data = lambda name: (open(os.path.join(folder, name), "rb").read(), "")
    spine = json.load(open(os.path.join(folder, "calibre-book-manifest.json")))["spine"]
    text = "\\n".join(search.searchable_text_for_name(name)[0] for name in spine)
    searches = [search.Search(words, mode, False, False) for mode, words in (each.split(":", 1) for each in queries)]
    result = [len(each.regex.findall(text)) for each in searches]
"""


@pytest.fixture(scope="module")
def calibre(tmp_path_factory, sample_files):
    folder = tmp_path_factory.mktemp("both-ways")
    Image.new("RGB", (600, 900), "teal").save(folder / "cover.jpg")
    highlights = [
        highlight(MUD, "The moral.", chapter="Chapter 12: The Monday Boat", spine_index=15, cfi="/2/4/10/1:30"),
        highlight("in fact a nursery", chapter="Chapter 2: Shell, Grass and Silver", spine_index=3),
        highlight("Since deleted", removed=True),
    ]
    given = {"file": str(next(sample_files.glob("*.epub"))), "cover": str(folder / "cover.jpg")}
    in_calibre(folder / "Moje knjige č", ADD, highlights=highlights, **given)
    return folder / "Moje knjige č"


@pytest.fixture(scope="module")
def library(calibre, embedder):
    with Library.open(calibre.with_name("alexandria"), embed_model=embedder) as library:
        assert not library.ingest(calibre).failed
        yield library


def as_calibre_reads(link):
    url = urlparse(link)
    name, number, kind = filter(None, unquote(url.path).split("/"))
    return bytes.fromhex(name.removeprefix("_hex_-")).decode(), number, kind, parse_qs(unquote(url.query))["open_at"][0]


def test_calibres_own_search_finds_each_links_words_once(library, calibre):
    found = [*library.search(OYSTERS).citations, *library.quote("a little mud")]
    links = [as_calibre_reads(each["link"]) for each in found]
    assert {link[:3] for link in links} == {("Moje_knjige_č", "1", "EPUB")}
    queries = [link[3] for link in links]
    assert len(queries) > 3 and in_calibre(calibre, SEARCH, queries=queries) == [1] * len(queries)


def test_links_are_made_from_any_systems_paths_and_only_for_calibres_books(sample_library):
    book = BookInfo(source=r"\\nas\share\My Books\Ann\Bees (7)\Bees - Ann.azw3", calibre_id=7)
    link = calibre_link(book, "Chapter 1\n\nR&D cost 5% + tax, and so the bees were sold at the fair.")
    assert as_calibre_reads(link) == ("My_Books", "7", "AZW3", "search:and so the bees were sold at the fair")
    assert as_calibre_reads(calibre_link(book, "山 路を"))[3] == "regex:(?s)山.{0,12}?路.{0,12}?を"
    assert {each["link"] for each in sample_library.search(OYSTERS).citations} == {None}


def test_references_have_calibres_facts_wherever_they_are_asked_for(library):
    assert library.reference("scour") == "Marsh, A. van. (1911). The Scour. Quay & Sons."
    printed = CliRunner().invoke(app, ["cite", "scour", "--style", "bibtex", "--library", library.location]).stdout
    assert "isbn = {9780140432077}" in printed
    desk = library.desk("essayist")
    desk.keep(library.quote(MUD)[0])
    assert "[Open in Calibre](calibre://view-book/" in desk.notes_markdown()
    assert desk.notes_markdown().endswith("(1911). *The Scour*. Quay \\& Sons.\n")


def test_highlights_are_listed_in_reading_order_and_searched(library):
    nursery, mud = library.highlights()
    assert (nursery["text"], mud["note"], mud["label"]) == (
        "in fact a nursery",
        "The moral.",
        "The Scour › Chapter 12: The Monday Boat",
    )
    assert as_calibre_reads(mud["link"])[3] == "epubcfi(/32/2/4/10/1:30)"
    printed = CliRunner().invoke(
        app, ["highlights", "scour", "--search", "MORAL", "--json", "--library", library.location]
    )
    assert json.loads(printed.stdout) == [mud]


def test_an_older_library_gains_it_all_with_no_embedding_and_keeps_in_step(
    calibre, empty_library, embedder, tmp_path, monkeypatch
):
    own, stated = shutil.copytree(calibre, tmp_path / "calibre"), sources._calibre_metadata
    with monkeypatch.context() as before:
        new = ("publisher", "published", "isbn", "author_sort")
        before.setattr(
            sources, "_calibre_metadata", lambda book: {k: v for k, v in stated(book).items() if k not in new}
        )
        empty_library.ingest(own)
    assert "n.d." in empty_library.reference("scour")

    change = [highlight(MUD, removed=True, timestamp="2026-01-01T00:00:00.000Z"), highlight("the oysters", "New.")]
    in_calibre(own, "db.merge_annotations_for_book(1, 'EPUB', change)", change=change)
    assert [each["text"] for each in empty_library.highlights("scour")] == ["the oysters", "in fact a nursery"]
    embedded, database = embedder.texts_embedded, (own / "metadata.db").read_bytes()
    assert len(empty_library.ingest(own).updated) == 1
    assert (embedder.texts_embedded, (own / "metadata.db").read_bytes()) == (embedded, database)
    assert empty_library.search(OYSTERS).citations[0]["metadata"]["publisher"] == "Quay & Sons"

    own.rename(tmp_path / "unplugged")
    with collecting() as warnings:
        assert empty_library.highlights() == []
    assert "Some highlights cannot be shown" in warnings[0]


def test_the_web_app_shows_covers_links_and_highlights(library, tmp_path):
    client = TestClient(create_app(library, Access(), tmp_path), "http://localhost")

    def page(address):
        return fromstring(f"<div>{client.get(address).raise_for_status().text}</div>")

    (cover,) = page("desk/books?words=marsh,+ada").xpath("//img/@src")
    assert Image.open(BytesIO(client.get(cover).content)).size == (80, 120)
    assert "The moral." in page("desk/highlights?words=tide").text_content()

    turn = library.desk().ask("What does every tide that enters the Spill bring?")
    listed = page(f"desk/conversations/{turn.conversation_id}/turns/{turn.id}/sources")
    chapter = page(f"read/{library.quote(MUD)[0]['parent_id']}")
    for shown in (listed, chapter):
        assert "".join(shown.xpath("//mark[contains(@title, 'Your note: The moral.')]/text()")) == MUD
        assert shown.xpath("//a/@href")[0].startswith("calibre://view-book/")
    nursery = page(f"read/{library.quote('in fact a nursery')[0]['parent_id']}")
    assert [each.text for each in nursery.find_class("highlight")] == ["in fact a nursery"]
