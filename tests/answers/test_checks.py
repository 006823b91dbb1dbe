import copy

import pytest

from alexandria_li.answers.checks import check_answer
from alexandria_li.errors import StoreError
from tests.texts import OYSTERS, add_legacy

INVENTED = "the oysters packed their bags and left"


@pytest.fixture(scope="module")
def searched(sample_library):
    return sample_library.search(OYSTERS, max_context_tokens=1500)


@pytest.fixture
def result(searched):
    return copy.deepcopy(searched)


def words_of(source):
    plain = next(
        line for line in reversed(source["text"].splitlines()) if not set(line) & set('"“”') and len(line) > 80
    )
    return " ".join(plain.split()[2:10]).strip(",.;:")


def checked(library, result, answer):
    result.answer = answer
    check_answer(result, library.store)
    return [(each["status"], each["citation"]) for each in result.quotations]


def test_an_answer_comes_back_checked(sample_library, searched, llm_server):
    first, second = map(words_of, searched.citations[:2])
    llm_server.reply = lambda _: f'It says “{first}” [1], "{second}" [1] and «{INVENTED}» [2, 77].'
    result = sample_library.ask(OYSTERS, llm=llm_server.llm(), max_context_tokens=1500)

    verified, misplaced, invented = result.quotations
    assert result.invalid_citations == [77]
    assert (verified["status"], verified["citation"], verified["text"]) == ("verified", 1, first)
    assert (misplaced["status"], misplaced["citation"]) == ("found_elsewhere", 2)
    assert (invented["status"], invented["citation"], invented["label"]) == ("not_found", None, None)
    for each in (verified, misplaced):
        assert sample_library.node(each["parent_id"])["full_text"][each["start"] : each["end"]] == each["text"]
        assert each["label"].startswith("The Scour")


def test_words_from_outside_the_prompt_get_their_own_citation(sample_library, result):
    answer = "“Every tide that enters the Spill brings a little mud” [1]."
    assert "Every tide that enters" not in result.context
    assert checked(sample_library, result, answer) == [("found_elsewhere", None)]
    assert result.quotations[0]["label"].endswith("The Monday Boat")


def test_a_quotation_without_a_citation_is_given_one(sample_library, result):
    assert checked(sample_library, result, f"“{words_of(result.citations[0])}”") == [("found_elsewhere", 1)]


def test_a_title_is_not_a_quotation(sample_library, result):
    assert checked(sample_library, result, "In “The Scour” they die [1].") == []
    assert checked(sample_library, result, f"By “{result.citations[0]['author']}” [1].") == []


def test_a_quotation_fitted_to_its_sentence_in_brackets_is_verified(sample_library, result):
    first, _, *rest = words_of(result.citations[0]).split()
    assert checked(sample_library, result, f"“{first} [the oysters] {' '.join(rest)}” [1]") == [("verified", 1)]
    assert checked(sample_library, result, "“Every tide that enter[] the Spill” [1]") == [("found_elsewhere", None)]
    assert checked(sample_library, result, f"“[They say] {INVENTED}” [1]") == [("not_found", None)]


def test_a_summary_verifies_only_the_authors_words(sample_library, result):
    real = words_of(result.citations[0])
    summary = {"kind": "summary", "text": f"In short, {INVENTED}. {real}.", "parent_id": None}
    result.citations = [result.citations[0] | summary]
    verdicts = checked(sample_library, result, f"“{INVENTED}” [1] and “{real}” [1].")
    assert verdicts == [("not_found", None), ("verified", 1)]
    assert result.quotations[1]["parent_id"]


def test_a_legacy_chunk_verifies(empty_library):
    add_legacy(empty_library, "Bee Lore", ["Bees swarm when the hive grows crowded."])
    result = empty_library.search("Why do bees swarm?")
    assert checked(empty_library, result, "“the hive grows crowded” [1]") == [("verified", 1)]
    assert result.quotations[0]["label"] == "Bee Lore"


def test_a_failing_store_does_not_cost_the_answer(sample_library, result, monkeypatch):
    def fail(*_):
        raise StoreError("The server is down.")

    monkeypatch.setattr(type(sample_library.store), "retrieve", fail)
    assert checked(sample_library, result, f"“{INVENTED}” [1]") == []
    assert result.warnings == ["The answer's quotations could not all be checked. The server is down."]
