"""The web app on a loopback port, and a visitor who uses it in a real browser."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from alexandria_apps.web.access import Access
from alexandria_apps.web.server import create_app
from playwright.sync_api import expect

from alexandria_li import AlexandriaSettings, Library
from tests.mock_llm import MODEL

PATIENCE_MS = 120_000
WIDE, PHONE = {"width": 1400, "height": 900}, {"width": 390, "height": 700}

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def serving(library, home, access=None, port=0):
    app = create_app(library, access or Access(), home)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Visitor:
    def __init__(self, page):
        self.page = page
        self.box = page.get_by_placeholder("Ask why")
        self.turns = page.locator(".turn")
        self.turn = self.turns.last
        self.sources = page.locator("#sources .source")
        self.chips = page.locator("#filters .chip")
        self.reader = page.locator("#reader")
        self.trouble = page.locator("#trouble")

    def send(self, question):
        count = self.turns.count()
        self.box.fill(question)
        self.box.press("Enter")
        expect(self.turns).to_have_count(count + 1)
        expect(self.box).to_be_empty()

    def ask(self, question):
        self.send(question)
        self.wait_for_answer()

    def wait_for_answer(self):
        expect(self.page.locator(".turn.running")).to_have_count(0)
        expect(self.page.locator("#sources h2")).to_contain_text(self.turn.locator(".question").text_content())

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def choose(self, name, typed, option):
        self.page.get_by_label(name, exact=True).press_sequentially(typed)
        self.click(option, "option")
        self.box.focus()

    @contextmanager
    def saving(self, value, page=None):
        """Waits until a setting's new value has reached the server."""
        with (page or self.page).expect_response(lambda reply: f'"data":[{value}]' in (reply.request.post_data or "")):
            yield

    def upload(self, *files):
        self.click("Library", "tab")
        self.page.locator("input[type=file]").set_input_files(files)
        expect(self.page.locator(".file-preview .file")).to_have_count(len(files))
        self.click("Add to the library")

    def download(self, name, role="button"):
        with self.page.expect_download() as download:
            self.click(name, role)
        return download.value.path().read_text(encoding="utf-8")


@contextmanager
def visiting(browser, url, *, viewport=WIDE, has_refusals=False, **options):
    """The visit fails if the page logs an error, uses Gradio's queue, or asks for anything from another address."""
    problems = []

    def note_message(message):
        if message.type == "error" and not (has_refusals and "Failed to load resource" in message.text):
            problems.append(message.text)

    def note_request(request):
        if not request.url.startswith(url) or "/queue/" in request.url:
            problems.append(request.url)

    with browser.new_context(viewport=viewport, reduced_motion="reduce", **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", note_message)
        page.on("pageerror", problems.append)
        page.on("request", note_request)
        page.goto(url)
        expect(page.locator(".welcome")).to_be_visible()
        yield Visitor(page)
        assert problems == []


def with_a_model(folder, embedder, model):
    """A library whose settings name the mock server."""
    settings = AlexandriaSettings(
        alexandria_llm_base_url=model.url, alexandria_llm_model=MODEL, alexandria_effort="quick"
    )
    return Library.open(folder, embed_model=embedder, settings=settings)
