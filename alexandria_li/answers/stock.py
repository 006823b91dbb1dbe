"""The arguments of LlamaIndex's own query engine, so that ours can take its place."""

from collections.abc import Mapping
from typing import Any, cast

from llama_index.core.callbacks import CallbackManager
from llama_index.core.llms import LLM, MockLLM
from llama_index.core.response_synthesizers import BaseSynthesizer, ResponseMode, get_response_synthesizer
from llama_index.core.response_synthesizers.context_only import ContextOnly
from llama_index.core.response_synthesizers.no_text import NoText

from alexandria_li.errors import UsageError

# They tune a search by one vector, where ours weighs meaning and keywords by fitted weights.
WITHOUT_EFFECT = ("vector_store_query_mode", "alpha", "sparse_top_k", "hybrid_top_k")
OF_A_SYNTHESIZER = (
    *("response_synthesizer", "response_mode", "output_cls", "structured_answer_filtering", "use_async", "verbose"),
    *("text_qa_template", "refine_template", "summary_template", "simple_template"),
)

# LlamaIndex's factory would have these load the model of its global settings.
_WITHOUT_A_MODEL = {ResponseMode.NO_TEXT: NoText, ResponseMode.CONTEXT_ONLY: ContextOnly}


def synthesizer_for(
    llm: LLM | None, given: Mapping[str, Any], streaming: bool, callbacks: CallbackManager
) -> BaseSynthesizer | None:
    """LlamaIndex's, if the arguments ask for more than one plain answer. Our own call is its default, "compact"."""
    arguments = dict(given)
    if own := arguments.pop("response_synthesizer", None):
        return cast(BaseSynthesizer, own)
    try:
        mode = ResponseMode(arguments.pop("response_mode", ResponseMode.COMPACT))
    except ValueError:
        modes = ", ".join(each.value for each in ResponseMode)
        raise UsageError(f"There is no response_mode {given['response_mode']!r}. Choose from {modes}.") from None
    if mode is ResponseMode.COMPACT and not (given.get("output_cls") or given.get("structured_answer_filtering")):
        return None
    if kind := _WITHOUT_A_MODEL.get(mode):
        return kind(MockLLM(), callbacks, streaming=streaming)
    if llm is None:
        raise UsageError("That response_mode or output_cls needs a language model. Pass llm=, or set one up.")
    return get_response_synthesizer(
        llm, response_mode=mode, streaming=streaming, callback_manager=callbacks, **arguments
    )
