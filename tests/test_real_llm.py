import json

import pytest
from alexandria_apps.cli import app
from typer.testing import CliRunner

from alexandria_li.quotes.quotations import read_answer
from tests.real_llm import MODEL
from tests.texts import OYSTERS

pytestmark = pytest.mark.slow


def test_a_real_model_writes_a_cited_answer(sample_library, real_llm_url):
    question = "Why did Harriet Askew say that the harbour would silt up again?"
    options = [
        "--effort",
        "quick",
        "--max-tokens",
        "300",
        "--temperature",
        "0",
        "--library",
        sample_library.location,
        "--json",
    ]
    environment = {
        "ALEXANDRIA_LLM_BASE_URL": real_llm_url,
        "ALEXANDRIA_LLM_MODEL": MODEL,
        "ALEXANDRIA_LLM_MAX_TOKENS": "40",
        "ALEXANDRIA_LLM_TIMEOUT": "900",
    }
    run = CliRunner().invoke(app, ["ask", question, *options], env=environment)
    assert run.exit_code == 0, run.output

    result = json.loads(run.stdout)
    print(result["answer"])
    _, cited = read_answer(result["answer"])
    assert cited
    assert result["invalid_citations"] == []
    assert "Harriet Askew" in next(each["text"] for each in result["citations"] if each["number"] == cited[0])
    assert "harbour" in result["answer"].lower().replace("harbor", "harbour")


@pytest.mark.parametrize("effort", ["planned", "research"])
def test_a_small_model_that_plans_badly_still_ends_with_sources_and_an_answer(sample_library, real_llm_url, effort):
    options = ["--effort", effort, "--max-tokens", "300", "--library", sample_library.location, "--json"]
    environment = {
        "ALEXANDRIA_LLM_BASE_URL": real_llm_url,
        "ALEXANDRIA_LLM_MODEL": MODEL,
        "ALEXANDRIA_LLM_MAX_TOKENS": "30",
        "ALEXANDRIA_LLM_CONTEXT_WINDOW": "900",
        "ALEXANDRIA_LLM_TIMEOUT": "900",
        "ALEXANDRIA_PLANNING_TIMEOUT": "900",
        "ALEXANDRIA_RESEARCH_MAX_STEPS": "1",
    }
    run = CliRunner().invoke(app, ["ask", OYSTERS, "--temperature", "0", *options], env=environment)
    assert run.exit_code == 0, run.output

    result = json.loads(run.stdout)
    assert result["answer"] and "oyster" in result["context"]
    assert result["usage"]["calls"] == {"planned": 2, "research": 3}[effort]
