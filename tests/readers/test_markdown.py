import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from alexandria_li.errors import ReadError
from alexandria_li.readers import read_book
from alexandria_li.readers.markdown import markdown_layout

PAGE = """---
title: Café queue
authors: [Ana, {name: Bo}]
tags: disk, storage
language: no
Severity: 1
params:
  service-owner: storage team
---

# QueueFull

Der Kunde möchte größere Bestellungen für das Café.

```sh
# not a heading
df -h
```
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="page.md", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return read_book(path)

    return read


def titles(text):
    return [heading.title for heading in markdown_layout(text).headings]


def blocks(text):
    return [text[start:end].strip() for start, end in markdown_layout(text).blocks]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_page_reads_the_same_however_it_was_saved(read, encoding, line_end):
    book = read(PAGE.replace("\n", line_end), encoding=encoding)
    assert book.text == PAGE[PAGE.index("# QueueFull") :]
    assert (book.title, book.author, book.language) == ("Café queue", "Ana & Bo", "no")
    assert (book.tags, book.severity, book.service_owner) == (["disk", "storage"], "1", "storage team")
    assert book.layout.headings == [(0, "QueueFull", 1)]


def test_toml_front_matter(read):
    book = read('+++\ntitle = "Disk"\ntags = ["a", "b"]\n[extra]\nseverity = "page"\n+++\nText.')
    assert (book.title, book.tags, book.severity, book.text) == ("Disk", ["a", "b"], "page", "Text.")


@pytest.mark.parametrize(
    "header",
    [
        "<!-- markdownlint-disable -->\n---\ntitle: Disk\nseverity: page\n---\n",
        '{\n  "title": "Disk",\n  "severity": "page"\n}\n',
        "Title: Disk\nSeverity: page\n",
    ],
)
def test_other_kinds_of_front_matter(read, header):
    book = read(f"{header}\nText.")
    assert (book.title, book.severity) == ("Disk", "page")


def test_broken_front_matter_keeps_its_text_and_its_plain_fields(read):
    text = "---\ntitle: Disk: full\nseverity: high\n---\n# Disk\n\nText."
    book = read(text)
    assert (book.text, book.title, book.severity) == (text, "Disk: full", "high")
    assert [heading.title for heading in book.layout.headings] == ["Disk"]
    assert "front matter" in book.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: Never closed\n\nText.",
        "---\n\nWords between two rules.\n\n---\nText.",
        "---\n# A heading\n---\nText.",
        "---\nRead this first: it matters.\n---\nText.",
    ],
)
def test_what_only_looks_like_front_matter_is_text(read, text):
    assert read(text).text == text


def test_front_matter_alone_is_refused(read):
    with pytest.raises(ReadError, match="front matter but no text"):
        read("---\ntitle: node\n---\n\n")


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("a.md", "Disk *full*\n====\n\nText.", "Disk full"),
        ("disk_is-full.md", "## Meaning\n\nText.", "Disk is full"),
        ("KubePodDown.md", "Text.", "KubePodDown"),
        ("storage/index.md", "Text.", "Storage"),
        ("storage/_index.de.md", "Text.", "Storage"),
        ("storage/README.md", '<h1 align="center">\n  Our <b>disks</b>\n</h1>\n\nText.', "Our disks"),
        ("voyage.md", "# Chapter 1\n\nText.\n\n# Chapter 2\n\nText.", "Voyage"),
        ("a.md", "---\ntitle: [Tides, A Subtitle]\n---\nText.", "Tides"),
        ("disk-full.md", "# Summary\n\nText.\n\n# Impact\n\nText.", "Disk full"),
    ],
)
def test_titles(read, name, text, title):
    assert read(text, name).title == title


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("## **Bold** and `__code__` ~~old~~ ##", "Bold and __code__ old"),
        ("## [Link](a.md) ![badge](b.svg) &amp; more {#anchor}", "Link & more"),
        ('## See [Disk]({{< ref "./disk.md" >}})', "See Disk"),
        ('## <a name="x"></a>Drain <node> for max_series_limit', "Drain <node> for max_series_limit"),
        ("## [Disk][1]\n\n[1]: disk.md", "Disk"),
        ("Two\nlines\n---", "Two lines"),
    ],
)
def test_markup_is_left_out_of_headings(line, title):
    assert titles(line) == [title]


@pytest.mark.parametrize(
    ("before", "block", "after"),
    [
        ("- Run:\n\n  ", "```\n  # note\n  ls\n  ```", ""),
        ("1. Run:\n   ", "```sh\n# note\ndf -h\n   ```", "\n2. Read it."),
        ("", "~~~\n# note\n```\n~~~", ""),
        ("", "````md\n```\n# note\n```\n````", ""),
        ('!!! warning "Care"\n\n    ', "```\n    # note\n    ```", ""),
        ("<details>\n<summary>More</summary>\n", "```\nls\n\n# note\n```", "\n</details>"),
        ("Run:\n", "{{< highlight sh >}}\n# note\n\nls\n{{< /highlight >}}", ""),
        ("", "<pre>\n# note\n\nls\n</pre>", ""),
        ("", "<table>\n<tr><td>a</td></tr>\n\n<tr><td>b</td></tr>\n</table>", ""),
        ("<!--\n\n# note\n\n-->\n", "| a | b |\n| - | - |\n| 1 | 2 |", ""),
        ("", "1. Stop it.\n\n```\n# note\n```\n\n2. Start it.", ""),
    ],
)
def test_blocks_are_found_and_hold_no_heading(before, block, after):
    text = f"# Top\n\n{before}{block}{after}\n\n## Next\n"
    assert titles(text) == ["Top", "Next"]
    assert block in blocks(text)


def test_headings_that_are_typed_loosely_count_and_tags_do_not():
    text = "#Disk full\n\nText.\n##Fix\n\n##\N{NO-BREAK SPACE}Escalate\n\n#ops\n\n#Ops team #disk\n\n#5 failed"
    assert titles(text) == ["Disk full", "Fix", "Escalate"]


def test_a_sentence_above_a_rule_is_no_heading():
    assert titles("# Top\n\nCall the engineer first.\n---\n## Next") == ["Top", "Next"]


def test_a_heading_right_under_html_counts():
    assert titles('<div class="x">\n## One\n<table>\n## Two') == ["One", "Two"]


def test_deep_lists_do_not_hide_what_follows():
    assert titles("".join(f"{'  ' * depth}- a\n" for depth in range(15)) + "\n# End") == ["End"]


SCRAPS = st.sampled_from(
    [
        *(
            "\n",
            "\n",
            "\n\n",
            "\r",
            "\r\n",
            " ",
            "    ",
            "\t",
            "# ",
            "```",
            "~~~",
            "---",
            "+++",
            "===",
            "1. ",
        ),
        *(
            "2. ",
            "- ",
            "> ",
            "|",
            "a",
            "a: ",
            "a = ",
            "[",
            "]",
            "*a",
            "&a ",
            "!!! ",
            "??? note",
            '"',
            "<pre>",
        ),
        *(
            "</pre>",
            "<h2>",
            "</h2>",
            "<!--",
            "-->",
            "{{< code >}}",
            "{{< /code >}}",
            "\0",
            "\x0c",
            "\u2028",
            "é",
        ),
    ]
)


@given(st.lists(SCRAPS, max_size=60).map("".join))
@example("!!! \n")
@example("> <pre>\n\n</pre>")
def test_any_text_has_a_layout_within_it(text):
    layout = markdown_layout(text)
    offsets = [heading.offset for heading in layout.headings]
    assert offsets == sorted(set(offsets)) and all(offset < len(text) for offset in offsets)
    assert all(0 <= start < end <= len(text) for start, end in layout.blocks)


def test_a_fence_that_is_never_closed_ends_at_the_next_subheading_with_a_warning(read):
    book = read("---\ntitle: Disk\n---\n\n## Check\n\n```sh\ndf -h\n\n# a comment\ndu\n\n## Fix\n\nDelete the logs.\n")
    assert [heading.title for heading in book.layout.headings] == ["Check", "Fix"]
    assert [book.text[start:end] for start, end in book.layout.blocks] == ["```sh\ndf -h\n\n# a comment\ndu\n\n"]
    assert "line 7 is never closed" in book.warnings[0]


def test_a_fence_left_open_is_not_closed_by_that_of_a_later_block(read):
    book = read("## Check\n\n```sh\ndf -h\n\n## Fix\n\n```sh\nrm old.log\n```\n\n## Verify\n")
    assert [heading.title for heading in book.layout.headings] == ["Check", "Fix", "Verify"]
    assert len(book.layout.blocks) == 2 and "line 3" in book.warnings[0]


@pytest.mark.parametrize("block", ["```sh\n\n## Loud comment\n```", "````md\n\n## Sample\n\n```sh\nls\n```\n````"])
def test_a_closed_fence_keeps_its_hash_lines(read, block):
    book = read(f"## Check\n\n{block}\n")
    assert (len(book.layout.headings), book.warnings) == (1, [])


@pytest.mark.parametrize("picture", ["![Dial](data:image/png;base64,{})", '<img src="data:image/png;base64,{}">'])
@pytest.mark.parametrize(
    "data", ["iVBO+/w0" * 500 + "==", ("iVBO+/w0" * 9 + "\n") * 50 + "iVBO=="], ids=["", "wrapped"]
)
def test_an_inline_picture_leaves_no_data(read, picture, data):
    text = read(f"# Dial\n\n{picture.format(data)}\n\nTurn it.").text
    assert text == f"# Dial\n\n{picture.replace('data:image/png;base64,{}', '')}\n\nTurn it."
