"""The options of one search. The Python API, the command line and the web app all pass these."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from llama_index.core.vector_stores import MetadataFilters
from pydantic import BeforeValidator, ConfigDict, Field, InstanceOf

from alexandria_li.arguments import listed
from alexandria_li.errors import UsageError
from alexandria_li.limits import MAX_HINTS, MAX_QUESTION_CHARACTERS, MAX_SURVEYED_BOOKS
from alexandria_li.settings import (
    DEFAULT_MAX_CONTEXT_TOKENS,
    DEFAULT_SIBLING_WINDOW,
    AlexandriaSettings,
    AnyCase,
    ContextMode,
    Effort,
    Validated,
)

DEFAULT_THRESHOLD = 0.5
_TOKENS_FOR_A_ROW = 1000

_Names = str | list[str] | None  # A list means any of them.
_Hint = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS)]


class Scope(Validated):
    """Which books to search. A book is an id, a title or words from one; case and accents do not matter."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)  # severity=1, book=1984

    book: _Names = None
    author: _Names = None
    domain: _Names = None
    language: _Names = None
    tag: _Names = None
    severity: _Names = None
    service_owner: _Names = None
    series: _Names = None
    exclude_book: _Names = None
    exclude_author: _Names = None
    virtual_library: _Names = None
    highlighted: bool | None = None
    filters: InstanceOf[MetadataFilters] | None = None

    if TYPE_CHECKING:  # The values are checked when they are given, and `types` declares them to users.

        def __init__(self, **values: Any) -> None: ...

    def named_filters(self) -> dict[str, list[str]]:
        """The values of the filters that are set, `filters` aside."""
        given = {name: getattr(self, name) for name in NAMED_FILTERS}
        return {name: [value] if isinstance(value, str) else list(value) for name, value in given.items() if value}


NAMED_FILTERS = tuple(name for name in Scope.model_fields if name not in ("filters", "highlighted"))


class SearchOptions(Scope):
    """docs/python.md describes each option."""

    if TYPE_CHECKING:

        def __init__(self, **values: Any) -> None: ...

    context_mode: ContextMode = "contextual"
    max_context_tokens: int = Field(default=DEFAULT_MAX_CONTEXT_TOKENS, ge=1)
    sibling_window: int = Field(default=DEFAULT_SIBLING_WINDOW, ge=0)
    limit: int | None = Field(default=None, ge=1)
    threshold: float = Field(default=DEFAULT_THRESHOLD, ge=0, le=1)
    keyword_search: bool = True
    include_parent_text: bool = True
    summaries: bool = True

    chapter: _Names = None
    up_to: str | dict[str, Any] | None = None  # A chapter, "reading", or a `QuotePlace`.
    selection: _Hint | None = None
    highlights: bool = True
    voice: AnyCase[Literal["author", "editor", "any"]] | None = None
    hints: Annotated[list[_Hint], BeforeValidator(listed), Field(max_length=MAX_HINTS, default_factory=list)]
    effort: Effort = "quick"
    multi_query: bool = False
    hyde: bool = False
    late_interaction: bool = False
    cross_encoder: bool = False
    enable_reranking: bool = False
    rerank_model: str | None = None
    fetch_multiplier: int = Field(default=3, ge=1)
    survey_books: int | None = Field(default=None, ge=1, le=MAX_SURVEYED_BOOKS)
    check: bool = False

    @property
    def needs_llm(self) -> bool:
        """Whether the search itself calls a language model."""
        return self.effort != "quick" or self.multi_query or self.hyde or self.enable_reranking

    @classmethod
    def resolve(cls, settings: AlexandriaSettings, /, **given: Any) -> Self:
        """An option that is None or left out takes its value from the settings, or its default."""
        values = {
            "context_mode": settings.hierarchy_default_mode,
            "max_context_tokens": settings.hierarchy_max_context_tokens,
            "effort": settings.alexandria_effort or "quick",
            "sibling_window": settings.hierarchy_sibling_window,
            **{name: value for name, value in given.items() if value is not None or name not in cls.model_fields},
        }
        options = cls(**values)
        if options.survey_books and given.get("max_context_tokens") is None:
            options = options.model_copy(update={"max_context_tokens": options.survey_books * _TOKENS_FOR_A_ROW})
        has_context = settings.hierarchy_enabled and not options.highlighted
        return options if has_context else options.model_copy(update={"context_mode": "precise"})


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
