"""The sidebar's settings, and the file in which they outlive the server."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from alexandria_li import AlexandriaSettings

logger = logging.getLogger("alexandria_li")

MAX_SIBLING_WINDOW = 5
MIN_BUDGET, MAX_BUDGET = 500, 128_000
MAX_MATCHES = 50


class Preferences(BaseModel):
    mode: Literal["precise", "contextual", "comprehensive"] = "contextual"
    sibling_window: int = Field(default=2, ge=1, le=MAX_SIBLING_WINDOW)
    show_hierarchy: bool = True
    book: list[str] = []
    author: list[str] = []
    domain: list[str] = []
    budget: int = Field(default=12_000, ge=MIN_BUDGET, le=MAX_BUDGET)
    threshold: float = Field(default=0.5, ge=0, le=1)
    matches: int = Field(default=0, ge=0, le=MAX_MATCHES)  # 0 leaves it to the budget.
    reranking: Literal["off", "late_interaction", "cross_encoder", "enable_reranking"] = "off"
    model: str = Field(default="", max_length=200)
    temperature: float = Field(default=0.3, ge=0, le=2)

    @classmethod
    def from_settings(cls, settings: AlexandriaSettings) -> Self:
        return cls(
            mode=settings.hierarchy_default_mode,
            sibling_window=min(max(settings.hierarchy_sibling_window, 1), MAX_SIBLING_WINDOW),
            budget=min(max(settings.hierarchy_max_context_tokens, MIN_BUDGET), MAX_BUDGET),
        )

    @property
    def filters(self) -> list[str]:
        return [*self.book, *self.author, *self.domain]

    def search_options(self) -> dict[str, Any]:
        return {
            **self.model_dump(include={"book", "author", "domain", "sibling_window", "threshold"}),
            "context_mode": self.mode,
            "max_context_tokens": self.budget,
            "limit": self.matches or None,
            **({} if self.reranking == "off" else {self.reranking: True}),
        }


class PreferenceFile:
    """What each person has changed, by login name. The rest follows the configuration."""

    def __init__(self, path: Path, defaults: Preferences) -> None:
        self.defaults = defaults
        self._path, self._lock = path, Lock()

    def load(self, person: str) -> Preferences:
        try:
            return Preferences(**self.defaults.model_dump() | self._read().get(person, {}))
        except (ValueError, TypeError):
            return self.defaults

    def save(self, person: str, preferences: Preferences) -> None:
        changed = {name: value for name, value in preferences if value != getattr(self.defaults, name)}
        with self._lock:
            everyone = self._read()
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
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._path.read_bytes()))
        return {}
