"""Settings: an argument wins over the environment, which wins over `.env`, which wins over the default."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from platformdirs import user_data_dir
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    PrivateAttr,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, DotEnvSettingsSource, EnvSettingsSource, SettingsConfigDict

from alexandria_li.addresses import origin
from alexandria_li.errors import UsageError
from alexandria_li.keys import KeyedServer, Reach, key_and_reach
from alexandria_li.text.decoding import encoding_of

_T = TypeVar("_T")
AnyCase = Annotated[_T, BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)]

ContextMode = AnyCase[Literal["precise", "contextual", "comprehensive"]]
Effort = AnyCase[Literal["quick", "planned", "research"]]
ReasoningEffort = AnyCase[Literal["none", "minimal", "low", "medium", "high", "xhigh"]]
ChapterStrategy = AnyCase[Literal["auto", "epub_toc", "headers", "fallback"]]
PassageSplitter = AnyCase[Literal["paragraph", "semantic"]]

DEFAULT_COLLECTION = "alexandria"
DEFAULT_EMBEDDING_MODEL = "all-MiniLM-L6-v2"
DEFAULT_MAX_CONTEXT_TOKENS = 12_000
DEFAULT_SIBLING_WINDOW = 2
PARENT_MAX_TOKENS = 8192
OPENROUTER_HOST = "openrouter.ai"
OPENROUTER_URL = f"https://{OPENROUTER_HOST}/api/v1"

_ENV_FILE = Path(".env")
_MODEL_NAMES = ("parent_embedding_model", "alexandria_embedding_model")
_QDRANT = KeyedServer("qdrant_api_key", "alexandria_library", default_port=6333)
_LLM = KeyedServer("alexandria_llm_api_key", "alexandria_llm_base_url")


def _checked_key(key: SecretStr) -> SecretStr:
    if not ((text := key.get_secret_value()).isascii() and text.isprintable()):
        raise ValueError("it has a line break or a character that no key has. Copy it again")
    return key


def _checked_url(url: str) -> str:
    try:
        return str(HttpUrl(url))
    except ValidationError:
        raise ValueError("it should be a URL such as http://localhost:11434/v1") from None


_Key = Annotated[SecretStr, AfterValidator(_checked_key)]
_Url = Annotated[str, AfterValidator(_checked_url)]


class AlexandriaSettings(BaseSettings):
    """Each field is set by the variable of the same name in capitals, unless it names another."""

    model_config = SettingsConfigDict(env_file=_ENV_FILE, env_ignore_empty=True, extra="ignore", frozen=True)

    alexandria_library: str = Field(default_factory=lambda: user_data_dir("alexandria", appauthor=False))
    qdrant_api_key: _Key | None = None
    alexandria_qdrant_timeout: int = Field(default=30, ge=1)
    alexandria_qdrant_retries: int = Field(default=2, ge=0, le=10)
    alexandria_qdrant_shards: int | None = Field(default=None, ge=1)
    alexandria_qdrant_replicas: int | None = Field(default=None, ge=1)
    alexandria_qdrant_quantization: bool = False

    alexandria_migration_sources: str = ""  # Folders, separated as in PATH.
    alexandria_migration_backups: str = Field(
        default_factory=lambda: user_data_dir("alexandria-migrations", appauthor=False)
    )

    openrouter_api_key: _Key | None = None
    alexandria_llm_model: str | None = None
    alexandria_llm_base_url: _Url | None = None
    alexandria_llm_api_key: _Key | None = None
    alexandria_llm_context_window: int | None = Field(default=None, ge=512)
    alexandria_llm_max_tokens: int = Field(default=1500, ge=1)
    alexandria_llm_timeout: float = Field(default=120, gt=0)
    alexandria_llm_reasoning_effort: ReasoningEffort | None = None
    alexandria_llm_data_collection: AnyCase[Literal["deny", "allow"]] = "deny"
    alexandria_max_cost: float = Field(default=1.0, ge=0)  # Dollars, for one run of summaries or of an evaluation.
    alexandria_effort: Effort | None = None  # None: quick in Python, and planned in the apps if there is a model.
    alexandria_planning_model: str | None = None
    alexandria_planning_timeout: float = Field(default=20, gt=0)
    alexandria_research_max_steps: int = Field(default=8, ge=1)
    alexandria_research_max_tokens: int = Field(default=60_000, ge=1)
    alexandria_research_max_cost: float = Field(default=0.1, gt=0)

    hierarchy_enabled: bool = True
    hierarchy_default_mode: ContextMode = "contextual"
    hierarchy_sibling_window: int = Field(default=DEFAULT_SIBLING_WINDOW, ge=0)
    hierarchy_max_context_tokens: int = Field(default=DEFAULT_MAX_CONTEXT_TOKENS, ge=1)
    hierarchy_parent_max_tokens: int = Field(default=PARENT_MAX_TOKENS, ge=1)

    chapter_detection_strategy: ChapterStrategy = "auto"
    chapter_fallback_token_count: int = Field(default=5000, ge=100)
    chapter_min_size_tokens: int = Field(default=500, ge=0)
    alexandria_index_all_matter: bool = False
    alexandria_passage_splitter: PassageSplitter = "paragraph"
    alexandria_read_timeout: float = Field(default=400, gt=0)

    parent_embedding_model: str = Field(default=DEFAULT_EMBEDDING_MODEL, validation_alias=AliasChoices(*_MODEL_NAMES))
    parent_store_full_text: bool = True

    alexandria_web_password: SecretStr | None = None
    alexandria_web_guests: SecretStr | None = None  # name:password, separated by commas.

    _reaches: dict[KeyedServer, Reach] = PrivateAttr(default_factory=dict)

    def __init__(self, **values: Any) -> None:
        if unknown := values.keys() - type(self).model_fields.keys() - {*_MODEL_NAMES}:
            raise UsageError(f"There is no setting {min(unknown)!r}. See docs/cli.md for the list.")
        encoding = encoding_of(_ENV_FILE.read_bytes(), _ENV_FILE) if _ENV_FILE.is_file() else None
        file = DotEnvSettingsSource(type(self), env_file_encoding=encoding)
        sources = values, EnvSettingsSource(type(self))(), file()
        keys = {server: key_and_reach(server, *map(_tidied, sources)) for server in (_QDRANT, _LLM)}
        try:
            super().__init__(_env_file_encoding=encoding, **values | {each.key: keys[each][0] for each in keys})
        except ValidationError as error:
            raise explain_invalid(error, capitals=True) from None
        self._reaches = {server: reach for server, (_, reach) in keys.items()}

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: dict[str, Any]) -> dict[str, Any]:
        return _tidied(values)

    @property
    def has_llm(self) -> bool:
        """OpenRouter needs a key, and any other server only its address."""
        return urlsplit(self.llm_url).hostname != OPENROUTER_HOST or self.llm_key is not None

    @property
    def llm_url(self) -> str:
        return (self.alexandria_llm_base_url or OPENROUTER_URL).rstrip("/")

    @property
    def llm_key(self) -> SecretStr | None:
        """The key that was given for the language model's server, if any was."""
        own = self._key_for(_LLM, self.llm_url) if self.alexandria_llm_base_url else None
        return own or (self.openrouter_api_key if origin(self.llm_url) == origin(OPENROUTER_URL) else None)

    def qdrant_key_for(self, url: str) -> SecretStr | None:
        """QDRANT_API_KEY, unless it was not given for this server."""
        return self._key_for(_QDRANT, url)

    def _key_for(self, server: KeyedServer, url: str) -> SecretStr | None:
        key: SecretStr | None = getattr(self, server.key)
        return key if key and self._reaches.get(server, Reach(server)).allows(url) else None


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """A path is its text, spaces around a value do not count, and a blank value is none."""
    texts = {name: str(each).strip() for name, each in values.items() if isinstance(each, str | os.PathLike)}
    return {name: value for name, value in (values | texts).items() if value != ""}


class Validated(BaseModel):
    """A model that refuses a bad value with a `UsageError` that names it."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain_invalid(error) from None


def explain_invalid(error: ValidationError, *, capitals: bool = False) -> UsageError:
    """Turn pydantic's report into one line that names the first bad value."""
    problem = error.errors()[0]
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return no_such_option(name)
    rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    value = "used" if name.endswith(("_key", "_password")) else repr(problem["input"])
    return UsageError(f"{name.upper() if capitals else name} cannot be {value}: {rule}.")


def no_such_option(name: str) -> UsageError:
    return UsageError(f"There is no option {name!r}. See docs/python.md for the list.")
