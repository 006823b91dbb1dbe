"""Choosing an embedder by name, and learning how much text any embedder can read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.embeddings.loading import load_embed_model
from pydantic import BeforeValidator, SerializeAsAny

from alexandria_li.errors import ModelError
from alexandria_li.models.hub import hub_answers
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.tokens import count_tokens
from alexandria_li.settings import DEFAULT_EMBEDDING_MODEL

_ENGLISH_ONLY = re.compile(r"^(all-|multi-qa-|msmarco-|e5-|gte-(small|base|large))|-en($|-)")
_SPECIAL_TOKENS = 2
_UNKNOWN_WINDOW = 220  # In cl100k tokens: safe for the 256 word pieces of the smallest common encoders.


@dataclass(frozen=True)
class Window:
    """How much an embedder reads, and the measure that it goes by."""

    size: int
    measure: Callable[[Sequence[str]], list[int]]


def _restored(given: object) -> object:
    if isinstance(given, dict) and given.get("class_name") == OnnxEmbedding.class_name():
        return OnnxEmbedding.from_dict(given)
    return load_embed_model(given) if isinstance(given, dict) else given


# The type of a component's `embed_model`, which survives `to_json` and `from_json`.
EmbedModel = Annotated[SerializeAsAny[BaseEmbedding], BeforeValidator(_restored)]


def load_embedder(name: str = DEFAULT_EMBEDDING_MODEL) -> BaseEmbedding:
    """The default model and folders of ONNX weights run on ONNX Runtime, other models on PyTorch."""
    folder = Path(name).expanduser()
    if model_key(name) == model_key(DEFAULT_EMBEDDING_MODEL) and not folder.is_dir():
        return OnnxEmbedding()
    if folder.is_dir() and any(folder.rglob("*.onnx")) and not (folder / "modules.json").exists():
        return OnnxEmbedding(model_name=str(folder))
    return _load_huggingface(str(folder) if folder.is_dir() else name)


def model_key(name: str) -> str:
    """What a library records: the same for one model under any owner, folder or runtime."""
    return Path(name).name.lower()


def knows_language(name: str, language: str | None) -> bool:
    """Judged by the model's name. One that is not known to read only English is trusted with any language."""
    return (language or "en") == "en" or not _ENGLISH_ONLY.search(model_key(name))


def window_of(embedder: BaseEmbedding) -> Window:
    if isinstance(embedder, OnnxEmbedding):
        return Window(embedder.max_length - _SPECIAL_TOKENS, embedder.count_pieces)
    model = getattr(embedder, "_model", None)  # Where HuggingFaceEmbedding keeps its SentenceTransformer.
    if model is None or not hasattr(model, "max_seq_length"):
        return Window(_UNKNOWN_WINDOW, lambda texts: [count_tokens(text) for text in texts])

    def measure(texts: Sequence[str]) -> list[int]:
        encoded = model.tokenizer(list(texts), add_special_tokens=False, truncation=False, verbose=False)
        return [len(ids) for ids in encoded["input_ids"]]

    instruction = measure([getattr(embedder, "text_instruction", None) or ""])[0]
    return Window(model.max_seq_length - _SPECIAL_TOKENS - instruction, measure)


def _load_huggingface(name: str) -> BaseEmbedding:
    try:
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding
    except ImportError as error:
        raise ModelError(
            f"The embedding model {name!r} needs PyTorch. Run: pip install 'alexandria-li[huggingface]'"
        ) from error
    from huggingface_hub.constants import HF_HUB_CACHE

    # E5 models are trained with these prefixes, and LlamaIndex adds them for BGE models only.
    is_e5 = "e5" in model_key(name).split("-")
    try:
        embedder: BaseEmbedding = HuggingFaceEmbedding(
            model_name=name,
            cache_folder=HF_HUB_CACHE,
            embed_batch_size=64,
            query_instruction="query: " if is_e5 else None,
            text_instruction="passage: " if is_e5 else None,
            local_files_only=Path(name).is_dir() or not hub_answers(name),
        )
    except (OSError, ValueError) as error:
        raise ModelError(
            f"The embedding model {name!r} could not be loaded. "
            "Check its name and your connection to huggingface.co, or give a folder that holds it."
        ) from error
    return embedder
