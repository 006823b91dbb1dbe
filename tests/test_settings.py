import logging
from contextlib import closing
from pathlib import Path

import pytest

from alexandria_li import AlexandriaSettings, Library, StoreError, UsageError
from alexandria_li.models.llm import load_llm
from tests.mock_qdrant import MockQdrant


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(AlexandriaSettings.model_config, "env_file", ".env")
    return tmp_path / ".env"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.platform
def test_an_env_file_is_read_however_it_was_saved(env_file, encoding):
    env_file.write_bytes(
        "HIERARCHY_DEFAULT_MODE=Precise\r\nALEXANDRIA_WEB_PASSWORD='café au lait'\r\n".encode(encoding)
    )
    settings = AlexandriaSettings()
    assert settings.hierarchy_default_mode == "precise"
    assert settings.alexandria_web_password.get_secret_value() == "café au lait"


def test_a_virtual_environment_called_env_is_no_env_file(env_file):
    env_file.mkdir()
    assert AlexandriaSettings().hierarchy_enabled


def test_an_argument_beats_the_environment_which_beats_the_file(env_file, monkeypatch):
    env_file.write_text("PARENT_EMBEDDING_MODEL=from-file")
    assert AlexandriaSettings().parent_embedding_model == "from-file"
    for variable in ("ALEXANDRIA_EMBEDDING_MODEL", "PARENT_EMBEDDING_MODEL"):
        monkeypatch.setenv(variable, variable)
        assert AlexandriaSettings().parent_embedding_model == variable
        for argument in ("alexandria_embedding_model", "parent_embedding_model"):
            assert AlexandriaSettings(**{argument: "given"}).parent_embedding_model == "given"


@pytest.mark.platform
def test_paths_spaces_and_capitals_are_taken_as_meant(monkeypatch):
    monkeypatch.setenv("HIERARCHY_ENABLED", "false ")
    monkeypatch.setenv("ALEXANDRIA_LLM_BASE_URL", " HTTP://localhost:11434/v1 ")
    settings = AlexandriaSettings(alexandria_library=Path("books"))
    assert (settings.alexandria_library, settings.hierarchy_enabled) == ("books", False)
    assert settings.alexandria_llm_base_url == "http://localhost:11434/v1"


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://localhost:port/v1", "http://[::1/v1"])
def test_a_bad_url_is_refused_by_name(url):
    with pytest.raises(UsageError, match=r"ALEXANDRIA_LLM_BASE_URL cannot be .* such as http://localhost"):
        AlexandriaSettings(alexandria_llm_base_url=url)


@pytest.mark.parametrize("key", ["sk-secret…abc", "sk-secret\nabc", b"sk-secret\xff"])
def test_a_bad_key_is_refused_by_name_and_not_shown(key):
    with pytest.raises(UsageError, match="OPENROUTER_API_KEY cannot be used") as refusal:
        AlexandriaSettings(openrouter_api_key=key)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "values", [{"openrouter_api_key": "  "}, {"alexandria_llm_base_url": "https://openrouter.ai/api/v1"}]
)
def test_openrouter_without_a_key_is_no_model(values):
    settings = AlexandriaSettings(**values)
    assert (settings.has_llm, load_llm(settings)) == (False, None)


HOME, OTHER = "https://home.test:6333", "https://other.test:6333"
SERVERS = {
    "qdrant": ("QDRANT_API_KEY", "ALEXANDRIA_LIBRARY", lambda each: each.qdrant_key_for(each.alexandria_library)),
    "llm": ("ALEXANDRIA_LLM_API_KEY", "ALEXANDRIA_LLM_BASE_URL", lambda each: each.llm_key),
}


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize(
    ("argument", "environment", "file", "sent"),
    [
        ((None, None), ("mine", None), (None, OTHER), None),
        (("mine", None), (None, None), (None, OTHER), None),
        ((None, None), ("mine", None), ("theirs", OTHER), "theirs"),
        ((None, None), ("mine", HOME), (None, OTHER), "mine"),
        ((None, OTHER), ("mine", HOME), (None, None), None),
        ((None, None), (None, OTHER), ("mine", HOME), None),
        ((None, HOME.upper() + "/"), ("mine", HOME), (None, None), "mine"),
        ((None, HOME.replace("https", "http")), ("mine", HOME), (None, None), None),
        ((None, OTHER), ("mine", None), (None, OTHER), "mine"),
        ((None, None), (None, HOME), ("mine", None), "mine"),
        (("new", None), ("mine", HOME), (None, None), "new"),
    ],
)
def test_a_key_goes_only_to_the_server_that_it_was_given_for(
    env_file, monkeypatch, server, argument, environment, file, sent
):
    *names, key_of = SERVERS[server]
    argument, environment, file = (
        {name: value for name, value in zip(names, each, strict=True) if value}
        for each in (argument, environment, file)
    )
    monkeypatch.delenv("ALEXANDRIA_LIBRARY")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    env_file.write_text("\n".join(map("=".join, file.items())))
    key = key_of(AlexandriaSettings(**{name.lower(): value for name, value in argument.items()}))
    assert (key and key.get_secret_value()) == sent


def test_no_key_for_another_service_reaches_a_models_server(env_file, llm_server, monkeypatch):
    env_file.write_text(f"ALEXANDRIA_LLM_BASE_URL={llm_server.url}")
    for name in ("OPENROUTER_API_KEY", "ALEXANDRIA_LLM_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer secret\nX-Gateway-Key: secret")
    assert load_llm().complete("Why?").text
    assert "secret" not in llm_server.requests[0]["headers"]


def test_openrouter_gets_its_own_key_and_no_other():
    assert not AlexandriaSettings(alexandria_llm_api_key="local").has_llm
    both = {"alexandria_llm_api_key": "local", "openrouter_api_key": "sk-or-1"}
    assert AlexandriaSettings(**both).llm_key.get_secret_value() == "sk-or-1"
    assert not AlexandriaSettings(openrouter_api_key="sk-or-1", alexandria_llm_base_url="http://openrouter.ai").has_llm


def test_a_qdrant_server_that_only_an_env_file_names_gets_no_key_and_that_is_said(env_file, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("alexandria_li"), "handlers", [caplog.handler])
    monkeypatch.delenv("ALEXANDRIA_LIBRARY")
    monkeypatch.setenv("QDRANT_API_KEY", "secret")
    with closing(MockQdrant()) as qdrant:
        qdrant.api_key = "secret"
        env_file.write_text(f"ALEXANDRIA_LIBRARY={qdrant.url}")
        with pytest.raises(StoreError, match="refused access"), Library.open() as library:
            library.books()
        assert "QDRANT_API_KEY is not sent to http://localhost" in caplog.text
        with Library.open(qdrant.url) as library:
            assert library.books() == []
