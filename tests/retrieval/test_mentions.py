"""Books and authors that a question names, in a real store with the real embedder."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from alexandria_li import Library
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.grammar.tokens import possible_names
from alexandria_li.stores import changes, manifest
from alexandria_li.text.names import author_forms, title_forms
from tests.texts import plan_of, write_book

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
    parts = plan_of(library, question).parts
    return {book.title.split(":")[0] for part in parts if part.is_named for book in part.books}, parts[0].query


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
        ("Why did Collins propose, according to Aberg?", {"The Parsonage"}, "Why did Collins propose, ?"),
    ],
)
def test_a_name_says_where_to_look_and_is_not_searched_for(library, question, titles, searched):
    assert focus(library, question) == (titles, searched)


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("Why do bees swarm out of Skeps?", {"Skeps"}),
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
    assert title_forms(title)[0] in dict(possible_names(f"Who dies in {title}?"))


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
    entry = manifest.entry_of(empty_library.store, library.book("Wax & Honey")["book_id"])
    changes.update_entry(empty_library.store, entry.book.id, book=replace(entry.book, author="Cy Fenn"))
    assert named()[1] == {"Wax & Honey"}


@pytest.fixture(scope="module")
def shelf(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("shelf")
    authors = {
        "Moby-Dick; or, The Whale": "Herman Melville",
        "The Wealth of Nations": "Adam Smith",
        "Emma": "Jane Austen",
        "The Plot": "Cy Marsh",
        "It": "Bo Elder",
        "War": "Ann Elder",
        "War and Peace": "Leo Tolstoy",
        "On Liberty": "John Stuart Mill",
        "Laws": "Plato",
        "Plato: A Life": "Eva Grimm",
        "The Adventures of Huckleberry Finn": "Mark Twain",
        "The Scarlet Letter": "Nathaniel Hawthorne",
    }
    people = {"Moby-Dick; or, The Whale": "Ishmael and Ahab", "War and Peace": "Pierre and Natasha"}
    for number, (title, author) in enumerate(authors.items()):
        text = f"At dawn {people.get(title, 'two friends')} set out on road {number}."
        write_book(
            folder / "books" / f"{number}.md",
            title,
            text,
            front_matter=f"---\ntitle: '{title}'\nauthor: '{author}'\n---\n",
        )
    with Library.open(folder / "library", embed_model=embedder) as opened:
        opened.ingest(folder / "books")
        yield opened


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("what's moby dick about", Kind.BOOK),
        ("Could you give me a short synopsis of Wealth of Nations?", Kind.BOOK),
        ("Which themes run through War & Peace?", Kind.BOOK),
        ("How does Ishmael change?", Kind.THREAD),
        ("In what ways does Pierre mature during War and Peace?", Kind.THREAD),
        ("What role does the sea play throughout Moby-Dick?", Kind.THREAD),
        ("Why does Ahab hunt the whale?", Kind.PASSAGES),
        ("How did the witch change the prince?", Kind.PASSAGES),
        ("How do I change the password?", Kind.PASSAGES),
        ("What is the letter about?", Kind.PASSAGES),
        ("What does Emma say about marriage?", Kind.PASSAGES),
        ("Summarize the steps to rotate a certificate", Kind.PASSAGES),
        ("What's Mill's main argument?", Kind.BOOK),
        ("what is moby dick by herman melville about", Kind.BOOK),
        ("Explain Plato's philosophy", Kind.BOOK),
        ("Compare Mill and Plato", Kind.BOOK),
        ("What is the difference between Emma and War and Peace?", Kind.BOOK),
        ("How does Ahab change over the course of Melville's novel?", Kind.THREAD),
        ("What is the theme of revenge in Moby Dick?", Kind.THREAD),
        ("How does Emma end?", Kind.ENDING),
        ("What happens at the end of Melville's novel?", Kind.ENDING),
        ("How does the duel end?", Kind.PASSAGES),
        ("Who was Plato?", Kind.PASSAGES),
        ("what is the mill about", Kind.PASSAGES),
        ("What is philosophy?", Kind.PASSAGES),
        ("What is Plato's theory of forms?", Kind.PASSAGES),
        ("What is Plato's concept of morality?", Kind.PASSAGES),
        ("What does Mill say about character?", Kind.PASSAGES),
        ("What is the main argument against slavery in Wealth of Nations?", Kind.PASSAGES),
    ],
)
def test_the_kind_of_a_question(shelf, question, kind):
    assert {part.kind for part in plan_of(shelf, question).parts} == {kind}


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("What is the plot of war and peace?", {"War and Peace"}),
        ("Summarize The Plot", {"The Plot"}),
        ("what is huckleberry finn about", {"The Adventures of Huckleberry Finn"}),
        ("What is the letter about?", set()),
        ("Summarize Plato's book", {"Laws"}),
    ],
)
def test_titles_are_told_from_ordinary_words(shelf, question, titles):
    assert focus(shelf, question)[0] == titles


def library_of(books, folder, embedder):
    for title, texts in books.items():
        write_book(folder / "books" / f"{title}.md", title, *texts)
    with Library.open(folder / "library", embed_model=embedder) as opened:
        opened.ingest(folder / "books")
        yield opened


@pytest.fixture(scope="module")
def rivals(tmp_path_factory, embedder):
    books = {
        "On War": [f"In war the soldiers of regiment {n} are counted before they march." for n in range(12)],
        "Nobody": ["The monument in the church names the officers, and gives only a number for the soldiers."],
        "The Whale": [f"On day {n}, Ahab hunted the whale because it had taken his leg." for n in range(12)],
        **{f"Psalter {k}": [f"Hymn {k}.{n} gives thanks to God for the harvest." for n in range(6)] for k in range(6)},
    }
    yield from library_of(books, tmp_path_factory.mktemp("rivals"), embedder)


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("Why are soldiers only counted on war memorials?", set()),
        ("Why are the soldiers of a regiment counted before they march, by God?", set()),
        ("Why are soldiers counted before they march to Sedan?", {"On War"}),
        ("Why does On War have the soldiers counted?", {"On War"}),
        ("why are soldiers counted in on war", {"On War"}),
        ("Why does Ahab hunt the whale?", {"The Whale"}),
        ("why does ahab hunt the whale", {"The Whale"}),
    ],
)
def test_a_likely_book_is_searched_alone_only_if_a_name_singles_it_out(rivals, question, titles):
    assert {book.title for part in plan_of(rivals, question).parts for book in part.books} == titles


@pytest.fixture(scope="module")
def travels(tmp_path_factory, embedder):
    journal = "On day {} in Ireland the potatoes failed, and our meditations were on the famine."
    books = {
        "The Birds of Ireland": ["The corncrake nests in hay meadows."],
        "The Birds of Rockall": ["The gannet nests on ledges."],
        "The Meditations of an Angler": ["Patience is learned on a river bank."],
        **{f"Journal {k}": [journal.format(f"{k}.{n}") for n in range(6)] for k in range(6)},
    }
    yield from library_of(books, tmp_path_factory.mktemp("travels"), embedder)


@pytest.mark.parametrize(
    ("question", "titles"),
    [
        ("Why was there famine in Ireland?", set()),
        ("What nests in The Birds of Ireland?", {"The Birds of Ireland"}),
        ("What nests in Rockall?", {"The Birds of Rockall"}),
        ("What is said about potatoes in the Meditations?", {"The Meditations of an Angler"}),
    ],
)
def test_a_word_that_many_books_use_stands_for_a_title_only_if_it_opens_it(travels, question, titles):
    assert {book.title for part in plan_of(travels, question).parts for book in part.books} == titles
