"""`CrossEncoderReranker`: a model that reads the question and a passage together."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from alexandria_li.errors import ModelError
from alexandria_li.models.hub import hub_answers
from alexandria_li.retrieval.stages.reranking import Reranker

DEFAULT_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_KEPT = 10

_BATCH_SIZE = 4  # Small batches waste little on padding.
_one_at_a_time = threading.Lock()  # A transformers tokenizer cannot be shared between threads.


class CrossEncoderReranker(Reranker):
    """Keeps the best 10 of the top 20. It needs the `huggingface` extra, and loads its model on first use."""

    stage = "cross_encoder"
    title = "The cross-encoder"

    model: str = Field(default=DEFAULT_CROSS_ENCODER, description="A hub name or a folder.")
    top_n: int | None = Field(default=DEFAULT_KEPT, ge=1)

    def _judge(self, question: str, texts: list[str]) -> list[float]:
        pairs = [(question, text) for text in texts]
        with _one_at_a_time:
            logits = _load(self.model).predict(
                pairs, batch_size=_BATCH_SIZE, activation_fn=lambda logit: logit, show_progress_bar=False
            )
        return [float(logit) for logit in logits]


@cache
def _load(model: str) -> Any:
    try:
        from sentence_transformers import CrossEncoder
    except ImportError as error:
        raise ModelError('It needs PyTorch. Run: pip install "alexandria-li[huggingface]"') from error

    name = str(folder) if (folder := Path(model).expanduser()).is_dir() else model
    try:
        try:
            return CrossEncoder(name, local_files_only=True)  # Once it is cached, the hub is left alone.
        except (OSError, ValueError):
            return CrossEncoder(name, local_files_only=not hub_answers(name))
    except (OSError, ValueError) as error:
        raise ModelError(
            f"The model {model!r} could not be loaded. Check its name and your connection to huggingface.co."
        ) from error
