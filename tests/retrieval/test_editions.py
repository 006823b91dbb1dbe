"""Books that share a title or a text, long tables, and collections of legacy chunks."""

import json
from itertools import product
from pathlib import Path

import pytest
from alexandria_apps.cli.answer_view import print_sources
from alexandria_apps.listing import all_books, remarks_on

from alexandria_li import UnknownBookError
from tests.texts import add_legacy, prose, write_book

QUESTIONS = Path(__file__).parents[2] / "eval/questions"


def test_runbooks_with_one_title_are_told_apart_and_found_by_their_folder(empty_library, tmp_path):
    for site, host in (("bergen", "db-7"), ("porto", "db-9")):
        write_book(tmp_path / site / "restore.md", "Restore a backup", f"To restore the backup, log in to {host}.")
    empty_library.ingest([tmp_path / "bergen", tmp_path / "porto"])
    for site, host in (("bergen", "db-7"), ("porto", "db-9")):
        first = empty_library.search(f"How do I restore the backup in {site}?").citations[0]
        assert site in first["label"] and host in first["text"]
    assert sorted(map(remarks_on, all_books(empty_library))) == [["bergen"], ["porto"]]
    with pytest.raises(UnknownBookError, match=r"Restore a backup \(porto\)"):
        empty_library.remove("Restore a backup")


def test_copies_of_a_book_do_not_crowd_out_a_fact(empty_library, tmp_path):
    facts = [f"The ferry sank because {cause}." for cause in ("it was overloaded", "a plank gave way", "of the storm")]
    chapters = [f"{prose(40, seed)}\n\n{fact}" for seed, fact in enumerate(facts)]
    copies = [
        write_book(
            tmp_path / f"copy{number}" / "ferry.html", "The Ferry", *chapters[:2], f"{chapters[2]} End {number}."
        )
        for number in range(3)
    ]

    def found():
        context = empty_library.search("Why did the ferry sink?", context_mode="precise").context
        return [context.count(fact) for fact in facts]

    empty_library.ingest(copies[0])
    in_one_copy = found()
    assert len(empty_library.ingest(copies[1:]).added) == 2
    assert found() == in_one_copy and sum(in_one_copy) > 1


def test_a_row_of_a_long_table_comes_with_its_header(empty_library, tmp_path, capsys):
    rows = [f"| valve{number} | {number} |" for number in range(400)]
    rows[300] = "| quillhaven | 77 |"
    table = "\n".join(["| Valve | Alarm at |", "| --- | --- |", *rows])
    empty_library.ingest(write_book(tmp_path / "valves.md", "Valves", table))
    context = empty_library.search("quillhaven", context_mode="precise", limit=1).context
    assert "quillhaven" in context and "| Valve | Alarm at |" in context
    for mode, full in product(("precise", "contextual"), (False, True)):
        result = empty_library.ask("quillhaven", context_mode=mode, limit=1, max_context_tokens=1000)
        print_sources(result, full=full, audit=False)
        assert capsys.readouterr().out.count("| Valve | Alarm at |") == 1
        assert "| Valve | Alarm at |" in result._repr_html_()


def test_legacy_chunks_answer_what_they_can_and_refuse_the_rest(sample_library, empty_library):
    text = "\n\n".join(sample_library.node(each["id"])["full_text"] for each in sample_library.chapters("Scour"))
    add_legacy(empty_library, "The Scour", [text[start : start + 2000] for start in range(0, len(text), 2000)])

    def share_answered(name):
        rows = [json.loads(line) for line in (QUESTIONS / name).read_text(encoding="utf-8").splitlines()]
        rows = [row for row in rows if all(each[:40] in text for each in row.get("evidence", ()))]
        return sum(bool(empty_library.search(row["question"]).results) for row in rows) / len(rows)

    assert share_answered("why_how.jsonl") >= 0.9 and share_answered("off_topic.jsonl") <= 0.1
