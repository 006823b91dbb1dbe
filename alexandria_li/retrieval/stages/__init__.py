"""The optional stages that a search's options switch on."""

from collections.abc import Callable

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.notices import skip
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.stages.cross_encoder import DEFAULT_KEPT, CrossEncoderReranker
from alexandria_li.retrieval.stages.late_interaction import LateInteractionReranker
from alexandria_li.retrieval.stages.llm_reranker import LLMReranker
from alexandria_li.retrieval.stages.reranking import DEFAULT_CANDIDATES
from alexandria_li.retrieval.stages.variants import MultiHyDERetriever, MultiQueryRetriever

# The language model for a stage: the named one, or for None the one that answers. None if there is none.
LLMFor = Callable[[str | None], LLM | None]

_NO_LLM = "It needs a language model: set OPENROUTER_API_KEY, or ALEXANDRIA_LLM_BASE_URL for a local one."
_NO_TOKEN_VECTORS = "It needs an ONNX embedder, and this library has another kind. Try the cross-encoder."


def with_query_stages(retriever: BaseRetriever, options: SearchOptions, llm_for: LLMFor) -> BaseRetriever:
    for is_on, stage in ((options.multi_query, MultiQueryRetriever), (options.hyde, MultiHyDERetriever)):
        if is_on and (llm := llm_for(None)):
            retriever = stage(retriever, llm)
        elif is_on:
            skip(stage.title, _NO_LLM)
    return retriever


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
        skip(LLMReranker.title, _NO_LLM)
    return stages
