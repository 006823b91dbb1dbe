"""Each kind of question that readers ask, on four real books and on a small library of our own."""

from collections import Counter

import pytest

from alexandria_li import Library, UsageError
from tests.texts import OYSTERS, prose, write_book

MILL, NIETZSCHE, SHELLEY, MARCUS = "On Liberty", "Beyond Good and Evil", "Frankenstein", "Meditations"
ON_MILL = "Why does Mill defend freedom of speech?"
ON_NIETZSCHE = "Why does Nietzsche think pity is harmful?"


def ask(library, *questions, **options):
    """The result of the last question, after the others."""
    history = []
    for question in questions:
        result = library.ask(question, history=history, **{"max_context_tokens": 4000, **options})
        history += [{"role": "user", "content": question}, {"role": "assistant", "content": "", "result": result}]
    return result


def shares(result):
    lengths = Counter()
    for source in result.citations:
        lengths[source["book_title"]] += len(source["text"])
    return {title: length / lengths.total() for title, length in lengths.items()}


def chapters(result):
    return {source["breadcrumbs"][0] for source in result.citations}


@pytest.mark.slow
class TestClassics:
    @pytest.fixture(scope="class")
    @classmethod
    def library(cls, tmp_path_factory, corpus, embedder):
        names = ("on-liberty", "beyond-good-and-evil", "frankenstein", "meditations")
        with Library.open(tmp_path_factory.mktemp("classics"), embed_model=embedder) as opened:
            opened.ingest([corpus / f"epub/se-{name}.epub" for name in names])
            yield opened

    @pytest.mark.parametrize(
        ("question", "sides"),
        [
            ("How do Mill and Nietzsche differ on conformity?", {MILL, NIETZSCHE}),
            ("What would Marcus Aurelius say to Victor Frankenstein?", {MARCUS, SHELLEY}),
            ("Is Victor's ambition an example of Nietzsche's will to power?", {SHELLEY, NIETZSCHE}),
            ("Who are the De Laceys? Also, what does Marcus say he learned from his mother?", {SHELLEY, MARCUS}),
            ("Compare Nietzsche and Marcus Aurelius on suffering.", {NIETZSCHE, MARCUS}),
        ],
    )
    def test_each_side_has_its_share_in_its_authors_voice(self, library, question, sides):
        result = ask(library, question)
        assert {title for title, share in shares(result).items() if share >= 0.25} == sides
        assert {source["voice"] for source in result.citations[:2]} == {"author"}

    @pytest.mark.parametrize(
        ("question", "title"),
        [
            ("What does Nietzsche think of Mill and the English utilitarians?", NIETZSCHE),
            ("How does Marcus Aurelius cope with people who annoy him?", MARCUS),
            ("Why does Mill worry about peer pressure?", MILL),
            ("why did frankenstien abandon his creture", SHELLEY),
            ("why dose nietzche hate democrasy", NIETZSCHE),
        ],
    )
    def test_a_readers_own_words_reach_the_book(self, library, question, title):
        assert shares(ask(library, question))[title] > 0.9

    def test_with_no_name_in_the_question_the_likeliest_book_leads(self, library):
        assert shares(ask(library, "Why does the creature turn violent after starting out kind?"))[SHELLEY] > 0.7

    def test_an_editor_is_named_as_one(self, library):
        result = ask(library, "How was Mill educated?", voice="editor")
        assert {source["voice"] for source in result.citations} == {"editor"}
        assert "editor" in result.context.splitlines()[0]

    @pytest.mark.parametrize(
        ("question", "chapter"),
        [
            ("summarize chapter 5 of Frankenstein", "Chapter V"),
            ("Summarize the third chapter of On Liberty", "III:"),
            ("What is Book IV of the Meditations about?", "Book IV"),
        ],
    )
    def test_a_chapter_is_read(self, library, question, chapter):
        (only,) = chapters(ask(library, question))
        assert f"{only} ".startswith(f"{chapter} ")

    def test_an_aphorism_is_cited_by_its_own_number(self, library):
        first = ask(library, "What does Nietzsche say in aphorism 146?").citations[0]
        assert first["label"].endswith("› 146") and "fights with monsters" in first["text"]

    def test_nothing_is_shown_past_where_the_reader_has_got(self, library):
        result = ask(library, "Who is Justine? I have only read up to chapter 6, no spoilers.")
        outline = [each["section_name"] for each in library.chapters(SHELLEY)]
        assert "Chapter VI" in chapters(result) <= set(outline[: outline.index("Chapter VI") + 1])

    def test_an_argument_is_followed_through_its_book(self, library):
        assert (
            len(chapters(ask(library, "How does Mill's argument develop from the start of On Liberty to the end?")))
            >= 4
        )

    def test_follow_ups_keep_their_topic_and_new_questions_do_not(self, library):
        result = ask(library, ON_MILL, "And what about Nietzsche?")
        assert set(shares(result)) == {NIETZSCHE} and "speech" in result.searched_for
        for question in ("Why does the creature hate his creator?", "How long does it take to boil an egg?"):
            assert ask(library, ON_NIETZSCHE, question).context == ask(library, question).context

    def test_no_source_is_a_bare_heading(self, library):
        assert all(len(source["text"].split()) > 5 for source in ask(library, ON_NIETZSCHE).citations)

    @pytest.mark.parametrize("question", ["Zašto Mill brani slobodu govora?", "Warum lehnt Nietzsche das Mitleid ab?"])
    def test_another_language_is_named_as_the_trouble(self, library, question):
        assert any("another language" in warning for warning in ask(library, question).warnings)

    def test_a_model_translates(self, library, llm_server):
        llm_server.script.append('{"parts": [{"search": "Why is pity rejected?", "books": ["Nietzsche"]}]}')
        result = library.search("Warum lehnt Nietzsche das Mitleid ab?", llm=llm_server.llm(), effort="planned")
        assert (
            set(shares(result)) == {NIETZSCHE} and "pity" in result.results[0]["text"].lower() and not result.warnings
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "alert"),
    [
        ("CortexRequestErrors", "CortexRequestErrors"),
        ('ALERTS{alertname="KubeDeploymentReplicasMismatch",severity="warning"}', "KubeDeploymentReplicasMismatch"),
    ],
)
def test_an_identifier_brings_its_own_procedure(empty_library, corpus, question, alert):
    empty_library.ingest([corpus / "runbooks/cortex", corpus / "runbooks/kubernetes-mixin"])
    assert alert in empty_library.search(question).citations[0]["label"]


FIRE = "That night a spark from the forge set the granary alight, and it burned to the ground."
HUNGER = "All that winter the village lived on acorns and boiled harness."


@pytest.fixture(scope="module")
def own(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("own")
    books = {
        ("Thrift", "Odile Varga"): ["Debt is a chain, and whoever borrows money sells his freedom.", prose(30, 1)],
        ("Venture", "Tobias Wren"): ["Credit is a ladder: no workshop grows without borrowed money.", prose(30, 2)],
        ("Kettlewick", "Ann Elder"): [prose(30, 3), f"{prose(30, 4)}\n\n{FIRE}", f"{HUNGER}\n\n{prose(30, 5)}"],
    }
    for (title, author), texts in books.items():
        write_book(folder / "books" / f"{title}.md", title, *texts, front_matter=f"---\nauthor: {author}\n---\n")
    with Library.open(folder / "library", embed_model=embedder) as opened:
        opened.ingest(folder / "books")
        yield opened


def test_a_comparison_searches_each_side_and_says_so(own):
    result = ask(own, "Where do Varga and Wren disagree about borrowing?", max_context_tokens=400)
    assert "a chain" in result.context and "a ladder" in result.context
    assert [search["books"] for search in result.plan["searches"]] == [["Thrift"], ["Venture"]]


def test_a_side_with_nothing_is_named(own):
    result = ask(own, "Compare Varga and Keynes on debt")
    assert set(shares(result)) == {"Thrift"} and "Keynes" in result.warnings[0]


def test_a_misspelling_is_corrected_and_shown(own):
    result = ask(own, "how did the granery burn in kettlewik")
    assert {typed: word.lower() for typed, word in result.plan["corrections"].items()} == {
        "granery": "granary",
        "kettlewik": "kettlewick",
    }
    assert FIRE in result.context


def test_what_follows_an_event_is_read_across_chapters(own):
    context = ask(own, "What happens after the granary burns down?", max_context_tokens=800).context
    assert context.index(FIRE) < context.index(HUNGER)


def test_a_follow_up_reads_on_from_its_source(own):
    result = ask(own, "Why did the granary burn?", "What happens next?", context_mode="precise", limit=1)
    assert HUNGER in result.context and FIRE not in result.context


def test_a_source_can_be_asked_about_by_its_number(own):
    assert FIRE in ask(own, "Why did the granary burn?", "tell me more about source 1").context


def test_chapter_and_up_to_bound_the_search(own):
    question = "What did the village live on?"
    assert HUNGER in ask(own, question, book="Kettlewick", chapter=3).context
    assert HUNGER not in ask(own, question, book="Kettlewick", up_to="Part 2", threshold=0).context
    with pytest.raises(UsageError, match="has no"):
        ask(own, question, book="Kettlewick", chapter=9)
    with pytest.raises(UsageError, match="needs one book"):
        ask(own, question, up_to=2)


def test_a_book_can_be_left_out(own):
    assert set(shares(ask(own, "Is it wise to borrow money?", exclude_book="Thrift"))) == {"Venture"}


def test_the_catalogue_answers_for_itself(own):
    assert "Venture, by Tobias Wren" in ask(own, "What books do I have by Wren?").context
    assert "No book in the library is by Freud" in ask(own, "What does Freud say about debt?").warnings[0]


def test_a_question_about_a_held_book_gets_its_nearest_passages_called_weak(own):
    result = ask(own, "What does Varga say about jazz harmony?")
    assert set(shares(result)) == {"Thrift"} and "weak" in result.warnings[0]


def test_with_no_model_a_source_leads_with_its_answer(sample_library):
    source = ask(sample_library, OYSTERS).citations[0]
    assert "oyster" in source["lead"] and source["lead"] in source["text"][1:]


def test_a_hint_finds_what_the_question_cannot_and_a_wrong_one_leaves_the_best_match(sample_library):
    def texts(question, **options):
        return [each["text"] for each in sample_library.search(question, context_mode="precise", **options).results]

    vague, hint = "What went wrong in Marlhaven?", "The oysters were smothered by silt on their beds."
    assert "oyster" not in texts(vague)[0] and "oyster" in texts(vague, hints=[hint])[0]
    assert texts(OYSTERS)[0] == texts(OYSTERS, hints=["The dragon slept on its hoard under the mountain."])[0]


def test_a_small_library_answers_a_loosely_worded_question(sample_library):
    assert "standby" in sample_library.search("How do I promote the replica?").context
