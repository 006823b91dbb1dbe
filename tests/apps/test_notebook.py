"""The tour, and how a result looks in a notebook."""

from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html

from alexandria_li.answers.display import result_html

pytestmark = pytest.mark.slow

TOUR = Path(__file__).parents[2] / "examples" / "tour.ipynb"
LIVELY = "<script>x()</script> <img src=x> ![x](/x.png) [y](/y)"


def test_the_tour_runs():
    nbclient, nbformat = (
        pytest.importorskip(name, reason="It needs the dev extra") for name in ("nbclient", "nbformat")
    )
    notebook = nbformat.read(TOUR, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    resources = {"metadata": {"path": TOUR.parent}}
    nbclient.NotebookClient(notebook, timeout=600, startup_timeout=300, resources=resources).execute()
    printed = str([cell.get("outputs") for cell in notebook.cells])
    assert "4 added" in printed
    assert "The Scour: A History of Marlhaven › Chapter" in printed


def test_a_result_shows_its_sources_with_the_best_match_marked(sample_library):
    result = sample_library.search("Why did the oysters of Marlhaven disappear?")
    page = html.fromstring(result_html(result))
    assert page.findtext("details[@open]//mark") == result.results[0]["text"].strip()
    assert all(source["label"] in page.text_content() for source in result.citations)


def test_text_in_a_result_stays_text(sample_library):
    found = sample_library.search("Why did the harbour silt up?")
    result = replace(
        found,
        query=LIVELY,
        answer=LIVELY,
        error=LIVELY,
        citations=[found.citations[0] | {"label": LIVELY, "text": LIVELY}],
        quotations=[{"text": LIVELY, "status": "verified", "label": LIVELY}],
    )
    page = html.fromstring(result_html(result))
    assert not page.xpath("//script | //img | //a")
    assert page.text_content().count(LIVELY) == 7
