"""Survey, concordance and check, on the command line and as tools."""

import json

import pytest

from alexandria_li import Library
from tests.answers.shelf import SWARMING, shelve
from tests.answers.test_essays import DRAFT, judging
from tests.answers.test_survey import QUESTION, reading
from tests.apps.test_cli import run
from tests.apps.test_mcp import call

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shelf(tmp_path_factory, embedder):
    with Library.open(tmp_path_factory.mktemp("shelf"), embed_model=embedder) as library:
        yield shelve(library)


def test_a_survey_is_priced_printed_written_and_kept(shelf, llm_server, tmp_path):
    llm_server.reply, here, table = reading, ["--library", shelf.location], tmp_path / "bees.csv"
    assert "A language model would add" in run("survey", QUESTION, *here).stdout
    done = run("survey", QUESTION, "--sort", "year", "--out", table, "--keep", *here, **llm_server.environment)
    assert done.exit_code == 0 and "about 5 calls" in done.stderr and "Kept as note" in done.stderr
    assert (
        done.stdout.index("Summer Husbandry") < done.stdout.index("The Crowded Hive") < done.stdout.index("They differ")
    )
    assert table.read_text(encoding="utf-8-sig").splitlines()[1].startswith("Summer Husbandry,Basil Orme,1750,It has")
    assert run("survey", QUESTION, "--out", table, *here).exit_code == 2
    assert len(json.loads(run("survey", QUESTION, "--books", "2", "--json", *here).stdout)["rows"]) == 2

    asked = run("ask", "Which of my books are about bees?", "--effort", "quick", *here, **llm_server.environment)
    assert asked.stdout.count("It has a view.") == 2 and "Passed over" in asked.stdout


def test_a_concordance_says_what_it_has_not_listed(shelf):
    shown = run("concordance", "swarm*", "--limit", "3", "--library", shelf.location).stdout
    assert "43 places in 4 books" in shown and "Places 1 to 3 of 43. --offset 3 gives the next." in shown
    found = run("concordance", "swarm*", "--exclude-author", "Vane", "--json", "--library", shelf.location)
    assert json.loads(found.stdout)["total"] == 3
    assert "more places than the 2" in run("quote", "bees", "--limit", "2", "--library", shelf.location).stderr


def test_check_fails_on_what_is_wrong_and_on_nothing_else(shelf, llm_server, tmp_path):
    llm_server.reply, draft, here = judging, tmp_path / "essay.md", ["--library", shelf.location]
    draft.write_text(DRAFT, encoding="utf-8")
    unjudged, judged = run("check", draft, *here), run("check", draft, "--json", *here, **llm_server.environment)
    assert (unjudged.exit_code, judged.exit_code) == (0, 1) and "3 claims: 3 unchecked." in unjudged.stdout
    assert json.loads(judged.stdout)["claims"][1]["status"] == "contradicted"

    draft.write_text("Thorne writes that “the old queen departs with half of the workers”.", encoding="utf-8")
    misquoted = run("check", draft, *here)
    assert misquoted.exit_code == 1 and "The nearest wording" in misquoted.stdout


def test_an_assistant_has_all_three(shelf):
    rows = call(shelf, "survey", question=QUESTION, exclude_author="Vane")["rows"]
    assert len(rows) == 3 and all(row["quotation"] in row["sources"][0]["text"] for row in rows)
    assert call(shelf, "concordance", words="queen", book="Crowded")["books"][0]["chapters"][0]["count"] == 2
    assert SWARMING in call(shelf, "check", text=DRAFT)["claims"][0]["sources"][0]["text"]
