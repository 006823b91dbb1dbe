"""Programs written against a release, and libraries that it stored, keep working. Things may only be added."""

import json
import tarfile
from importlib import import_module
from pathlib import Path

import pytest

import alexandria_li as al
from tests.release import surface
from tests.texts import OYSTERS, assert_healthy

FIXTURES = Path(__file__).parent / "fixtures"
RELEASED = json.loads((FIXTURES / "e145f04.json").read_text(encoding="utf-8"))


def lost(released, current, path=""):
    """What the release had and this code lacks or has changed."""
    if not isinstance(released, dict):
        return [] if released == current else [f"{path}: {released!r} is now {current!r}"]
    return [
        fault
        for key, value in released.items()
        for fault in (lost(value, current[key], f"{path}/{key}") if key in current else [f"{path}/{key} is gone"])
    ]


@pytest.fixture
def library(empty_library, sample_files):
    empty_library.ingest(sample_files)
    empty_library.summarize("scour")
    return empty_library


def test_exports_keep_their_signatures_and_their_modules():
    current = surface.exports()
    for name, released in RELEASED["exports"].items():
        assert getattr(import_module(released["module"]), name) is getattr(al, name)
        assert not lost(released, current[name] | {"module": released["module"]}, name)


def test_settings_and_options():
    assert not lost(RELEASED["settings"], surface.settings())


def test_commands_and_flags():
    assert not lost(RELEASED["commands"], surface.commands())


def test_the_keys_of_results(library, llm_server, tmp_path):
    assert not lost(RELEASED["results"], surface.results(library, llm_server, tmp_path))


def test_the_keys_of_json_output(library, tmp_path):
    assert not lost(RELEASED["json"], surface.json_outputs(library, tmp_path))


def test_mcp_tools(library):
    pytest.importorskip("mcp")
    assert not lost(RELEASED["mcp"], surface.mcp_tools(library))


def test_routes(library, tmp_path):
    pytest.importorskip("gradio")
    assert not lost(RELEASED["routes"], surface.routes(library, tmp_path))


def test_ids_and_payloads_of_the_sample_library(library):
    assert not lost(RELEASED["stored"], surface.stored(library, RELEASED["stored"]["keys"]))


def unpacked(name, folder, embedder):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return al.Library.open(folder / name, embed_model=embedder)


@pytest.mark.parametrize("form", ["folder", "export"])
def test_a_released_library_opens_whole_and_needs_no_embedding(form, empty_library, sample_files, embedder, tmp_path):
    if form == "export":
        empty_library.import_from(FIXTURES / "sample.jsonl.gz")
    with unpacked("sample", tmp_path, embedder) if form == "folder" else empty_library as library:
        assert not lost(RELEASED["stored"], surface.stored(library, RELEASED["stored"]["keys"]))
        summaries, embedded = [each["text"] for each in library.summaries("scour")], embedder.texts_embedded
        report = library.ingest(sample_files)
        assert (len(report.unchanged), embedder.texts_embedded) == (4, embedded)
        library.ingest(sample_files, force=True)
        assert [each["text"] for each in library.summaries("scour")] == summaries != []
        assert "oyster" in library.search(OYSTERS).context
        assert_healthy(library)


def test_a_store_that_the_releases_pipeline_wrote_opens(tmp_path, embedder):
    with unpacked("pipeline", tmp_path, embedder) as library:
        assert not lost(RELEASED["pipeline"], {"book": library.books()[0]})
        assert "standby" in library.search("How do I promote the standby?").context
        assert_healthy(library)
