import subprocess
import sys
import zipfile

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_NESTING
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.readers import read_book
from tests.readers.epubs import nav, ncx, package, page, prose, write_epub

pytestmark = pytest.mark.platform  # libxml2 has other limits on Windows.

A, B = page("<p>Alpha sails.</p>"), page("<p>Beta anchors.</p>")
PAGES = {"a.xhtml": A, "b.xhtml": B}
TOC = [("One", "a.xhtml"), ("Two", "b.xhtml")]
BOTH = [("One", "Alpha sails."), ("Two", "Beta anchors.")]


def chapters(path, matter="body"):
    book = read_book(path)
    found = detect_chapters(book).chapters
    return [(each.title, book.text[each.start : each.end].strip()) for each in found if each.matter == matter]


def test_chapters_follow_the_spine_and_the_nav_page_is_not_body(tmp_path):
    files = {"b.xhtml": B, "a.xhtml": A, "nav.xhtml": nav(*TOC)}
    assert chapters(write_epub(tmp_path, files, spine=["nav.xhtml", "a.xhtml", "b.xhtml"])) == BOTH


@pytest.mark.parametrize(
    "body",
    [
        '<p id="c1">Alpha sails.</p><p id="c2">Beta anchors.</p>',
        '<a name="c1"/><p>Alpha sails.<a id="c2"/></p><p>Beta anchors.</p>',
        '<div id="c1">Alpha sails.<div id="c2">Beta anchors.</div></div>',
    ],
)
def test_chapters_that_share_a_file_are_cut_at_their_anchors(tmp_path, body):
    files = {"all.xhtml": page(body), "toc.ncx": ncx(("One", "all.xhtml#c1"), ("Two", "all.xhtml#c2"))}
    assert chapters(write_epub(tmp_path, files)) == BOTH


def test_a_chapter_runs_on_over_files(tmp_path):
    files = {"a.xhtml": A, "more.xhtml": page("<p>And on.</p>"), "b.xhtml": B, "toc.ncx": ncx(*TOC)}
    assert chapters(write_epub(tmp_path, files))[0] == ("One", "Alpha sails.\n\nAnd on.")


@pytest.mark.parametrize(("name", "toc"), [("nav.xhtml", nav), ("toc.ncx", ncx)])
def test_a_nested_toc_gives_the_whole_path(tmp_path, name, toc):
    text = page('<h1>Part I</h1><h2 id="c">Chapter 1</h2><p>Intro.</p><h3 id="s">Section A</h3><p>Deep.</p>')
    entries = ("Part I", "a.xhtml", ("Chapter 1", "a.xhtml#c", ("Section A", "a.xhtml#s")))
    book = read_book(write_epub(tmp_path, {"a.xhtml": text, name: toc(entries)}))
    method, (chapter,) = detect_chapters(book)
    assert (method, chapter.breadcrumbs) == ("epub_ncx", ("Part I", "Chapter 1"))
    assert chapter.places[-1] == (book.text.index("Section A"), ("Part I", "Chapter 1", "Section A"))


@pytest.mark.parametrize(
    ("href", "stored"),
    [
        ("ch%201.xhtml", "OPS/ch 1.xhtml"),
        ("ch%201.xhtml", "OPS/ch%201.xhtml"),
        ("../Text/a.xhtml", "Text/a.xhtml"),
        ("Text/A.xhtml", "OPS/text/a.xhtml"),
        ("Text\\a.xhtml", "OPS/Text/a.xhtml"),
        ("caf%C3%A9.xhtml", "OPS/cafe\u0301.xhtml"),
    ],
)
def test_hrefs_find_their_entries(tmp_path, href, stored):
    files = {href: None, "b.xhtml": B, "toc.ncx": ncx(("One", href), TOC[1])}
    assert chapters(write_epub(tmp_path, files, extra={stored: A})) == BOTH


@pytest.mark.parametrize(
    "navigation",
    [
        {"nav.xhtml": nav(*TOC)},
        {"toc.ncx": ncx(*TOC)},
        {"nav.xhtml": nav(*TOC), "toc.ncx": ncx()},
        {"nav.xhtml": nav(*TOC), "toc.ncx": ""},
        {"nav.xhtml": page("<p>No list here.</p>"), "toc.ncx": ncx(*TOC)},
        {"nav.xhtml": nav(("Gone", "gone.xhtml")), "toc.ncx": ncx(*TOC)},
        {"nav.xhtml": nav(*TOC).replace("ol>", "ul>")},
        {"nav.xhtml": nav(*TOC).replace("<a ", "<span><a ").replace("</a>", "</a></span>")},
        {"nav.xhtml": nav(*TOC).replace("</body>", '<nav epub:type="page-list"/></body>')},
        {"my%20nav.xhtml": nav(*TOC)},
        {"toc/toc.ncx": ncx(("One", "../a.xhtml"), ("Two", "../b.xhtml"))},
        {"toc.ncx": ncx(("One", "a.xhtml#lost"), ("Two", "b.xhtml#lost"))},
        {"toc.ncx": ncx(*reversed(TOC))},
        {"toc.ncx": ncx(*TOC), "style.css": None, "https://example.invalid/font.otf": None},
    ],
)
def test_whichever_toc_works_is_used(tmp_path, navigation):
    path = write_epub(tmp_path, {**PAGES, **navigation})
    assert (chapters(path), read_book(path).warnings) == (BOTH, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<spine>", '<spine toc="absent"><!-- a comment -->'),
        (' xmlns:dc="http://purl.org/dc/elements/1.1/"', ""),
        (' xmlns="http://www.idpf.org/2007/opf"', ""),
        ("application/xhtml+xml", "text/html"),
        ("A. Pilot", "Pilot & Sons&nbsp;"),
        ("<package", '\n\n<?xml version="1.0"?><package'),
        ('<itemref idref="a.xhtml"/><itemref idref="b.xhtml"/>', ""),
        ("</spine>", '<itemref idref="a.xhtml"/></spine>'),
    ],
)
def test_a_faulty_package_is_repaired(tmp_path, old, new):
    files = {**PAGES, "toc.ncx": ncx(*TOC)}
    path = write_epub(tmp_path, files, opf=package(files, PAGES).replace(old, new))
    assert (chapters(path), read_book(path).title) == (BOTH, "Tides")


def test_a_book_without_its_container_is_read(tmp_path):
    assert "Alpha" in read_book(write_epub(tmp_path, PAGES, extra={"META-INF/container.xml": None})).text


def test_anchors_on_the_body_and_in_the_nav_page_itself_hold(tmp_path):
    files = {
        "a.xhtml": page("Alpha sails.", 'id="top"'),
        "nav.xhtml": nav(("One", "a.xhtml#top"), ("Two", "#end")).replace("</body>", '<p id="end">End.</p></body>'),
    }
    book = read_book(write_epub(tmp_path, files, spine=list(files)))
    assert [book.text[entry.offset :][:4] for entry in book.layout.toc] == ["Alph", "End."]


def test_metadata_names_authors_and_the_main_title(tmp_path):
    metadata = (
        '<dc:title>A Series</dc:title><dc:title id="t">Plima</dc:title><dc:language>hrv</dc:language>'
        '<meta refines="#t" property="title-type">main</meta><dc:creator>Ana</dc:creator>'
        '<dc:creator xmlns:opf="urn:x" opf:role="trl">Eva</dc:creator><dc:creator>Ivo</dc:creator>'
    )
    book = read_book(write_epub(tmp_path, PAGES, opf=package(PAGES, PAGES, metadata)))
    assert (book.title, book.author, book.language) == ("Plima", "Ana & Ivo", "hr")


@pytest.mark.parametrize("content", [None, bytes(range(256)) * 4])
def test_a_lost_chapter_is_named_and_the_rest_is_read(tmp_path, content):
    book = read_book(write_epub(tmp_path, {"a.xhtml": content, "b.xhtml": B, "toc.ncx": ncx(*TOC)}))
    assert (book.text, [entry.title for entry in book.layout.toc]) == ("Beta anchors.", ["Two"])
    assert ["a.xhtml" in warning for warning in book.warnings] == [True]


@pytest.mark.parametrize(
    ("bodies", "method", "titles"),
    [
        (
            ["<h1>A</h1><p>One.</p><h2>x</h2><p>Two.</p>", "<h1>B</h1><p>Three.</p>"],
            "html_headers",
            ["A", "B"],
        ),
        (["<h2>A</h2><p>One.</p>", "<h2>B</h2><p>Two.</p>"], "html_headers", ["A", "B"]),
        (["<h1>Tides</h1><h2>A</h2><p>One.</p><h2>B</h2><p>Two.</p>"], "html_headers", ["A", "B"]),
        (
            ["<p>Chapter 1</p><p>One.</p><p>Chapter 2</p><p>Two.</p>"],
            "text_headings",
            ["Chapter 1", "Chapter 2"],
        ),
        (
            ['<p>Ebb</p><p>One.</p><div id="calibre_pb_1"/><p>Flood</p><p>Two.</p>'],
            "calibre",
            ["Ebb", "Flood"],
        ),
        (["<p>One.</p><mbp:pagebreak/><p>Two.</p>"], "calibre", ["Section 1", "Section 2"]),
        (["<p>One.</p>", "<p>Two.</p>"], "fallback_tokens", ["Section 1", "Section 2"]),
        (["<p>" + "</p><p>".join(prose(10_000)) + "</p>"], "fallback_tokens", ["Section 1", "Section 2"]),
    ],
)
def test_without_a_toc_the_next_evidence_is_used(tmp_path, bodies, method, titles):
    files = {f"{number}.xhtml": page(body) for number, body in enumerate(bodies)}
    outline = detect_chapters(read_book(write_epub(tmp_path, files)))
    assert (outline.method, [chapter.title for chapter in outline.chapters]) == (method, titles)


def encryption(file):
    reference = f'<EncryptedData><CipherData><CipherReference URI="{file}"/></CipherData></EncryptedData>'
    return {"META-INF/encryption.xml": f"<encryption>{reference}</encryption>"}


def test_a_scrambled_font_is_not_drm(tmp_path):
    path = write_epub(tmp_path, {**PAGES, "f.otf": b"\x01\x02"}, extra=encryption("OPS/f.otf"))
    assert read_book(path).text == "Alpha sails.\n\nBeta anchors."


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        (PAGES, {"extra": encryption("OPS/b.xhtml")}, "DRM"),
        ({"a.xhtml": bytes(range(256))}, {"extra": {"rights.xml": "<kdrm/>"}}, "DRM"),
        ({"a.xhtml": None}, {}, "missing or damaged"),
        (PAGES, {"extra": {"OPS/book.opf": None}}, "no readable package"),
        ({"1.jpg": b"\xff\xd8"}, {"spine": ["1.jpg"]}, "pictures only"),
        ({f"{n}.xhtml": page(f'<img src="{n}.jpg"/><p>{n}</p>') for n in range(9)}, {}, "pictures only"),
        ({"a.xhtml": page("")}, {}, "no text"),
        ({"a.xhtml": b" " * 20_000_000}, {}, "unpacks to over the limit"),
        ({"a.xhtml": page("<div>" * (MAX_NESTING + 1) + "Deep.")}, {}, "nests over"),
        ({"a.xhtml": page("<div>" * 100_000 + "Deep.")}, {}, "nests over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_book_that_cannot_be_read_is_refused_with_the_reason(tmp_path, files, options, reason):
    with pytest.raises(ReadError, match=reason):
        read_book(write_epub(tmp_path, files, **options))


def test_pictures_and_fonts_stay_packed(tmp_path, monkeypatch):
    path = write_epub(tmp_path, {**PAGES, "1.jpg": b"\xff", "f.otf": b"\x01"})
    opened, open_entry = [], zipfile.ZipFile.open
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda zip, entry: opened.append(entry) or open_entry(zip, entry))
    read_book(path)
    assert {entry.filename.rpartition(".")[2] for entry in opened} == {"xml", "opf", "xhtml"}


def test_entities_and_paths_do_not_reach_outside_the_file(tmp_path):
    outside = tmp_path / "outside.xhtml"
    outside.write_text("PRIVATE")
    doctype = f'<!DOCTYPE x [<!ENTITY a SYSTEM "{outside.as_uri()}"><!ENTITY b "&a;&a;&a;">]>'
    files = {
        "a.xhtml": doctype + page("<p>Alpha &a; &b;</p>"),
        str(outside): None,
        "../../outside.xhtml": None,
    }
    opf = doctype + package(files, files, "<dc:title>Tides &a;</dc:title>")
    book = read_book(write_epub(tmp_path, files, opf=opf))
    assert (book.title, book.text) == ("Tides &a;", "Alpha &a; &b;")


def test_the_page_list_gives_print_pages(tmp_path):
    pages = nav(("xiv", "a.xhtml"), ("1", "b.xhtml")).replace('"toc"', '"page-list"')
    book = read_book(write_epub(tmp_path, {**PAGES, "nav.xhtml": pages}))
    assert book.layout.pages == [(0, "xiv"), (book.text.index("Beta"), 1)]


def test_footnotes_are_gathered_before_the_back_matter(tmp_path):
    files = {
        "a.xhtml": page('<p>Alpha sails.</p><aside epub:type="footnote">At dawn.</aside>'),
        "b.xhtml": B,
        "c.xhtml": page('<section epub:type="colophon"><p>Set in lead.</p></section>'),
        "toc.ncx": ncx(*TOC, ("Colophon", "c.xhtml")),
    }
    path = write_epub(tmp_path, files)
    assert chapters(path) == BOTH
    assert chapters(path, "notes") == [("Notes", "At dawn.")]
    assert chapters(path, "back") == [("Colophon", "Set in lead.")]


def test_reading_does_not_import_llama_index(tmp_path):
    script = (
        "import sys; from alexandria_li.readers import read_book; import alexandria_li.parsers.chapters;"
        "read_book(sys.argv[1]); print('llama_index' in sys.modules)"
    )
    command = [sys.executable, "-c", script, write_epub(tmp_path, PAGES)]
    assert subprocess.check_output(command, text=True).strip() == "False"


def test_calibres_placeholder_names_no_chapter(tmp_path):
    files = {"a.xhtml": page("<p>Fog came in.</p>"), "toc.ncx": ncx(("Start", "a.xhtml"))}
    assert read_book(write_epub(tmp_path, files)).layout.toc == []
