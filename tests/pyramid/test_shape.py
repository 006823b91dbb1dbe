from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.codec import decode
from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.editorial import editorial_parts
from alexandria_li.pyramid.extraction import Extractor
from alexandria_li.pyramid.shape import (
    block_over,
    count_words,
    grouped,
    grow,
    level_sizes,
    possible_groups,
    target_words,
)
from alexandria_li.ranges import far_apart
from alexandria_li.text.extracts import condense
from tests.pyramid.conftest import CHAPTERS


class Lengths:
    """Writes the number of words that it is asked for."""

    model = "lengths"

    def write_level(self, below):
        return [block_over(below, group, str(target_words(below, group))) for group in grouped(len(below))]


def test_a_novel_of_130_sections_takes_46_summaries():
    levels = grow(["word " * 770] * 130, Lengths())
    assert list(map(len, levels)) == level_sizes(130) == [130, 33, 9, 3, 1]
    assert [{block.text for block in level} for level in levels[1:]] == [{"250"}, {"250"}, {"350"}, {"500"}]
    assert levels[-1][0].sections == range(130)


def test_one_short_section_gets_an_apex_shorter_than_itself():
    assert [level[0].text for level in grow(["word " * 300], Lengths())[1:]] == ["100"]


@given(st.integers(2, 60), st.randoms(use_true_random=False))
def test_groups_tile_a_level_and_shrink_it_whatever_is_written(count, random):
    groups = grouped(count, {group for group in possible_groups(count) if random.random() < 0.3})
    assert list(chain(*groups)) == list(range(count))
    assert max(map(len, groups)) <= 4 and len(groups) < count


@given(st.integers(1, 200), st.randoms(use_true_random=False))
def test_a_resumed_level_has_the_groups_of_an_unbroken_one(count, random):
    planned = grouped(count)
    assert grouped(count, {group for group in planned if random.random() < 0.5}) == planned


@given(st.integers(0, 100))
def test_far_apart_gives_each_index_once_and_the_ends_first(count):
    order = list(far_apart(count))
    assert sorted(order) == list(range(count))
    assert count < 3 or order[:3] == [0, count - 1, (count - 1) // 2]


def test_an_extractive_apex_is_the_books_own_sentences_in_order_from_every_third():
    apex = grow(CHAPTERS, Extractor(CHAPTERS, "en"))[-1][0].text
    book = " ".join(" ".join(CHAPTERS).split())
    places = [book.index(sentence) for sentence in apex.splitlines()]
    assert places == sorted(set(places))
    assert {3 * place // len(book) for place in places} == {0, 1, 2}
    assert 450 <= count_words(apex) <= 500


def test_introductions_and_glossaries_frame_a_long_work_only():
    titles = ["INTRODUCTION AND ANALYSIS.", "Editor’s Preface", "Prologue", "I: Introductory", "Epilogue", "Glossary"]

    def found(titles, tokens):
        fields = (
            {"chunk_level": "parent", "section_name": title, "breadcrumbs": [title], "token_count": tokens}
            for title in titles
        )
        return editorial_parts([decode("id", each) for each in fields])

    assert found(titles, 5000) == {0, 1, 5}
    assert found(titles, 500) == found(["Preface"], 50_000) == set()


def test_the_frame_speaks_only_in_its_own_summaries():
    levels = grow(CHAPTERS, Extractor(CHAPTERS, "en", editorial=range(4)))
    frame = " ".join(" ".join(CHAPTERS[:4]).split())
    assert not any(sentence in frame for sentence in levels[-1][0].text.splitlines())
    assert levels[1][0].text.splitlines()[0] in frame


@pytest.mark.parametrize("opening", ["But they", "This board", "(5) Boards", "Boards, I said,"])
def test_an_extract_prefers_a_sentence_that_stands_alone(opening):
    rest = "ordered new sluice gates to scour the silt from the channel."
    text = "\n".join(f"{opening} in {year} {rest}\nThe board in {year} {rest}" for year in range(1850, 1880))
    assert all(line.startswith("The board") for line in condense(text, "en", 90).splitlines())


def test_an_extract_prefers_the_topic_and_does_not_repeat_it():
    topic = "The harbour board ordered new sluice gates to scour the silt from the channel."
    asides = [f"Nobody remembers {word} today." for word in ("apples", "violins", "hats", "owls", "ink")] * 8
    text = " ".join([*asides, topic, topic, "Silt had choked the harbour channel below the sluice gates."])
    lines = condense(text, "en", 90).splitlines()
    assert len(lines) == len(set(lines)) and any("sluice" in line for line in lines)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("".join(f"第{n}天，行者到了花果山，见了众猴，说起取经之事。" for n in range(200)), "zh"),
        ("no stop at all " * 500, "en"),
        ("* * *", "en"),
    ],
)
def test_any_text_has_an_extract_of_bounded_length(text, language):
    apex = grow([text], Extractor([text], language))[-1][0].text
    assert apex and count_words(apex) <= 500
    assert 0 < count_tokens(condense(text, language, 100)) <= 100


def test_words_are_counted_by_characters_only_where_there_are_no_spaces():
    assert count_words("바다는 매일 진흙을 가져온다") == 4
    assert min(map(count_words, ["潮水每天带来泥沙", "សមុទ្រនាំភក់មក", "ပင်လယ်ကရွှံ့ယူလာ"])) >= 4
