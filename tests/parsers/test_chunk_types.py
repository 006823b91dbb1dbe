import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.parsers.chunk_types import CHUNK_TYPES, chunk_type

STORY = (
    "In the spring he left the town and went to live with his aunt, who had a shop by the harbour. "
    "She gave him a room, and he began to keep her accounts, which were two years behind. "
)
TURNS = [
    "Where have you been all day?",
    "Down at the mill, as you know!",
    "And did he pay you?",
    "Not a penny.",
]
PROSE = {
    "narration": STORY,
    "exposition": "Prices rise because money is plentiful. If the supply grows, each coin buys less, and "
    "therefore wages have to follow. This is the general principle, with few exceptions.",
    "description": "The house stood beneath grey hills, with tall windows and a broad stone roof. Pale flowers "
    "hung from its walls, and the river was bright between the dark trees of the narrow valley.",
    "action": "He sprang from the cart and ran. A guard seized his coat, but he struck the man, tore himself "
    "loose and plunged into the ditch as a shot was fired over his head.",
    "interior": "She wondered whether she had ever understood him. She remembered his letter with shame, and "
    "felt that her heart had known what her mind had feared to tell her all along.",
}


@pytest.mark.parametrize("kind", PROSE)
def test_english_prose(kind):
    assert chunk_type(PROSE[kind]) == kind


@pytest.mark.parametrize("form", ["“{}”", '"{}"', "‘{}’", "'{}'", "„{}“", "« {} »", "»{}«", "「{}」", "— {}", "- {}"])
def test_speech_is_known_by_its_marks_in_any_language(form):
    assert chunk_type("\n\n".join(form.format(turn) for turn in TURNS), "xx") == "dialogue"


def test_a_play_is_dialogue():
    lines = (f"{name}: {turn}" for name, turn in zip(["Anne", "Old Tom"] * 2, TURNS, strict=True))
    assert chunk_type("\n\n".join(lines)) == "dialogue"


def test_a_story_with_much_speech_is_mixed():
    assert chunk_type("\n\n".join([STORY, STORY[:80], *(f"“{turn}”" for turn in TURNS)])) == "mixed"


def test_lists_quoted_terms_and_a_tale_in_quotation_marks_are_no_dialogue():
    assert chunk_type("- The disk is full.\n- The queue is long.\n- The host is down.\n" * 4) == "exposition"
    assert chunk_type("The “price” is the “cost” and the “profit” of the “goods”. " * 4) == "exposition"
    assert chunk_type(f"“{STORY}\n\n" * 4 + f"“{STORY}”") == "narration"


def test_prose_in_another_language_is_not_guessed_at():
    assert chunk_type("Im Frühling verließ er die Stadt und zog zu seiner Tante. " * 5, "de") == "mixed"


@given(st.text() | st.text("“”\"'«» \n.?Aa:-"))
def test_any_text_has_a_type(text):
    assert chunk_type(text) in CHUNK_TYPES
