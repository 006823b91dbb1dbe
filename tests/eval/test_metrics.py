import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.evaluation.recall import evidence_recall
from eval.harness.metrics import bootstrap, paired_gain, word_overlap

EIGHT_WORDS = "one two three four five six seven eight"


@pytest.mark.parametrize(
    ("evidence", "context", "recall"),
    [
        ([EIGHT_WORDS], f"zero {EIGHT_WORDS} nine", 1),
        ([EIGHT_WORDS], "one two three four five six", 2 / 4),
        ([EIGHT_WORDS], "one two three four [truncated] five six seven eight", 0),
        ([EIGHT_WORDS], "", 0),
        (["It's _one_, two,\nthree: FOUR."], "it’s one two three four", 1),
        (["a b c d e", "f g h i j"], "f g h i j, and a b c d e", 1),
        (["a b c d e", "f g h i j k l"], "a b c d e", 1 / 4),
        (["the bar"], "over the bar at night", 1),
        (["the bar"], "the barque", 0),
        (["潮水退去之后"], "潮水退去之前", 1 / 2),
    ],
)
def test_evidence_recall(evidence, context, recall):
    assert evidence_recall(evidence, context) == recall


@given(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=30), st.integers(0, 30))
def test_more_context_never_lowers_recall(letters, cut):
    evidence = [" ".join(letters)]
    recalls = [evidence_recall(evidence, " ".join(letters[:end])) for end in (cut, cut + 1, len(letters))]
    assert recalls == sorted(recalls)
    assert recalls[-1] == 1


def test_word_overlap_is_an_f1_score():
    assert word_overlap("The marsh, the sea", "the marsh") == pytest.approx(2 / 3)
    assert word_overlap("", "") == 0


def test_the_interval_agrees_with_the_normal_approximation_and_is_repeatable():
    values = np.random.default_rng(1).random(400)
    margin = 1.96 * values.std() / 20
    expected = (values.mean(), values.mean() - margin, values.mean() + margin)
    assert bootstrap(values) == pytest.approx(expected, abs=0.003)
    assert bootstrap(values) == bootstrap(values)


def test_pairing_finds_a_small_gain_that_separate_intervals_would_hide():
    random = np.random.default_rng(2)
    baseline = random.random(50)
    better = baseline + random.uniform(0, 0.04, 50)
    assert bootstrap(better).low < bootstrap(baseline).high
    assert 0 < paired_gain(better, baseline).low < 0.02 < paired_gain(better, baseline).high


def test_unequal_lists_cannot_be_paired():
    with pytest.raises(ValueError, match="shorter"):
        paired_gain([1, 1], [1])
