"""Speaker's Corner in Chromium. Each visit also checks that there is no console error and no outside request."""

import re
import shutil
import threading
from contextlib import ExitStack

import pytest

pytest.importorskip("playwright", reason="It needs the dev extra")

from alexandria_apps.web.access import Access
from playwright.sync_api import expect, sync_playwright

from tests.answers.shelf import shelve
from tests.answers.test_essays import DRAFT, FALSE, judging
from tests.answers.test_survey import reading
from tests.apps.serving import PATIENCE_MS, PHONE, serving, visiting, with_a_model
from tests.mock_llm import MODEL, Scripted
from tests.texts import OYSTERS, add_legacy, prose, write_book

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_workers")]

SILT = "Why did the harbour silt up?"
# Addresses are the app's own, so that even a failing test asks nothing of another machine.
LIVELY = '<img src="/lively.png" onerror="document.title=1"> ![x](/lively.png) <form id=lively></form> ${1+1} {{x}}'
BEES = "Bees swarm in May because the hive is crowded, and the old queen leaves with half of the workers."
ENDLESS = Scripted('It is "made of cheese" [1].' + " Slowly" * 3000 + " done", seconds_per_word=0.05)
PASSWORD = "open sesame"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture(scope="module")
def library(tmp_path_factory, sample_files, embedder, model):
    """The sample library, with a model."""
    with with_a_model(tmp_path_factory.mktemp("web"), embedder, model) as library:
        library.ingest(sample_files)
        yield library


@pytest.fixture(scope="module")
def shared_app(library, tmp_path_factory):
    guests = {name: f"{name} {PASSWORD}" for name in globals() if name.startswith("test_")}
    with serving(library, tmp_path_factory.mktemp("home"), Access(password=PASSWORD, guests=guests)) as url:
        yield url


@pytest.fixture
def visit(browser, shared_app, model, request):
    """Logs in under the test's name, and so with conversations and settings of its own."""
    model.script.clear()
    login = {"username": request.node.name, "password": f"{request.node.name} {PASSWORD}"}
    return lambda **options: visiting(browser, shared_app, http_credentials=login, **options)


def words_far_from_the_match(library):
    """Some from whichever end of the first source is further from its best match, at which a source opens."""
    found = library.search(OYSTERS)
    source, match = found.citations[0], next(each for each in found.results if each["citation"] == 1)
    is_start = match["start"] - source["start"] > source["end"] - match["end"]
    runs = re.findall(r"[a-z]+(?: [a-z]+){5}", source["text"])
    return runs[0 if is_start else -1]


def test_a_conversation_outlives_a_reload_a_dropped_connection_and_a_restart(browser, library, model, tmp_path):
    may_reply = threading.Event()
    model.script.clear()
    answer = f'The nursery: "{words_far_from_the_match(library)}" [1].'
    model.reply = lambda prompt: may_reply.wait(PATIENCE_MS / 1000) and answer
    with ExitStack() as server:
        url = server.enter_context(serving(library, tmp_path))
        with visiting(browser, url, has_refusals=True) as visitor:
            page = visitor.page
            visitor.send(OYSTERS)
            page.reload()
            expect(visitor.turn).to_contain_text("Writing…")
            # Only our own requests: if one of Gradio's fails while it loads, it reloads the page some time later.
            page.route("**/desk/**", lambda route: route.abort("internetdisconnected"))
            expect(visitor.trouble).to_contain_text("Trying again")
            may_reply.set()
            page.unroute("**/desk/**")
            expect(visitor.turn).to_contain_text("Verified")
            expect(visitor.trouble).to_be_hidden()

            model.script.append(ENDLESS)
            visitor.send(SILT)
            expect(visitor.turn).to_contain_text("Slowly")
            server.close()
            server.enter_context(serving(library, tmp_path, port=int(url.rpartition(":")[2])))
            expect(visitor.turn).to_contain_text("Stopped.")
            exported = visitor.download("Export")
            assert re.search(r"(?s)✓ Verified.*## Why did the harbour.*✗ Not found: “made of cheese”", exported)

            visitor.click("New conversation")
            expect(page.locator(".recent")).to_contain_text(OYSTERS)
            page.go_back()
            expect(visitor.turns).to_have_count(2)

            visitor.click("History", "tab")
            page.get_by_text("Rename…").click()
            page.get_by_label("Title").fill("Shellfish")
            visitor.click("Rename")
            expect(page.locator(".history a")).to_have_text("Shellfish")
            page.get_by_label("Search the conversations").fill("wasps")
            expect(page.locator("#conversations")).to_contain_text("No conversation matches")
            page.get_by_label("Search the conversations").fill("nursery")
            visitor.click("Delete")
            expect(page.locator(".history li")).to_have_count(0)
            visitor.click("Undo")
            expect(page.locator(".history li")).to_contain_text("2 questions")
            visitor.click("Delete")
            expect(page.locator(".history li")).to_have_count(0)
            visitor.click("Chat", "tab")
            expect(page.locator(".welcome")).to_be_visible()


def test_an_answer_is_checked_followed_to_its_words_asked_again_and_kept(visit, library, model):
    far = words_far_from_the_match(library)
    model.script += [
        f'It was "{far}" [1], and "entirely made of cheese" [2] [99]. {LIVELY}',
        Scripted(status=402, error={"message": "No credit left", "code": 402}),
    ]
    with visit() as visitor:
        page, first = visitor.page, visitor.turns.first
        visitor.ask(OYSTERS)
        expect(first.locator(".answer")).to_contain_text(LIVELY)
        expect(first.locator(".checks")).to_contain_text(re.compile("Verified.*Not found.*No such source"))
        expect(first).to_contain_text("Searched for")

        visitor.click("Ask again")
        expect(visitor.turn.get_by_role("alert")).to_contain_text(re.compile("No credit left.*Add credit"))
        expect(first.locator(".answer")).to_contain_text(far)
        assert r"No such source: the answer cites \[99\]" in visitor.download("Export")

        citation, quoted = first.locator(".answer .cite").first, page.locator("#sources mark.quoted").first
        citation.click()
        expect(quoted).to_be_in_viewport()
        page.get_by_label("Show context hierarchy").uncheck()
        expect(page.locator(".margin:visible")).to_have_count(0)
        expect(quoted).to_be_in_viewport()
        visitor.click("Back to the answer")
        expect(citation).to_be_focused()

        visitor.click("Read the whole chapter")
        expect(visitor.reader.locator("mark.best")).to_be_in_viewport()
        page.go_back()
        expect(visitor.reader).to_be_hidden()
        expect(visitor.turns).to_have_count(2)

        visitor.click("Keep this answer")
        page.get_by_label("Remark").fill(LIVELY)
        visitor.click("Save the remark")
        expect(visitor.reader).to_be_hidden()
        visitor.box.fill("each tide that comes in brings a little mud")
        visitor.click("Find quotation")
        expect(visitor.reader).to_contain_text("not exact")
        visitor.click("Read it in its chapter")
        visitor.click("Keep the selection")
        expect(visitor.reader.locator("blockquote")).to_contain_text("brings a little mud")
        visitor.click("Close")
        visitor.click("Where else?")
        expect(visitor.reader.locator(".place")).to_have_count(8)
        page.keyboard.press("Escape")

        visitor.click("Notes", "tab")
        expect(page.locator("#notes .place")).to_have_count(2)
        expect(page.locator("#notes .remark")).to_have_text(LIVELY)
        assert re.search(r"(?s)## Bibliography.*\*The Scour", visitor.download("MLA", "link"))


def test_filters_are_real_shown_and_kept_with_the_other_settings(visit):
    with visit(has_refusals=True) as visitor:
        page = visitor.page
        other = page.context.new_page()
        other.goto(page.url)
        expect(other.locator(".welcome")).to_be_visible()
        page.bring_to_front()

        book = page.get_by_label("Book", exact=True)
        book.fill("Dune")
        book.press("Enter")
        expect(visitor.trouble).to_contain_text("no book “Dune”")
        with visitor.saving('["Orders database failover"]'):
            book.fill("failov")
            book.press("Enter")
        expect(visitor.chips).to_have_text(["Book: Orders database failover ×"])
        visitor.choose("Author", "alex", "The Alexandria Project")
        expect(page.locator("#filters")).to_contain_text("No book matches all of these filters")
        with visitor.saving("[]"):
            visitor.chips.last.click()
        expect(visitor.chips).to_have_count(1)

        with visitor.saving('"comprehensive"', other):
            other.get_by_text("Comprehensive").click()
        other.close()
        page.reload()
        expect(page.get_by_text("Sibling window")).to_be_visible()
        expect(visitor.chips).to_have_text(["Book: Orders database failover ×"])

        visitor.click("Library", "tab")
        page.get_by_label("Search the list").fill("project, alexandria")
        expect(page.locator(".book")).to_have_count(1)
        page.locator(".book").click()
        visitor.click("Ask this book")
        expect(visitor.chips).to_contain_text("The Scour")
        page.get_by_label("Up to chapter").fill("2")
        expect(visitor.chips).to_have_text([re.compile("Book: The Scour"), "Up to: 2 ×"])
        visitor.ask(OYSTERS)
        expect(visitor.sources.first.locator(".sibling").first).to_be_visible()
        expect(visitor.sources.locator("> summary", has_text="Chapter 11")).to_have_count(0)


def test_on_a_phone_stop_stays_put_and_the_filters_have_a_name(visit, model):
    model.script.append(ENDLESS)
    with visit(viewport=PHONE) as visitor:
        page, stop = visitor.page, visitor.page.get_by_role("button", name="Stop")
        visitor.box.fill(OYSTERS)
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(stop).to_be_in_viewport()
        place = stop.bounding_box()
        expect(visitor.turn).to_contain_text("Slowly " * 40)
        assert stop.bounding_box() == place

        stop.click()
        visitor.wait_for_answer()
        expect(visitor.box).to_be_focused()
        expect(visitor.turn).to_contain_text(re.compile("Stopped.*Not found “made of cheese”"))
        target = visitor.turn.locator("button.cite").first.bounding_box()
        assert min(target["width"], target["height"]) >= 32
        visitor.click("Filters and settings")
        expect(page.get_by_label("Book", exact=True)).to_be_in_viewport()


def test_research_shows_its_steps_as_it_goes_and_what_it_cost(visit, model):
    may_finish = threading.Event()
    decisions = iter(['{"tool": "search", "arguments": {"question": "shells burned for lime"}}'])

    def reply(prompt):
        if "steps left" not in prompt:
            return "They were burned [1]."
        return next(decisions, None) or (may_finish.wait(PATIENCE_MS / 1000) and '{"done": true}')

    model.reply = reply
    with visit() as visitor:
        visitor.page.get_by_role("radio", name="Research").check()
        visitor.send(OYSTERS)
        expect(visitor.page.locator(".running .steps")).to_contain_text("shells burned for lime")
        may_finish.set()
        visitor.wait_for_answer()
        expect(visitor.turn).to_contain_text(re.compile(r"\d steps?.*\d calls", re.DOTALL))


def test_written_summaries_wait_for_consent_and_leave_room_for_questions(visit, model):
    may_reply = threading.Event()

    def reply(prompt):
        if "Question:" in prompt:
            return "Because of the silt [1]."
        may_reply.wait(PATIENCE_MS / 1000)
        return "A town loses its harbour to the sand, and wins it back."

    model.reply, model.requests = reply, []
    with visit() as visitor:
        page = visitor.page
        visitor.click("Library", "tab")
        visitor.click("The Scour")
        visitor.click("Summarize with the LLM…")
        expect(page.locator("#prompt")).to_contain_text(re.compile(r"The Scour.* \d calls .* about \$0\.\d+"))
        assert model.requests == []

        visitor.click("Write the summaries")
        expect(page.locator("#job progress")).to_be_visible()
        visitor.click("Chat", "tab")
        visitor.ask(SILT)
        may_reply.set()
        visitor.click("Library", "tab")
        expect(page.locator("#book")).to_contain_text(f"Written by {MODEL}")
        page.locator(".pyramid summary").first.click()
        visitor.click("Chat", "tab")
        with page.expect_response(lambda reply: "/desk/books/" in reply.url):
            visitor.click("Library", "tab")  # The book is asked for again, and stays unfolded.
        visitor.click("Read section 1")
        expect(page.locator("#reader mark")).to_be_visible()


def test_behind_a_login_a_legacy_collection_answers_and_uploads_work(browser, empty_library, tmp_path, monkeypatch):
    add_legacy(empty_library, "The Hive", [BEES])
    owls = write_book(tmp_path / "owls.html", "Owls", "Owls hunt at dusk.")
    with (
        serving(empty_library, tmp_path, Access(password=PASSWORD)) as url,
        visiting(browser, url, http_credentials={"username": "reader", "password": PASSWORD}) as visitor,
    ):
        visitor.page.get_by_text("Comprehensive").click()
        visitor.ask("Why do bees swarm?")
        expect(visitor.turn).to_contain_text("OPENROUTER_API_KEY")
        expect(visitor.sources.first).to_contain_text(BEES)
        expect(visitor.sources.first).to_contain_text("legacy chunk")
        expect(visitor.page.get_by_role("alert")).to_have_count(0)

        with monkeypatch.context() as broken:
            broken.setattr("alexandria_apps.web.librarian.Librarian.start_ingest", lambda *_, **__: 1 / 0)
            visitor.upload(owls)
            expect(visitor.trouble).to_contain_text("Something went wrong")
        visitor.click("Add to the library")
        expect(visitor.page.locator("#job")).to_contain_text("1 added")


def test_books_full_of_markup_are_added_told_apart_asked_and_removed(browser, empty_library, tmp_path):
    folder, upload, broken = tmp_path / "my books", tmp_path / "second.md", tmp_path / "broken.epub"
    folder.mkdir()
    (folder / "first.md").write_text(f"---\ntitle: '{LIVELY}'\n---\n\nBees swarm when they please.\n")
    upload.write_text(f"---\ntitle: '{LIVELY}'\n---\n\n{BEES} `{LIVELY}`\n")
    uneven = write_book(tmp_path / "uneven.md", "Uneven", prose(45), prose(18, 1))  # Health warns of its short section.
    broken.write_text("This is no archive.")
    with serving(empty_library, tmp_path / "home") as url, visiting(browser, url, has_refusals=True) as visitor:
        page = visitor.page
        expect(page.locator(".welcome")).to_contain_text("Your library is empty")
        visitor.click("Library", "tab")
        path, job = page.get_by_label("Or a folder"), page.locator("#job")
        path.fill(f"{folder}s")
        path.press("Enter")
        expect(visitor.trouble).to_contain_text("no folder")
        path.fill(f'"{folder}"')
        visitor.click("Add to the library")
        expect(job).to_contain_text("1 added")
        expect(path).to_be_empty()
        visitor.upload(upload, broken, uneven)
        expect(job).to_contain_text("2 added, 0 updated, 0 unchanged, 1 failed")
        expect(job.locator(".error")).to_contain_text("broken.epub: ")
        job.get_by_role("button", name="Close").click()
        expect(job).to_be_empty()

        visitor.click("Chat", "tab")
        visitor.choose("Book", "second", "second.md")
        expect(visitor.chips).to_contain_text(LIVELY)
        visitor.ask(f"Why do bees swarm in May? {LIVELY}")
        expect(visitor.sources).to_have_count(1)
        expect(visitor.sources.locator(".excerpt")).to_contain_text(LIVELY)
        visitor.click("Health", "tab")
        expect(page.locator("#health")).to_contain_text(re.compile(f"{re.escape(LIVELY)}.*Orphan passage"))
        expect(page.locator("#health .checks li")).to_have_text(re.compile(r"^uneven\.md: "))

        visitor.click("Library", "tab")
        second = next(book["book_id"] for book in empty_library.books() if book["source"].endswith("second.md"))
        page.locator(f".book[data-show$='{second}']").click()
        visitor.click("Summarize by extraction")
        expect(page.locator(".pyramid")).to_contain_text("Bees swarm")
        visitor.click("Remove…")
        expect(page.locator("#prompt")).to_contain_text(LIVELY)
        expect(page.locator("#prompt")).to_contain_text("may be the only copy")
        assert len(empty_library.books()) == 3
        visitor.click("Remove the book")
        expect(job).to_contain_text("and its file")
        expect(page.locator(".book")).to_have_count(2)
        assert [file.name for file in (tmp_path / "home/uploaded-books").glob("*/*")] == ["uneven.md"]

        visitor.click("Chat", "tab")
        expect(visitor.chips).to_have_count(0)
        visitor.click("Read the whole chapter")
        expect(visitor.reader).to_contain_text(re.compile(f"{BEES}.*as it was when you asked", re.DOTALL))
        expect(page.locator("img[src*=lively], #lively")).to_have_count(0)
        visitor.click("Close")
        visitor.ask("Why do bees swarm?")
        expect(visitor.sources).to_contain_text("when they please")


def test_an_essay_is_surveyed_counted_and_checked(browser, tmp_path, embedder, model):
    may_close = threading.Event()

    def reply(prompt):
        if '"verdict"' in prompt:
            return judging(prompt)
        return reading(prompt) if '"treats"' in prompt or may_close.wait(PATIENCE_MS / 1000) else None

    model.reply = reply
    model.script.clear()
    with (
        with_a_model(tmp_path / "shelf", embedder, model) as library,
        serving(shelve(library), tmp_path) as url,
        visiting(browser, url) as visitor,
    ):
        page, rows = visitor.page, visitor.page.locator(".turn .rows tbody tr")
        visitor.box.fill("Why do bees swarm?")
        visitor.click("Survey")
        expect(page.locator(".running .rows")).to_contain_text("It has a view.")
        may_close.set()
        visitor.wait_for_answer()
        visitor.click("Sort by date")
        expect(rows).to_contain_text(["1750", "1901", "<b>The bees"])
        assert "'-2+3" in visitor.download("Export as CSV", "link")
        visitor.click("Keep this survey")
        expect(visitor.reader.locator(".rows tbody tr")).to_have_count(3)
        visitor.click("Close")

        visitor.box.fill("the")
        visitor.click("Every place")
        visitor.click("Later")
        expect(visitor.reader).to_contain_text("51 to 100 of")
        visitor.reader.locator(".line button").first.click()
        expect(visitor.reader.locator(".prose mark.best")).to_have_text(re.compile("^[Tt]he$"))
        visitor.click("Close")

        visitor.click("Check", "tab")
        page.get_by_label("Your draft").fill(f"{DRAFT}\nVane says “bees are made of cheese”.\n\n{LIVELY}")
        visitor.click("Check the draft")
        marks = page.locator(".draft > .prose a")
        expect(marks.and_(page.locator(".error"))).to_have_text([FALSE, "bees are made of cheese"])
        marks.first.click()
        expect(page.locator("#verdicts li:focus")).to_contain_text("because the hive is crowded")
        expect(page.locator("img[src*=lively], #lively")).to_have_count(0)


def test_a_citation_opens_while_the_answer_streams_and_a_stopped_one_shows_no_usage(visit, model):
    model.script.append(Scripted("It was the silt [2]." + " Slowly" * 3000, seconds_per_word=0.02))
    with visit() as visitor:
        page = visitor.page
        expect(visitor.box).to_be_focused()
        visitor.send(OYSTERS)
        expect(visitor.turn).to_contain_text("Slowly")
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        visitor.turn.locator(".answer .cite").hover()
        page.mouse.down()
        expect(visitor.turn).to_contain_text("Slowly " * (visitor.turn.text_content().count("Slowly") + 40))
        page.mouse.up()
        expect(visitor.sources.nth(1)).to_have_attribute("aria-current", "true")
        assert len(asked) < 40  # The words are pushed.
        visitor.click("Stop")
        visitor.wait_for_answer()
        expect(visitor.turn).not_to_contain_text("tokens")
        expect(visitor.sources.nth(1)).to_have_attribute("open", "")


def test_a_sources_tools_go_by_the_quotation_that_was_followed(visit, library, model):
    far = words_far_from_the_match(library)
    model.script.append(f'It was "{far}" [1].')
    with visit() as visitor:
        visitor.ask(OYSTERS)
        visitor.turn.locator(".answer .cite").click()
        expect(visitor.sources.first).to_have_attribute("aria-current", "true")
        visitor.click("Read the whole chapter")
        expect(visitor.reader.locator("mark.best")).to_have_text(far)
        visitor.click("Close")
        visitor.sources.first.get_by_role("button", name="Keep").click()
        expect(visitor.reader.locator("blockquote")).to_have_text(far)


SELECT = """(prose, isPastTheEnd) => {
    const text = [...prose.querySelectorAll(".context > span")].at(-1).firstChild;
    const from = isPastTheEnd ? text.length - 30 : 10;
    const end = isPastTheEnd ? [prose.nextElementSibling, 1] : [text, 40];
    getSelection().setBaseAndExtent(text, from, ...end);
    return text.data.slice(from, from + 30);
}"""


def test_exactly_the_selection_is_kept_once_with_its_remark_and_the_chapter_keeps_its_place(visit):
    with visit(viewport={"width": 1000, "height": 500}) as visitor:
        page, chapter = visitor.page, visitor.reader.locator(".prose.scrolling")
        visitor.box.fill("Every tide that enters the Spill")
        visitor.click("Find quotation")
        visitor.click("Read it in its chapter")
        chapter.evaluate(
            "box => new Promise(done => (box.addEventListener('scroll', done), box.scrollTop = 37)).then(() => 0)"
        )
        for is_past_the_end in (False, True, True):
            selected = chapter.evaluate(SELECT, is_past_the_end)
            visitor.click("Keep the selection")
            expect(visitor.reader.locator("blockquote")).to_have_text(selected)
            page.get_by_label("Remark").fill("Never saved by a button.")
            page.go_back()
            expect(chapter).to_have_js_property("scrollTop", 37)
        visitor.click("Close")

        visitor.click("Notes", "tab")
        expect(page.locator("#notes .remark")).to_have_text(["Never saved by a button."] * 2)
        visitor.click("Edit…")
        visitor.click("Delete the note")
        expect(page.locator("#notes .place")).to_have_count(1)
        visitor.click("Undo")
        expect(page.locator("#notes .remark")).to_have_count(2)


def test_with_no_model_a_whole_lead_opens_its_source_and_a_limit_is_shown_and_lifted(browser, sample_library, tmp_path):
    with serving(sample_library, tmp_path) as url, visiting(browser, url) as visitor:
        page, lead = visitor.page, visitor.turn.locator(".passage").nth(1)
        visitor.ask(OYSTERS)
        assert lead.locator(".prose").evaluate("box => box.scrollHeight == box.clientHeight")
        lead.locator(".cite").click()
        marks = visitor.sources.nth(1).locator("mark.lead")
        expect(marks.first).to_be_in_viewport()
        assert "".join(marks.all_text_contents()).split() == lead.locator(".prose").text_content().split()

        visitor.ask("I have read up to chapter 3 of The Scour. Why did the harbour silt up?")
        expect(page.locator(".limit:visible")).to_contain_text("Chapter 3")
        visitor.click("Lift it")
        expect(visitor.turn).to_contain_text("lifted")
        visitor.ask("What does every tide that enters the Spill bring?")
        expect(visitor.sources.first).to_contain_text("Chapter 12")
        expect(page.locator(".limit:visible")).to_have_count(0)

        visitor.box.fill("the town")
        visitor.click("Find quotation")
        total = sample_library.concordance("the town").total
        visitor.click(f"See all {total} places")
        expect(visitor.reader.locator(".line").first).to_be_visible()


def test_on_a_phone_books_are_added_by_a_double_click_and_embedded_later(
    browser, empty_library, sample_files, tmp_path
):
    with serving(empty_library, tmp_path) as url, visiting(browser, url, viewport=PHONE) as visitor:
        page = visitor.page
        page.locator(".overflow-menu > button").click()
        page.locator(".overflow-dropdown").get_by_text("Library").click()
        page.get_by_label("Or a folder").fill(str(sample_files))
        page.get_by_label("embed later").check()
        page.get_by_role("button", name="Add to the library").dblclick()
        expect(page.locator("#job .job")).to_be_in_viewport()
        expect(page.locator(".book", has_text="not embedded yet")).to_have_count(4)
        expect(page.locator("#embedding")).to_contain_text("4 books not embedded yet")
        expect(visitor.trouble).to_be_hidden()
        visitor.click("Embed them")
        expect(page.locator("#embedding")).to_contain_text("Embedded 4 books")
        expect(page.locator(".book", has_text="not embedded yet")).to_have_count(0)
