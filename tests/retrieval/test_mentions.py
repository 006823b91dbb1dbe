"""Books and authors that a question names, in a real store with the real embedder."""

import numpy as np
import pytest

from alexandria_li import Library
from alexandria_li.retrieval.mentions import focus_of
from alexandria_li.stores.filters import all_of
from alexandria_li.stores.spelling import author_forms, title_forms
from tests.texts import write_book

SWARMS = "Bees swarm in spring because the hive has grown too crowded for one queen."
BOOKS = {
    "The Apiary: A Memoir": ("Ann Elder", f"{SWARMS} I saw it."),
    "Wax & Honey": ("Marsh, Cy", f"{SWARMS} So it goes."),
    "Skeps": ("Bo Elder", f"{SWARMS} Every year."),
    "Tax Law": ("Wilma Collins", "A deduction lowers the income on which the duty is assessed."),
    "The Parsonage": ("Di Åberg", "Mr Collins proposed to his cousin because his patroness told him to marry."),
}


@pytest.fixture(scope="module")
def library(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("mentions")
    with Library.open(folder / "library", embed_model=embedder) as opened:
        for number, (title, (author, text)) in enumerate(BOOKS.items()):
            front_matter = f"---\ntitle: '{title}'\nauthor: '{author}'\n---\n"
            opened.ingest(write_book(folder / f"{number}.md", title, text, front_matter=front_matter))
        yield opened


def focus(library, question):
    found = focus_of(library.store, question, library.embed_model.get_query_embedding(question), all_of())
    return {library.book(each)["book_title"].split(":")[0] for each in found.book_ids}, found.question


@pytest.mark.parametrize(
    ("question", "titles", "searched"),
    [
        ("Why does Marsh think bees swarm?", {"Wax & Honey"}, "Why does think bees swarm?"),
        ("Marsh says bees swarm. Why?", {"Wax & Honey"}, "says bees swarm. Why?"),
        ("why does marsh think bees swarm", {"Wax & Honey"}, "why does think bees swarm"),
        ("What is Elder’s reason for bees swarming?", {"The Apiary", "Skeps"}, "What is reason for bees swarming?"),
        ("Why does Bo Elder think bees swarm?", {"Skeps"}, "Why does think bees swarm?"),
        ("In The Apiary, why does Elder say bees swarm?", {"The Apiary"}, "why does say bees swarm?"),
        ('Why do bees swarm in "Wax and Honey"?', {"Wax & Honey"}, "Why do bees swarm ?"),
        ("Why did Collins propose, according to Aberg?", {"The Parsonage"}, "Why did Collins propose, according to ?"),
    ],
)
def test_a_name_says_where_to_look_and_is_not_searched_for(library, question, titles, searched):
    assert focus(library, question) == (titles, searched)


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("Why do bees swarm out of Skeps?", {"Skeps"}),
        ("Why does Marsh reject Bo Elder on swarming bees?", {"Wax & Honey", "Skeps"}),
        ("Why do bees swarm near a marsh?", set()),
        ("Why did Mr Collins propose to his cousin?", set()),
    ],
)
def test_a_name_that_may_be_the_subject_stays_in_the_question(library, question, titles):
    assert focus(library, question) == (titles, question)


@pytest.mark.parametrize(("name", "title"), [("Ann Elder", "The Apiary: A Memoir"), ("Marsh", "Wax & Honey")])
def test_the_named_book_leads_and_similarity_is_to_the_question_as_asked(library, embedder, name, title):
    question = f"Why does {name} think that bees swarm?"
    best = library.search(question).results[0]
    assert best["book_title"] == title
    (stored,) = library.store.retrieve([best["id"]], vectors=True)
    assert best["similarity"] == pytest.approx(np.dot(stored.dense, embedder.get_query_embedding(question)), abs=1e-4)


def test_the_forms_of_names():
    assert author_forms("John Stuart Mill & Taylor, Harriet") == (
        *("john stuart mill", "john mill", "mill"),
        *("harriet taylor", "taylor"),
    )
    assert author_forms("Kurt Vonnegut, Jr.") == ("kurt vonnegut", "vonnegut")
    assert author_forms("Plato") == ("plato",)
    assert author_forms("Unknown") == author_forms("") == ()
    assert {"frankenstein", "frankenstein or the modern prometheus"} == set(
        title_forms("Frankenstein; or, The Modern Prometheus")
    )
