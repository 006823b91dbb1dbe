"""The vote and the reading behind it, on made-up scores and short texts."""

import pytest

from alexandria_li.codec import decode
from alexandria_li.retrieval.parameters import fitted_parameters
from alexandria_li.retrieval.voting import LevelScores, Position, ballot, literalness
from alexandria_li.retrieval.wording import Wording, read_closely
from alexandria_li.text.keywords import query_terms, terms_in_order

APART = {"a": Position("one", "first", 0), "b": Position("two", "second", 0)}
EQUAL = LevelScores({"a": 0.5, "b": 0.5})


def leader(positions=APART, passages=EQUAL, sections=None, chapters=None, phrases=None, literal=0.5):
    wordings = {node: Wording(phrases=share) for node, share in (phrases or {}).items()}
    found = ballot(positions, passages, sections or LevelScores(), chapters or LevelScores(), wordings, literal)
    standings = found.votes(fitted_parameters().weights)
    assert max(standings.values()) == 1
    return next(iter(standings))


@pytest.mark.parametrize(
    "support",
    [
        {"sections": LevelScores({"second": 0.5})},
        {"sections": LevelScores(keywords={"second": 3})},
        {"chapters": LevelScores({"two": 0.5})},
        {"chapters": LevelScores(keywords={"two": 3})},
        {"phrases": {"b": 0.1}},
        {"positions": APART | {"b": APART["b"]._replace(book_weight=1.0)}},
        {"positions": APART | {"c": Position("two", "second", 1)}, "passages": LevelScores(EQUAL.cosines | {"c": 0.2})},
    ],
)
def test_every_voter_can_break_a_tie(support):
    assert (leader(), leader(**support)) == ("a", "b")


def test_meaning_decides_a_reworded_question_and_keywords_a_literal_one():
    scores = {"passages": LevelScores({"a": 0.6}, {"b": 9}), "sections": LevelScores({"first": 0.6}, {"second": 9})}
    assert leader(**scores, literal=literalness(0.3)) == "a"
    assert leader(**scores, literal=literalness(1.0)) == "b"


def test_a_close_reading_tells_a_phrase_from_its_scattered_words():
    question = "Why did the old miller flee?"
    texts = {
        "phrase": "So the old miller fled.",
        "scattered": "Old stones lay round the dark pond. A miller came past the red barn one day. Birds flee.",
        "other": "The miller slept.",
    }
    passages = [decode(key, {"text": text}) for key, text in texts.items()]
    wording = read_closely(question, query_terms(question, ()), passages)
    assert {key: each.coverage for key, each in wording.items()} == {
        "phrase": 1,
        "scattered": 1,
        "other": pytest.approx(1 / 3),
    }
    assert {key: each.phrases for key, each in wording.items()} == {"phrase": 1, "scattered": 0, "other": 0}


def test_irregular_english_forms_meet_and_other_languages_are_left_alone():
    assert terms_in_order("The Wolves fled; children wept", "en") == terms_in_order("wolf fleeing child weeps", "en")
    assert terms_in_order("sang", "fr") != terms_in_order("sing", "fr")
