"""The sidebar: how to search, where, and with which model."""

from contextlib import suppress
from itertools import islice
from typing import Any

import gradio as gr
from gradio.components import Component

from alexandria_li import UsageError
from alexandria_li.display import holds_words

from .answering import EXCLUSIVE_FILTERS
from .failures import Events, Updates
from .filters import LISTED
from .librarian import Librarian
from .panes import DIRECT, LATEST, pane, pane_html
from .preferences import MAX_BUDGET, MAX_MATCHES, MAX_SIBLING_WINDOW, MIN_BUDGET
from .views.answers import filters_in_force

_MODES = [
    ("Precise\nOnly the matches.", "precise"),
    ("Contextual\nAdds their chapter context.", "contextual"),
    ("Comprehensive\nAdds their neighbours too.", "comprehensive"),
]
_EFFORTS = [
    ("Quick\nSearches as you asked.", "quick"),
    ("Planned\nThe model plans the search.", "planned"),
    ("Research\nIt searches step by step.", "research"),
]
_VOICES = [("The author's first", ""), ("Only the author's", "author"), ("Only an editor's", "editor"), ("Any", "any")]
_RERANKERS = [("Off", "off"), ("Late interaction", "late_interaction"), ("Cross-encoder", "cross_encoder")]
_FILTERS = (*LISTED, "chapter", "up_to", "voice")
_CHOICES_SENT = 100
_KEYS_THAT_CHOOSE = ("ArrowUp", "ArrowDown", "Escape")


class Sidebar:
    def __init__(self, librarian: Librarian, events: Events) -> None:
        self._librarian, self._events = librarian, events
        self._has_llm = librarian.library.settings.has_llm
        with gr.Sidebar(width=300, elem_id="sidebar"):
            self.controls = self._lay_out()
        self.inputs = list(self.controls.values())
        self._filters = [self.controls[name] for name in _FILTERS]
        for name, control in self.controls.items():
            control.value = getattr(librarian.preferences.defaults, name)
            self._save_on_change(name)
        for name in LISTED:
            self._offer_as_typed(name)
        mode, window = self.controls["mode"], self.controls["sibling_window"]
        events.on([mode.change], lambda value: {window: _window_for(value)}, [mode], [window])
        for name, function in (("show_hierarchy", "showHierarchy"), ("model", "useModel")):
            control = self.controls[name]
            control.change(None, control, js=f"value => alexandria.{function}(value)", **LATEST)

    def restore(self, request: gr.Request) -> Updates:
        saved = self._librarian.preferences.load(request.user)
        saved = self._librarian.checked_filters(saved)[0]
        if not self._has_llm:
            reranking = "off" if saved.reranking == "enable_reranking" else saved.reranking
            saved = saved.changed({"reranking": reranking, "effort": "quick"})
        updates = {control: gr.update(value=getattr(saved, name)) for name, control in self.controls.items()}
        updates[self.controls["sibling_window"]] |= _window_for(saved.mode)
        return updates

    def lay_out_filters_in_force(self, tab: gr.Tab) -> None:
        """A line that names them, for beside the question box. It also puts right what was typed in one."""
        line = pane("filters", filters_in_force([], []), selects="filter")

        def show(*values: Any) -> Updates:
            typed = self._librarian.preferences.defaults.changed(dict(zip(_FILTERS, values, strict=True)))
            checked, complaints = self._librarian.checked_filters(typed)
            exclusive = [EXCLUSIVE_FILTERS] if self._librarian.excludes_every_book(checked) else []
            return {
                line: pane_html("filters", filters_in_force(checked.filters, exclusive)),
                self._events.complaint: " ".join(complaints) or gr.skip(),
                **{self.controls[name]: value for name, value in checked if value != getattr(typed, name)},
            }

        def take_out(event: gr.EventData, *values: Any) -> Updates:
            value = values[_FILTERS.index(event.filter)]
            rest = [each for each in value if each != event.value] if event.filter in LISTED else ""
            return {self.controls[event.filter]: rest}

        changes = [tab.select, *(control.change for control in self._filters)]
        self._events.on(changes, show, self._filters, [line, *self._filters])
        self._events.on([line.select], take_out, self._filters, self._filters)

    def choose_book_on(self, book: gr.HTML) -> None:
        """Have "Ask this book" in that pane make the book the only filter."""

        def choose(event: gr.EventData) -> Updates:
            name = self._librarian.book_names().get(event.askBook, event.askBook)
            cleared = {self.controls[each]: getattr(self._librarian.preferences.defaults, each) for each in _FILTERS}
            return cleared | {self.controls["book"]: [name]}

        chosen = self._events.on([book.select], choose, outputs=self._filters)
        chosen.then(None, js="() => alexandria.goToChat()", **DIRECT)

    def _offer_as_typed(self, name: str) -> None:
        """The browser gets a few choices at a time, since thousands make the whole page slow."""
        control = self.controls[name]

        def offer(event: gr.EventData) -> Updates:
            key = event._data or {}  # One event serves a focus too, so that their replies come in turn.
            if key.get("key") in _KEYS_THAT_CHOOSE:
                return {}
            choices = (each for each in self._librarian.choices(name) if holds_words(key.get("input_value", ""), each))
            return {control: gr.update(choices=list(islice(choices, _CHOICES_SENT)))}

        self._events.on([control.focus, control.key_up], offer, outputs=[control])

    def _save_on_change(self, name: str) -> None:
        def save(request: gr.Request, value: Any) -> Updates:
            with suppress(UsageError):  # A number that is half typed. Gradio's preprocessing would complain too.
                self._librarian.preferences.save(request.user, {name: value})
            return {}

        self._events.on([self.controls[name].change], save, [self.controls[name]], preprocess=False)

    def _lay_out(self) -> dict[str, Any]:
        controls: dict[str, Component] = {
            "mode": gr.Radio(_MODES, label="Context mode", elem_classes="described"),
            "sibling_window": _slider("Sibling window", 1, MAX_SIBLING_WINDOW, 1, visible=False),
            "show_hierarchy": gr.Checkbox(label="Show context hierarchy"),
            "effort": gr.Radio(_EFFORTS, label="Effort", elem_classes="described", visible=self._has_llm),
        }
        with gr.Accordion("Filters", elem_id="filter-controls"):
            for name in LISTED:
                controls[name] = gr.Dropdown(label=name.capitalize(), multiselect=True, allow_custom_value=True)
            controls |= {
                "chapter": gr.Textbox(label="Only chapter", placeholder="Its number or title", max_lines=1),
                "up_to": gr.Textbox(label="Up to chapter", placeholder="Nothing after it", max_lines=1),
                "voice": gr.Dropdown(_VOICES, label="Whose words", filterable=False),
            }
        with gr.Accordion("Search", open=False):
            rerankers = [*_RERANKERS, ("Language model", "enable_reranking")] if self._has_llm else _RERANKERS
            controls |= {
                "budget": _slider("Token budget", MIN_BUDGET, MAX_BUDGET, 500),
                "threshold": _slider("Threshold", 0, 1, 0.05),
                "matches": _slider("Matches", 0, MAX_MATCHES, 1, info="0 for all that fit"),
                "reranking": gr.Dropdown(rerankers, label="Reranking", filterable=False),
            }
        with gr.Accordion("Language model", open=False):
            configured = self._librarian.library.settings.alexandria_llm_model or "The default"
            controls |= {
                "model": gr.Textbox(
                    label="Model",
                    placeholder=configured if self._has_llm else "None is set up",
                    interactive=self._has_llm,
                    max_lines=1,
                ),
                "temperature": _slider("Temperature", 0, 2, 0.1, interactive=self._has_llm),
                "check": gr.Checkbox(label="Check each claim of an answer", interactive=self._has_llm),
            }
        return controls


def _slider(label: str, least: float, most: float, step: float, **options: Any) -> gr.Slider:
    return gr.Slider(least, most, step=step, label=label, buttons=[], **options)


def _window_for(mode: str) -> dict[str, Any]:
    return gr.update(visible=mode == "comprehensive")
