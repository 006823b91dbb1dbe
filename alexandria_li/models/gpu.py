"""The ONNX embedder's model on a GPU, through ONNX Runtime's CUDA provider or through PyTorch.

Both take the word pieces that the CPU would read, so passages are cut and truncated alike everywhere.
"""

import ctypes
import logging
import os
import platform
import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from alexandria_li.models.hub import model_file
from alexandria_li.models.vectors import Vectors, unit

logger = logging.getLogger(__name__)

Pieces = Sequence[Sequence[int]]
# From padded piece ids and their mask to the sum of each text's piece vectors.
Forward = Callable[[NDArray[np.int64], NDArray[np.int64]], Vectors]

_CUDA = "CUDAExecutionProvider"
_BATCH = 128  # Small enough for any GPU.
_LEAST_AGREEMENT = 0.9  # Rounding to int8 leaves cosines far above this, and a broken driver far below.


class GpuEncoder:
    """Starts on first use. If the GPU fails, then or later, it bows out and leaves the work to the CPU."""

    def __init__(self, start: Callable[[], Forward | None], on_cpu: Callable[[Pieces], Vectors]) -> None:
        self._start, self._on_cpu = start, on_cpu
        self._lock = threading.Lock()
        self._started = False
        self._forward: Forward | None = None

    @property
    def in_use(self) -> bool:
        return self._forward is not None

    def encode(self, texts: Pieces) -> Vectors | None:
        """Normalised mean vectors, or None if no GPU can make them."""
        with self._lock:
            try:
                if not self._started:
                    self._started = True
                    self._forward = self._checked(self._start(), texts[:1])
                return _encode(self._forward, texts) if self._forward else None
            except Exception as error:  # Drivers and runtimes raise what they like.
                logger.info("Embedding on the CPU, because the GPU failed: %s", error)
                self._forward = None
                return None

    def _checked(self, forward: Forward | None, probe: Pieces) -> Forward | None:
        if forward and np.vdot(_encode(forward, probe), self._on_cpu(probe)) < _LEAST_AGREEMENT:
            raise ValueError("its vectors are not those of the CPU")
        return forward


def start_gpu(onnx_repository: str, torch_repository: str | None) -> Forward | None:
    """PyTorch takes seconds to import, so the driver is asked first."""
    device = _device()
    if device == "cuda" and (forward := _on_onnxruntime(onnx_repository)):
        return forward
    if device and torch_repository and find_spec("torch") and find_spec("transformers"):
        return _on_torch(torch_repository, device)
    if device:
        logger.info("There is a GPU, but neither onnxruntime-gpu nor the `huggingface` extra to use it.")
    return None


def _device() -> str | None:
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return None
    if platform.system() == "Darwin":
        return "mps" if platform.machine() == "arm64" else None
    try:
        driver = ctypes.CDLL("nvcuda.dll" if platform.system() == "Windows" else "libcuda.so.1")
    except OSError:
        return None
    return "cuda" if driver.cuInit(0) == 0 else None


def _on_onnxruntime(repository: str) -> Forward | None:
    import onnxruntime

    if _CUDA not in onnxruntime.get_available_providers():
        return None
    weights = model_file(repository, "onnx/model.onnx") or model_file(repository, "model.onnx")
    if weights is None:
        return None
    session = onnxruntime.InferenceSession(str(weights), providers=[_CUDA])
    if _CUDA not in session.get_providers():  # Its CUDA libraries are missing.
        return None

    def forward(ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Vectors:
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        pieces = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})[0]
        return np.asarray(np.einsum("tpd,tp->td", pieces, mask.astype(np.float32)))

    return forward


def _on_torch(repository: str, device: str) -> Forward:
    import torch
    from transformers import AutoModel
    from transformers.utils.logging import disable_progress_bar

    torch.zeros(1, device=device)  # A build without this device fails here, before the download.
    disable_progress_bar()
    files = [model_file(repository, name) for name in ("config.json", "model.safetensors")]
    folder = next(file.parent for file in files if file)
    # Fused attention may plan anew for each shape, and nearly every batch has its own.
    model = AutoModel.from_pretrained(folder, attn_implementation="eager").half().to(device).eval()

    def forward(ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Vectors:
        with torch.inference_mode():
            present = torch.from_numpy(mask).to(device)
            pieces = model(torch.from_numpy(ids).to(device), present).last_hidden_state
            return np.asarray((pieces.float() * present[..., None]).sum(dim=1).cpu())

    return forward


def _encode(forward: Forward, texts: Pieces) -> Vectors:
    lengths = np.array([len(text) for text in texts])
    order = np.argsort(lengths, kind="stable")  # Texts of one length need little padding.
    sums = []
    for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
        mask = np.arange(lengths[batch].max()) < lengths[batch, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = list(chain.from_iterable(texts[index] for index in batch))
        sums.append(forward(ids, mask.astype(np.int64)))
    vectors = np.concatenate(sums)[np.argsort(order)]
    if not np.isfinite(vectors).all():
        raise ValueError("its numbers overflowed")
    return unit(vectors)
