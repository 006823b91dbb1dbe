import pytest

from alexandria_li.models.thinking import ThinkingFilter


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("\n<think>Is it <b>mud</b>?</think>\n\nSilt, and </think> more.", "Silt, and </think> more."),
        ("<think></think> <think>Again.</think>Silt.", "Silt."),
        ("<think>It never ends", ""),
        ("<table> holds rows.", "<table> holds rows."),
        ("Such models write <think>this</think> first.", "Such models write <think>this</think> first."),
    ],
)
def test_thinking_is_dropped_wherever_the_pieces_part(reply, shown):
    for size in range(1, len(reply) + 1):
        thinking = ThinkingFilter()
        assert "".join(thinking.feed(reply[at : at + size]) for at in range(0, len(reply), size)) == shown
