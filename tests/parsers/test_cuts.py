"""The pure functions under the parsers: partitions, sentences, passages, positions and abstracts."""

from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.models.embedders import window_of
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.window import Window, with_word_memory
from alexandria_li.parsers.abstracts import extract_abstract
from alexandria_li.parsers.partition import MUST_CUT, partition
from alexandria_li.parsers.passages import cut_passages
from alexandria_li.parsers.sections import POSITIONS, position_in_chapter
from alexandria_li.text.sentences import split_sentences

CL100K = Window(128, lambda texts: [count_tokens(text) for text in texts])


def sentences(text, language="en"):
    return [text[start:end].strip() for start, end in split_sentences(text, language)]


@given(st.lists(st.tuples(st.integers(1, 10), st.sampled_from([-1, 0, 2, 9, MUST_CUT])), min_size=1, max_size=8))
def test_partition_is_as_cheap_as_exhaustive_search(pieces):
    sizes, costs = zip(*pieces, strict=True)

    def size_cost(size):
        return (size - 7) ** 2

    def total(starts):
        groups = [sum(sizes[start:end]) for start, end in pairwise([*starts, len(sizes)])]
        if max(groups) > 10 or any(cost == MUST_CUT and at not in starts for at, cost in enumerate(costs)):
            return float("inf")
        return sum(map(size_cost, groups)) + sum(costs[at] for at in starts if costs[at] != MUST_CUT)

    every = [(0, *cuts) for count in range(len(sizes)) for cuts in combinations(range(1, len(sizes)), count)]
    assert total([group.start for group in partition(sizes, costs, size_cost, 10)]) == min(map(total, every))


@pytest.mark.parametrize(
    ("language", "joint", "expected"),
    [
        ("en", " ", ["Mr. Darcy met Dr. Watson 😀.", "“Go now!” he said.", "It cost 3.50."]),
        ("en", " ", ["A sentence that is\nwrapped.", "Another one."]),
        ("en", "\n", ["1. Stop the service", "2. Start it.", "- A note", "| a | b |"]),
        ("en", "\n\n", ["A Title", "65. Knowledge for its own sake."]),
        ("zh", "", ["你好。", "他说：“走吧。”", "然后走了！"]),
    ],
)
def test_sentences(language, joint, expected):
    assert sentences(joint.join(expected), language) == expected


def test_a_long_speech_is_cut_between_its_sentences():
    line = "Mr. Collins will come to dine with us on Monday."
    assert sentences(f"She spoke. “{' '.join([line] * 30)}”") == [
        "She spoke.",
        f"“{line}",
        *[line] * 28,
        f"{line}”",
    ]


def test_an_endless_paragraph_keeps_every_sentence_whole():
    lines = [f"Mr. Smith counted {number} sheep in the field." for number in range(900)]
    assert sentences(" ".join(lines)) == lines


def test_passages_end_with_their_paragraphs():
    paragraph = "The mill stood by the river. " * 12 + "It was old.\n\n"
    assert [passage.end for passage in cut_passages(paragraph * 3, CL100K)] == [len(paragraph) * n for n in (1, 2, 3)]


@given(st.lists(st.text() | st.text("ab \n\t\x1c\x85\u0301山.,“!'")))
def test_word_memory_changes_no_size(texts):
    window = window_of(OnnxEmbedding())
    assert with_word_memory(window) is not window
    assert with_word_memory(window).measure(texts) == window.measure(texts)


def test_word_memory_is_not_used_where_spaces_count():
    assert with_word_memory(CL100K) is CL100K


def test_positions_run_in_order():
    assert [position_in_chapter(index, 5) for index in range(5)] == list(POSITIONS)
    assert [position_in_chapter(index, 3) for index in range(3)] == ["opening", "middle", "closing"]
    assert position_in_chapter(0, 1) == "opening"


def test_an_abstract_opens_as_its_section_does_and_keeps_to_the_subject():
    subject = [f"The harbour lighthouse failed during winter number {number}." for number in range(20)]
    asides = [f"A cat sat on mat {number}." for number in range(20)]
    section = ["It began at sea.", *(line for pair in zip(asides, subject, strict=True) for line in pair)]
    abstract = extract_abstract(section)
    assert abstract == " ".join(line for line in section if line in abstract)
    assert abstract.startswith("It began at sea.") and "cat" not in abstract
    assert 100 <= count_tokens(abstract) <= 200
