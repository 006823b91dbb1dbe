"""The MCP server, through the SDK's own client."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alexandria_apps.mcp_server import build_server
from mcp import Client, StdioServerParameters

from tests.texts import add_legacy

pytestmark = pytest.mark.slow


def run(coroutine):
    with ThreadPoolExecutor(1) as thread:  # Playwright may have a loop running in this one.
        return thread.submit(asyncio.run, coroutine).result()


def call(library, tool, **arguments):
    async def session():
        async with Client(build_server(library)) as client:
            return await client.call_tool(tool, arguments)

    result = run(session())
    return result.content[0].text if result.is_error else result.structured_content


@pytest.mark.platform
def test_the_command_serves_read_only_tools_over_stdio(sample_library):
    arguments = ["-m", "alexandria_apps.cli", "mcp", "--library", sample_library.location]

    async def session():
        command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(command) as client:
            found = await client.call_tool("search", {"question": "Why did the oysters disappear?"})
            return (await client.list_tools()).tools, found.structured_content

    tools, found = run(session())
    assert len(tools) == 15
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
    assert found["sources"][0]["label"].startswith("The Scour")
    assert 0 < found["tokens"] <= 4000


def test_a_source_and_a_quotation_lead_to_the_text_around_them(sample_library):
    source = call(sample_library, "search", question="Why did the oysters disappear?", mode="Precise")["sources"][0]
    around = call(sample_library, "read_around", node_id=source["node_id"], offset=source["offset"])
    assert source["text"][:200] in around["text"]

    (place,) = call(sample_library, "find_quotation", text="It was in fact a nursery")["places"]
    around = call(sample_library, "read_around", node_id=place["node_id"], offset=place["offset"], before=0, after=0)
    assert place["text"] in around["text"]
    assert call(sample_library, "find_quotation", text="entirely made of cheese") == {"places": []}


def test_reading_on_gives_a_chapter_once_and_whole(sample_library):
    node_id = call(sample_library, "outline", book="scour")["chapters"][1]["node_id"]
    text, offset = "", 0
    while offset is not None:
        part = call(sample_library, "read_around", node_id=node_id, offset=offset, before=0, after=1)
        text, offset = text + part["text"], part["next_offset"]
    assert text == sample_library.node(node_id)["full_text"]


def test_books_are_searched_and_paged(sample_library):
    assert call(sample_library, "list_books", words="POSTGRES")["total"] == 1
    page = call(sample_library, "list_books", limit=1, skip=3)
    assert (page["total"], [book["book_title"] for book in page["books"]]) == (
        4,
        ["TLS certificate rotation"],
    )


def test_legacy_books_are_listed(empty_library):
    add_legacy(empty_library, "Bee Lore", ["Bees swarm."])
    (book,) = call(empty_library, "list_books", words="elder")["books"]
    assert (book["book_title"], book["author"], book["legacy_chunks"]) == ("Bee Lore", "Ann Elder", 1)


def test_a_summary_leads_down_to_the_text(empty_library, sample_files):
    empty_library.ingest(sample_files / "the-scour.epub")
    apex = empty_library.summarize("scour").apex
    summary = call(empty_library, "book_summary", book="scour")
    assert (summary["text"], summary["model"]) == (apex, "extractive")
    while "summary_id" in summary["parts"][0]:
        summary = call(empty_library, "book_summary", book="scour", summary_id=summary["parts"][0]["summary_id"])
    section = summary["parts"][0]["node_id"]
    around = call(empty_library, "read_around", node_id=section, before=0, after=0)
    assert around["text"] == empty_library.node(section)["full_text"]


@pytest.mark.parametrize(
    ("tool", "arguments", "remedy"),
    [
        ("outline", {"book": "Moby Dick"}, "no book called"),
        ("book_summary", {"book": "scour"}, "alexandria summarize"),
        ("read_around", {"node_id": "nothing"}, "search again"),
        ("search", {"question": " "}, "The question is empty"),
        ("search", {"question": "Why?", "mode": "fast"}, "'precise'"),
    ],
)
def test_an_error_tells_the_assistant_what_to_do(sample_library, tool, arguments, remedy):
    assert remedy in call(sample_library, tool, **arguments)
