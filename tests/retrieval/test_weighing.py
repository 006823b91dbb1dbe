"""Names that could mean several things, authors with many books, and places as scholars write them."""

import pytest

from alexandria_li import Library
from tests.retrieval.test_bounds import codes, last, titles
from tests.texts import write_book


def often(sentence, times=12):
    """A chapter for each time, so that as many passages have it."""
    return [
        f"{sentence} It was the morning of day {day}, and " + "the wind blew on and on. " * 60 for day in range(times)
    ]


AUTHORS = ("Ann Birch", "Bo Cedar", "Cy Dogwood", "Di Elm", "Ed Fir", "Flo Gorse")
BOOKS = {
    ("Thornhill", "Ada Bell"): often("Then Jane told Rochester that she must leave him, since he had a wife."),
    ("Sisters", "Jane Archer"): often("Then Jane danced with Ophelia, and Elizabeth read a letter."),
    ("The Sled", "Jack London"): often("The dogs pulled the sled over the snow.", 2),
    ("The Visitation", "Dan Foe"): often("In London the plague shut up the houses, and life in the streets ceased."),
    ("Emma", "Jane Archer"): often("Then Emma painted a portrait."),
    ("Provincial Ways", "Gus Flow"): often("Then Emma Bovary swallowed arsenic, and Elizabeth wept for Darnley."),
    **{
        (f"Fragments on {topic}", "Max Stern"): [f"{topic} is a mask of the will."]
        for topic in ("Pity", "Art", "Sleep", "Rank", "Noon")
    },
    **{
        (f"Notes of {name}", name): [f"Courage is, to my mind, a habit like any other, says number {at}."]
        for at, name in enumerate(AUTHORS)
    },
}
PLAY = "".join(
    f"<h1>Act {act}</h1>"
    + "".join(
        f'<h2>Scene {scene}</h2><span epub:type="pagebreak" role="doc-pagebreak" title="{page}"></span>'
        + f"<p>{f'The clown of page {page} juggles with a will. ' * 60}</p>"
        for scene in (1, 2)
        for page in [10 * len(act) + scene]
    )
    for act in ("I", "II", "III")
)


@pytest.fixture(scope="module")
def library(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("weighing")
    for number, ((title, author), texts) in enumerate(BOOKS.items()):
        front_matter = f"---\ntitle: '{title}'\nauthor: '{author}'\n---\n"
        write_book(folder / "books" / f"{number}.md", title, *texts, front_matter=front_matter)
    (folder / "books/play.html").write_text(
        f"<html><title>Motley Fools</title><body>{PLAY}</body></html>", encoding="utf-8"
    )
    sayings = "".join(f"<p>{n}. Saying {n} is of dice. {'The rest is commentary. ' * 15}</p>" for n in range(1, 61))
    (folder / "books/sayings.html").write_text(
        f"<html><title>Loose Sayings</title><body><h1>Morning</h1>{sayings}</body></html>", encoding="utf-8"
    )
    with Library.open(folder / "library", embed_model=embedder) as opened:
        opened.ingest(folder / "books")
        yield opened


def searched(result):
    return [set(each["books"]) for each in result.plan["searches"]]


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("Why does Jane leave Rochester?", "Thornhill"),
        ("How was life in London during the plague?", "The Visitation"),
        ("What does London say about dogs?", "The Sled"),
        ("Why does Emma Bovary swallow arsenic?", "Provincial Ways"),
        ("who dances with ofelia", "Sisters"),
    ],
)
def test_names_are_weighed_together(library, question, title):
    assert last(library, question).citations[0]["book_title"] == title


@pytest.mark.parametrize(
    ("first", "title"), [("Who dances with Ophelia?", "Sisters"), ("Who weeps for Darnley?", "Provincial Ways")]
)
def test_a_name_that_many_books_have_is_of_the_book_in_hand(library, first, title):
    assert titles(last(library, first, "And Elizabeth?")) == {title}


def test_people_who_never_meet_and_an_author_with_no_book_are_remarked_on(library):
    assert "names_apart" in codes(last(library, "Why does Rochester insult Darnley?"))
    assert "author_absent" in codes(last(library, "What does Darnley say about arsenic?"))
    assert {"names_apart", "author_absent"}.isdisjoint(codes(last(library, "What does Jane tell Rochester?")))


def test_an_english_question_with_unknown_names_is_not_called_foreign(library):
    assert codes(last(library, "Why does Zorblax betray Quimbleton?")) == ["nothing_found"]


def test_an_author_with_many_books_is_one_side(library):
    result = last(library, "Compare Stern and Birch")
    assert [len(each) for each in searched(result)] == [3, 1]
    assert {each["author"] for each in result.citations} == {"Max Stern", "Ann Birch"}


def test_there_are_as_many_sides_as_the_budget_holds(library):
    question = "How do Birch, Cedar, Dogwood, Elm, Fir and Gorse differ on courage?"
    assert {each["author"] for each in last(library, question).citations} == set(AUTHORS)
    tight = last(library, question, max_context_tokens=800)
    assert len(searched(tight)) == 4 and "budget_small" in codes(tight)


def test_an_aphorism_is_found_by_a_number_that_is_no_heading(library):
    result = last(library, "What does Loose Sayings §46 say?")
    assert "Saying 46 " in result.context and "Saying 20 " not in result.context


def test_such_numbers_make_ranges_and_limits(library):
    assert all(f"Saying {n} " in last(library, "Summarise sections 10-15 of Loose Sayings").context for n in (10, 15))
    read = library.search("What is said of dice?", book="Loose Sayings", up_to="section 12").context
    assert "Saying 5 " in read and "Saying 13 " not in read


def test_a_scene_is_of_the_act_in_hand(library):
    result = last(library, "Summarize Motley Fools, act 3", "And scene 2?")
    assert result.plan["searches"][0]["place"] == "Act III › Scene 2" and "place_unclear" not in codes(result)


def test_looking_again_brings_other_passages(library):
    question = "Why does Jane leave Rochester?"
    tries = [last(library, question, *["Look again."] * count, context_mode="precise", limit=2) for count in range(3)]
    ids = [each["id"] for result in tries for each in result.results]
    assert len(set(ids)) == len(ids) == 6 and titles(tries[-1]) == {"Thornhill"}


@pytest.mark.parametrize(
    "question", ["Motley Fools 3.1", "Motley Fools III.i", "MF 3.1", "What is in act 3, sc. 1 of Motley Fools?"]
)
def test_a_place_may_be_written_as_scholars_do(library, question):
    assert {tuple(each["breadcrumbs"]) for each in last(library, question).citations} == {("Act III", "Scene 1")}


def test_a_printed_page_is_a_place_and_a_limit(library):
    assert "page 22" in last(library, "What is on page 22 of Motley Fools?").citations[0]["text"]
    context = last(library, "I have read Motley Fools up to page 21. What does the clown do?").context
    assert "page 21" in context and "page 22" not in context
