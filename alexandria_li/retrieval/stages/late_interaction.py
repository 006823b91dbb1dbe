"""`LateInteractionReranker`: each word piece of the question meets its nearest in the passage."""

from pydantic import Field

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.retrieval.stages.reranking import Reranker


class LateInteractionReranker(Reranker):
    """Reranks by MaxSim over the embedder's token vectors, which are computed anew and never stored."""

    stage = "late_interaction"
    title = "Late interaction"

    embed_model: OnnxEmbedding = Field(default_factory=OnnxEmbedding)

    def _judge(self, question: str, texts: list[str]) -> list[float]:
        asked, *passages = self.embed_model.token_vectors([question, *texts])
        return [max_sim(asked, passage) for passage in passages]


def max_sim(question: Vectors, passage: Vectors) -> float:
    """The mean, over the question's vectors, of the best cosine with any of the passage's."""
    return float((unit(question) @ unit(passage).T).max(axis=1).mean())
