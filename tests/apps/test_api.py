"""`serve` as other programs meet it: through the stock `openai` and `mcp` clients, and as JSON."""

import asyncio
import json
import socket
import time
from urllib.parse import urlparse

import httpx
import openai
import pytest

pytest.importorskip("playwright", reason="It needs the dev extra")

from alexandria_apps.web.access import Access

from tests.apps.serving import serving, with_a_model
from tests.mock_llm import MockLLM, Scripted
from tests.texts import OYSTERS

pytestmark = pytest.mark.slow

PASSWORD, GUEST = "open sesame", "ana's own words"
OWNER = {"Authorization": f"Bearer {PASSWORD}"}
MUD = "Every tide that enters the Spill brings a little mud"


@pytest.fixture(scope="module")
def paid():
    server = MockLLM()
    yield server
    server.close()


@pytest.fixture
def model(paid):
    paid.script.clear()
    paid.requests.clear()
    return paid


@pytest.fixture(scope="module")
def library(tmp_path_factory, sample_files, embedder, paid):
    with with_a_model(tmp_path_factory.mktemp("api"), embedder, paid) as library:
        library.ingest(sample_files)
        yield library


@pytest.fixture(scope="module")
def url(library, tmp_path_factory):
    with serving(library, tmp_path_factory.mktemp("home"), Access(password=PASSWORD, guests={"ana": GUEST})) as url:
        yield url


@pytest.fixture
def client(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key=PASSWORD, max_retries=0) as client:
        yield client


def chat(client, *texts, system=None):
    messages = [{"role": ("user", "assistant")[index % 2], "content": each} for index, each in enumerate(texts)]
    opening = [{"role": "system", "content": system}] if system else []
    return client.chat.completions.create(model="alexandria", messages=opening + messages).choices[0].message.content


def post(url, route, headers=OWNER, **body):
    return httpx.post(f"{url}/api/{route}", json=body, headers=headers, timeout=120)


def test_an_answer_is_the_same_streamed_or_whole_and_ends_with_its_checks_and_sources(client, model):
    model.script += [f'It says "{MUD}" [1], and "made of cheese" [1].'] * 2
    question = "What does every tide that enters the Spill bring?"
    assert [each.id for each in client.models.list()] == ["alexandria"]
    whole = chat(client, question)
    assert f"✓ Verified: “{MUD}”" in whole and "✗ Not found: “made of cheese”" in whole
    assert "**Sources**\n\n[1] The Scour" in whole

    asked = {"model": "alexandria", "messages": [{"role": "user", "content": [{"type": "text", "text": question}]}]}
    *chunks, last = client.chat.completions.create(**asked, stream=True, stream_options={"include_usage": True})
    assert "".join(each.choices[0].delta.content or "" for each in chunks) == whole
    assert chunks[-1].choices[0].finish_reason == "stop" and last.usage.total_tokens


def test_a_follow_up_has_the_earlier_answer_without_our_ending(client, model):
    chat(client, OYSTERS, chat(client, OYSTERS), "And why was that?")
    sent = json.dumps(model.requests[-1])
    assert OYSTERS in sent and "**Sources**" not in sent


def test_with_no_model_the_answer_is_the_cited_passages(sample_library, tmp_path):
    with serving(sample_library, tmp_path) as url, openai.OpenAI(base_url=f"{url}/v1", api_key="any") as client:
        assert chat(client, OYSTERS).count("\n> ") >= 3


def test_nothing_in_an_answer_makes_a_client_fetch_an_address(client, model):
    from markdown_it import MarkdownIt

    model.script.append("See ![x](/a.png), <img src=/b.png> and [c](/c) \\<img src=/d> [1].\n\n[1]: /e")
    page = MarkdownIt().render(chat(client, OYSTERS))
    assert "<img" not in page and "<a " not in page


@pytest.mark.parametrize(
    ("program", "title"), [("calibre", ""), ("koreader", ""), ("calibre", "SCOUR"), ("calibre", "Der Kolk")]
)
def test_nothing_after_the_selection_in_the_open_book_is_used(client, library, model, program, title):
    book, question = library.book("scour"), "What does every tide that enters the Spill bring?"
    place = library.quote("in fact a nursery")[0]
    selected = place["before"].split(" ", 1)[1] + place["text"]
    title, author = title or book["book_title"], book["author"]
    if program == "calibre":
        system = f"I am currently reading the book: {title} by {author}. I have some questions about content from it."
        answer = chat(client, f"{question}\n\n------\n\nText to analyze: {selected}", system=system)
    else:
        about = f"I have a question about the following highlighted text: {selected}"
        opening = {"role": "user", "content": f"I'm reading something titled '{title}' by {author}. {about}"}
        messages = [opening, {"role": "user", "content": question}]
        answer = client.chat.completions.create(model="alexandria", messages=messages).choices[0].message.content
    sent = " ".join(" ".join(model.prompts).split())
    assert "Spoiler limit" in answer and "in fact a nursery" in sent
    assert "brings a little mud" not in sent + answer and " ".join(place["after"].split()[1:8]) not in sent


def test_a_selection_that_is_not_found_leaves_the_open_book_out(client, library, model):
    system = f"I am currently reading the book: {library.book('scour')['book_title']} by Someone."
    answer = chat(client, f"{OYSTERS}\n\nText to analyze: words of quite another edition", system=system)
    assert "spoil nothing" in answer and "nursery" not in answer + "".join(model.prompts)


def test_failures_come_as_the_client_expects_them(client, url):
    with pytest.raises(openai.NotFoundError, match="Choose 'alexandria'"):
        client.chat.completions.create(model="another", messages=[{"role": "user", "content": OYSTERS}])
    with pytest.raises(openai.BadRequestError, match="10,000"):
        chat(client, "why " * 3000)
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="a wrong one").models.list()


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/api/ask", "/mcp"])
def test_one_guard_is_before_every_route(url, path, sample_library, tmp_path):
    def status(at=url, headers=OWNER, **options):
        return httpx.post(at + path, headers=headers, **options).status_code

    assert status(headers={}) == 401
    assert status(headers=OWNER | {"Origin": "http://localhost:1"}) == 403
    assert status(headers=OWNER | {"Content-Type": "application/json"}, content=iter([b"{}"])) == 411
    assert status(content=b" " * 4_000_001) == 413
    with serving(sample_library, tmp_path) as unlocked:
        assert status(unlocked, {"Host": "elsewhere.invalid"}) == 403


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": OYSTERS}], "stream": True}),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": OYSTERS}]}),
        ("/api/ask", {"question": OYSTERS}),
    ],
)
def test_a_client_that_hangs_up_stops_the_paid_call(url, model, path, body):
    content = json.dumps(body)
    model.hung_up.clear()
    model.script.append(Scripted(never_ends=True))
    head = f"Host: localhost\r\nAuthorization: Bearer {PASSWORD}\r\nContent-Type: application/json"
    with socket.create_connection(("127.0.0.1", urlparse(url).port)) as line:
        line.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode())
        while model.script:
            time.sleep(0.05)
    assert model.hung_up.wait(60)


def test_the_json_routes_give_what_python_gives(url, library, model):
    found = post(url, "search", question=OYSTERS, max_context_tokens=900, book="scour").json()
    assert found["context"] == library.search(OYSTERS, max_context_tokens=900, book="scour").context
    assert post(url, "ask", question=OYSTERS).json()["answer"] == "Because of the silt [1]."
    assert (
        post(url, "survey", question="oysters", books=1, dry_run=True)
        .json()["rows"][0]["book_title"]
        .startswith("The Scour")
    )
    assert post(url, "concordance", words="mud").json()["total"] == library.concordance("mud").total
    assert post(url, "check", text=f'It says "{MUD}".', dry_run=True).json()["quotations"][0]["status"] == "verified"
    assert httpx.get(f"{url}/api/books", headers=OWNER).json() == library.books()

    schema = httpx.get(f"{url}/api/openapi.json", headers=OWNER).json()
    assert set(schema["paths"]) == {"/search", "/ask", "/survey", "/concordance", "/check", "/books"}
    assert set(found) <= set(schema["components"]["schemas"]["RAGResult"]["properties"]) | {
        "sources",
        "cited",
        "spent",
        "searched_for",
        "incomplete_sections",
    }


def test_a_wrong_argument_is_refused_by_name(url):
    assert "autor" in post(url, "search", question=OYSTERS, autor="Marsh").json()["error"]["message"]
    assert post(url, "search", question=OYSTERS, book="Dune").status_code == 404


def test_a_guest_asks_but_learns_nothing_of_the_owners_desk(url):
    guest = {"Authorization": f"Bearer {GUEST}"}
    assert post(url, "search", guest, question=OYSTERS).json()["results"]
    assert post(url, "search", guest, question=OYSTERS, highlighted=True).status_code == 400
    assert httpx.post(f"{url}/mcp", headers=guest).status_code == 403


def test_the_stock_mcp_client_searches_over_http(url):
    pytest.importorskip("mcp")
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client
    from mcp.shared._httpx_utils import create_mcp_http_client

    async def use():
        async with (
            create_mcp_http_client(OWNER) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            calls = [{}, {"exclude_book": "scour"}, {"autor": "Marsh"}]
            return [await client.call_tool("search", {"question": OYSTERS} | each) for each in calls]

    found, left_out, refused = asyncio.run(use())
    assert "nursery" in found.content[0].text and "nursery" not in left_out.content[0].text
    assert refused.is_error and "autor" in refused.content[0].text
