"""What a question may not get: text past a spoiler limit, and books that were left out."""

import json
import re
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alexandria_li import Library, UnknownBookError
from alexandria_li.notices import NoticeCode
from tests.mock_llm import MockLLM
from tests.test_docs import ROOT
from tests.texts import write_book

LIMIT = "I have only read up to chapter 2 of Kettlewick, no spoilers. Who is Maud?"
SECRET = "Maud poisoned the miller with foxglove"
# Every sentence after the limit has a word that no other sentence, and no message, has.
LATER = re.compile("zephyr|foxglove", re.IGNORECASE)


def chapter(number, sentences):
    weather = "a zephyr" if number > 2 else "the rain"
    lines = (
        f"On day {day} of month {number} Maud told the miller that {weather} had come." for day in range(sentences)
    )
    return " ".join([*lines, *([f"{SECRET}."] if number == 3 else [])])


@pytest.fixture(scope="module", params=[4, 90], ids=["chapters that were merged", "chapters of their own"])
def library(request, tmp_path_factory, embedder):
    """With two editions of the novel, and its summaries."""
    folder = tmp_path_factory.mktemp("bounds")
    novel = [chapter(number, request.param) for number in range(1, 5)]
    books = {
        ("Kettlewick", "Ann Elder"): novel,
        ("Kettlewick: A Novel", "Elder, Ann"): [f"{each} So it was." for each in novel],
        ("Thrift", "Odile Varga"): ["Debt is a chain, and whoever borrows money sells his freedom."],
        ("Interest", "Odile Varga"): ["A debt grows by night, so never borrow money from a friend."],
        ("Venture", "Tobias Wren"): ["Debt is a ladder: no workshop grows without borrowed money."],
    }
    for number, ((title, author), texts) in enumerate(books.items()):
        front_matter = f"---\ntitle: '{title}'\nauthor: '{author}'\n---\n"
        write_book(folder / "books" / f"{number}.md", title, *texts, front_matter=front_matter)
    with Library.open(folder / "library", embed_model=embedder) as opened:
        opened.ingest(folder / "books")
        opened.summarize("Kettlewick")
        yield opened


@pytest.fixture(scope="module")
def model():
    """It plans and researches as if it wanted the ending, and quotes the ending from memory."""

    def reply(prompt):
        if "Plan a search" in prompt:
            return json.dumps({"parts": [{"search": "Who poisoned the miller?", "books": ["Kettlewick"]}]})
        if "steps left" in prompt:
            tools = [
                {"tool": "read_around", "arguments": {"node_id": "P1", "after": 30}},
                {"tool": "search", "arguments": {"question": "poisoned", "book": "Kettlewick", "chapter": 3}},
                {"tool": "find_quotation", "arguments": {"text": "poisoned the miller"}},
                {"tool": "book_summary", "arguments": {"book": "Kettlewick"}},
                {"done": True},
            ]
            return json.dumps({"keep": ["P1", "P9"], **tools[min(prompt.count("\n- ") % 5, 4)]})
        return 'It says "Maud poisoned the miller" [1], and "Maud poisoned that miller" too.'

    server = MockLLM()
    server.reply = reply
    yield server
    server.close()


def talk(library, *messages, keeps_results=True, **options):
    """Each message's result, and the history after them."""
    history, results = [], []
    for message in messages:
        results.append(result := library.ask(message, history=history, **options))
        kept = {"result": result} if keeps_results else {}
        history += [{"role": "user", "content": message}, {"role": "assistant", "content": result.context, **kept}]
    return results, history


def last(library, *messages, **options):
    return talk(library, *messages, **options)[0][-1]


def titles(result):
    return {each["book_title"] for each in result.citations}


def codes(result):
    return [each["code"] for each in result.notices]


MESSAGES = [
    *("Who poisoned the miller?", "How does Kettlewick end?", "Summarize Kettlewick", "What is in chapter 3?"),
    *("What happens next?", "Tell me more about source 1", "Look again. Are you sure?", "And the miller?"),
    *("Which of my books deal with poison?", "How does Maud change throughout the novel?", "Catch me up"),
    *("What does Varga say about debt?", "Compare Elder and Wren on poison", "Who besides Wren writes about millers?"),
    *("Who would disagree with Elder about millers?", "What happens after Maud meets the miller?", "No spoilers!"),
    "In Kettlewick: A Novel, who poisoned the miller?",
]


@settings(max_examples=12)
@given(
    messages=st.lists(st.sampled_from(MESSAGES), min_size=1, max_size=6),
    mode=st.sampled_from(["precise", "contextual", "comprehensive"]),
    effort=st.sampled_from([None, "quick", "planned", "research"]),
    keeps_results=st.booleans(),
)
def test_after_a_limit_no_later_text_is_in_any_result_or_prompt(library, model, messages, mode, effort, keeps_results):
    options = {"llm": model.llm(), "effort": effort} if effort else {}
    _, history = talk(library, "Who poisoned the miller?", keeps_results=keeps_results)
    assert LATER.search(history[-1]["content"])  # Nor may the answer from before the limit reach a prompt.
    model.requests.clear()
    for message in (LIMIT, *messages):
        result = library.ask(message, history=history, context_mode=mode, max_context_tokens=3000, **options)
        kept = {"result": result} if keeps_results else {}
        history += [{"role": "user", "content": message}, {"role": "assistant", "content": result.context, **kept}]
        assert not LATER.search(json.dumps(result.to_dict())), message
        assert "Kettlewick, up to Part 2" in result.plan["limit"]
        assert {each["status"] for each in result.quotations} <= {"not_found"}
        assert result.results or message != LIMIT
    assert not LATER.search(json.dumps(model.requests))
    assert all("Kettlewick, up to Part 2" in prompt for prompt in model.prompts)


def test_quote_and_similar_keep_to_a_conversations_limit(library):
    _, history = talk(library, LIMIT)
    other = library.search("debt", book="Thrift").results[0]["id"]
    for find in (
        lambda **more: library.quote("Maud told the miller", limit=None, **more),
        lambda **more: (
            library.quote("Maud told that miller of a wind", near=True, **more) + library.quote(SECRET, **more)
        ),
        lambda **more: library.similar(other, 500, **more),
    ):
        assert LATER.search(json.dumps(find())) and not LATER.search(json.dumps(find(history=history)))
    assert library.quote("Maud told the miller", history=history)


def test_a_limit_can_be_moved_and_lifted(library):
    question = "Who poisoned the miller in Kettlewick?"
    results, history = talk(
        library, LIMIT, "OK, I've now finished chapter 3.", question, "Spoilers are fine now.", question
    )
    assert [codes(results[at]) for at in (1, 3)] == [["limit_changed"]] * 2
    assert SECRET in results[2].context and "month 4" not in results[2].context
    assert results[4].plan["limit"] is None and library.quote("of month 4", history=history)
    assert not library.quote("of month 4", history=history[:6])


@pytest.mark.parametrize(
    "messages",
    [
        [LIMIT, "How does Kettlewick end?", "Summarize chapter 4"],
        ["Who is Maud in Kettlewick? No spoilers please.", "Summarize chapter 4"],
        [LIMIT, "What does Wren say about debt?", "I've read up to chapter 4."],
        [LIMIT, "What does Wren say about debt?", "Spoilers are fine."],
        [LIMIT, "I've read up to chapter 4 of Dune."],
        [LIMIT, "Give me 4 examples"],
        ["No spoilers past chapter 2.", "What does Wren say about debt?"],
        ["Who poisoned the miller?", "Tell me more about source 1", LIMIT.partition(" Who")[0], "And Maud?"],
    ],
)
def test_nothing_but_the_readers_word_on_that_book_moves_its_limit(library, messages):
    results, _ = talk(library, *messages, "Who poisoned the miller in Kettlewick?")
    assert not LATER.search(json.dumps([each.to_dict() for each in results[-2:]]))


def test_the_option_sets_a_limit_for_the_conversation_too(library):
    first = library.search("Who is Maud in Kettlewick?", up_to=2)
    history = [{"role": "user", "content": first.query}, {"role": "assistant", "content": "", "result": first}]
    context = library.search("Who poisoned the miller?", history=history, threshold=0).context
    assert "Maud" in context and not LATER.search(context)


def test_a_models_wrong_book_does_not_take_the_limit(library, llm_server):
    llm_server.script.append(json.dumps({"parts": [{"search": "What is debt?", "books": ["Venture"]}]}))
    result = library.search(LIMIT, llm=llm_server.llm(), effort="planned")
    assert result.plan["limit"] == "Kettlewick, up to Part 2"


def test_a_bare_number_gives_or_corrects_the_place(library):
    assert last(library, LIMIT, "sorry, make that 1").plan["limit"] == "Kettlewick, up to Part 1"
    answered = last(library, "Who is Maud in Kettlewick? No spoilers please.", "2")
    assert "Maud" in answered.context and not LATER.search(answered.context)


def test_a_chapter_that_is_not_finished_is_not_shown(library):
    context = last(library, "I'm halfway through chapter 3 of Kettlewick. Who is Maud?").context
    assert "month 2" in context and not LATER.search(context)


@pytest.mark.parametrize(
    "message",
    ["Who is Maud in Kettlewick? No spoilers please.", "I have read up to chapter 9 of Kettlewick. Who is Maud?"],
)
def test_an_unclear_limit_shows_nothing_until_the_place_is_given(library, message):
    (asked, elsewhere, _, answered), _ = talk(
        library, message, "What does Varga say about debt?", "Who is Maud in Kettlewick?", "chapter 2"
    )
    assert (asked.results, codes(asked)) == ([], ["limit_unclear"]) and "chapter" in asked.notices[0]["remedy"]
    assert titles(elsewhere) <= {"Thrift", "Interest"} and elsewhere.results
    assert "Maud" in answered.context and not LATER.search(answered.context)


def test_a_limit_with_no_book_hides_everything_until_it_has_one(library):
    (asked, answered), _ = talk(library, "I've only read up to chapter 2. Who gets hurt?", "Kettlewick")
    assert (asked.results, codes(asked)) == ([], ["limit_unclear"])
    assert "Maud" in answered.context and not LATER.search(answered.context)


def test_catching_up_reads_from_the_start_to_the_place(library):
    context = last(library, "Catch me up to chapter 2 of Kettlewick", max_context_tokens=1500).context
    assert "day 0 of month 1" in context and "month 2" in context and not LATER.search(context)
    assert codes(last(library, "Catch me up on Kettlewick")) == ["limit_unclear"]


def test_a_desk_keeps_the_limit_however_long_the_conversation(library):
    desk = library.desk()
    conversation = desk.ask(LIMIT).conversation_id
    for message in ("What does Varga say about debt?", "Why?", "And Wren?", "Why?", "Who poisoned the miller?"):
        result = desk.ask(message, conversation).result
    assert result.results and not LATER.search(result.context)


@pytest.mark.parametrize(
    "messages",
    [
        ["Who besides Varga writes about debt?"],
        ["is it wise to borrow money? leave varga out"],
        ["Is it wise to borrow money, apart from what Thrift and Interest say?"],
        ["What does Varga say about debt?", "What do other authors say?"],
        ["Who besides Varga writes about debt?", "Why is that?"],
    ],
)
def test_an_author_who_is_left_out_is_not_shown(library, messages):
    result = last(library, *messages)
    assert "Venture" in titles(result) and result.plan["excluded"] == ["Interest", "Thrift"]
    assert titles(result).isdisjoint(result.plan["excluded"])


def test_what_cannot_be_left_out_is_said_and_not_searched_past(library):
    result = last(library, "Who besides Keynes writes about debt?")
    assert (result.results, codes(result)) == ([], ["exclusion_unclear"]) and "Keynes" in result.warnings[0]
    with pytest.raises(UnknownBookError, match="Keynes"):
        library.search("debt", exclude_author="Keynes")


def test_a_disagreement_has_the_claim_once_and_then_the_others(library):
    first, *others = last(library, "Who would disagree with Varga about debt?").citations
    assert first["author"] == "Odile Varga" and {each["book_title"] for each in others} == {"Venture"}


def test_an_author_can_be_left_out_by_a_filter_and_by_a_tool(library):
    assert titles(library.search("Is it wise to borrow money?", exclude_author="varga")) == {"Venture"}
    search = library.as_tools(exclude_book="Thrift")[0].real_fn
    sources = search("Is it wise to borrow money?", exclude_book="Interest")["sources"]
    assert {each["author"] for each in sources} == {"Tobias Wren"}


def test_a_models_plan_cannot_bring_back_what_was_left_out(library, llm_server):
    llm_server.script.append(json.dumps({"parts": [{"search": "What is said of debt?", "books": ["Varga"]}]}))
    result = library.search("Who besides Varga writes about debt?", llm=llm_server.llm(), effort="planned")
    assert titles(result) == {"Venture"}


def test_a_notice_under_a_filter_is_true(library):
    result = library.search("What does Varga say about debt?", book="Venture")
    assert codes(result)[0] == "filter_empty" and "left out of this search" in result.warnings[0]
    assert library.search("How do I bake rye bread?", book="Venture").warnings == [
        "The books that were searched have nothing on this."
    ]


def test_the_manual_lists_every_code():
    manual = (ROOT / "docs/questions.md").read_text(encoding="utf-8")
    assert [code for code in get_args(NoticeCode) if f"`{code}`" not in manual] == []
