"""The web app on a loopback port, and a visitor who uses it in a real browser."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from alexandria_apps.web.access import Access
from alexandria_apps.web.server import create_app
from playwright.sync_api import expect

PATIENCE_MS = 120_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def serving(library, home, access=None, network=lambda app: app):
    app = network(create_app(library, access or Access(), home))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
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
        self.turn = page.locator(".turn").last
        self.sources = page.locator(".sources:visible .source")

    def send(self, question):
        expect(self.page.locator("#question .submit-button")).to_be_visible()
        box = self.page.get_by_placeholder("Ask why")
        box.fill(question)
        box.press("Enter")
        expect(box).to_be_empty()
        expect(self.turn.locator(".question")).to_have_text(question)

    def ask(self, question):
        self.send(question)
        self.wait_for_answer()

    def wait_for_answer(self):
        expect(self.turn.locator("> .meta")).to_be_visible()
        expect(self.page.get_by_role("button", name="Ask again")).to_be_enabled()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def upload(self, *files):
        self.click("Library", "tab")
        self.page.locator("input[type=file]").set_input_files(files)
        expect(self.page.locator(".file-preview .file")).to_have_count(len(files))
        self.click("Add to the library")


@contextmanager
def visiting(browser, url, **options):
    """The visit fails if the page logs an error, or asks for anything from another address."""
    problems = []
    with browser.new_context(viewport={"width": 1400, "height": 900}, reduced_motion="reduce", **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
        page.goto(url)
        expect(page.locator(".welcome")).to_be_visible()
        yield Visitor(page)
        assert problems == []
