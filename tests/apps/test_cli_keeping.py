"""What the commands keep, and what they delete only when told to."""

import json

import pytest
from alexandria_apps.cli import app
from alexandria_apps.uploads import keep_upload, uploads_in
from alexandria_apps.web.panes import html
from alexandria_apps.web.views.answers import turn_view
from typer.testing import CliRunner

from alexandria_li import AlexandriaQueryEngine
from tests.texts import OYSTERS, prose, write_book

pytestmark = pytest.mark.slow


@pytest.fixture
def library(empty_library, sample_files):
    empty_library.ingest(sample_files)
    return empty_library


def run(library, *arguments, **environment):
    return CliRunner().invoke(app, [*arguments, "--library", library.location], env=environment)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_an_answer_that_ctrl_c_stops_is_kept_as_far_as_it_came(library, llm_server, monkeypatch, flags):
    def stopped_midway(engine, draft, stream=AlexandriaQueryEngine.stream):
        for piece in stream(engine, draft):
            if piece == " then":
                raise KeyboardInterrupt
            yield piece

    monkeypatch.setattr(AlexandriaQueryEngine, "stream", stopped_midway)
    llm_server.reply = lambda _: "First the silt [1] [77], then the sand."
    ended = run(library, "ask", OYSTERS, "--effort", "quick", "--conversation", "new", *flags, **llm_server.environment)
    (conversation,) = library.desk().conversations()
    (turn,) = library.desk().turns(conversation.id)
    assert (ended.exit_code, turn.state, turn.answer) == (130, "stopped", "First the silt [1] [77], …")
    assert turn.result.citations and turn.result.invalid_citations == [77]
    assert conversation.id in ended.stderr


def test_a_follow_up_with_no_answer_uses_the_conversation(library):
    first = library.desk().ask(OYSTERS)
    question = "More on source 1"
    ended = run(library, "ask", question, "--no-answer", "--conversation", first.conversation_id, "--json")
    context = json.loads(ended.stdout)["context"]
    assert "oyster" in context and context != library.search(question).context
    assert context == library.search(question, history=library.desk().history(first.conversation_id, question)).context
    assert [turn.state for turn in library.desk().turns(first.conversation_id)] == ["finished"] * 2


def test_hundreds_of_bad_citations_are_one_line_everywhere(library, llm_server):
    llm_server.reply = lambda _: " ".join(f"Silt [{number}]." for number in range(100, 600))
    shown = run(library, "ask", OYSTERS, "--effort", "quick", "--conversation", "new", **llm_server.environment)
    desk = library.desk()
    (turn,) = desk.turns(desk.conversations()[0].id)
    page = html(turn_view(turn, is_running=False, has_llm=True))
    for text in (shown.stdout, page, desk.conversation_markdown(turn.conversation_id), turn.result._repr_html_()):
        assert text.count("No such source") == 1 and "cites 500 numbers" in text
    assert len(turn.result.invalid_citations) == 500


def test_an_uploaded_file_goes_with_its_book_once_that_is_agreed_to(empty_library, tmp_path):
    own = write_book(tmp_path / "library/own/0123456789abcdef/own.html", "Own", prose(5, 1))
    upload = keep_upload(write_book(tmp_path / "a.html", "Annals", prose(5)), uploads_in(tmp_path / "library"))
    empty_library.ingest([own, upload])

    refused = run(empty_library, "remove", "Annals")
    assert "only copy" in refused.stderr and "--yes" in refused.stderr
    assert (refused.exit_code, upload.exists(), len(empty_library.books())) == (2, True, 2)
    assert "and its file" in run(empty_library, "remove", "Annals", "--yes").stdout
    assert run(empty_library, "remove", "Own", "--yes").exit_code == 0
    assert (upload.parent.exists(), own.exists(), empty_library.books()) == (False, True, [])
