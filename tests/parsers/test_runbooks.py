import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core.schema import Document

from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.readers.documents import BookReader, to_book
from tests.parsers.trees import at_level, checked_tree


def note(tokens):
    return "".join(f"Check that disk {n} has room for logs. " for n in range(tokens // 10)) + "\n\n"


def code(tokens):
    return "```sh\n" + "".join(f"# Part {n}. Wait.\nls -l /var\n\n" for n in range(tokens // 13)) + "```\n\n"


def table(tokens):
    return "| Host | Use |\n| - | - |\n" + "".join(f"| db{n} | Logs. Keep it. |\n" for n in range(tokens // 11)) + "\n"


def steps(tokens):
    return "".join(f"{n + 1}. Drain the next node. Wait for it.\n" for n in range(tokens // 12)) + "\n"


def sections_of(document):
    # One chapter, so that what is tested is the cutting of sections.
    parser = HierarchyNodeParser(min_chapter_tokens=100_000)
    if isinstance(document, str):
        document = Document(text=document, metadata={"file_name": "runbook.md"})
    return at_level("section", checked_tree(parser, document))


def first_lines(sections):
    return [section["text"].split("\n")[0] for section in sections]


def cut_blocks(document, sections):
    """The blocks that would fit a section, yet are in none."""
    blocks = (document.text[start:end].strip() for start, end in to_book(document).layout.blocks)
    return [
        block
        for block in blocks
        if count_tokens(block) <= 900 and not any(block in section["text"] for section in sections)
    ]


def test_small_siblings_merge():
    sections = sections_of("".join(f"## {name}\n\n{note(250)}" for name in "ABCD"))
    assert first_lines(sections) == ["## A", "## C"]


def test_a_long_topic_splits_at_its_subheadings_which_point_to_their_parent():
    text = f"# Disks\n\n{note(450)}## Full\n\n{note(450)}### Find\n\n{note(500)}### Free\n\n{note(1400)}"
    disks, full, find, free, rest = sections = sections_of(text)
    assert first_lines(sections[:4]) == ["# Disks", "## Full", "### Find", "### Free"]
    assert find["breadcrumbs"] == ["Disks", "Full", "Find"]
    assert rest["breadcrumbs"] == free["breadcrumbs"] == ["Disks", "Full", "Free"]
    parents = [section["parent_section_id"] for section in sections]
    assert parents == [None, disks["id"], full["id"], full["id"], free["id"]]


def test_a_topic_that_fits_is_not_cut_to_fill_up_its_neighbour():
    assert first_lines(sections_of(f"## A\n\n{note(300)}## B\n\n{note(400)}{note(400)}")) == ["## A", "## B"]


def test_a_heading_stays_with_the_long_block_under_it():
    payloads = checked_tree(HierarchyNodeParser(), Document(text=f"## A\n\n{note(450)}## B\n\n{code(800)}"))
    assert first_lines(at_level("section", payloads)) == ["## A", "## B"]
    assert all(passage["token_count"] > 20 for passage in at_level("child", payloads))


def test_a_block_over_the_limit_is_cut_between_lines():
    sections = sections_of(f"# Script\n\n{code(2500)}")
    assert len(sections) > 2
    assert all(section["text"].endswith("\n") and section["token_count"] <= 900 for section in sections)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "## Topic\n\n", "### Detail\n", "Run this:\n\n"]),
            st.sampled_from([note, code, table, steps]),
            st.sampled_from([30, 150, 240, 500, 880, 1200]),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_no_block_that_fits_is_ever_cut(parts):
    text = "".join(lead + kind(tokens) for lead, kind, tokens in parts)
    document = Document(text=text, metadata={"file_name": "runbook.md"})
    sections = sections_of(document)
    assert cut_blocks(document, sections) == []
    assert max(section["token_count"] for section in sections) <= 910  # A heading may ride with its block.


def test_a_long_page_without_headings_is_not_cut_into_chapters_inside_a_block():
    document = Document(text="".join(note(20) + code(700 + n * 13) for n in range(12)), metadata={"file_name": "a.md"})
    payloads = checked_tree(HierarchyNodeParser(), document)
    assert len(at_level("parent", payloads)) > 1
    assert cut_blocks(document, at_level("section", payloads)) == []


def test_an_abstract_names_each_topic_without_markup_or_code(tmp_path):
    topics = (f"## {name}\nThe [**{name}** alert](a.md) fired.\n\n{note(200)}{code(60)}" for name in ("Disk", "Memory"))
    (tmp_path / "alerts.md").write_text("---\nseverity: page\nservice_owner: storage\n---\n" + "".join(topics))
    payloads = checked_tree(HierarchyNodeParser(), *BookReader().load_data(tmp_path / "alerts.md"))
    [section], [abstract] = at_level("section", payloads), at_level("abstract", payloads)
    assert section["abstract"].startswith("Disk: The Disk alert fired.")
    assert "Memory: The Memory alert fired." in section["abstract"] and "ls -l" not in section["abstract"]
    assert (abstract["text"], abstract["section_id"]) == (section["abstract"], section["id"])
    assert {(each["severity"], each["service_owner"]) for each in payloads} == {("page", "storage")}


@pytest.mark.parametrize("collection", ["cortex", "pagerduty"])
def test_real_runbooks_keep_to_the_band(corpus, collection):
    sizes = []
    for document in BookReader().load_data((corpus / "runbooks" / collection).rglob("*.md")):
        sections = at_level("section", checked_tree(HierarchyNodeParser(), document))
        assert cut_blocks(document, sections) == []
        assert all(count_tokens(each["abstract"]) >= 100 for each in sections if each["token_count"] >= 400)
        if count_tokens(document.text) > 400:
            sizes += [count_tokens(section["text"]) for section in sections]
    assert len(sizes) > 15
    assert sum(400 <= size <= 900 for size in sizes) >= 0.8 * len(sizes)
