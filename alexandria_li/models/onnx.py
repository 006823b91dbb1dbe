"""A sentence-transformers encoder on ONNX Runtime: the default embedder, which needs no PyTorch."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.callbacks import CallbackManager
from pydantic import Field

from alexandria_li.errors import ModelError
from alexandria_li.models.gpu import GpuEncoder, Pieces, start_gpu
from alexandria_li.models.hub import model_file
from alexandria_li.models.vectors import Vectors, mean_direction, unit
from alexandria_li.models.window import load_tokenizer
from alexandria_li.settings import DEFAULT_EMBEDDING_MODEL, AnyCase

_T = TypeVar("_T")

_DEFAULT_REPOSITORY = f"Xenova/{DEFAULT_EMBEDDING_MODEL}"
_DEFAULT_FOR_TORCH = f"sentence-transformers/{DEFAULT_EMBEDDING_MODEL}"
_FEWEST_FOR_GPU = 16  # A question or a short runbook is done before a GPU has started.
_POOLS: dict[str, Callable[[Vectors], Vectors]] = {"mean": mean_direction, "cls": lambda pieces: unit(pieces[0])}
_WEIGHTS = {
    "int8": ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"),
    "float32": ("onnx/model.onnx", "model.onnx"),
}


class OnnxEmbedding(BaseEmbedding):
    """Pooled, normalised embeddings. The model is loaded on first use and shared by the process."""

    model_name: str = Field(default=DEFAULT_EMBEDDING_MODEL, description="A hub name or a folder.")
    max_length: int = Field(default=256, gt=2, description="Word pieces read, special tokens included.")
    pooling: AnyCase[Literal["mean", "cls"]] = "mean"
    query_instruction: str = Field(default="", description="Put before each question.")
    text_instruction: str = Field(default="", description="Put before each passage.")
    precision: AnyCase[Literal["int8", "float32"]] = "int8"
    threads: int | None = Field(default=None, gt=0, description="By default, one for each core.")
    device: AnyCase[Literal["auto", "cpu"]] = Field(default="auto", description="auto: batches go to any GPU.")
    embed_batch_size: int = Field(default=512, gt=0)
    callback_manager: CallbackManager = Field(default_factory=lambda: CallbackManager([]), exclude=True)

    @classmethod
    def class_name(cls) -> str:
        return "OnnxEmbedding"

    def token_vectors(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, one vector for each of its word pieces."""
        return _on_cpu(self._repository, self.precision, self._pieces(texts), self.threads, np.asarray)

    def pooled(self, tokens: Vectors) -> Vectors:
        """A text's one vector, from its `token_vectors`."""
        return _POOLS[self.pooling](tokens)

    @property
    def uses_gpu(self) -> bool:
        """Known once a batch has been embedded."""
        return self.device == "auto" and _gpu(self._repository, self.precision).in_use

    @property
    def tokenizer_file(self) -> Path:
        return _first_file(self._repository, ("tokenizer.json",))

    @property
    def _repository(self) -> str:
        is_default = self.model_name.removeprefix("sentence-transformers/") == DEFAULT_EMBEDDING_MODEL
        return _DEFAULT_REPOSITORY if is_default else self.model_name

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return self._embed([self.text_instruction + text for text in texts])

    def _embed(self, texts: list[str]) -> list[list[float]]:
        pieces = self._pieces(texts)
        if self.device == "auto" and self.pooling == "mean" and len(texts) >= _FEWEST_FOR_GPU:
            vectors = _gpu(self._repository, self.precision).encode(pieces)
            if vectors is not None:
                return [vector.tolist() for vector in vectors]
        pooled = _on_cpu(self._repository, self.precision, pieces, self.threads, self.pooled)
        return [vector.tolist() for vector in pooled]

    def _pieces(self, texts: Sequence[str]) -> Pieces:
        encodings = load_tokenizer(self.tokenizer_file, self.max_length).encode_batch_fast(list(texts))
        return [encoding.ids for encoding in encodings]

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_query_embedding(self, query: str) -> list[float]:
        if self.query_instruction == self.text_instruction:
            return self._get_text_embedding(query)
        return self._embed([self.query_instruction + query])[0]

    async def _aget_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.to_thread(self._get_text_embeddings, texts)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return await asyncio.to_thread(self._get_query_embedding, query)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _on_cpu(
    repository: str, precision: str, texts: Pieces, threads: int | None, pool: Callable[[Vectors], Vectors]
) -> list[Vectors]:
    session = _session(repository, precision)
    inputs = {each.name for each in session.get_inputs()}

    def encode(piece_ids: Sequence[int]) -> Vectors:
        ids = np.array([piece_ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return pool(session.run(None, {name: feed[name] for name in inputs})[0][0])

    # One text to a call and one call to a core: nothing is spent on padding, and int8 scales,
    # which are chosen per call, cannot make a vector depend on the other texts in its batch.
    if len(texts) == 1:
        return [encode(texts[0])]
    with ThreadPoolExecutor(threads or usable_cores()) as workers:
        return list(workers.map(encode, texts))


def _once(load: Callable[..., _T]) -> Callable[..., _T]:
    """`cache`, and a thread waits for what another is loading."""
    cached, lock = cache(load), threading.Lock()

    @wraps(load)
    def loaded(*arguments: object) -> _T:
        with lock:
            return cached(*arguments)

    return loaded


@_once
def _gpu(repository: str, precision: str) -> GpuEncoder:
    for_torch = _DEFAULT_FOR_TORCH if repository == _DEFAULT_REPOSITORY else None
    return GpuEncoder(
        partial(start_gpu, repository, for_torch),
        lambda texts: np.array(_on_cpu(repository, precision, texts, 1, mean_direction)),
    )


@_once
def _session(repository: str, precision: str) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    weights = _first_file(repository, _WEIGHTS[precision])
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


@cache
def _first_file(repository: str, names: tuple[str, ...]) -> Path:
    for name in names:
        if path := model_file(repository, name):
            return path
    raise ModelError(
        f"The model {repository!r} has no {names[-1]}. "
        "Install the `huggingface` extra to run models that have no ONNX export."
    )
