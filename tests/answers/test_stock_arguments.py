"""The engine in the place of LlamaIndex's own, with that one's arguments."""

import asyncio

import pytest
from llama_index.core import PromptTemplate
from pydantic import BaseModel

from alexandria_li import UsageError
from tests.mock_llm import Scripted
from tests.texts import OYSTERS

pytestmark = pytest.mark.slow


class Cause(BaseModel):
    cause: str


@pytest.mark.parametrize("mode", ["compact", "refine", "tree_summarize", "simple_summarize"])
def test_a_response_mode_answers_from_our_sources_and_is_checked(sample_library, llm_server, mode):
    llm_server.reply = lambda prompt: 'It was "in fact a nursery" [1].'
    options = {"response_mode": mode, "verbose": False, "similarity_top_k": 2, "max_context_tokens": 1500, "alpha": 0.5}
    engine = sample_library.as_query_engine(llm_server.llm(), **options)
    for response in (engine.query(OYSTERS), asyncio.run(engine.aquery(OYSTERS))):
        assert "nursery" in str(response) and response.source_nodes
        assert response.metadata["result"].quotations[0]["status"] != "not_found"
    assert "oyster" in llm_server.prompts[0]


def test_a_template_and_a_class_of_output_are_used(sample_library, llm_server):
    template = PromptTemplate("In one word. {context_str} {query_str}")
    sample_library.as_query_engine(llm_server.llm(), text_qa_template=template).query(OYSTERS)
    assert "In one word." in llm_server.prompts[-1]

    llm_server.reply = lambda prompt: Scripted(tool_call={"name": "Cause", "arguments": '{"cause": "silt"}'})
    response = sample_library.as_query_engine(llm_server.llm(), output_cls=Cause, max_context_tokens=900).query(OYSTERS)
    assert response.response == Cause(cause="silt")


def test_a_mode_that_needs_no_model_works_without_one(sample_library):
    assert sample_library.as_query_engine(response_mode="no_text").query(OYSTERS).source_nodes
    for mode, message in (("refine", "needs a language model"), ("fancy", "Choose from")):
        with pytest.raises(UsageError, match=message):
            sample_library.as_query_engine(response_mode=mode)
