import pytest

from alexandria_li.quotes.quotations import read_answer


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("Silt [1]. Mud [2, 4]; sand [5][7] and [8; 9].", [1, 2, 4, 5, 7, 8, 9]),
        ("Silt [1-3], mud [5–6, 9].", [1, 2, 3, 5, 6, 9]),
        ("Silt [Source 2], mud [^3], sand [4, p. 17], clay [5 and 6].", [2, 3, 4, 5, 6]),
        ("Silt【2†L7-L9】, mud (Source 3), sand [Source: 4] and clay (sources 5 and 6).", [2, 3, 4, 5, 6]),
        (r"Silt \[1\], mud [**2**], sand [3, §186], clay [4, Chapter 12], peat [6]–[8].", [1, 2, 3, 4, 6, 7, 8]),
        ("Two causes (1) and (2), with a source (see below).", []),
        ("因为泥沙【2】，还有潮水[3]所致。", [2, 3]),
        ("It silted up[2][3]. In 1902[4] it fell.", [2, 3, 4]),
        ("No source [0]. Backwards [3-1], or vast [5-900].", [0, 1, 3, 5, 900]),
        ("Read a[0], x[1], items[0]. Then grid[1][2] = argv[3] and my_list[4].", []),
        ("The silt[2], which the tide[3] brought (as NASA[4] and Mill's[5] say), **stayed[6]**.", [2, 3, 4, 5, 6]),
        ("Pass sys.argv[1] to print(rows[2]), or $args[3], or rows[4].name, or myList[5] here.", []),
        ("Use `[7]` or\n```\nx = [8]\n```\nas in [1].", [1]),
        ("In [1902] or [a] or [].", []),
        ("He wrote “as shown [12] above” [1].", [1]),
    ],
)
def test_citations(answer, cited):
    assert read_answer(answer)[1] == cited


@pytest.mark.parametrize("marks", ['""', "“”", "«»", "»«", "„“", "„”", "””", "「」", "『』", "‘’", "‚‘", "''", '“"'])
def test_every_kind_of_quotation_mark(marks):
    opening, closing = marks
    answer = f"She said {opening}the tide{closing} [1] and {opening}the mud{closing} [2]."
    assert read_answer(answer)[0] == [("the tide", [1]), ("the mud", [2])]


@pytest.mark.parametrize(
    ("answer", "quotations"),
    [
        ("“a “b” c” [1]", [("a “b” c", [1])]),
        ('"he said "no" to it" [1]', [('he said "no" to it', [1])]),
        ("“he said ‘no’” [1]", [("he said ‘no’", [1])]),
        ("‘it isn’t so’ [1]", [("it isn’t so", [1])]),
        ("Il dit « la mer » [1].", [("la mer", [1])]),
        ('他说"分久必合"[1]。', [("分久必合", [1])]),
        ("“run `ls` now” [1]", [("run `ls` now", [1])]),
        ("“the tide [2].”", [("the tide", [2])]),
        ("As [3] says:\n\n> the tide\n> came in\n\nSo.", [("the tide came in", [3])]),
        ("> the tide came in. [2]\n\nSo [1].", [("the tide came in.", [2])]),
        ("> the tide came in\n> — Askew [2]", [("the tide came in", [2])]),
        ("> “the tide\n> came in” (Askew) [2]", [("the tide came in", [2])]),
        ("A 6\" pipe and a 9\" one. It's the sailors' and the '90s kids' boat.", []),
        ('Run `echo "hi"` or\n```\n> echo "ho"\n```', []),
        ("Cut off: “the tide", []),
    ],
)
def test_what_is_quoted(answer, quotations):
    assert read_answer(answer)[0] == quotations


@pytest.mark.parametrize(
    ("answer", "credited"),
    [
        ("Frost came [1], and “x” [2].", [2]),
        ("According to [1], “x.” Then frost came [2].", [1]),
        ("Frost came [1]. She called it “x” in her speech [2, 3].", [2, 3]),
        ("She called it “x”. It froze [2].\n\nIt thawed [3].", [2]),
        ("It froze [1].\n\nShe called it “x”.\n\n[3] says it thawed.", []),
        ("It froze [1].\n\n“x”, she said.", []),
    ],
)
def test_which_source_a_quotation_is_credited_to(answer, credited):
    assert read_answer(answer)[0][0].credited == credited
