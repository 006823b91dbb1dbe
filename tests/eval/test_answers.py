import csv

import pytest

from eval.harness.answers import Graded, cited_numbers, parse_score, summarize_answers
from eval.harness.blind import write_blind_sheet
from eval.harness.questions import Question

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("verdict", "score"),
    [
        ("4", 4),
        ("**Score:** 5.", 5),
        ("score: 3/5, as it gives 2 of the reasons", 3),
        ("I would give it a score of 2 out of 5.", 2),
        ("Score: 10", None),
        ("Score: 4.5", None),
        ("Score: 4/10", None),
        ("Score: 3 or 4", None),
        ("Score: 1-5", None),
        ("Score: 2. No, score: 4", None),
        ("The 2 answers agree.", None),
        ("", None),
    ],
)
def test_a_verdict_is_never_guessed(verdict, score):
    assert parse_score(verdict) == score


def test_citation_marks():
    assert list(cited_numbers("So [1], and [2, 7][3–5], in [1881] [sic].")) == [1, 2, 7, 3, 4, 5]


def test_refusals_count_against_a_mode_and_unparsable_verdicts_are_left_out():
    one, two, three = (Question(text, answer="the marsh") for text in "123")
    modes = summarize_answers(
        [
            Graded(one, "precise", "the sea", 2, "2"),
            Graded(two, "precise", score=1, refused=True),
            Graded(three, "precise", error="Wait a little."),
            Graded(one, "contextual", "the marsh", 5, "5", citations=3, fabricated=1),
            Graded(two, "contextual", "the marsh", None, "Good.", citations=1, quotations=("not_found",)),
            Graded(three, "contextual", "the marsh", 3, "3"),
        ]
    )
    precise, contextual = modes["precise"], modes["contextual"]
    assert (precise["score"]["mean"], precise["overlap"]["mean"]) == (1.5, 0.25)
    assert (precise["refused"], precise["failed"], precise["fabricated"]) == (1, 1, None)
    assert (contextual["score"]["mean"], contextual["score_gain"]["mean"]) == (4, 3)
    assert (contextual["unparsable"], contextual["fabricated"], contextual["cited"]) == (1, 1 / 4, 2 / 3)
    assert contextual["quotations"] == {"verified": 0, "found_elsewhere": 0, "not_found": 1}


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_blind_sheet_is_shuffled_and_only_its_key_names_the_modes(tmp_path):
    modes = {f"answer {number}": ("precise", "contextual")[number % 2] for number in range(20)}
    sheet, key = write_blind_sheet([Graded(Question("Why?"), mode, text) for text, mode in modes.items()], tmp_path, 0)
    answers = [row["answer"] for row in rows(sheet)]
    assert answers != list(modes)
    assert dict(zip(answers, (row["mode"] for row in rows(key)), strict=True)) == modes
    assert "precise" not in sheet.read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("text", ["=1+1", "+1", "- a list", "@name", "\t=1+1"])
def test_no_cell_is_a_formula(tmp_path, text):
    sheet, _ = write_blind_sheet([Graded(Question(text, answer=text), "precise", text)], tmp_path, 0)
    assert list(rows(sheet)[0].values()) == ["1", *[f"'{text}"] * 3, ""]


def test_a_sheet_that_was_filled_in_is_not_overwritten(tmp_path):
    graded = [Graded(Question("Why?"), "precise", "Because.")]
    sheet, _ = write_blind_sheet(graded, tmp_path, 0)
    sheet.write_text("my scores")
    write_blind_sheet(graded, tmp_path, 0)
    write_blind_sheet([Graded(Question("Why?"), "precise", "Otherwise.")], tmp_path, 0)
    assert sheet.read_text() == "my scores"
