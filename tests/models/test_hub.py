import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from alexandria_li import ModelError
from alexandria_li.models.hub import hub_answers, model_file

pytestmark = pytest.mark.slow


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub on loopback that replies with its `status`, or hangs up if that is None."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests += 1
            if server.status:
                self.send_error(server.status)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = 0, None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 60)  # Whatever the environment says.
        yield server
        server.shutdown()


def test_a_hub_that_cannot_be_reached_is_tried_only_twice(hub):
    with pytest.raises(ModelError, match="Connect once"):
        model_file("owner/model", "tokenizer.json")
    assert hub.requests == 2


@pytest.mark.parametrize("status", [404, 503])
def test_a_refusal_is_left_to_the_download(hub, status):
    hub.status = status
    assert hub_answers("owner/model")
