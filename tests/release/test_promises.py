"""The names that the manual shows keep working. `promised.json` lists them, and anything else may change."""

import json
from pathlib import Path

import pytest

from tests.release import surface
from tests.release.comparing import lost

PROMISED = json.loads(Path(__file__).with_name("promised.json").read_text(encoding="utf-8"))


def test_exports():
    assert not lost(PROMISED["exports"], surface.exports())


def test_settings_and_options():
    assert not lost(PROMISED["settings"], surface.settings())


def test_commands_and_flags():
    assert not lost(PROMISED["commands"], surface.commands())


def test_the_keys_of_results(library, llm_server, tmp_path):
    assert not lost(PROMISED["results"], surface.results(library, llm_server, tmp_path))


def test_the_keys_of_json_output(library, tmp_path):
    assert not lost(PROMISED["json"], surface.json_outputs(library, tmp_path))


def test_mcp_tools(library):
    pytest.importorskip("mcp")
    assert not lost(PROMISED["mcp"], surface.mcp_tools(library))


def test_routes(library, tmp_path):
    pytest.importorskip("gradio")
    assert not lost(PROMISED["routes"], surface.routes(library, tmp_path))
