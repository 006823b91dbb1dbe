"""Fixtures that every test may use."""

import gc
import os
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.mock_llm import MockLLM

pytest_plugins = ["tests.real_llm"]

_MEMORY = Path("/dev/shm")

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=HealthCheck,
)
settings.load_profile("quick")
gc.set_threshold(100_000)  # With PyTorch and Gradio loaded, a full collection takes a second.


def pytest_configure():
    """Tests make hundreds of libraries, each of some hundred files that are synced often. Memory is quicker."""
    if _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > 4 * 2**30 and os.name == "posix":
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_MEMORY))


def pytest_xdist_auto_num_workers():
    """Many tests wait on a child process or a browser, which leaves room for one more."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left to finish one alone."""
    longest = ("test_real_llm.py", "test_browser.py", "test_benchmarks.py", "test_cluster.py")
    items.sort(key=lambda item: item.path.name not in longest)


def pytest_runtest_setup(item):
    if (mark := item.get_closest_marker("posix")) and os.name != "posix":
        pytest.skip(f"It needs POSIX: {mark.kwargs['reason']}")


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keep the developer's keys, `.env` file and library out of every test."""
    from alexandria_li import AlexandriaSettings

    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [*AlexandriaSettings.model_fields, "alexandria_embedding_model", "openai_api_key"]:
            patch.delenv(name.upper(), raising=False)
        patch.setitem(AlexandriaSettings.model_config, "env_file", None)
        patch.setenv("ALEXANDRIA_LIBRARY", str(home / "library"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "data"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _worker_run():
    """Files are read in the test's own process, unless it asks for `real_workers`."""
    from alexandria_li.operations.ingest.worker_process import WorkerProcess
    from tests.operations.processes import in_this_process

    real, WorkerProcess.run = WorkerProcess.run, in_this_process
    return real


@pytest.fixture
def real_workers(_worker_run, monkeypatch):
    monkeypatch.setattr("alexandria_li.operations.ingest.worker_process.WorkerProcess.run", _worker_run)


@pytest.fixture(scope="session")
def corpus():
    """A folder of real books, PDFs and runbooks."""
    if not os.environ.get("ALEXANDRIA_CORPUS"):
        pytest.skip("ALEXANDRIA_CORPUS is not set")
    return Path(os.environ["ALEXANDRIA_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def embedder():
    from tests.cached_embedding import CachedEmbedding

    folder = Path(__file__).parent.parent / "build"
    folder.mkdir(exist_ok=True)
    return CachedEmbedding(database=str(folder / f"test-vectors-{version('onnxruntime')}.sqlite"))


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    """The folder of the sample library's files: one EPUB and three runbooks."""
    from examples.build_sample import build_sample_library

    return build_sample_library(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def sample_library(tmp_path_factory, sample_files, embedder):
    """The sample library, ingested. It is shared, so tests only read it."""
    from alexandria_li import Library

    with Library.open(tmp_path_factory.mktemp("sample-library"), embed_model=embedder) as library:
        assert not library.ingest(sample_files).failed
        yield library


@pytest.fixture
def empty_library(tmp_path, embedder):
    from alexandria_li import Library

    with Library.open(tmp_path / "library", embed_model=embedder) as library:
        yield library


@pytest.fixture
def llm_server():
    server = MockLLM()
    yield server
    server.close()
