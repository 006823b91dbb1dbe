"""The sidebar's settings, and the file in which they outlive the server."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from alexandria_li import AlexandriaSettings, UsageError
from alexandria_li.types import SURVEYED_BOOKS

from .filters import LISTED

logger = logging.getLogger("alexandria_li")

MAX_SIBLING_WINDOW = 5
MIN_BUDGET, MAX_BUDGET = 500, 128_000
MAX_MATCHES = 50

_VOICES = {"author": "Only the author's words", "editor": "Only an editor's words", "any": "Any voice"}


class Preferences(BaseModel):
    mode: Literal["precise", "contextual", "comprehensive"] = "contextual"
    sibling_window: int = Field(default=2, ge=1, le=MAX_SIBLING_WINDOW)
    show_hierarchy: bool = True
    book: list[str] = []
    author: list[str] = []
    domain: list[str] = []
    tag: list[str] = []
    series: list[str] = []
    chapter: str = Field(default="", max_length=200)
    up_to: str = Field(default="", max_length=200)
    voice: Literal["", "author", "editor", "any"] = ""
    effort: Literal["quick", "planned", "research"] = "quick"
    budget: int = Field(default=12_000, ge=MIN_BUDGET, le=MAX_BUDGET)
    threshold: float = Field(default=0.5, ge=0, le=1)
    matches: int = Field(default=0, ge=0, le=MAX_MATCHES)  # 0 leaves it to the budget.
    reranking: Literal["off", "late_interaction", "cross_encoder", "enable_reranking"] = "off"
    model: str = Field(default="", max_length=200)
    temperature: float = Field(default=0.3, ge=0, le=2)
    check: bool = False
    is_survey: bool = False  # Of one question. No control holds it.

    @classmethod
    def from_settings(cls, settings: AlexandriaSettings) -> Self:
        return cls(
            mode=settings.hierarchy_default_mode,
            effort=settings.alexandria_effort or ("planned" if settings.has_llm else "quick"),
            sibling_window=min(max(settings.hierarchy_sibling_window, 1), MAX_SIBLING_WINDOW),
            budget=min(max(settings.hierarchy_max_context_tokens, MIN_BUDGET), MAX_BUDGET),
        )

    def changed(self, values: Mapping[str, Any]) -> Self:
        """These with the controls' values, of which an empty one is None."""
        try:
            return type(self)(**self.model_dump() | {name: each for name, each in values.items() if each is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(f"Check the sidebar's {problem['loc'][0]}. {problem['msg']}.") from None

    @property
    def filters(self) -> list[tuple[str, str, str]]:
        """Each filter that is set: its control, its value, and what it means in words."""
        listed = [(name, each, f"{name.capitalize()}: {each}") for name in LISTED for each in getattr(self, name)]
        others = [
            ("chapter", self.chapter, f"Chapter: {self.chapter}"),
            ("up_to", self.up_to, f"Up to: {self.up_to}"),
            ("voice", self.voice, _VOICES.get(self.voice, "")),
        ]
        return listed + [each for each in others if each[1].strip()]

    def search_options(self) -> dict[str, Any]:
        """All but the filters that choose books."""
        return {
            **{name: value for name in ("chapter", "up_to", "voice") if (value := getattr(self, name).strip())},
            **self.model_dump(include={"sibling_window", "threshold", "effort", "check"}),
            "context_mode": self.mode,
            "max_context_tokens": self.budget,
            "survey_books": SURVEYED_BOOKS if self.is_survey else None,
            "limit": self.matches or None,
            **({} if self.reranking == "off" else {self.reranking: True}),
        }


class PreferenceFile:
    """What each person has changed, by login name. The rest follows the configuration."""

    def __init__(self, path: Path, defaults: Preferences) -> None:
        self.defaults = defaults
        self._path, self._lock = path, RLock()

    def load(self, person: str) -> Preferences:
        try:
            return Preferences(**self.defaults.model_dump() | self._read().get(person, {}))
        except (ValueError, TypeError):
            return self.defaults

    def save(self, person: str, values: Mapping[str, Any]) -> None:
        """Change these settings alone, since the person may have changed others in another window."""
        with self._lock:
            preferences, everyone = self.load(person).changed(values), self._read()
            changed = {name: value for name, value in preferences if value != getattr(self.defaults, name)}
            if everyone.get(person, {}) == changed:
                return
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                draft = self._path.with_suffix(".tmp")
                draft.write_text(json.dumps(everyone | {person: changed}, indent=2), encoding="utf-8")
                draft.replace(self._path)
            except OSError as error:
                logger.warning("%s cannot be written (%s), so settings are not kept.", self._path, error.strerror)

    def _read(self) -> dict[str, Any]:
        with self._lock, suppress(OSError, ValueError, TypeError):  # Windows cannot replace a file that is being read.
            return dict(json.loads(self._path.read_bytes()))
        return {}
