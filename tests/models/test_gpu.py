"""Both GPU backends, run on the CPU in a GPU's place, and the ways back to the CPU."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import constants, try_to_load_from_cache

from alexandria_li import OnnxEmbedding
from alexandria_li.models import gpu, onnx
from tests.texts import prose

pytestmark = pytest.mark.slow

TEXTS = [prose(1 + number % 3) + " bees" * number for number in range(18)] + ["潮汐", "word " * 400]


@pytest.fixture(scope="module")
def on_cpu():
    return np.array(OnnxEmbedding(device="cpu").get_text_embedding_batch(TEXTS))


@pytest.fixture
def embedder(monkeypatch):
    """One whose GPU has not been tried yet."""
    monkeypatch.setattr(onnx, "_gpu", onnx._once(onnx._gpu.__wrapped__))
    monkeypatch.setattr(gpu, "_BATCH", 8)
    return OnnxEmbedding()


def test_pytorch_agrees_with_the_cpu(embedder, on_cpu, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setattr(gpu, "_device", lambda: "cpu")
    vectors = np.array(embedder.get_text_embedding_batch(TEXTS))
    assert embedder.uses_gpu
    assert (vectors * on_cpu).sum(axis=1).min() > 0.95


def test_the_cuda_provider_agrees_with_the_cpu(embedder, on_cpu, monkeypatch):
    if constants.HF_HUB_OFFLINE and not try_to_load_from_cache("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"):
        pytest.skip("HF_HUB_OFFLINE is set, and the model's float32 weights are not cached")
    monkeypatch.setattr(gpu, "_device", lambda: "cuda")
    monkeypatch.setattr(gpu, "_CUDA", "CPUExecutionProvider")
    monkeypatch.setattr(gpu, "_on_torch", None)
    assert gpu._CUDA in onnxruntime.get_available_providers()
    vectors = np.array(embedder.get_text_embedding_batch(TEXTS))
    assert embedder.uses_gpu
    assert (vectors * on_cpu).sum(axis=1).min() > 0.95


def out_of_memory(ids, mask):
    raise RuntimeError("CUDA out of memory")


@pytest.mark.parametrize(
    "forward",
    [
        None,
        out_of_memory,
        lambda ids, _: np.ones((len(ids), 384)),
        lambda ids, _: np.full((len(ids), 384), np.nan),
    ],
)
def test_a_missing_or_broken_gpu_leaves_the_work_to_the_cpu(embedder, on_cpu, monkeypatch, forward):
    monkeypatch.setattr(onnx, "start_gpu", lambda *_: forward)
    assert np.array_equal(embedder.get_text_embedding_batch(TEXTS), on_cpu)
    assert not embedder.uses_gpu


def test_pytorch_is_not_imported_without_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    program = (
        "import sys; from alexandria_li import OnnxEmbedding; "
        "OnnxEmbedding().get_text_embedding_batch(['bees'] * 32); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
