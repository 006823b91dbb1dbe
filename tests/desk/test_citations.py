"""Citations in the text of an export."""

from dataclasses import replace

import pytest

from alexandria_li.desk.bibliography import Bibliography
from alexandria_li.desk.locators import locator, verse_at
from alexandria_li.desk.markdown import notes_markdown
from alexandria_li.desk.records import Note
from alexandria_li.operations.references import Work

LIBERTY = Work("On Liberty", ("Mill, John Stuart",), 1991, first_year=1859)
DIALOGUES = Work("Dialogues", ("Plato",), 1892)


@pytest.mark.parametrize(
    ("headings", "place"),
    [
        (["ACT III", "SCENE I. A Room"], "3.1"),
        (["On Liberty", "First Act", "II"], "1.2"),
        (["THE STORM.", "Act II", "Scene 1"], "“The Storm,” 2.1"),
        (["Act IV"], "act 4"),
        (["BOOK SECOND", "Chapter IV. Of Rent", "A Digression"], "bk. 2, ch. 4"),
        (["Book II", "IV: Of Rent"], "bk. 2, ch. 4"),
        (["Purgatorio", "Canto XVI"], "“Purgatorio,” canto 16"),
        (["IV: Apophthegms", "146"], "ch. 4, sec. 146"),
        (["§ 12"], "sec. 12"),
        (["Aphorism 125"], "aphorism 125"),
        (["2. Teams", "2.3 Policy", "2.3.4 Sharing"], "sec. 2.3.4"),
        (["John", "Chapter 3", "Verse 16"], "John 3:16"),
        (["Volume 2", "The Raven"], "vol. 2, “The Raven”"),
        (["Birds", "PREFACE."], "“Preface”"),
        (["On Liberty"], ""),
        ([], ""),
    ],
)
def test_a_place_is_given_as_scholars_give_it(headings, place):
    assert locator(LIBERTY, headings) == place


def test_times_of_day_are_no_verses():
    assert verse_at("\n".join(f"10:{minute} Paged." for minute in range(11, 19)), 40) is None


@pytest.mark.parametrize(
    ("style", "by_page", "by_scene"),
    [
        ("apa", "(Mill, 1859/1991, p. 12)", "(Mill, 1859/1991, 3.1)"),
        ("mla", "(Mill 12)", "(Mill 3.1)"),
        ("chicago", r"(Mill \[1859\] 1991, 12)", r"(Mill \[1859\] 1991, 3.1)"),
    ],
)
def test_each_style(style, by_page, by_scene):
    cite = Bibliography([LIBERTY], style).cite
    assert (cite([(LIBERTY, "p. 12")]), cite([(LIBERTY, "3.1")])) == (by_page, by_scene)


@pytest.mark.parametrize(
    ("works", "style", "citation"),
    [
        ([DIALOGUES.part("Crito"), DIALOGUES.part("Ion")], "apa", "(Plato, 1892a; Plato, 1892b)"),
        ([DIALOGUES.part("Crito"), DIALOGUES.part("Ion")], "mla", "(Plato, “Crito”; Plato, “Ion”)"),
        ([DIALOGUES.part("Crito"), DIALOGUES.part("Ion")], "chicago", "(Plato, “Crito”; Plato, “Ion”)"),
        ([Work("Emma", ("Bell, Ann",)), Work("Jane", ("Bell, Cy",))], "mla", "(A. Bell; C. Bell)"),
        (
            [replace(DIALOGUES, translators=(name,)) for name in ("Ash, Bo", "Orme, Cy")],
            "mla",
            "(Plato, *Dialogues* (trans. Ash); Plato, *Dialogues* (trans. Orme))",
        ),
        ([Work("The Saga of Burnt Njal: A Story", ())], "apa", "(*Saga of Burnt Njal*, n.d.)"),
    ],
)
def test_a_citation_leads_to_one_entry(works, style, citation):
    assert Bibliography(works, style).cite((work, "") for work in works) == citation


def test_apas_letters_are_in_the_bibliography_too():
    undated = replace(DIALOGUES, year=None)
    assert Bibliography([undated.part("Ion"), undated.part("Crito")], "apa").blocks()[1:] == [
        "Plato. (n.d.-a). Crito. In *Dialogues*.",
        "Plato. (n.d.-b). Ion. In *Dialogues*.",
    ]


def test_a_note_that_an_earlier_release_saved_is_exported():
    work = {"title": "Dreams", "authors": ["King, Martin Luther Jr."], "year": 1963, "publisher": None, "isbn": None}
    saved = {"excerpts": [{"text": "Words.", "label": "Dreams › Chapter IV", "work": work}]}
    exported = notes_markdown([Note.from_dict(saved)], "apa")
    assert "> Words. (King, 1963, ch. 4)" in exported and "King, M. L., Jr. (1963). *Dreams*." in exported


def test_a_play_in_a_volume_is_cited_without_its_kind():
    plays = [DIALOGUES.part(each) for each in ("THE LIFE OF KING EDRIC THE FIFTH", "Book Two: Michaelmas")]
    cited = [Bibliography(plays, "mla").cite([(each, "3.1")]) for each in plays]
    assert cited == ["(Plato, “King Edric the Fifth” 3.1)", "(Plato, “Michaelmas” 3.1)"]


@pytest.mark.parametrize(
    ("label", "place"),
    [
        ("On Liberty › Chapter II. Of the Liberty of Thought", "ch. 2"),
        ("On Liberty (1991) › Chapter II (pp. 31–32)", "pp. 31–32"),
        ("On Liberty › Introduction (p. xi, editor's text)", "p. xi"),
        ("On Liberty › Introduction (editor's text)", "“Introduction”"),
        ("On Liberty", ""),
    ],
)
def test_a_note_of_format_version_1_is_cited_by_its_label(label, place):
    stored = {"excerpts": [{"text": "Liberty", "label": label, "work": {"title": "On Liberty", "authors": ["Mill"]}}]}
    assert Note.from_dict(stored).excerpts[0].cited_at == place
