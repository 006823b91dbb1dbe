"""Reading a message, with no store."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.retrieval.grammar.cues import Cues
from alexandria_li.retrieval.grammar.parsing import parse
from alexandria_li.retrieval.grammar.places import find_places
from alexandria_li.retrieval.grammar.tokens import Lexicon
from eval.wordings import score
from eval.wordings.labels import is_unsafe, lexicon, misreadings, read_wordings

NAMES = lexicon()


def share_read_rightly(wordings, cues=None):
    return sum(not any(misreadings(each, parse(each.message, NAMES, cues))) for each in wordings) / len(wordings)


def test_wordings_that_it_was_not_fitted_to_are_read_rightly_and_safely():
    wordings = read_wordings("seen")
    assert share_read_rightly(wordings) >= 0.95
    assert [each.message for each in wordings if is_unsafe(each, parse(each.message, NAMES))] == []


def test_the_shipped_weights_fit_the_training_wordings():
    """It fails if the features or the wordings change and `python -m eval.wordings.fit` is not run."""
    assert share_read_rightly(read_wordings("training")[::8]) >= 0.96


def test_no_held_out_wording_is_trained_on():
    trained = {each.message.lower() for each in read_wordings("training")}
    assert trained.isdisjoint(each.message.lower() for name in ("seen", "unseen") for each in read_wordings(name))


def test_a_fit_to_a_few_wordings_reads_others(capsys, tmp_path):
    pytest.importorskip("sklearn", reason="It needs the eval extra")
    pytest.importorskip("torch", reason="It needs the huggingface extra")
    from eval.wordings.fit import fit

    fit(read_wordings("training")[::10], NAMES, tmp_path, epochs=2, more_words=100)
    fitted = Cues.load(tmp_path)
    assert fitted.classifiers["limit"].labels == ["lifts", "none", "sets"]
    assert share_read_rightly(read_wordings("seen"), fitted) > 0.6
    score.main(["seen"])
    assert "of 300" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("Bk. IV, ch. ii", [[("book", "4"), ("chapter", "2")]]),
        ("the last scene of Act 4", [[("act", "4"), ("scene", "-1")]]),
        ("Hamlet III.i", [[("", "3"), ("", "1")]]),
        ("§259 and pp. 30–35", [[("section", "259")], [("page", "30")]]),
        ("chapters 2 and 5", [[("chapter", "2")], [("chapter", "5")]]),
        ("just opening Book 9", [[("book", "9")]]),
        ("ch12 and I stopped", [[("chapter", "12")]]),
        ("Why is it so in Chapter XLII?", [[("chapter", "42")]]),
        ("the last chapter I read, on the three parts of the soul", []),
        ("In the first chapter we meet her", [[("chapter", "1")]]),
        ("the book I read, a chip, pi, $3.50 and 2.5%", []),
    ],
)
def test_a_place_is_a_number_beside_a_unit(text, places):
    found = [place for each in find_places(text) for place in each.places]
    assert [[step[:2] for step in place.steps] for place in found] == places


def test_a_capitalised_place_is_no_name():
    assert parse("Which riddle is asked in Chapter VII of Emma?", NAMES).asks[0].places[0].text == "Chapter VII"


def test_the_word_spoiler_is_never_passed_over():
    assert parse("quokka spoilers marmalade", NAMES).limits
    assert parse("It is fine to avoid spoilers from now on, go ahead", NAMES).limits


def test_an_author_called_read_does_not_hide_a_limit():
    crowded = Lexicon([("Art", "Herbert Read"), ("Past", "Ann Page"), ("Only", "Cy Far")])
    (limit,) = parse("i have only read as far as chapter 3, who is the cook", crowded).limits
    assert limit.place.steps[0].number == "3"


def test_a_limit_at_the_end_of_a_pasted_page_is_read():
    page = "The tide came in and the tide went out again. " * 200
    intent = parse(f"{page} Who is this about? I have only read up to chapter 3.", NAMES)
    assert intent.limits[0].place.steps[0].number == "3" and intent.asks[0].text.startswith(page)


_PIECES = [
    "chapter",
    "3",
    "IV.2",
    "[1]",
    "Mill",
    "not",
    "?",
    "？",
    ", and who",
    "'s",
    "§",
    "孫子",
    "spoilers",
    "İ",
    "\n",
]


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=4), max_size=12).map(" ".join).filter(str.strip))
def test_any_message_asks_for_something_or_rules_something_out(message):
    intent = parse(message, NAMES)
    assert intent.asks or intent.limits or intent.again or intent.lifted is not None
