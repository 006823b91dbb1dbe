"""Books and authors that a question names, in a real store with the real embedder."""

import unicodedata

import numpy as np
import pytest

from alexandria_li import Library
from alexandria_li.retrieval.planning.mentions import _possible_names, focus_of
from alexandria_li.stores import manifest
from alexandria_li.stores.filters import all_of
from alexandria_li.text.names import author_forms, title_forms
from tests.texts import write_book

SWARMS = "Bees swarm in spring because the hive has grown too crowded for one queen."
BOOKS = {
    "The Apiary: A Memoir": ("Ann Elder", f"{SWARMS} I saw it."),
    "Wax & Honey": ("Marsh, Cy", f"{SWARMS} So it goes."),
    "Skeps": ("Bo Elder", f"{SWARMS} Every year."),
    "Tax Law": ("Wilma Collins", "A deduction lowers the income on which the duty is assessed."),
    "The Parsonage": ("Di Åberg", "Mr Collins proposed to his cousin because his patroness told him to marry."),
    "Sagen": ("Eva Grimm", "Das Mädchen ging über die Brücke."),
    "孫子兵法": ("孫子", "兵者，國之大事，死生之地，存亡之道，不可不察也。"),
}


@pytest.fixture(scope="module")
def library(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("mentions")
    with Library.open(folder / "library", embed_model=embedder) as opened:
        for number, (title, (author, text)) in enumerate(BOOKS.items()):
            front_matter = f"---\ntitle: '{title}'\nauthor: '{author}'\n---\n"
            write_book(folder / "books" / f"{number}.md", title, text, front_matter=front_matter)
        opened.ingest(folder / "books")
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
        ("Why do bees swarm in _Skeps_?", {"Skeps"}, "Why do bees swarm ?"),
        ("孫子說國之大事是什麼？", {"孫子兵法"}, "說國之大事是什麼？"),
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
        ("孔子說國之大事是什麼？", set()),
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
    assert author_forms("Søren Kierkegaard (1813-1855); Đuro Arnold [editor]") == (
        *("soren kierkegaard", "kierkegaard"),
        *("duro arnold", "arnold"),
    )
    assert author_forms("曹雪芹") == ("曹 雪 芹",)
    assert author_forms("列夫·托尔斯泰")[-1] == "托 尔 斯 泰"
    assert author_forms("Unknown") == author_forms("Various") == author_forms("...") == author_forms("") == ()
    assert {"frankenstein", "frankenstein or the modern prometheus"} == set(
        title_forms("Frankenstein; or, The Modern Prometheus")
    )


@pytest.mark.parametrize("title", ["As You Like It", "Catch-22", "1984", "토지", "धर्मयुद्ध", "ข้างหลัง", "ごんぎつね"])
def test_a_title_is_spelled_alike_in_a_question_and_in_the_manifest(title):
    assert title_forms(title)[0] in dict(_possible_names(f"Who dies in {title}?"))


def test_accents_may_be_typed_as_separate_marks(library):
    questions = (unicodedata.normalize(form, "Mädchen Brücke") for form in ("NFC", "NFD"))
    composed, decomposed = (library.search(question).results[0]["score"] for question in questions)
    assert decomposed == pytest.approx(composed, abs=1e-4)


def test_names_follow_an_import_and_an_edit(library, empty_library, tmp_path):
    def named():
        return [focus(empty_library, f"Why does {name} think bees swarm?")[0] for name in ("Marsh", "Fenn")]

    library.export_to(tmp_path / "backup.gz")
    empty_library.import_from(tmp_path / "backup.gz")
    assert named() == [{"Wax & Honey"}, set()]
    manifest.update_entry(empty_library.store, library.book("Wax & Honey")["book_id"], {"author": "Cy Fenn"})
    assert named() == [set(), {"Wax & Honey"}]
