"""Speaker's Corner in Chromium. Each visit also checks that there is no console error and no outside request."""

import asyncio
import re
import shutil
import threading
import uuid

import pytest
from alexandria_apps.web.access import Access
from playwright.sync_api import expect, sync_playwright

from alexandria_li import AlexandriaSettings, Library
from alexandria_li.stores.points import Point
from tests.apps.serving import PATIENCE_MS, serving, visiting
from tests.mock_llm import MODEL, MockLLM, Scripted

OYSTERS = "Why did the oysters of Marlhaven disappear?"
# Addresses are the app's own, so that even a failing test asks nothing of another machine.
LIVELY = '<img src="/lively.png" onerror="document.title=1"> ![x](/lively.png) <form><input></form> ${1+1} {{x}}'
BEES = "Bees swarm in May because the hive is crowded, and the old queen leaves with half of the workers."


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture(scope="module")
def model():
    server = MockLLM()
    yield server
    server.close()


@pytest.fixture(scope="module")
def app_with_model(tmp_path_factory, sample_files, embedder, model):
    home = tmp_path_factory.mktemp("web")
    settings = AlexandriaSettings(alexandria_llm_base_url=model.url, alexandria_llm_model=MODEL)
    with Library.open(home, embed_model=embedder, settings=settings) as library:
        library.ingest(sample_files)
        with serving(library, home) as url:
            yield url


def test_comprehensive_shows_siblings_and_settings_outlive_the_server(browser, sample_library, tmp_path):
    with serving(sample_library, tmp_path) as url, visiting(browser, url) as visitor:
        page, first = visitor.page, visitor.sources.first
        visitor.ask(OYSTERS)
        expect(visitor.turn).to_contain_text("OPENROUTER_API_KEY")
        expect(visitor.turn.locator(".passage").first).to_contain_text("oyster")
        expect(first.locator("mark.best")).to_be_visible()
        expect(page.locator(".source[open]")).to_have_count(1)
        expect(page.locator(".sibling")).to_have_count(0)
        expect(page.get_by_text("Sibling window")).to_be_hidden()

        page.get_by_text("Comprehensive").click()
        expect(page.get_by_text("Sibling window")).to_be_visible()
        visitor.click("Ask again")
        expect(first.locator(".sibling").first).to_be_visible()

        match = first.locator("mark.best").text_content()
        visitor.click("Read the whole chapter")
        expect(page.locator("#reader mark")).to_have_text(match)
        visitor.click("Close")

        page.get_by_label("Show context hierarchy").uncheck()
        expect(page.locator(".sibling, .margin")).to_have_count(0)
        page.get_by_label("Book", exact=True).press_sequentially("fail")
        page.get_by_role("option", name="Orders database failover").click()
        visitor.ask("How do I promote the replica?")
        expect(visitor.turn).to_contain_text("only in Orders database failover")

        visitor.click("Health", "tab")
        expect(page.locator("#health")).to_contain_text("The hierarchy is sound")
        expect(page.locator("#health")).to_contain_text("Whole search")

    with serving(sample_library, tmp_path) as url, visiting(browser, url) as visitor:
        expect(visitor.page.get_by_role("radio", name="Comprehensive")).to_be_checked()
        expect(visitor.page.get_by_text("Sibling window")).to_be_visible()
        expect(visitor.page.get_by_label("Show context hierarchy")).not_to_be_checked()
        expect(visitor.page.locator("#sidebar")).to_contain_text("Orders database failover")


def test_a_legacy_collection_shows_sources_behind_a_login(browser, empty_library, embedder, tmp_path):
    empty_library.store.create(384)
    payload = {"text": BEES, "book_title": "The Hive", "author": "A. Keeper", "domain": "nature"}
    empty_library.store.upsert([Point(str(uuid.UUID(int=1)), payload, embedder.get_text_embedding(BEES))])
    login = {"username": "reader", "password": "open sesame"}
    with (
        serving(empty_library, tmp_path, Access(password=login["password"])) as url,
        visiting(browser, url, http_credentials=login) as visitor,
    ):
        visitor.page.get_by_text("Comprehensive").click()
        visitor.ask("Why do bees swarm?")
        expect(visitor.sources.first).to_contain_text(BEES)
        expect(visitor.sources.first).to_contain_text("legacy chunk")
        expect(visitor.page.get_by_role("alert")).to_have_count(0)


class LateGoodbye:
    """A network on which the end of Gradio's event stream arrives only after the reply to the next event."""

    def __init__(self):
        self.is_on, self.is_holding, self.has_replied = False, threading.Event(), False

    def around(self, app):
        async def delaying(scope, receive, send):
            async def send_late(message):
                if self.is_on and b'"close_stream"' in message.get("body", b""):
                    self.is_on = self.has_replied = False
                    self.is_holding.set()
                    for _ in range(200):  # Not for ever: the reply may have left just before.
                        if self.has_replied:
                            break
                        await asyncio.sleep(0.05)
                    await asyncio.sleep(0.5)
                await send(message)

            await app(scope, receive, send_late)
            self.has_replied |= scope.get("path", "").endswith("/queue/join")

        return delaying


def test_a_question_sent_just_as_the_event_stream_closes_is_answered(browser, sample_library, tmp_path):
    network = LateGoodbye()
    with serving(sample_library, tmp_path, network=network.around) as url, visiting(browser, url) as visitor:
        visitor.ask(OYSTERS)
        network.is_on = True
        visitor.click("New conversation")
        expect(visitor.page.locator(".welcome")).to_be_visible()
        assert network.is_holding.wait(PATIENCE_MS / 1000)
        visitor.ask("Why did the harbour silt up?")
        expect(visitor.sources.first).to_contain_text("harbour")


def test_upload_ask_summarize_and_remove_a_book_full_of_markup(browser, empty_library, tmp_path):
    book, broken = tmp_path / "bees.md", tmp_path / "broken.epub"
    book.write_text(f"---\ntitle: '{LIVELY}'\n---\n\n{BEES} `{LIVELY}`\n")
    broken.write_text("This is no archive.")
    with serving(empty_library, tmp_path / "home") as url, visiting(browser, url) as visitor:
        page = visitor.page
        expect(page.locator(".welcome")).to_contain_text("Your library is empty")
        visitor.upload(book, broken)
        expect(page.locator("#job")).to_contain_text("1 added, 0 updated, 0 unchanged, 1 failed")
        expect(page.locator("#job .error")).to_contain_text("broken.epub: ")
        page.locator(".book").click()
        expect(page.locator("#book h2")).to_have_text(LIVELY)
        visitor.click("Summarize by extraction")
        expect(page.locator(".pyramid")).to_contain_text("Bees swarm")

        visitor.click("Chat", "tab")
        visitor.ask(f"Why do bees swarm in May? {LIVELY}")
        expect(visitor.sources.first.locator("summary")).to_contain_text(LIVELY)
        expect(visitor.sources.first.locator(".excerpt")).to_contain_text(LIVELY)
        visitor.click("Read the whole chapter")
        expect(page.locator("#reader .prose")).to_contain_text(LIVELY)
        visitor.click("Close")
        visitor.click("Health", "tab")
        expect(page.locator("#health")).to_contain_text(LIVELY)
        expect(page.locator("img[src*=lively], .pane form, .pane input")).to_have_count(0)

        visitor.click("Library", "tab")
        visitor.click("Remove…")
        expect(page.locator("#prompt")).to_contain_text(LIVELY)
        assert len(empty_library.books()) == 1
        visitor.click("Remove the book")
        expect(page.locator("#books")).to_contain_text("no books yet")
    assert [file.name for file in (tmp_path / "home").rglob("*.*")] == ["bees.md"]


def test_an_answer_is_cited_checked_followed_up_and_exported(browser, app_with_model, model):
    model.script += [
        f'It was "in fact a nursery" [1], and "entirely made of cheese" [2] [99]. {LIVELY}',
        "They were burned for lime [1].",
        Scripted(status=402, error={"message": "No credit left", "code": 402}),
    ]
    with visiting(browser, app_with_model) as visitor:
        page = visitor.page
        visitor.ask(OYSTERS)
        expect(visitor.turn.locator(".answer")).to_contain_text(LIVELY)
        for verdict in (
            "Verified “in fact a nursery”",
            "Not found “entirely made of cheese”",
            "No such source",
        ):
            expect(visitor.turn.locator(".checks")).to_contain_text(verdict)

        visitor.ask("And what became of their shells?")
        assert "in fact a nursery" in model.requests[-1]["messages"][2]["content"]
        visitor.click("Source 2")
        expect(page.locator(".sources:visible h2")).to_contain_text(OYSTERS)
        expect(visitor.sources.nth(1).locator(".excerpt")).to_be_visible()

        visitor.ask("Why did the harbour silt up?")
        expect(visitor.turn.get_by_role("alert")).to_contain_text(re.compile("No credit left.*Add credit"))
        expect(page.locator(".sources:visible h2")).to_contain_text("harbour")
        expect(visitor.sources.first.locator("mark.best")).to_be_visible()

        with page.expect_download() as download:
            visitor.click("Export as Markdown")
        exported = download.value.path().read_text(encoding="utf-8")
        assert f"## {OYSTERS}" in exported
        assert r"**\[1\] The Scour" in exported
        visitor.click("New conversation")
        expect(page.locator(".welcome")).to_be_visible()

        model.script.append("It goes on [1]. " * 100)
        visitor.ask(OYSTERS)
        page.set_viewport_size({"width": 390, "height": 600})  # On a phone, nothing hides in a box that scrolls.
        assert page.locator("#transcript").evaluate("box => box.scrollHeight - box.clientHeight") <= 1


def test_an_answer_streams_and_stops_while_another_person_asks(browser, app_with_model, model):
    model.script += [Scripted("Slowly " * 3000 + "done", seconds_per_word=0.2), "Quickly [1]."]
    with visiting(browser, app_with_model) as first, visiting(browser, app_with_model) as second:
        first.send(OYSTERS)
        expect(first.turn.locator(".streaming")).to_contain_text("Slowly Slowly")
        second.ask("Why did the harbour silt up?")
        expect(second.page.locator(".answer")).to_have_text("Quickly 1.")

        first.click("Library", "tab")  # An upload while the event stream is open must not stall later events.
        first.page.locator("input[type=file]").set_input_files({"name": "a.md", "mimeType": "x/y", "buffer": b"Bees."})
        expect(first.page.locator(".file-preview .file")).to_have_count(1)
        first.click("Chat", "tab")
        first.page.locator("#question .stop-button").click()
        first.wait_for_answer()
        expect(first.turn).to_contain_text("Stopped.")
        expect(first.turn.locator(".answer")).not_to_contain_text("done")
        first.ask("Why did the harbour silt up?")


def test_written_summaries_wait_for_consent_and_leave_room_for_questions(browser, app_with_model, model):
    may_reply = threading.Event()

    def reply(prompt):
        if "Question:" in prompt:
            return "Because of the silt [1]."
        may_reply.wait(PATIENCE_MS / 1000)
        return "A town loses its harbour to the sand, and wins it back."

    model.reply, model.requests = reply, []
    with visiting(browser, app_with_model) as visitor:
        page = visitor.page
        visitor.click("Library", "tab")
        page.get_by_label("Search the list").fill("scour")
        expect(page.locator(".book")).to_have_count(1)
        page.locator(".book").click()
        visitor.click("Summarize with the LLM…")
        expect(page.locator("#prompt")).to_contain_text(re.compile(r"The Scour.* \d calls .* about \$0\.\d+"))
        assert model.requests == []

        visitor.click("Write the summaries")
        expect(page.locator("#job progress")).to_be_visible()
        visitor.click("Chat", "tab")
        visitor.ask("Why did the harbour silt up?")
        may_reply.set()
        visitor.click("Library", "tab")
        expect(page.locator("#contents")).to_contain_text(f"Written by {MODEL}")
        page.locator(".pyramid summary").first.click()
        visitor.click("Read section 1")
        expect(page.locator("#reader mark")).to_be_visible()
