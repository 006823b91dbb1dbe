"""A volume's works are asked about like books, and a passage comes with its own footnotes."""

import pytest

from alexandria_li import Library
from alexandria_li.answers.checks import check_answer
from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.editorial import is_editors_note
from tests.texts import prose

THIEVES = {"The Salt Road": "Marl", "Winter at Harrowmere": "Yselle", "The Glass Orchard": "Tibb"}
MISPRINT = "That date is a misprint, and the parish papers put it nine years earlier."


def html(title, body):
    return f'<html><head><title>{title}</title><meta name="author" content="Odile Marrowby"></head><body>{body}</body>'


@pytest.fixture(scope="module")
def library(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("volumes")
    novels = "".join(
        f"<h1>{title}</h1>"
        + "".join(
            f"<h2>Chapter {number}</h2><p>{prose(45, 10 * at + number)}</p>"
            + f"<p>It was {thief} who stole the lantern from {title}.</p>" * (number == 2)
            for number in (1, 2, 3)
        )
        for at, (title, thief) in enumerate(THIEVES.items())
    )
    facts = ["The otter survey began in spring.", "The bittern weir collapsed in 1871."]
    notes = ["Taken from a chainman's diary.—ED.", MISPRINT]
    noted = "".join(
        f'<h1>Chapter {at + 1}</h1><p>{prose(45, 50 + at)}</p><p>{fact}<a href="#n{at}"><sup>{at + 1}</sup></a></p>'
        for at, fact in enumerate(facts)
    )
    noted += "".join(f'<aside role="doc-footnote" id="n{at}">{note}</aside>' for at, note in enumerate(notes))
    (folder / "a.html").write_text(html("Three Novels", novels), encoding="utf-8")
    (folder / "b.html").write_text(html("The River Board", noted), encoding="utf-8")
    with Library.open(folder / "library", embed_model=embedder) as library:
        library.ingest([folder / "a.html", folder / "b.html"])
        yield library


def places(result):
    return {tuple(each["breadcrumbs"]) for each in result.citations}


def works(result):
    return {each["work"] for each in result.citations}


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("In chapter 2 of Winter at Harrowmere, who stole the lantern?", {}),
        ("What happens in chapter 2 of Winter at Harrowmere?", {}),
        ("what happens in chapter 2 of winter at harrowmere?", {}),
        ("What happens in chapter 2?", {"book": "Winter at Harrowmere"}),
        ("Who stole the lantern?", {"book": "harrowmere", "chapter": "2"}),
    ],
)
def test_a_chapter_of_a_work_is_that_works_and_no_other(library, question, options):
    result = library.search(question, **options)
    assert (places(result), result.warnings) == ({("Winter at Harrowmere", "Chapter 2")}, [])
    assert "Yselle" in result.context and result.citations[0]["book_title"] == "Three Novels"


@pytest.mark.parametrize(
    "question",
    [
        "Who stole the lantern in The Glass Orchard?",
        "What is The Glass Orchard about?",
        "How does The Glass Orchard end?",
    ],
)
def test_a_question_that_names_a_work_keeps_to_it(library, question):
    assert works(library.search(question)) == {"The Glass Orchard"}


def test_a_follow_up_stays_in_the_work(library):
    chat = library.as_chat_engine(llm=None)
    chat.chat("What happens in chapter 2 of Winter at Harrowmere?")
    assert {tuple(each.metadata["breadcrumbs"]) for each in chat.chat("And in chapter 3?").source_nodes} == {
        ("Winter at Harrowmere", "Chapter 3")
    }


def test_two_works_of_one_volume_are_compared(library):
    result = library.search("Compare the theft of the lantern in The Salt Road and The Glass Orchard")
    assert works(result) == {"The Salt Road", "The Glass Orchard"}


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Who stole the lantern, apart from in The Salt Road?", {}),
        ("Who stole the lantern?", {"exclude_book": "Salt Road"}),
    ],
)
def test_leaving_a_work_out_keeps_the_rest_of_its_volume(library, question, options):
    context = library.search(question, **options).context
    assert ("Marl" in context, "Yselle" in context, "Tibb" in context) == (False, True, True)


def test_a_spoiler_limit_counts_the_works_own_chapters(library):
    question = "I have read up to chapter {} of Winter at Harrowmere. Who stole the lantern?"
    assert ["Yselle" in library.search(question.format(each)).context for each in (1, 2)] == [False, True]


def test_a_works_title_in_small_letters_is_only_words(library):
    assert len(works(library.search("Who stole the lantern near the salt road?")) - {None}) > 1


def test_a_work_is_never_taken_for_its_volume_when_a_book_is_removed(library):
    with pytest.raises(Exception, match="no book called"):
        library.remove("Winter at Harrowmere")


def test_a_quotation_and_a_reference_name_the_work(library):
    (place,) = library.quote("Yselle who stole the lantern")
    assert place["work"] == "Winter at Harrowmere"


@pytest.mark.parametrize("mode", ["precise", "contextual", "comprehensive"])
@pytest.mark.parametrize("budget", [260, 500])
def test_a_passage_brings_its_own_note_within_the_budget(library, mode, budget):
    result = library.search(
        "When did the bittern weir collapse?", context_mode=mode, max_context_tokens=budget, limit=1
    )
    assert result.citations[0]["notes"] == [f"“collapsed in 1871.”: {MISPRINT}"]
    assert MISPRINT in result.context and "chainman" not in result.context and count_tokens(result.context) <= budget


def test_an_editors_note_says_so(library):
    (note,) = library.search("When did the otter survey begin?", context_mode="precise", limit=1).citations[0]["notes"]
    assert "Editor's note: Taken from" in note


def test_a_quotation_from_a_sources_note_is_verified(library):
    result = library.search("When did the bittern weir collapse?", context_mode="precise", limit=1)
    result.answer = 'The note says "the parish papers put it nine years earlier" [1].'
    check_answer(result, library.store)
    assert [each["status"] for each in result.quotations] == ["verified"]


@pytest.mark.parametrize(
    ("note", "heading", "among", "is_editors"),
    [
        ("I owe this to a friend.", "Notes", "", False),
        ("Serfdom is meant.—TRANSLATOR’S NOTE.", "Notes", "", True),
        ("A pun. [Tr.]", "Notes", "", True),
        ("See the 2nd ed.", "Notes", "", False),
        ("A pun.", "Translator's Notes", "", True),
        ("A pun.", "Notes", "Marrowby errs here. Marrowby was ill. Marrowby wrote it twice.", True),
        ("A pun.", "Notes", "It was so.—Author's note.", True),
        ("It was so.—Author's note.", "Editor's Notes", "", False),
    ],
)
def test_a_note_is_the_authors_unless_the_book_shows_otherwise(note, heading, among, is_editors):
    assert is_editors_note(note, [heading], "Odile Marrowby", among) == is_editors


PLAYS = [
    "THE TRAGEDY OF ORSOLA",
    "THE LIFE OF KING EDRIC THE FIFTH",
    "THE SECOND PART OF KING EDRIC THE FOURTH",
    "THE LIFE AND DEATH OF KING JOHN",
    "SILENCE",
]


@pytest.fixture(scope="module")
def stage(tmp_path_factory, embedder):
    def acts(seed):
        return "".join(
            f"<h2>ACT {act}</h2><p>{prose(50, 10 * seed + act)}</p><p>The handkerchief {seed} is lost.</p>"
            for act in (1, 2)
        )

    folder = tmp_path_factory.mktemp("stage")
    novels = "".join(f"<h1>Book {at}: {name}</h1>{acts(at + 20)}" for at, name in enumerate(["Ebb Tide", "Neap"], 1))
    noted = f'<p>{prose(8, 90)} The sluice burst in May.<a href="#n">1</a></p><aside role="doc-footnote" id="n">'
    files = {
        "Plays": "".join(f"<h1>{title}</h1>{acts(at)}" for at, title in enumerate(PLAYS)),
        "The Fen Trilogy": novels,
        "Silence": acts(30),
        "Sluices": f"{noted}It was June. {prose(30, 91)}</aside>",
    }
    for title, body in files.items():
        (folder / f"{title}.html").write_text(html(title, body), encoding="utf-8")
    with Library.open(folder / "library", embed_model=embedder) as library:
        library.ingest([folder / f"{title}.html" for title in files])
        yield library


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("What happens in act 2 of Edric V?", PLAYS[1:2]),
        ("What happens in act 2 of Edric IV, Part 2?", PLAYS[2:3]),
        ("What is lost in Orsola?", PLAYS[:1]),
        ("what happens in act 2 of orsola?", PLAYS[:1]),
        ("Compare the handkerchief in Orsola and King John", [PLAYS[0], PLAYS[3]]),
        ("Is Edric V mentioned in Orsola?", PLAYS[:1]),
        ("What happens in act 2 of Ebb Tide?", ["Book 1: Ebb Tide"]),
    ],
)
def test_a_work_answers_to_the_names_by_which_it_is_cited(stage, question, titles):
    assert works(stage.search(question)) == set(titles)


@pytest.mark.parametrize("question", ["What is said of a neap in act 2?", "What happens in act 2 of John?"])
def test_a_word_near_a_place_is_not_taken_for_a_work(stage, question):
    assert works(stage.search(question)) not in ({"Book 2: Neap"}, {PLAYS[3]})


def test_a_concordance_counts_only_the_works_in_scope(stage):
    scopes = [{"book": "Orsola"}, {"book": "Plays", "exclude_book": "Orsola"}, {"book": "Plays"}]
    assert [stage.concordance("handkerchief", **scope).total for scope in scopes] == [2, 8, 10]


def test_leaving_a_book_out_leaves_out_its_copy_in_a_collection(stage):
    found = {(each["book_title"], each["work"]) for each in stage.quote("handkerchief", exclude_book="Silence")}
    assert ("Plays", PLAYS[0]) in found and found.isdisjoint([("Silence", None), ("Plays", "SILENCE")])


def test_a_follow_up_leaves_out_the_same_work_and_not_its_volume(library):
    chat = library.as_chat_engine(llm=None)
    chat.chat("Who stole the lantern, apart from in The Salt Road?")
    found = {each.metadata["work"] for each in chat.chat("And why was it stolen?").source_nodes}
    assert "Winter at Harrowmere" in found and "The Salt Road" not in found


def test_a_work_has_a_reference_of_its_own_without_its_number(stage):
    entry = stage.reference("Ebb Tide", "mla")
    assert "“Ebb Tide.”" in entry and "The Fen Trilogy" in entry


def test_a_long_note_is_cut_before_the_words_that_call_it_are(stage):
    result = stage.search("When did the sluice burst?", context_mode="precise", max_context_tokens=260, limit=1)
    assert "burst in May" in result.context and "It was June." in result.citations[0]["notes"][0]
    assert count_tokens(result.context) <= 260
