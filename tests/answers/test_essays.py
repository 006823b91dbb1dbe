import asyncio
import json

import pytest

from alexandria_li import UsageError
from alexandria_li.answers.claims import sentences_of
from tests.answers.shelf import SWARMING, TIDES
from tests.mock_llm import Scripted

TRUE = "Thorne holds that swarming comes of overcrowding in the hive."
FALSE = "She adds that the young queen spares her sisters."
MISCREDITED = "Orme explains that the moon raises the tides of the sea."
OWN = "I shall return to my mortgage and my broadband contract later."
DRAFT = f"# On bees\n\n{TRUE} {FALSE} Is that so?\n\n{MISCREDITED}\n\n{OWN}\n"


def verdict(status, quotation=None):
    return json.dumps({"reason": "As it says.", "verdict": status, "quotation": quotation})


def judging(prompt):
    sentence = json.loads(prompt[prompt.index('{\n "text before"') :])["sentence"]
    return {
        TRUE: verdict("supported", "because the hive is CROWDED"),
        FALSE: verdict("contradicted", "kills her sisters"),
        MISCREDITED: verdict("supported", "words that no passage has"),
    }.get(sentence, verdict("no_claim"))


def test_without_a_model_each_claim_is_unchecked_beside_its_passages(shelf):
    report = shelf.check(DRAFT)
    assert [DRAFT[each["start"] : each["end"]] for each in report.claims] == [TRUE, FALSE, MISCREDITED]
    assert {each["status"] for each in report.claims} == {"unchecked"} and not report.has_faults
    first, following, miscredited = ([one["text"] for one in each["citations"]] for each in report.claims)
    assert SWARMING in first[0] and SWARMING in following[0] and TIDES in miscredited
    assert "OPENROUTER_API_KEY" in report.notices[-1]["remedy"] and json.dumps(report.to_dict())


def test_a_verdict_counts_only_with_words_that_are_in_the_passages(shelf, llm_server):
    llm_server.reply = judging
    assert shelf.check(DRAFT, llm=llm_server.llm(), dry_run=True).estimate["calls"] == 3 and not llm_server.requests
    report = asyncio.run(shelf.acheck(DRAFT, llm=llm_server.llm()))
    assert [(each["status"], each["evidence"]) for each in report.claims] == [
        ("supported", "because the hive is crowded"),
        ("contradicted", "kills her sisters"),
        ("unchecked", None),
    ]
    assert report.has_faults and "1 claim could not be checked" in report.warnings[-1] and report.usage["calls"] == 3


def test_what_is_not_found_is_looked_for_again_in_the_models_words(shelf, llm_server):
    claim, wording = "Vane's bees were restless in the last years that she records.", "In summer 37 the bees swarmed"
    llm_server.script += [json.dumps({"verdict": "not_found", "hints": [wording]}), verdict("supported", wording)]
    (found,) = shelf.check(claim, llm=llm_server.llm()).claims
    assert (found["status"], found["evidence"], len(llm_server.requests)) == ("supported", wording, 2)


def test_a_model_that_fails_is_said_once_and_loses_no_claim(shelf, llm_server):
    llm_server.reply = lambda prompt: Scripted(status=402, error={"message": "No credit", "code": 402})
    report = shelf.check(DRAFT, llm=llm_server.llm())
    assert [each["status"] for each in report.claims] == ["unchecked"] * 3
    assert ["No credit" in each for each in report.warnings] == [True]


@pytest.mark.parametrize(
    ("draft", "status", "title"),
    [
        ("Thorne writes that “the old queen leaves with half of the workers”.", "verified", "The Crowded Hive"),
        ('It is said that "the old queen leaves with half" of them.', "verified", "The Crowded Hive"),
        ("Sayle writes that “the old queen leaves with half of the workers”.", "found_elsewhere", "The Crowded Hive"),
        ("As Thorne has it:\n\n> The tides are raised by the moon.\n", "found_elsewhere", "On the Tides"),
        ("Thorne says “[t]he new queen … kills her sisters”.", "verified", "The Crowded Hive"),
        ("Thorne writes that “the old queen departs with half of the workers”.", "not_found", "The Crowded Hive"),
    ],
)
def test_a_quotation_is_found_or_corrected(shelf, draft, status, title):
    report = shelf.check(draft)
    (found,) = report.quotations
    place = found.get("nearest") or found
    assert (found["status"], report.has_faults) == (status, status != "verified") and title in place["label"]
    assert found["text"] in draft[slice(*found["span"])]
    assert status != "not_found" or "queen leaves with half" in place["text"]


def test_titles_and_terms_in_quotation_marks_are_no_quotations(shelf):
    assert shelf.check("Some call it “hive mind”.\n\nI have read “The Crowded Hive”.").quotations == []


def test_a_file_is_read_like_a_book(shelf, tmp_path):
    (file := tmp_path / "essay.html").write_text(f"<h1>Bees</h1><p>{TRUE.replace('swarming', '<i>swarming</i>')}</p>")
    assert [each["text"] for each in shelf.check(file).claims] == [TRUE]


def test_what_cannot_be_checked_is_refused(shelf, empty_library):
    for library, draft, scope in (
        (shelf, " ", {}),
        (shelf, "word " * 50_000, {}),
        (shelf, TRUE, {"tag": "x"}),
        (empty_library, TRUE, {}),
    ):
        with pytest.raises(UsageError):
            library.check(draft, **scope)


def test_only_statements_are_claims():
    text = (
        "The life of the hive\n\nBees swarm in May. [1] They do so yearly [2].\n\n- one item of a list\n\n"
        "```\nprint('this is only code').\n```\n\n> Words of another, quoted.\n\n"
        "References\n\nThorne, A. The hive in May."
    )
    statements = [text[slice(*each.span)] for each in sentences_of(text) if each.is_statement]
    assert statements == ["Bees swarm in May. [1]", "They do so yearly [2].", "- one item of a list"]


def test_an_answers_claims_are_judged_against_the_sources_that_they_cite(shelf, llm_server):
    crowded = next(each["number"] for each in shelf.search("Why do bees swarm?").citations if SWARMING in each["text"])
    answer = f"They swarm when the hive is empty [{crowded}]. That is all there is to say."
    llm_server.reply = lambda prompt: (
        answer
        if '"verdict"' not in prompt
        else verdict("no_claim" if '"sentence": "That' in prompt else "contradicted", "the hive is crowded")
    )
    assert shelf.ask("Why do bees swarm?", llm=llm_server.llm()).claims == []
    result = shelf.ask("Why do bees swarm?", llm=llm_server.llm(), check=True)
    (claim,) = result.claims
    assert (claim["status"], [each["number"] for each in claim["citations"]]) == ("contradicted", [crowded])
    assert answer[claim["start"] : claim["end"]].endswith("].") and result.usage["calls"] == 3
