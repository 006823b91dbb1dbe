"""The rerankers that a search's options switch on."""

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.notices import skip
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.stages.cross_encoder import DEFAULT_KEPT, CrossEncoderReranker
from alexandria_li.retrieval.stages.late_interaction import LateInteractionReranker
from alexandria_li.retrieval.stages.llm_reranker import LLMReranker
from alexandria_li.retrieval.stages.reranking import DEFAULT_CANDIDATES
from alexandria_li.retrieval.stages.variants import NO_LLM, LLMFor

_NO_TOKEN_VECTORS = "It needs an ONNX embedder, and this library has another kind. Try the cross-encoder."


def rerankers(options: SearchOptions, embed_model: BaseEmbedding, llm_for: LLMFor) -> list[BaseNodePostprocessor]:
    """The cheapest first, so that each hands a better list to a dearer one."""
    candidates = max(DEFAULT_CANDIDATES, (options.limit or 0) * options.fetch_multiplier)
    stages: list[BaseNodePostprocessor] = []
    if options.late_interaction and isinstance(embed_model, OnnxEmbedding):
        stages.append(LateInteractionReranker(embed_model=embed_model, candidates=candidates))
    elif options.late_interaction:
        skip(LateInteractionReranker.title, _NO_TOKEN_VECTORS)
    if options.cross_encoder:
        stages.append(CrossEncoderReranker(candidates=candidates, top_n=max(DEFAULT_KEPT, options.limit or 0)))
    if options.enable_reranking and (llm := llm_for(options.rerank_model)):
        stages.append(LLMReranker(llm=llm, candidates=candidates))
    elif options.enable_reranking:
        skip(LLMReranker.title, NO_LLM)
    return stages
