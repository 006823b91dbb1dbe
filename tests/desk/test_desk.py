"""Conversations and notes, from Python and from the command line."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alexandria_apps.cli import app
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from alexandria_li import Library, StoreError, UsageError
from alexandria_li.desk.records import Turn
from tests.texts import add_legacy, prose, write_book

SWARM = "Bees swarm in May because the hive is crowded, and the old queen leaves with half of the workers."
SPLIT = "When a colony of honeybees outgrows its nest in spring, it divides, and its queen flies off."
WHY = "Why do bees swarm?"


@pytest.fixture
def library(empty_library, tmp_path):
    write_book(tmp_path / "books/hive.html", "The Hive", SWARM)
    write_book(tmp_path / "books/colonies.html", "Colonies", SPLIT)
    write_book(tmp_path / "books/tides.html", "Tides", "The moon draws the sea up the shore twice a day.")
    empty_library.ingest(tmp_path / "books")
    return empty_library


@pytest.fixture
def desk(library):
    return library.desk()


@pytest.fixture
def run(library):
    return lambda *arguments: CliRunner().invoke(app, [*arguments, "--library", library.location])


def test_a_conversation_is_kept_whole_and_outlives_its_books(library, desk, llm_server):
    llm_server.script += ['"The hive is crowded" [1], and "made of cheese" [9].', "With half of them [1]."]
    first = desk.ask(WHY, llm=llm_server.llm(), book="hive")
    second = desk.ask("Does the old queen leave alone?", first.conversation_id, llm=llm_server.llm())
    assert first.answer in llm_server.prompts[-1]
    library.remove("The Hive")

    with Library.open(library.location) as reopened:
        kept = reopened.desk().turns(first.conversation_id)
        exported = reopened.desk().conversation_markdown(first.conversation_id)
    assert kept == [first, second]
    assert [each["status"] for each in kept[0].result.quotations] == ["verified", "not_found"]
    assert SWARM in exported and r"No such source: the answer cites \[9\]" in exported


def test_conversations_are_listed_searched_renamed_and_deleted_by_their_owner_alone(library, desk):
    bees, moon = (desk.ask(question).conversation_id for question in (WHY, "What draws the sea?"))
    desk.rename(bees, "Pčele \udcff")
    assert [each.title for each in desk.conversations()] == ["What draws the sea?", "Pčele ?"]
    assert [each.id for each in desk.conversations("PCELE swarm")] == [bees]
    assert desk.conversations("%") == desk.conversations() and desk.conversations("wasps") == []

    guest = library.desk("Guest")
    assert guest.conversations() == []
    for trespass in (
        guest.turns,
        guest.delete,
        lambda each: guest.ask(WHY, each),
        lambda each: guest.rename(each, "x"),
    ):
        with pytest.raises(LookupError, match="no conversation"):
            trespass(moon)
    desk.delete(moon)
    assert [each.id for each in desk.conversations()] == [bees]
    assert [b"draws the sea" in file.read_bytes() for file in Path(library.location).glob("*.sqlite")] == [False] * 2


def test_a_question_that_is_asked_again_does_not_follow_up_itself(desk):
    conversation = desk.ask("What draws the sea?").conversation_id
    desk.ask(WHY, conversation)
    assert [each["content"] for each in desk.history(conversation, WHY)[::2]] == ["What draws the sea?"]


@pytest.mark.parametrize("ending", ['and "they fly to the m', "and “they fly to the m", "and"])
def test_an_answer_that_broke_off_has_a_verdict_on_every_quotation_that_it_shows(library, desk, ending):
    turn = desk.add(Turn(WHY, result=library.search(WHY)))
    turn.answer, turn.state = f'They are "made of cheese" [1], {ending}', "stopped"
    desk.save(turn)
    (kept,) = desk.turns(turn.conversation_id)
    assert kept.answer == 'They are "made of cheese" [1], and …'
    assert [each["status"] for each in kept.result.quotations] == ["not_found"]


def test_notes_are_exported_with_a_bibliography_after_their_books_have_gone(library, desk, llm_server):
    desk.keep(library.quote("the old queen leaves")[0], "Compare *wasps*.")
    desk.keep(library.search("What draws the sea?").results[0]["id"])
    answer = desk.keep(desk.ask(WHY, llm=llm_server.llm(), book="hive"))
    desk.edit_note(answer.id, "For chapter two.")
    for book in library.books():
        library.remove(book["book_id"])

    page = MarkdownIt().render(desk.notes_markdown("MLA"))
    for expected in (
        "<p>the old queen leaves (<em>Hive</em>, ch. 1)</p>",
        "Compare *wasps*.",
        "The moon draws",
        "For chapter two.",
    ):
        assert expected in page
    assert page.partition("Bibliography</h2>")[2].split() == (
        "<p><em>The Hive</em>.</p> <p><em>Tides</em>.</p>".split()  # noqa: SIM905
    )
    assert [each.id for each in desk.notes("chapter TWO silt")] == [answer.id]
    assert library.desk("guest").notes() == []
    desk.delete_note(answer.id)
    assert len(desk.notes()) == 2


def test_control_characters_never_reach_an_export(empty_library):
    nasty = "Bees\x1b[2J \u202eswarm\u2066 in\x07 May\x9b because the hive is crowded."
    add_legacy(empty_library, nasty, [nasty], author=nasty)
    desk = empty_library.desk()
    turn = desk.record(nasty, empty_library.search(WHY))
    turn.answer = nasty
    desk.save(turn)
    desk.keep(turn.result.citations[0], nasty)
    for text in (
        desk.conversation_markdown(turn.conversation_id),
        desk.notes_markdown(),
        desk.notes_markdown("bibtex"),
    ):
        assert "swarm" in text and text.replace("\n", "").isprintable()


def test_an_export_of_the_library_carries_everyones_desk(library, desk, embedder, tmp_path):
    turn, note = desk.ask(WHY), library.desk("guest").keep(library.quote("the old queen")[0], "Hers.")
    library.export_to(tmp_path / "export.gz")
    with Library.open(tmp_path / "other", embed_model=embedder) as other:
        other.import_from(tmp_path / "export.gz")
        other.desk().rename(turn.conversation_id, "Mine")
        other.import_from(tmp_path / "export.gz")
        assert (other.desk().turns(turn.conversation_id), other.desk("guest").notes()) == ([turn], [note])
        assert [each.title for each in other.desk().conversations()] == ["Mine"]


def test_a_newer_or_damaged_file_is_named_and_left_alone(library, desk):
    file = Path(library.location, "alexandria.desk.sqlite")
    assert desk.conversations() == [] and not file.exists()
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="version 99"):
        desk.ask(WHY)
    file.write_bytes(b"Not a database. " * 100)
    with pytest.raises(StoreError, match="need a repair"):
        desk.conversations()
    assert file.read_bytes() == b"Not a database. " * 100


def test_similar_passages_come_from_other_books_unless_one_is_named(library):
    passage = library.search(WHY, book="hive").results[0]["id"]
    assert [each["label"].split(" ›")[0] for each in library.similar(passage)] == ["Colonies", "Tides"]
    assert [each["book_title"] for each in library.similar(passage, book="tides")] == ["Tides"]
    assert library.similar(passage, book="hive") == []
    with pytest.raises(LookupError):
        library.similar("no such id")
    with pytest.raises(UsageError, match="limit"):
        library.similar(passage, 0)


def test_an_assistant_can_read_the_desk_but_not_past_its_filters(library, desk):
    conversation = desk.ask(WHY).conversation_id
    desk.keep(library.quote("the old queen")[0], "Hers.")
    tools = {tool.metadata.name: tool.real_fn for tool in library.as_tools()}
    (place, *_) = tools["find_wording"](text="the old queen departs with half the workers")["places"]
    assert not place["exact"] and "old queen leaves" in place["text"]
    assert tools["similar_passages"](node_id=place["node_id"], offset=place["offset"])["passages"][0]["text"].count(
        SPLIT
    )
    assert tools["reference"](book="hive")["reference"] == "The Hive. (n.d.)."
    assert tools["highlights"]() == {"total": 0, "highlights": [], "warnings": []}
    assert tools["notes"](words="hers")["notes"][0]["text"] == "the old queen"
    assert tools["conversations"](words="bees")["conversations"][0]["id"] == conversation
    assert tools["conversations"](conversation_id=conversation)["turns"][0]["question"] == WHY

    narrow = {tool.metadata.name: tool.real_fn for tool in library.as_tools(book="tides")}
    assert narrow["find_wording"](text="the old queen leaves")["places"] == []
    assert narrow.keys().isdisjoint({"notes", "conversations"})


@pytest.mark.slow
def test_the_commands(run):
    conversation = run("ask", WHY, "--conversation", "new").stderr.split()[3].rstrip(".")
    run("ask", "What draws the sea?", "--conversation", conversation)
    run("conversations", conversation, "--rename", "Nature")
    (listed,) = json.loads(run("conversations", "--search", "sea", "--json").stdout)
    assert (listed["title"], listed["turn_count"]) == ("Nature", 2)
    assert SWARM in run("conversations", conversation).stdout
    assert "no written answer" in run("note", "--answer", conversation).stderr
    assert run("conversations", conversation, "--delete").exit_code == 0
    assert run("conversations", conversation).exit_code == 1

    note = json.loads(run("note", "Bees swarm ... crowded", "--remark", "Why May?", "--json").stdout)
    assert "Why May?" in run("notes").stdout
    assert (
        "> Bees swarm in May because the hive is crowded (*Hive*, n.d., ch. 1)\n" in run("notes", "--markdown").stdout
    )
    run("notes", note["id"], "--delete")
    assert json.loads(run("notes", "--json").stdout) == []
    assert run("similar", "the old queen leaves", "--limit", "1").stdout.startswith("Colonies")
    assert run("note", "no such words").exit_code == run("cite", "hive", "--style", "harvard").exit_code == 2


def test_what_is_deleted_can_be_restored_and_what_is_kept_twice_is_one_note(library, desk):
    turn, place = desk.ask(WHY), library.quote("the old queen leaves")[0]
    note = desk.keep(place, "First.")
    assert desk.keep(place, "Second.").id == note.id
    before = desk.notes(), desk.turns(turn.conversation_id), desk.conversations()
    assert [each.remark for each in before[0]] == ["First.\n\nSecond."]
    for deleted in [desk.delete_note(note.id), desk.delete(turn.conversation_id)]:
        desk.restore(deleted)
    assert (desk.notes(), desk.turns(turn.conversation_id), desk.conversations()) == before


def test_every_book_that_an_answer_quotes_is_in_the_bibliography(desk, llm_server):
    llm_server.script.append('They are crowded [1]. Also, "the moon draws the sea up the shore" [1].')
    desk.keep(desk.ask(WHY, llm=llm_server.llm(), book="hive"))
    text, _, bibliography = desk.notes_markdown().partition("## Bibliography")
    assert "They are crowded (*Hive*, n.d., ch. 1)." in text and ".." not in text + bibliography
    assert "*Tides*" in bibliography and "*The Hive*" in bibliography


@pytest.mark.parametrize("doubt", ["Look again", "look again please", "Are you sure?", "That is wrong, try harder"])
def test_a_doubt_searches_the_earlier_question_again(desk, run, doubt):
    again = desk.ask(doubt, desk.ask(WHY).conversation_id).result
    assert [each["text"] for each in again.plan["searches"]] == [WHY]
    printed = run("ask", doubt, "--conversation", desk.ask(WHY).conversation_id, "--json").stdout
    assert [each["text"] for each in json.loads(printed)["plan"]["searches"]] == [WHY]


@pytest.mark.parametrize(
    ("style", "citations"),
    [
        ("apa", ["(“Drones,” n.d., ch. 1)", "(“Queens,” n.d., ch. 1)", "Drones. (n.d.). In *The Hive*."]),
        ("mla", ["(“Drones,” ch. 1)", "(“Queens,” ch. 1)", "“Queens.” *The Hive*."]),
        ("bibtex", ["[@drones-", "[@queens-", "@incollection{queens-"]),
    ],
)
def test_two_works_of_one_volume_are_cited_apart(library, desk, style, citations):
    desk.keep(library.search(WHY, book="hive").citations[0] | {"work": "Drones"})
    desk.keep(library.quote("the old queen leaves")[0] | {"work": "Queens"})
    assert [each for each in citations if each not in desk.notes_markdown(style)] == []


def test_an_exported_conversation_cites_its_sources_in_the_style(desk, run):
    conversation = desk.ask(WHY, book="hive").conversation_id
    text, bibliography = run("conversations", conversation, "--style", "mla").stdout.split("## Bibliography")
    assert "(*Hive*, ch. 1)" in text and bibliography.strip() == "*The Hive*."


def test_a_verse_is_cited_by_its_number_and_a_section_of_our_own_is_not(empty_library, tmp_path):
    verses = "\n\n".join(f"{n // 4 + 1}:{n % 4 + 1} And he counted {n} sheep. {prose(3, n)}" for n in range(12))
    (tmp_path / "Flocks.md").write_text(f"# Flocks\n\n## The Book of Amos\n\n{verses}", encoding="utf-8")
    plain = "\n\n".join(prose(8, n) for n in range(150))
    (tmp_path / "Plain.txt").write_text(f"{plain}\n\nThe heron stood still.", encoding="utf-8")
    empty_library.ingest([tmp_path / "Flocks.md", tmp_path / "Plain.txt"], embed=False)
    desk, heron = empty_library.desk(), empty_library.quote("The heron stood")[0]
    desk.keep(empty_library.quote("counted 6 sheep")[0]), desk.keep(heron)
    assert heron["breadcrumbs"][-1].startswith("Section")
    assert "(*Flocks*, Amos 2:3)" in desk.notes_markdown("mla") and "stood (*Plain*)" in desk.notes_markdown("mla")
