"""The options of one search. The Python API, the command line and the web app all pass these."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from alexandria_li.errors import UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.settings import AlexandriaSettings, ContextMode, explain_invalid

DEFAULT_THRESHOLD = 0.5

Names = str | list[str] | None  # A list means any of them.


class Scope(BaseModel):
    """Which books to search. A book is an id, a title or words from one; case and accents do not matter."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)  # severity=1, book=1984

    book: Names = None
    author: Names = None
    domain: Names = None
    language: Names = None
    tag: Names = None
    severity: Names = None
    service_owner: Names = None

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain_invalid(error) from None

    def scope(self) -> dict[str, list[str]]:
        """The filters that are set."""
        given = {name: getattr(self, name) for name in Scope.model_fields}
        return {name: [value] if isinstance(value, str) else value for name, value in given.items() if value}


class SearchOptions(Scope):
    """docs/python.md describes each option."""

    context_mode: ContextMode = "contextual"
    max_context_tokens: int = Field(default=12_000, ge=1)
    sibling_window: int = Field(default=2, ge=0)
    limit: int | None = Field(default=None, ge=1)
    threshold: float = Field(default=DEFAULT_THRESHOLD, ge=0, le=1)
    keyword_search: bool = True
    include_parent_text: bool = True
    summaries: bool = True

    multi_query: bool = False
    hyde: bool = False
    late_interaction: bool = False
    cross_encoder: bool = False
    enable_reranking: bool = False
    rerank_model: str | None = None
    fetch_multiplier: int = Field(default=3, ge=1)

    @classmethod
    def resolve(cls, settings: AlexandriaSettings, **given: Any) -> Self:
        """An option that is None or left out takes its value from the settings, or its default."""
        values = {
            "context_mode": settings.hierarchy_default_mode,
            "max_context_tokens": settings.hierarchy_max_context_tokens,
            "sibling_window": settings.hierarchy_sibling_window,
            **{name: value for name, value in given.items() if value is not None or name not in cls.model_fields},
        }
        options = cls(**values)
        return options if settings.hierarchy_enabled else options.model_copy(update={"context_mode": "precise"})


def check_question(question: str) -> str:
    """The question, fit to be embedded and stored."""
    if not isinstance(question, str) or not question.strip():
        raise UsageError('The question is empty. Ask something, such as "Why did the oysters disappear?"')
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question has {len(question):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    # A terminal in another encoding hands over its bytes as lone surrogates, which tokenizers refuse.
    return question.strip().encode(errors="replace").decode()
