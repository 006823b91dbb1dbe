import pytest

from alexandria_li.readers import read_book

pytestmark = pytest.mark.platform  # libxml2 has other limits on Windows.


@pytest.fixture
def read(tmp_path):
    def read(markup, encoding="utf-8"):
        path = tmp_path / "page.html"
        path.write_bytes(markup.encode(encoding))
        return read_book(path)

    return read


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p><span>O</span>nce <i>more</i>.</p><p>Then</p>", "Once more.\n\nThen"),
        ('<p><img alt="O" src="o.png">nce,\n   more&nbsp;lib&shy;rary</p>', "Once, more library"),
        ("<ruby>山<rp>(</rp><rt>やま</rt><rp>)</rp></ruby>道", "山道"),
        ("<p>天地之\n數</p>", "天地之數"),
        ('<p dir="rtl">שלום <b>עולם</b></p>', "שלום עולם"),
        ('<p>in 1914<a epub:type="noteref">2</a>, x<sup>2</sup></p>', "in 1914, x²"),
        (
            '<p>It fell.<sup><a href="#n">3</a></sup> Then<a href="n.html#n">[4]</a> rose.</p>',
            "It fell. Then rose.",
        ),
        (
            '<p>See figure <a href="#f">3</a>, the 1<sup>st</sup> of H<sub>2</sub>O.</p>',
            "See figure 3, the 1st of H2O.",
        ),
        ("<p>Line one,<br/>line two.<br><br>Next.</p>", "Line one,\nline two.\n\nNext."),
        ('<div class="stanza"><div>Ebb,</div><div>flow.</div></div><p>End.</p>', "Ebb,\nflow.\n\nEnd."),
        ('<p>Ebb,<span class="linenum">5</span></p>', "Ebb, [5]"),
        ('<table><tr><td epub:type="z3998:persona">Mate</td><td><p>Aye.</p></td></tr></table>', "Mate: Aye."),
        ("<table><tr><th>Port<th>Depth<tr><td><p>Rab</p><td>9</table>", "Port | Depth\nRab | 9"),
        ("<table><tr><td><h2>Title</h2><p>One.</p><p>Two.</p></table>", "Title\n\nOne.\n\nTwo."),
        ("<ul><li>rope<li>sail</ul>", "rope\nsail"),
        ('<ol start="3"><li><p>Stop.<ol><li>Gently.</ol><li value="7">Go.</ol>', "3. Stop.\n\n1. Gently.\n\n7. Go."),
        ("<ol><li>(a) Stop.<li>(b) Go.</ol>", "(a) Stop.\n(b) Go."),
        ('<ol><li><a href="#a">Ebb</a><li><a href="#b">Flood</a></ol>', "Ebb\nFlood"),
        (
            "<p>Run:</p><pre>\nif a:\n    <b>go</b>  now\n</pre><p>End.</p>",
            "Run:\n\nif a:\n    go  now\n\nEnd.",
        ),
        ("<script>x()</script><style>p{}</style><p>A<!-- no -->B <![CDATA[1<2]]></p>", "AB 1<2"),
        ("<title/><script/><p>Kept.</p></body></html><p>Also.</p>", "Kept.\n\nAlso."),
        ("<p>So <math alttext='a/b'></math>.</p>", "So a/b."),
        ("<math alttext='No text available'><mi>q</mi><mo>=</mo><mn>7</mn></math>", "q = 7"),
        (
            "<math><mfrac><mrow><mn>1</mn><mo>+</mo><msqrt><mn>5</mn></msqrt></mrow><mn>2</mn></mfrac></math>",
            "(1+√5)/2",
        ),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2(1/2)"),
        ("<math><msup><mi>r</mi><mn>2</mn></msup><msub><mi>x</mi><mi>i</mi></msub><mi>y</mi></math>", "r²x_i y"),
        ("<math><mroot><mi>x</mi><mn>3</mn></mroot></math>", "x^(1/3)"),
        ("<p>For <del>10</del><ins>3</ins> hours, <s>not</s>.</p>", "For ~~10~~ 3 hours, ~~not~~."),
        ('<p>The lamp is lit.</p><p hidden>No.</p><p style="DISPLAY: none">No.</p>', "The lamp is lit."),
        ("<div hidden><p>A script shows this page.</p></div>", "A script shows this page."),
        ("<h2><span>IV</span><span>Ebb</span></h2><p><b>12</b>Then C<sub>2</sub>Cl</p>", "IV Ebb\n\n12 Then C2Cl"),
        ("<h2><span>E</span>BB <span>I</span>N</h2>", "EBB IN"),
        (
            '<table><tr><th><th>Day<th>Night<tr><td rowspan="2">Rab<td>1<td>2<tr><td><td>4<tr><td colspan="2">All<td>6',
            "| Day | Night\nRab | 1 | 2\nRab | | 4\nAll | | 6",
        ),
        ("<font>" * 600 + "Never closed.", "Never closed."),
    ],
    ids=lambda value: value[:30],
)
def test_markup_becomes_the_text_that_a_reader_sees(read, markup, text):
    assert read(markup).text == text


@pytest.mark.parametrize(
    "note",
    [
        '<aside epub:type="footnote" id="n">2. A guess.</aside>',
        '<div class="footnote"><p>2. A guess. <a class="footnote-back" href="#r">↩</a></p></div>',
        '<p><a id="n" href="#r">2.</a> A guess.</p>',
    ],
)
def test_a_note_is_kept_apart_from_the_prose_with_its_page(read, note):
    page = '<span epub:type="pagebreak" title="{}"/>'.format
    book = read(f'{page(7)}<p>In 1914<a id="r" href="#n"><sup>2</sup></a> it</p>{note}{page(8)}<p>began.</p>')
    ((start, end, matter),) = book.layout.matter
    assert (book.text[:start], book.text[start:end], matter) == (
        "In 1914 it\n\nbegan.\n\n",
        "2. A guess.",
        "notes",
    )
    assert book.layout.pages[-1] == (start, 7)


def test_page_numbers_leave_the_text_and_mark_the_place(read):
    book = read('<p>The tide <span class="pagenum"><a id="Page_12">[Pg 12]</a></span>turned.</p>')
    assert (book.text, book.layout.pages) == ("The tide turned.", [(9, 12)])


def test_headings_and_blocks_are_marked(read):
    book = read("<hgroup><h2>IV</h2><p>The Bar</p></hgroup><h3>Low<br>water</h3><pre>a\nb</pre><p>End.</p>")
    assert book.layout.headings == [(0, "IV: The Bar", 2), (book.text.index("Low"), "Low water", 3)]
    assert [book.text[start:end] for start, end in book.layout.blocks] == ["a\nb"]


def test_the_head_names_title_author_and_language(read):
    book = read('<html lang="de-AT"><head><title>Ebbe</title><meta name="DC.Creator" content="Eva"></head>Text')
    assert (book.title, book.author, book.language) == ("Ebbe", "Eva", "de")


@pytest.mark.parametrize(
    ("declaration", "encoding", "text"),
    [
        ('<meta charset="gb2312">', "gb2312", "潮水退了。"),
        ('<meta charset="iso-8859-1">', "cp1252", "“café”"),
        ('<meta charset="iso-8859-1">', "utf-8", "“café”"),
        ('<meta charset="utf-8">', "cp1252", "Un café noir."),
        ('<meta charset="utf-16">', "cp1252", "Un café noir."),
        ('<?xml version="1.0" encoding="iso-8859-2"?>', "iso-8859-2", "može"),
        ('<?xml version="1.0" encoding="utf-16"?>', "utf-16", "može"),
    ],
)
def test_a_declared_encoding_is_used_unless_the_bytes_disagree(read, declaration, encoding, text):
    assert read(f"{declaration}<p>{text}</p>", encoding).text == text
