"""The assembly of a context, on payloads alone."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core import Document

from alexandria_li import HierarchyNodeParser, assemble_hierarchical_context
from alexandria_li.codec import decode
from alexandria_li.models.tokens import count_tokens
from alexandria_li.retrieval.budget import Budget, assemble
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.runs import chapter_maps
from tests.texts import prose

MODES = ("precise", "contextual", "comprehensive")


def tree(text):
    """The chapters by id, and the passages, of a text."""
    payloads = HierarchyNodeParser().parse_book(Document(text=text, metadata={"title": "Annals"})).payloads
    chapters = {each["id"]: {**each, "full_text": each["text"]} for each in payloads if each["chunk_level"] == "parent"}
    return chapters, [each for each in payloads if each["chunk_level"] == "child"]


def nodes(payloads):
    return [decode(each["id"], each) for each in payloads]


def typed(chapters):
    return dict(zip(chapters, nodes(chapters.values()), strict=True))


def as_matches(payloads):
    return [Match(node, 1, 1) for node in nodes(payloads)]


def around(passages, match, window=2):
    same = [each for each in passages if each["parent_id"] == match["parent_id"]]
    return [each for each in same if 0 < abs(each["sequence_index"] - match["sequence_index"]) <= window]


@pytest.fixture(scope="module")
def annals():
    """Three chapters of about 5,000 tokens."""
    return tree("".join(f"CHAPTER {number}\n\n{prose(330, seed=number)}\n\n" for number in (1, 2, 3)))


def test_five_matches_in_three_long_chapters_all_fit_and_cuts_are_marked(annals):
    chapters, passages = annals
    matches = [passages[index] for index in (3, 20, 40, 55, -4)]
    assert len({match["parent_id"] for match in matches}) == 3
    text, tokens = assemble_hierarchical_context(matches, chapters, {}, 8000, "contextual")
    assert all(match["text"].strip() in text for match in matches)
    assert 7800 < tokens == count_tokens(text) <= 8000
    assert "[truncated]" in text


@given(
    picks=st.lists(st.integers(0, 80), min_size=1, max_size=12),
    budget=st.integers(1, 9000),
    mode=st.sampled_from(MODES),
)
def test_a_context_keeps_its_budget_repeats_nothing_and_cuts_at_sentences(annals, picks, budget, mode):
    chapters, passages = annals
    matches = [passages[pick % len(passages)] for pick in picks]
    siblings = {match["id"]: around(passages, match) for match in matches[:3]}
    text, tokens = assemble_hierarchical_context(matches, chapters, siblings, budget, mode)
    assert tokens == count_tokens(text) <= budget
    sentences = re.findall(r"on day \d+ of year \d+\.", text)
    assert len(sentences) == len(set(sentences))
    assert all(before.endswith(".") for before in text.split(" [truncated]")[:-1])
    if budget > sum(match["token_count"] + 25 for match in matches):
        assert all(match["text"].strip() in text for match in matches)


@given(
    text=st.text(min_size=1, max_size=3000).filter(str.strip),
    repeats=st.integers(1, 6),
    budget=st.integers(1, 1500),
)
def test_any_text_keeps_the_budget(text, repeats, budget):
    chapters, passages = tree("\n\n".join([text] * repeats))
    context, tokens = assemble_hierarchical_context(passages[::2], chapters, {}, budget, "contextual")
    assert tokens == count_tokens(context) <= budget


@pytest.mark.parametrize("mode", MODES)
def test_a_scrap_of_a_match_is_a_source_only_when_nothing_else_fits(annals, mode):
    chapters, passages = annals
    matches, chapters = as_matches(passages[3::9]), chapter_maps(typed(chapters), []) if mode != "precise" else {}
    siblings = nodes(around(passages, passages[3])) if mode == "comprehensive" else []
    for budget in range(40, 700, 7):
        _, *others = assemble(matches, chapters, siblings, Budget(budget)).runs
        assert all(count_tokens(run.text) >= 30 for run in others), budget


def test_touching_matches_become_one_run_in_reading_order(annals):
    chapters, passages = annals
    text, _ = assemble_hierarchical_context([passages[6], passages[4], passages[5]], chapters, {}, 4000, "precise")
    assert text == "[1] Annals › CHAPTER 1\n" + "".join(each["text"] for each in passages[4:7]).strip()


def test_the_shares_are_forty_forty_twenty(annals):
    chapters, passages = annals
    matches = passages[::4]
    siblings = [each for match in matches[:3] for each in around(passages, match, 9)]
    spent = assemble(as_matches(matches), chapter_maps(typed(chapters), []), nodes(siblings), Budget(6000)).spent
    assert spent == pytest.approx({"matches": 2400, "chapter_context": 2400, "siblings": 1200}, abs=400)


def test_a_share_that_chapters_leave_unused_passes_to_matches(annals):
    context = assemble(as_matches(annals[1][::2]), {}, [], Budget(4000))
    assert context.spent.keys() == {"matches"}
    assert context.token_count > 3900


def test_chapter_context_follows_the_votes_and_not_the_chapters_opening(annals):
    chapters, passages = annals
    match = Match(*nodes([passages[10]]), 1, 1, votes={10: 1.0, 18: 0.95})
    text = assemble([match], chapter_maps(typed(chapters), []), [], Budget(900)).text
    assert passages[18]["text"].strip() in text
    assert passages[0]["text"].strip() not in text


def test_a_passage_in_two_editions_appears_once(annals):
    first = annals[1][4]
    second = {**first, "id": "b", "parent_id": "other", "book_title": "Annals, revised"}
    text, _ = assemble_hierarchical_context([first, second], {}, {}, 2000, "precise")
    assert text.count(first["text"].strip()) == 1


@pytest.mark.parametrize("is_in_parent", [True, False])
def test_payloads_with_only_the_documented_fields(is_in_parent):
    texts = [prose(5, seed) for seed in range(12)]
    common = {"parent_id": "p", "book_title": "Annals", "section_name": "Floods"}
    children = [{**common, "id": f"c{n}", "text": text, "sequence_index": n} for n, text in enumerate(texts)]
    parent = {
        "book_title": "Annals",
        "section_name": "Floods",
        "text": " ".join(texts) if is_in_parent else prose(40, 99),
    }
    siblings = {"c5": [children[n] for n in (3, 4, 6, 7)]}
    text, tokens = assemble_hierarchical_context([children[5]], {"p": parent}, siblings, 700, "Comprehensive")
    assert [text.count(each) for each in texts[3:8]] == [1] * 5
    assert sorted(texts[3:8], key=text.index) == texts[3:8]
    assert 600 < tokens <= 700
    assert "Annals › Floods" in text
