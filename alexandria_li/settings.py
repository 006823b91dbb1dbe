"""Settings: an argument wins over the environment, which wins over `.env`, which wins over the default."""

from typing import Annotated, Any, Literal, TypeVar

from platformdirs import user_data_dir
from pydantic import AliasChoices, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from alexandria_li.errors import UsageError

_T = TypeVar("_T")
AnyCase = Annotated[_T, BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)]

ContextMode = AnyCase[Literal["precise", "contextual", "comprehensive"]]
ChapterStrategy = AnyCase[Literal["auto", "epub_toc", "headers", "fallback"]]
PassageSplitter = AnyCase[Literal["paragraph", "semantic"]]

DEFAULT_COLLECTION = "alexandria"
DEFAULT_EMBEDDING_MODEL = "all-MiniLM-L6-v2"


class AlexandriaSettings(BaseSettings):
    """Each field is set by the variable of the same name in capitals, unless it names another."""

    model_config = SettingsConfigDict(
        env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore", frozen=True
    )

    alexandria_library: str = Field(default_factory=lambda: user_data_dir("alexandria", appauthor=False))
    qdrant_api_key: SecretStr | None = None
    alexandria_qdrant_timeout: int = Field(default=30, ge=1)
    alexandria_qdrant_retries: int = Field(default=2, ge=0, le=10)
    alexandria_qdrant_shards: int | None = Field(default=None, ge=1)
    alexandria_qdrant_replicas: int | None = Field(default=None, ge=1)
    alexandria_qdrant_quantization: bool = False

    alexandria_migration_sources: str = ""  # Folders, separated as in PATH.
    alexandria_migration_backups: str = Field(
        default_factory=lambda: user_data_dir("alexandria-migrations", appauthor=False)
    )

    openrouter_api_key: SecretStr | None = None
    alexandria_llm_model: str | None = None
    alexandria_llm_base_url: str | None = Field(default=None, pattern=r"^https?://")
    alexandria_llm_api_key: SecretStr | None = None
    alexandria_llm_context_window: int | None = Field(default=None, ge=512)
    alexandria_llm_max_tokens: int = Field(default=1500, ge=1)
    alexandria_llm_timeout: float = Field(default=120, gt=0)

    hierarchy_enabled: bool = True
    hierarchy_default_mode: ContextMode = "contextual"
    hierarchy_sibling_window: int = Field(default=2, ge=0)
    hierarchy_max_context_tokens: int = Field(default=12_000, ge=1)
    hierarchy_parent_max_tokens: int = Field(default=8192, ge=1)

    chapter_detection_strategy: ChapterStrategy = "auto"
    chapter_fallback_token_count: int = Field(default=5000, ge=100)
    chapter_min_size_tokens: int = Field(default=500, ge=0)
    alexandria_index_all_matter: bool = False
    alexandria_passage_splitter: PassageSplitter = "paragraph"
    alexandria_read_timeout: float = Field(default=400, gt=0)

    parent_embedding_model: str = Field(
        default=DEFAULT_EMBEDDING_MODEL,
        validation_alias=AliasChoices("parent_embedding_model", "alexandria_embedding_model"),
    )
    parent_store_full_text: bool = True

    def __init__(self, **values: Any) -> None:
        if unknown := values.keys() - type(self).model_fields.keys():
            raise UsageError(f"There is no setting {min(unknown)!r}. See docs/cli.md for the list.")
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain_invalid(error, capitals=True) from None

    @property
    def has_llm(self) -> bool:
        return bool(self.openrouter_api_key or self.alexandria_llm_api_key or self.alexandria_llm_base_url)


def explain_invalid(error: ValidationError, *, capitals: bool = False) -> UsageError:
    """Turn pydantic's report into one line that names the first bad value."""
    problem = error.errors()[0]
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return UsageError(f"There is no option {name!r}. See docs/python.md for the list.")
    rule = problem["msg"].replace("Input should", "it should").replace("String should", "it should")
    return UsageError(f"{name.upper() if capitals else name} cannot be {problem['input']!r}: {rule}.")
