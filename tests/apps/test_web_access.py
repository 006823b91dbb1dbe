"""Who gets in, what they may read, and what `/metrics` says."""

import json
import socket
import subprocess
import sys

import httpx
import pytest
from alexandria_apps.cli import app as cli
from alexandria_apps.web.access import PASSWORD_VARIABLE, Access
from alexandria_apps.web.server import create_app
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient
from typer.testing import CliRunner

from alexandria_li import AlexandriaSettings, Library, UsageError
from tests.operations.processes import in_own_terminal, press_ctrl_c

pytestmark = pytest.mark.slow

PASSWORD = "lozinka za čitače"
KEY = "sk-or-a-secret"


@pytest.fixture(scope="module")
def alone(sample_library, tmp_path_factory):
    library = Library(sample_library.store, settings=AlexandriaSettings(openrouter_api_key=KEY))
    app = create_app(library, Access(max_upload_mb=1), tmp_path_factory.mktemp("web"))
    return TestClient(app, "http://127.0.0.1:7860")


@pytest.fixture(scope="module")
def shared(sample_library, tmp_path_factory):
    app = create_app(sample_library, Access("0.0.0.0", PASSWORD), tmp_path_factory.mktemp("web"))
    return TestClient(app, "http://books.test")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:7860"}, 200),
        ({"Origin": "http://127.0.0.1:7860"}, 200),
        ({"Host": "rebound.test:7860"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_loopback_answers_only_its_own_page(alone, headers, status):
    assert alone.get("/metrics", headers=headers).status_code == status


def test_another_site_may_link_but_not_post(alone):
    navigation = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert alone.get("/", headers=navigation).status_code == 200
    assert alone.post("/desk/questions", headers=navigation).status_code == 403


def test_the_page_has_a_policy_and_no_key(alone):
    page = alone.get("/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert KEY not in page.text
    assert alone.get("/config").json()["analytics_enabled"] is False


def test_uploads_have_a_limit(alone):
    assert alone.post("/gradio_api/upload", files={"files": ("big.txt", b"a" * 2**21)}).status_code == 413


@pytest.mark.parametrize("path", ["/", "/config", "/metrics", "/read/1", "/desk/conversations", "/desk/notes.md"])
def test_the_login_covers_every_route(shared, path):
    assert shared.get(path).status_code == 401
    assert shared.get(path, auth=("reader", "wrong password")).status_code == 401
    assert shared.get(path, headers={"Authorization": "Basic ???"}).status_code == 401
    assert shared.get(path, auth=("reader", PASSWORD)).status_code == (404 if "read" in path else 200)


def test_metrics_are_found_under_their_promised_names(alone, sample_library):
    sample_library.search("Why did the harbour silt up?", context_mode="comprehensive")
    text = alone.get("/metrics").text
    names = {sample.name for family in text_string_to_metric_families(text) for sample in family.samples}
    assert names >= {
        *("rag_queries_total", "rag_queries_by_mode", "rag_queries_by_mode_total", "rag_fallback_used"),
        *("ingest_parents_created", "ingest_children_created", "ingest_chapter_detection_method"),
        *(f"rag_{name}_count" for name in ("context_tokens_used", "parents_fetched", "siblings_fetched")),
        *(f"rag_{step}_latency_ms_sum" for step in ("child_search", "parent_fetch", "sibling_fetch", "total")),
    }


@pytest.mark.posix(reason="Windows lets few users make a symbolic link")
def test_a_link_does_not_lead_out_of_a_root(tmp_path):
    (root := tmp_path / "books").mkdir()
    (root / "link").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="--root"):
        Access(password=PASSWORD, roots=(root,)).checked_path(str(root / "link"))


@pytest.mark.platform
def test_with_a_login_paths_keep_to_the_roots(tmp_path):
    root, private = tmp_path / "books", tmp_path / "books-private"
    root.mkdir()
    private.mkdir()
    access = Access(password=PASSWORD, roots=(root,))
    assert access.checked_path(f"{root}/novels") == root.resolve() / "novels"
    for outside in (private, root / ".." / private.name):
        with pytest.raises(UsageError, match="--root"):
            access.checked_path(str(outside))
    with pytest.raises(UsageError, match="--root"):
        Access(password=PASSWORD).checked_path(str(root))
    assert Access().checked_path(str(private)) == private.resolve()


@pytest.mark.parametrize(
    ("arguments", "password", "remedy"),
    [
        (["--host", "0.0.0.0"], "", PASSWORD_VARIABLE),
        ([], "short", "8 characters"),
        (["--root", "no-such-folder"], "", "not a folder"),
    ],
)
def test_serve_refuses_an_unsafe_start(arguments, password, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(cli, ["serve", *arguments], env={PASSWORD_VARIABLE: password})
    assert result.exit_code == 2
    assert remedy in result.stderr


@pytest.mark.platform
def test_serve_starts_with_no_library_and_ends_quietly_on_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "alexandria_apps.cli", "serve", "--port", "0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with in_own_terminal([*command, "--library", tmp_path / "new"], cwd=tmp_path, text=True, **pipes) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(4)))["url"]
            assert url.startswith("http://127.0.0.1:")
            assert "Speaker" in httpx.get(url, timeout=120, trust_env=False).text
        finally:
            press_ctrl_c(server)
        assert len(server.communicate()[1].splitlines()) == 1
    assert server.returncode == 0


@pytest.mark.platform
def test_serve_names_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(cli, ["serve", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 1
    assert "--port" in result.stderr


@pytest.mark.parametrize(("command", "module", "extra"), [("serve", "gradio", "ui"), ("mcp", "mcp", "mcp")])
def test_a_missing_extra_is_named(command, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install "alexandria-li[{extra}]"' in CliRunner().invoke(cli, [command]).stderr
