"""A small real language model behind an OpenAI-compatible server on loopback."""

import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec

import httpx
import pytest

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_NEEDED = ("torch", "transformers", "accelerate", "fastapi", "uvicorn")
_STARTUP_SECONDS = 900  # The first start downloads 720 MB.


@pytest.fixture(scope="session")
def real_llm_url(tmp_path_factory):
    """The server that ALEXANDRIA_TEST_LLM_URL names, or one that `transformers serve` runs for the session."""
    if url := os.environ.get("ALEXANDRIA_TEST_LLM_URL"):
        yield url
        return
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        pytest.skip(f"A real model needs ALEXANDRIA_TEST_LLM_URL, or these packages: {', '.join(missing)}")

    port, log = _free_port(), tmp_path_factory.mktemp("real-llm") / "server.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    # Most processors only emulate the weights' own bfloat16, many times more slowly.
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    # One thread, since several wait on each other when other tests share the cores.
    environment = os.environ | {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        "OMP_NUM_THREADS": "1",
    }
    with (
        log.open("w") as output,
        subprocess.Popen([*command, *options], stdout=output, stderr=output, env=environment) as server,
    ):
        try:
            if not _comes_up(server, f"http://127.0.0.1:{port}/health"):
                pytest.fail(f"`transformers serve` did not start:\n{log.read_text(errors='replace')[-3000:]}")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _comes_up(server, health_url):
    deadline = time.monotonic() + _STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if httpx.get(health_url, trust_env=False).is_success:
                return True
        except httpx.TransportError:
            pass
        time.sleep(0.5)
    return False
