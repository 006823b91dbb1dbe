"""The page's handlers, when other events overtake them."""

import asyncio
from threading import Event, Thread

import gradio as gr
import pytest
from alexandria_apps.web.access import Access
from alexandria_apps.web.chat_tab import ChatTab
from alexandria_apps.web.conversation import Conversation, Turn
from alexandria_apps.web.jobs import Job
from alexandria_apps.web.librarian import Librarian
from alexandria_apps.web.library_tab import LibraryTab
from alexandria_apps.web.preferences import Preferences
from alexandria_apps.web.sidebar import Sidebar


@pytest.fixture
def librarian(sample_library, tmp_path):
    return Librarian(sample_library, Access(), tmp_path)


def lay_out(tab, librarian):
    with gr.Blocks(analytics_enabled=False):
        return tab(librarian, Sidebar(librarian))


async def gathered(updates):
    return [update async for update in updates]


def test_a_blank_question_leaves_the_box_to_the_next_one(librarian):
    assert asyncio.run(lay_out(ChatTab, librarian)._ask(" ", Conversation())) == gr.skip()


def test_every_frame_of_an_answer_says_whether_it_can_be_stopped(librarian):
    tab, conversation = lay_out(ChatTab, librarian), Conversation()

    async def frames():
        conversation.ask(librarian.library, "Why did the harbour silt up?", Preferences())
        return await gathered(tab._follow(conversation))

    *running, last = (frame[tab._question] for frame in asyncio.run(frames()))
    assert running == [gr.update(submit_btn=False, stop_btn=True)] * max(len(running), 2)
    assert last == gr.update(submit_btn=True, stop_btn=False)


def test_a_new_conversations_welcome_does_not_cover_its_first_question(librarian, monkeypatch):
    conversation = Conversation()
    monkeypatch.setattr(librarian.library, "values", lambda _: conversation.turns.append(Turn("Why?", Preferences())))
    assert asyncio.run(lay_out(ChatTab, librarian)._clear(conversation)) == gr.skip()


def test_hierarchy_that_is_switched_off_during_a_search_stays_off(librarian):
    tab, conversation = lay_out(ChatTab, librarian), Conversation()

    async def sources_shown():
        turn = conversation.ask(librarian.library, "Why did the harbour silt up?", Preferences(mode="comprehensive"))
        tab._set_hierarchy(conversation, False)
        return [frame[tab._sources] async for frame in tab._frames(conversation, turn) if tab._sources in frame][-1]

    shown = asyncio.run(sources_shown())
    assert "harbour" in shown and 'class="sibling' not in shown


def test_a_watcher_ends_on_the_latest_job(librarian):
    tab, first, second = lay_out(LibraryTab, librarian), Job("First"), Job("Second")
    librarian.jobs.latest = first

    async def last_frame():
        await anext(frames := tab._watch())
        librarian.jobs.latest = second
        first.finished.set()
        second.finished.set()
        return (await gathered(frames))[-1]

    assert asyncio.run(last_frame())[tab._ended_job] == second.id


def test_a_slow_reading_of_the_list_does_not_replace_a_later_one(librarian, monkeypatch):
    books, later = librarian.library.books(), Thread(target=librarian.reread_books)
    is_overtaken = Event()

    def read():
        if is_overtaken.is_set():
            return books[1:]
        is_overtaken.set()
        later.start()
        later.join(0.3)
        return books

    monkeypatch.setattr(librarian.library, "books", read)
    monkeypatch.setattr("alexandria_apps.web.librarian.with_legacy_books", lambda entries, _: entries)
    librarian.reread_books()
    later.join()
    assert len(librarian.find_books("")) == len(books) - 1
