"""What goes wrong among many books: other languages, word lists, copies, and books that await their vectors."""

import pytest

from alexandria_li import Library
from alexandria_li.models.word_vectors import english_words
from alexandria_li.nodes import BookInfo
from alexandria_li.parsers.editorial import is_word_list
from alexandria_li.stores.languages import keywords_for, language_of, languages_of
from alexandria_li.text.keywords import sought_words, terms_in_order, vector_in
from tests.retrieval.test_bounds import last, titles
from tests.texts import prose, write_book

SALT = "The sea is salty because rivers wash minerals out of the rocks, and the sun takes only the water away."
SHIP = "A dreadful tempest arose, and the vessel struck upon a reef and sank with all her mariners."
STEPS = "Stop the writers first. Check that the replica has caught up. Tell the duty officer."
BOOKS = {
    ("Waters", "Ann Birch", "en"): [SALT, prose(20, 1)],
    ("A Dictionary of the Shore", "Bo Cedar", "en"): [f"Sea {n + 100}: salty sea, salty. Why: sea." for n in range(80)],
    ("Voyages", "Cy Dogwood", "en"): [prose(20, 2), SHIP],
    ("Variation", "Di Elm", "en"): [f"Natural selection shapes the beak of finch number {n}." for n in range(30)],
    ("The Garden", "Ed Fir", "en"): ["The gardener leaves the weeds to natural selection.", prose(20, 3)],
    ("De Rebus", "Titus Varro", "la"): ["Maior natu selectos milites natu duxit. Natu selectis."],
    ("Le Moulin", "Anne Roux", "fr"): ["Les chevaux mangeaient la farine du meunier pendant la nuit."],
    ("Postgres Failover", "Ops Team", "en"): [f"{STEPS} Run pg_promote."],
    ("Redis Failover", "Ops Team", "en"): [f"{STEPS} Run replicaof."],
    ("The Gambler", "Fyodor Dostoyevsky", "en"): ["He staked his last coin at the roulette table."],
    ("Swords", "Alexandre Dumas", "en"): ["The musketeer drew his sword."],
    ("Lives", "Plutarch", "en"): ["Alexander said that the horse Bucephalus feared its own shadow."],
}


@pytest.fixture(scope="module", params=[True, False], ids=["first pass", "embedded"])
def library(request, tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("large")
    for number, ((title, author, language), texts) in enumerate(BOOKS.items()):
        path = write_book(folder / "books" / f"{number}.html", title, *texts)
        page = path.read_text(encoding="utf-8").replace('lang="en"', f'lang="{language}"')
        path.write_text(page.replace("<title>", f'<meta name="author" content="{author}"><title>'), encoding="utf-8")
    with Library.open(folder / "library", embed_model=embedder) as opened:
        opened.ingest(folder / "books", embed=not request.param)
        yield opened


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("Why is the sea salty?", "Waters"),
        ("Where does a boat go down in a storm, and the sailors drown?", "Voyages"),  # It has none of these words.
        ("Pourquoi les chevaux mangent-ils la farine ?", "Le Moulin"),
        ("What does Dostoevsky say about roulette?", "The Gambler"),
        ("What did Alexander say about the horse Bucephalus?", "Lives"),
    ],
)
def test_the_right_book_leads(library, question, title):
    assert last(library, question).citations[0]["book_title"] == title


def test_a_dictionary_answers_when_it_is_asked(library):
    assert last(library, "What does salty mean?").citations[0]["book_title"] == "A Dictionary of the Shore"
    assert "Sea 177:" in library.search("salty sea 177", book="A Dictionary of the Shore").results[0]["text"]


def test_each_book_on_a_topic_has_a_turn_before_any_has_a_second(library):
    result = last(library, "Which of my books are about natural selection?")
    assert [each["book_title"] for each in result.results[:2]] == ["Variation", "The Garden"]


def test_two_procedures_by_one_author_are_not_taken_for_copies(library):
    assert titles(last(library, "How do I check that the replica has caught up?")) >= {
        "Postgres Failover",
        "Redis Failover",
    }


def test_no_vector_is_stored_for_a_book_that_waits(library):
    last(library, "Why is the sea salty?")
    waiting = {each["book_id"] for each in library.books() if each["awaits_vectors"]}
    points = [each for each in library.store.scroll(None, vectors=True) if each.payload.get("chunk_level") == "child"]
    assert points and all((each.dense is None) == (each.payload["book_id"] in waiting) for each in points)


def test_a_word_is_sought_in_each_book_by_that_books_own_stem():
    languages = languages_of(BookInfo(language=each) for each in ("en", "la", None))
    (english, in_english), (latin, in_latin) = keywords_for("Selection", languages)
    assert (
        in_english == vector_in(["select"], "english") and in_latin.indices == vector_in(["selectos"], "other").indices
    )
    assert latin == {"key": "language", "match": {"any": ["la"]}} and english == {"must_not": [latin]}
    assert keywords_for("selection", languages) == ((english, in_english),)  # A common English word stays at home.


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("How does she die?", "english"),
        ("Fantine", "english"),
        ("Was ist die Liebe?", "german"),
        ("孔子说了什么", None),
    ],
)
def test_a_questions_language_is_told_only_if_it_can_be(question, language):
    assert language_of(question, ["english", "german", "other"]) == language


def test_an_english_word_is_not_lost_as_a_stop_word_of_another_language():
    assert sought_words("die", ["english", "german"]) == ["die"]


def test_only_a_heading_that_is_just_that_makes_an_index():
    assert is_word_list("Essays", ["INDEX."]) and not is_word_list("Search", ["Rebuild the search index"])


def test_a_sketch_is_nearer_to_a_paraphrase_than_to_another_subject():
    question, same, other = (
        english_words().sketch(terms_in_order(each, "en")) for each in ("boat in a storm", SHIP, STEPS)
    )
    assert question @ same > question @ other + 0.2
