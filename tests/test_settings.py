from pathlib import Path

import pytest

from alexandria_li import AlexandriaSettings, UsageError
from alexandria_li.models.llm import load_llm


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
