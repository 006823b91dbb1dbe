"""The Chat tab: a conversation beside its sources."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from .conversation import Conversation, Turn
from .export import conversation_markdown
from .failures import shown_as_toast
from .librarian import Librarian
from .panes import html, pane
from .sidebar import Sidebar
from .views.answers import transcript, welcome
from .views.sources import sources

_FRAME_SECONDS = 0.1

Updates = dict[Any, Any]


class ChatTab:
    def __init__(self, librarian: Librarian, sidebar: Sidebar) -> None:
        self._library, self._sidebar = librarian.library, sidebar
        self._has_llm = librarian.library.settings.has_llm
        self.conversation = gr.State(Conversation())
        with gr.Row(elem_id="chat"):
            with gr.Column(min_width=320, elem_id="talk"):
                self.transcript = pane("transcript")
                self._question = gr.Textbox(
                    label="Question",
                    placeholder="Ask why, or how…",
                    container=False,
                    submit_btn=True,
                    max_lines=6,
                    elem_id="question",
                )
                with gr.Row(elem_classes="actions"):
                    self._actions = again, export, clear = [
                        gr.Button(label, size="sm", interactive=False)
                        for label in ("Ask again", "Export as Markdown", "New conversation")
                    ]
            with gr.Column(min_width=320):
                self._sources = pane("sources", sources([], show_hierarchy=False))

        shown = [self.transcript, self._sources, self._question, *self._actions]
        asking = [self.conversation, *sidebar.inputs]
        for asked in (
            self._question.submit(self._ask, [self._question, *asking], self._question, show_progress="hidden"),
            again.click(self._ask_again, asking),
        ):
            asked.success(self._follow, self.conversation, shown, show_progress="hidden", trigger_mode="always_last")
        self._question.stop(self._stop, self.conversation)
        clear.click(self._clear, self.conversation, shown, show_progress="hidden")
        hierarchy = sidebar.controls["show_hierarchy"]
        hierarchy.change(self._set_hierarchy, [self.conversation, hierarchy], self._sources, show_progress="hidden")
        # The browser makes the file, so that no conversation is left on the server's disk.
        markdown = gr.Textbox(visible=False)
        export.click(self._export, self.conversation, markdown).success(
            None, markdown, js="text => alexandria.save('conversation.md', text)"
        )

    def greet(self, conversation: Conversation) -> Any:
        """The welcome, which changes with the library. It must not cover a question that was asked meanwhile."""
        shown = self._show(conversation)
        return gr.skip() if conversation.turns else shown

    def _show(self, conversation: Conversation) -> str:
        if conversation.turns:
            return html(transcript(conversation.turns, has_llm=self._has_llm))
        with shown_as_toast():
            return html(welcome(is_empty=not self._library.values("book"), has_llm=self._has_llm))

    async def _ask(self, question: str, conversation: Conversation, *values: Any) -> Any:
        """Begin a turn and empty the box. Async, since the turn is a task on this loop."""
        if not question.strip() or conversation.is_running:
            return gr.skip()  # By now the box may hold the next question.
        with shown_as_toast():
            conversation.ask(self._library, question.strip(), self._sidebar.read(values))
        return ""

    async def _ask_again(self, conversation: Conversation, *values: Any) -> None:
        """The last question, under the settings as they are now."""
        with shown_as_toast():
            preferences = self._sidebar.read(values)
        if conversation.turns and not conversation.is_running:
            conversation.ask(self._library, conversation.turns.pop().question, preferences)

    async def _follow(self, conversation: Conversation) -> AsyncIterator[Any]:
        if not conversation.turns:
            yield gr.skip()
            return
        turn = conversation.turns[-1]
        try:
            async for updates in self._frames(conversation, turn):
                # Gradio's client patches each frame's options into the last one's. If it lags, that may be before
                # it has applied them, so an option that was sent only once could be lost.
                yield updates | self._controls(is_running=True)
        finally:
            turn.stop()  # If the page was closed, nobody should pay for the rest.
        yield self._controls(is_running=False)

    async def _frames(self, conversation: Conversation, turn: Turn) -> AsyncIterator[Updates]:
        """What has changed, a few times a second. Sources are not sent again, so an open one stays open."""
        shown, listed, is_running = "", None, True
        while is_running:
            is_running, updates = turn.is_running, {}
            if not shown or listed is not turn.result:
                listed = turn.result
                updates[self._sources] = self._list_sources(conversation)
            if (latest := self._show(conversation)) != shown:
                updates[self.transcript] = shown = latest
            if updates:
                yield updates
            await asyncio.sleep(_FRAME_SECONDS if is_running else 0)

    async def _stop(self, conversation: Conversation) -> None:  # Async, to be on the task's own loop.
        conversation.stop()

    async def _clear(self, conversation: Conversation) -> Any:
        conversation.stop()
        conversation.turns.clear()
        greeting = await asyncio.to_thread(self._show, conversation)
        if conversation.turns:  # A question was asked meanwhile.
            return gr.skip()
        return {self.transcript: greeting, self._sources: self._list_sources(conversation), **self._enable(False)}

    def _set_hierarchy(self, conversation: Conversation, show_hierarchy: bool) -> str:
        conversation.show_hierarchy = show_hierarchy
        return self._list_sources(conversation)

    def _list_sources(self, conversation: Conversation) -> str:
        return html(sources(conversation.turns, show_hierarchy=conversation.show_hierarchy))

    def _export(self, conversation: Conversation) -> str:
        return conversation_markdown(conversation.turns)

    def _controls(self, *, is_running: bool) -> Updates:
        box = gr.update(submit_btn=not is_running, stop_btn=is_running)
        return {self._question: box, **self._enable(not is_running)}

    def _enable(self, enabled: bool) -> Updates:
        return {button: gr.update(interactive=enabled) for button in self._actions}
