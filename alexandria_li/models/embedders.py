"""Choosing an embedder by name, and learning how much text any embedder can read."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.embeddings.loading import load_embed_model
from pydantic import BeforeValidator, SerializeAsAny

from alexandria_li.arguments import listed
from alexandria_li.errors import ModelError
from alexandria_li.models.hub import hub_answers, model_file
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.window import Window, in_cl100k, in_transformers_pieces, in_word_pieces
from alexandria_li.settings import DEFAULT_EMBEDDING_MODEL

_ENGLISH_ONLY = re.compile(r"^(all-|multi-qa-|msmarco-|e5-|gte-(small|base|large))|-en($|-)")
_PROMPTS_FILE = "config_sentence_transformers.json"
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")
_POOLINGS: dict[str, Literal["mean", "cls"]] = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}
_SPECIAL_TOKENS = 2
_UNKNOWN_WINDOW = 220  # In cl100k tokens: safe for the 256 word pieces of the smallest common encoders.


def _restored(given: object) -> object:
    if isinstance(given, dict) and given.get("class_name") == OnnxEmbedding.class_name():
        return OnnxEmbedding.from_dict(given)
    return load_embed_model(given) if isinstance(given, dict) else given


# The type of a component's `embed_model`, which survives `to_json` and `from_json`.
EmbedModel = Annotated[SerializeAsAny[BaseEmbedding], BeforeValidator(_restored)]


def load_embedder(name: str = DEFAULT_EMBEDDING_MODEL, *, reads_settings: bool = True) -> BaseEmbedding:
    """The embedder with this name, set up as its makers ask.

    The default model and folders of ONNX weights run on ONNX Runtime, other models on PyTorch. Without
    `reads_settings`, the model's own prompts, and an ONNX folder's pooling and length, are left unread.
    """
    folder = Path(name).expanduser()
    if model_key(name) == model_key(DEFAULT_EMBEDDING_MODEL) and not folder.is_dir():
        return OnnxEmbedding()
    if folder.is_dir() and any(folder.rglob("*.onnx")) and not (folder / "modules.json").exists():
        return _load_onnx(str(folder)) if reads_settings else OnnxEmbedding(model_name=str(folder))
    return _load_huggingface(str(folder) if folder.is_dir() else name, reads_settings)


def model_key(name: str) -> str:
    """What a library records: the same for one model under any owner, folder or runtime."""
    return Path(name).name.lower()


def knows_language(name: str, language: str | None) -> bool:
    """Judged by the model's name. One that is not known to read only English is trusted with any language."""
    return (language or "en") == "en" or not _ENGLISH_ONLY.search(model_key(name))


def window_of(embedder: BaseEmbedding) -> Window:
    model = getattr(embedder, "_model", None)  # Where HuggingFaceEmbedding keeps its SentenceTransformer.
    if isinstance(embedder, OnnxEmbedding):
        length, measure = embedder.max_length, partial(in_word_pieces, embedder.tokenizer_file)
    elif model is not None and hasattr(model, "max_seq_length"):
        length, measure = model.max_seq_length, partial(in_transformers_pieces, model.tokenizer)
    else:
        return Window(_UNKNOWN_WINDOW, in_cl100k)
    instruction = measure([getattr(embedder, "text_instruction", None) or ""])[0]
    return Window(length - _SPECIAL_TOKENS - instruction, measure)


def _load_onnx(folder: str) -> OnnxEmbedding:
    query, text = _prompts(folder, _settings(folder, _PROMPTS_FILE))
    length = _settings(folder, "sentence_bert_config.json").get("max_seq_length")
    return OnnxEmbedding(
        model_name=folder,
        pooling=_pooling(folder),
        query_instruction=query or "",
        text_instruction=text or "",
        **({"max_length": length} if length else {}),
    )


def _pooling(folder: str) -> Literal["mean", "cls"]:
    """An export often leaves out the file that says. BGE is the one common family that does not take the mean."""
    stated = _settings(folder, "1_Pooling/config.json")
    flags = [
        key.removeprefix("pooling_mode_") for key, is_on in stated.items() if key.startswith("pooling_mode_") and is_on
    ]
    modes = listed(stated.get("pooling_mode")) or flags or ["cls" if "bge" in model_key(folder).split("-") else "mean"]
    if (mode := "+".join(modes)) not in _POOLINGS or stated.get("include_prompt") is False:
        raise ModelError(
            f"The embedding model {folder!r} pools in a way ({mode}) that is not offered for ONNX weights. "
            "Name the model on Hugging Face instead, with the `huggingface` extra installed."
        )
    return _POOLINGS[mode]


def _prompts(name: str, settings: dict[str, Any]) -> tuple[str | None, str | None]:
    """What goes before a question and before a passage. E5 models are trained with prompts that they do not list."""
    prompts = {key: text for key, text in (settings.get("prompts") or {}).items() if text}
    if not prompts:
        return ("query: ", "passage: ") if "e5" in model_key(name).split("-") else (None, None)
    default = prompts.get(settings.get("default_prompt_name"))
    return prompts.get("query", default), next((prompts[key] for key in _DOCUMENT_PROMPTS if key in prompts), default)


def _settings(model: str, name: str) -> dict[str, Any]:
    """One of the model's JSON files, which is empty if the model has no such file."""
    try:
        return dict(json.loads(file.read_bytes())) if (file := model_file(model, name)) else {}
    except (ValueError, TypeError) as error:
        raise ModelError(f"The embedding model {model!r} has a damaged {name}. Download it again.") from error


def _load_huggingface(name: str, reads_settings: bool) -> BaseEmbedding:
    try:
        from llama_index.embeddings.huggingface import HuggingFaceEmbedding
    except ImportError as error:
        raise ModelError(
            f'The embedding model {name!r} needs PyTorch. Run: pip install "alexandria-li[huggingface]"'
        ) from error
    from huggingface_hub.constants import HF_HUB_CACHE

    is_local = Path(name).is_dir() or not hub_answers(name)
    settings: dict[str, Any] = {}
    with suppress(ModelError):  # If the model is not to be had at all, loading it says so.
        settings = _settings(name, _PROMPTS_FILE) if reads_settings else {}
    query, text = _prompts(name, settings)
    try:
        embedder: BaseEmbedding = HuggingFaceEmbedding(
            model_name=name,
            cache_folder=HF_HUB_CACHE,
            embed_batch_size=64,
            query_instruction=query,
            text_instruction=text,
            local_files_only=is_local,
        )
    except (OSError, ValueError) as error:
        raise ModelError(
            f"The embedding model {name!r} could not be loaded. "
            "Check its name and your connection to huggingface.co, or give a folder that holds it."
        ) from error
    return embedder
