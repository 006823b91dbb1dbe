"""The quick ways of counting tokens and of scoring token vectors agree with the plain ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alexandria_li.models import muvera, tokens
from alexandria_li.models.vectors import unit


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*" \n\t\r\xa0\u2003\x1c.,'”1é山", " ", " ", "'s", "word", "1234", "\n\n"])).map("".join)
)
def test_counting_word_by_word_is_exact(text):
    assert tokens.count_tokens(text) == len(tokens._cl100k().encode_ordinary(text))


def test_a_muvera_score_is_the_cosine_for_one_token_and_prefers_the_passage_that_has_the_questions():
    question, others = np.split(unit(np.random.default_rng(0).normal(size=(24, 384))), [4])
    single = muvera.encode_question(question[:1]) @ muvera.encode_passage(others[:1])
    assert single == pytest.approx(question[0] @ others[0], abs=1e-5)
    asked, passages = muvera.encode_question(question), (np.vstack([others[:16], question]), others)
    with_them, without = (asked @ muvera.encode_passage(each) for each in passages)
    assert with_them > without + 0.3
    assert len(asked) == muvera.encoding_size(384)


def test_stored_encodings_keep_their_meaning():
    passage = np.sin(np.arange(5 * 384) ** 2).reshape(5, 384)
    assert muvera.encode_passage(passage)[::1000].tolist() == pytest.approx(
        [0.0862, -0.0031, -0.0623, -0.0692], abs=1e-4
    )


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*" \n.”é山", " ", "a", "word", "unaccountably"])).map("".join), st.integers(1, 6))
def test_the_first_tokens_are_those_of_the_whole_text(text, limit):
    whole = tokens._cl100k().encode_ordinary(text)
    assert tokens.first_tokens(text, limit) == tokens._cl100k().decode_bytes(whole[:limit]).decode(errors="ignore")
