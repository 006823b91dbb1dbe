"""The sidebar: how to search, where, and with which model."""

from contextlib import suppress
from typing import Any

import gradio as gr
from gradio.components import Component

from alexandria_li import UsageError
from alexandria_li.text.words import has_words

from .access import person_of
from .answering import EXCLUSIVE_FILTERS
from .failures import shown_as_toast
from .filters import LISTED, book_names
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
    ("Quick\nOne search, then the answer.", "quick"),
    ("Planned\nThe model plans the search.", "planned"),
    ("Research\nIt searches and reads in steps.", "research"),
]
_VOICES = [("The author's first", ""), ("Only the author's", "author"), ("Only an editor's", "editor"), ("Any", "any")]
_RERANKERS = [("Off", "off"), ("Late interaction", "late_interaction"), ("Cross-encoder", "cross_encoder")]
_FILTERS = (*LISTED, "chapter", "up_to", "voice")
_CHOICES_SENT = 100
_KEYS_THAT_CHOOSE = ("ArrowUp", "ArrowDown", "Escape")


class Sidebar:
    def __init__(self, librarian: Librarian) -> None:
        self._librarian = librarian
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
        mode, hierarchy, model = (self.controls[name] for name in ("mode", "show_hierarchy", "model"))
        mode.change(_window_for, mode, self.controls["sibling_window"], **LATEST)
        hierarchy.change(None, hierarchy, js="isShown => alexandria.showHierarchy(isShown)", **LATEST)
        model.change(None, model, js="name => alexandria.useModel(name)", **LATEST)

    @shown_as_toast()
    def restore(self, request: gr.Request) -> list[Any]:
        librarian, person = self._librarian, person_of(request.headers)
        saved = librarian.preferences.load(person)
        if saved.book:
            librarian.reread_books()  # Another program may have removed one.
        saved = librarian.checked_filters(saved)[0]
        if not self._has_llm:
            reranking = "off" if saved.reranking == "enable_reranking" else saved.reranking
            saved = saved.changed({"reranking": reranking, "effort": "quick"})
        updates = {name: gr.update(value=getattr(saved, name)) for name in self.controls}
        updates["sibling_window"] |= _window_for(saved.mode)
        return list(updates.values())

    def lay_out_filters_in_force(self, tab: gr.Tab) -> None:
        """A line that names them, for beside the question box. It also puts right what was typed in one."""
        line = pane("filters", filters_in_force([], []), selects="filter")

        @shown_as_toast()
        def show(*values: Any) -> list[Any]:
            typed = self._librarian.preferences.defaults.changed(dict(zip(_FILTERS, values, strict=True)))
            checked, complaints = self._librarian.checked_filters(typed)
            exclusive = [EXCLUSIVE_FILTERS] if self._librarian.excludes_every_book(checked) else []
            mended = [
                gr.skip() if (value := getattr(checked, each)) == getattr(typed, each) else value for each in LISTED
            ]
            shown = pane_html("filters", filters_in_force(checked.filters, exclusive))
            return [shown, " ".join(complaints) or gr.skip(), *mended]

        @shown_as_toast()
        def take_out(event: gr.EventData, *values: Any) -> dict[Any, Any]:
            value = values[_FILTERS.index(event.filter)]
            rest = [each for each in value if each != event.value] if event.filter in LISTED else ""
            return {self.controls[event.filter]: rest}

        complaint = gr.Textbox(visible="hidden")
        changes = [tab.select, *(control.change for control in self._filters)]
        gr.on(changes, show, self._filters, [line, complaint, *self._filters[: len(LISTED)]], **LATEST)
        complaint.change(None, complaint, complaint, js="text => (text && alexandria.complain(text), '')", **DIRECT)
        line.select(take_out, self._filters, self._filters, **LATEST)

    def choose_book_on(self, book: gr.HTML) -> None:
        """Have "Ask this book" in that pane make the book the only filter."""

        @shown_as_toast()
        def choose(event: gr.EventData) -> list[Any]:
            self._librarian.reread_books()
            name = book_names(self._librarian.find_books("")).get(event.askBook, event.askBook)
            return [[name], *(getattr(self._librarian.preferences.defaults, each) for each in _FILTERS[1:])]

        book.select(choose, None, self._filters, **DIRECT).then(None, js="() => alexandria.goToChat()", **DIRECT)

    def _offer_as_typed(self, name: str) -> None:
        """The browser gets a few choices at a time, since thousands make the whole page slow."""

        @shown_as_toast()
        def offer(event: gr.EventData) -> Any:
            key = event._data or {}  # A focus has none.
            if key.get("key") in _KEYS_THAT_CHOOSE:
                return gr.skip()
            typed = key.get("input_value", "")
            return gr.update(
                choices=[each for each in self._librarian.choices(name) if has_words(typed, each)][:_CHOICES_SENT]
            )

        control = self.controls[name]
        gr.on([control.focus, control.key_up], offer, None, control, **LATEST)

    def _save_on_change(self, name: str) -> None:
        def save(request: gr.Request, value: Any) -> None:
            with suppress(
                UsageError
            ):  # A number that is only half typed, of which Gradio's preprocessing would complain.
                self._librarian.preferences.save(person_of(request.headers), {name: value})

        self.controls[name].change(save, self.controls[name], preprocess=False, **LATEST)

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
                "chapter": gr.Textbox(
                    label="Only chapter", placeholder="Its number, or words from its title", max_lines=1
                ),
                "up_to": gr.Textbox(label="Up to chapter", placeholder="Nothing after it is used", max_lines=1),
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
            }
        return controls


def _slider(label: str, least: float, most: float, step: float, **options: Any) -> gr.Slider:
    return gr.Slider(least, most, step=step, label=label, buttons=[], **options)


def _window_for(mode: str) -> dict[str, Any]:
    return gr.update(visible=mode == "comprehensive")
