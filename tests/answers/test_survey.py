import asyncio
import csv
import io
import json
import threading

import pytest
from markdown_it import MarkdownIt

from alexandria_li import AlexandriaSettings, Library, UsageError
from tests.answers.shelf import SWARMING
from tests.mock_llm import Scripted

QUESTION = "Why do bees swarm?"
ON_BEES = {"The Crowded Hive", "Summer Husbandry", "A Keeper's Diary", "-2+3"}


def reading(prompt):
    """As a model would, but it misquotes one book, finds nothing in another and fails on a third."""
    if '"treats"' not in prompt:
        return 'They differ: "the hive is crowded" [1].'
    if "Diary" in prompt:
        return json.dumps({"treats": False})
    if "HYPERLINK" in prompt:
        return Scripted(status=403, error={"message": "Refused", "code": 403})
    quotation = "THE HIVE IS CROWDED" if SWARMING in prompt else "words that it made up"
    return json.dumps({"treats": True, "stance": 'It has a "view".', "quotation": quotation})


def titles(rows):
    return [row["book_title"] for row in rows]


def test_each_work_has_one_row_in_its_own_words(shelf):
    found = shelf.survey(QUESTION)
    assert sorted(titles(found.rows)) == sorted(ON_BEES) and not found.has_more
    assert [row["score"] for row in found.rows] == sorted((row["score"] for row in found.rows), reverse=True)
    for row in found.rows:
        assert row["quotation"] and row["quotation"] in row["citations"][0]["text"] and row["stance"] is None
        assert {each["book_id"] for each in row["citations"]} == {row["book_id"]}
    assert [row["year"] for row in found.sorted_by("year")] == [1750, 1901, None, None]
    assert found.answer is None and json.dumps(found.to_dict())


def test_it_says_when_there_are_more_and_keeps_to_its_filters(shelf):
    two = shelf.survey(QUESTION, 2)
    assert (len(two.rows), two.has_more) == (2, True) and "More books" in two.to_markdown()
    assert set(titles(shelf.survey(QUESTION, exclude_author="Thorne").rows)) == ON_BEES - {"The Crowded Hive"}
    assert titles(shelf.survey("Why do bees swarm, according to Orme?").rows) == ["Summer Husbandry"]
    with pytest.raises(UsageError, match="100"):
        shelf.survey(QUESTION, 101)


def test_a_topic_that_no_book_treats_costs_no_call(shelf, llm_server):
    found = shelf.survey("How do I configure a wireless router?", llm=llm_server.llm())
    assert (found.rows, llm_server.requests, found.notices[0]["code"]) == ([], [], "nothing_found")


def test_a_model_reads_each_book_alone_and_a_failure_loses_one_stance(shelf, llm_server):
    llm_server.reply, arrived = reading, []
    found = asyncio.run(shelf.asurvey(QUESTION, llm=llm_server.llm(), on_row=arrived.append))
    rows = {row["book_title"]: row for row in found.rows}

    assert found.passed_over == ["A Keeper's Diary"] and rows.keys() == ON_BEES - {"A Keeper's Diary"}
    assert rows["-2+3"]["stance"] is None and "1 book got no stance" in found.warnings[0]
    assert (rows["The Crowded Hive"]["stance"], rows["The Crowded Hive"]["quotation"]) == (
        "It has a view.",
        "the hive is crowded",
    )
    assert rows["Summer Husbandry"]["quotation"].startswith("A swarm of bees")
    assert sorted(titles(arrived)) == ["Summer Husbandry", "The Crowded Hive"]

    *stances, closing = llm_server.prompts
    assert [sum(title in prompt for title in ON_BEES) for prompt in stances] == [1] * 4
    assert closing.index("1750") < closing.index("1901") and "Diary" not in closing and "<b>" not in closing
    assert found.answer.startswith("They differ") and found.quotations[0]["status"] != "not_found"
    assert (found.estimate["calls"], found.usage["calls"]) == (5, 4)


def test_the_calls_run_side_by_side(shelf, llm_server):
    together = threading.Barrier(4, timeout=60)
    llm_server.reply = lambda prompt: "Done." if '"treats"' not in prompt else (together.wait(), '{"stance": "So."}')[1]
    assert [row["stance"] for row in shelf.survey(QUESTION, llm=llm_server.llm()).rows] == ["So."] * 4


def test_the_cost_is_known_first_and_capped(shelf, llm_server):
    thrifty = Library(
        shelf.store, embed_model=shelf.embed_model, settings=AlexandriaSettings(alexandria_max_cost=0.001)
    )
    llm_server.reply, llm_server.cost, llm = reading, 0.0001, llm_server.llm()
    assert thrifty.survey(QUESTION, llm=llm, dry_run=True).estimate["cost"] > 0.001
    refused = thrifty.survey(QUESTION, llm=llm)
    assert "over the cap" in refused.error and len(refused.rows) == 4 and not llm_server.requests
    assert thrifty.survey(QUESTION, llm=llm, on_estimate=lambda estimate: True).answer


@pytest.mark.parametrize("question", ["Which of my books are about bees swarming?", "What do my books say about bees?"])
def test_ask_answers_a_question_of_all_the_books_in_this_way(shelf, llm_server, question):
    llm_server.reply = reading
    found = shelf.ask(question, llm=llm_server.llm())
    assert "It has a view." in [row["stance"] for row in found.rows] and found.answer
    assert shelf.ask(QUESTION).rows == []


def test_a_books_text_stays_text_in_the_exports(shelf):
    found = shelf.survey(QUESTION)
    cells = [cell for line in csv.reader(io.StringIO(found.to_csv())) for cell in line]
    assert "'-2+3" in cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)
    page = MarkdownIt().enable("table").render(found.to_markdown("year"))
    assert page.count("<tr>") == 5 and "| &lt;b&gt;The bees" in page and page.index("1750") < page.index("1901")


def test_it_is_kept_as_a_note_with_every_book_in_the_bibliography(shelf):
    desk = shelf.desk("surveyor")
    note = desk.keep(shelf.survey(QUESTION), "For part two")
    assert set(titles(desk.note(note.id).rows)) == ON_BEES and desk.notes("Husbandry")
    table, bibliography = desk.notes_markdown().split("## Bibliography")
    assert SWARMING in table and all(name in bibliography for name in ("Thorne", "Orme", "Vane"))
