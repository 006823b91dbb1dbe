"""The sidebar: how to search, where, and with which model."""

from contextlib import suppress
from typing import Any

import gradio as gr
from gradio.components import Component
from pydantic import ValidationError

from alexandria_li import UsageError

from .access import credentials
from .failures import shown_as_toast
from .librarian import Librarian
from .preferences import (
    MAX_BUDGET,
    MAX_MATCHES,
    MAX_SIBLING_WINDOW,
    MIN_BUDGET,
    Preferences,
)

_MODES = [
    ("Precise\nOnly the matches.", "precise"),
    ("Contextual\nAdds their chapter context.", "contextual"),
    ("Comprehensive\nAdds their neighbours too.", "comprehensive"),
]
_RERANKERS = [("Off", "off"), ("Late interaction", "late_interaction"), ("Cross-encoder", "cross_encoder")]
_FILTERS = ("book", "author", "domain")
_CHOICES_SENT = 100
_KEYS_THAT_CHOOSE = ("ArrowUp", "ArrowDown", "Escape")


class Sidebar:
    def __init__(self, librarian: Librarian) -> None:
        self._librarian = librarian
        self._has_llm = librarian.library.settings.has_llm
        with gr.Sidebar(width=300, elem_id="sidebar"):
            self.controls = self._lay_out()
        for name, control in self.controls.items():
            control.value = getattr(librarian.preferences.defaults, name)
        self.inputs = list(self.controls.values())
        for name in _FILTERS:
            self._offer_as_typed(self.controls[name], name)

        mode, window = self.controls["mode"], self.controls["sibling_window"]
        mode.change(_window_for, mode, window, show_progress="hidden", trigger_mode="always_last")
        gr.on(
            [control.change for control in self.inputs],
            self._save,
            self.inputs,
            preprocess=False,  # It would complain of each number that is only half typed.
            trigger_mode="always_last",
            concurrency_limit=1,
        )

    def read(self, values: tuple[Any, ...]) -> Preferences:
        given = {name: value for name, value in zip(self.controls, values, strict=True) if value is not None}
        try:
            return Preferences(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"Check the sidebar's {problem['loc'][0]}. {problem['msg']}.") from None

    def restore(self, request: gr.Request) -> list[Any]:
        saved = self._librarian.preferences.load(_person(request))
        if saved.reranking == "enable_reranking" and not self._has_llm:
            saved = saved.model_copy(update={"reranking": "off"})
        updates = {name: gr.update(value=getattr(saved, name)) for name in self.controls}
        updates["sibling_window"] |= _window_for(saved.mode)
        return list(updates.values())

    def _offer_as_typed(self, control: gr.Dropdown, field: str) -> None:
        """The browser gets a few choices at a time, since thousands make the whole page slow."""

        def offer(typed: str = "") -> dict[str, Any]:
            with shown_as_toast():
                values = self._librarian.library.values(field)
            return gr.update(choices=[each for each in values if typed.lower() in each.lower()][:_CHOICES_SENT])

        def narrow(key: gr.KeyUpData) -> Any:
            return gr.skip() if key.key in _KEYS_THAT_CHOOSE else offer(key.input_value)

        # In turn, so that the choices for an empty box cannot replace those for what was typed.
        in_turn: dict[str, Any] = {"show_progress": "hidden", "concurrency_id": field, "concurrency_limit": 1}
        control.focus(lambda: offer(), None, control, **in_turn)
        control.key_up(narrow, None, control, trigger_mode="always_last", **in_turn)

    def _save(self, request: gr.Request, *values: Any) -> None:
        with suppress(UsageError):
            self._librarian.preferences.save(_person(request), self.read(values))

    def _lay_out(self) -> dict[str, Any]:
        controls: dict[str, Component] = {
            "mode": gr.Radio(_MODES, label="Context mode", elem_id="mode"),
            "sibling_window": _slider("Sibling window", 1, MAX_SIBLING_WINDOW, 1, visible=False),
            "show_hierarchy": gr.Checkbox(label="Show context hierarchy"),
        }
        with gr.Accordion("Filters"):
            for name in _FILTERS:
                controls[name] = gr.Dropdown(label=name.capitalize(), multiselect=True, allow_custom_value=True)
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


def _person(request: gr.Request) -> str:
    return credentials(request.headers.get("authorization"))[0].strip().casefold()
