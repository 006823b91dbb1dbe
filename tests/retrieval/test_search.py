"""Searching real stores with the real embedder."""

import pytest

from alexandria_li import (
    AlexandriaSettings,
    HierarchicalRetriever,
    Library,
    UnknownBookError,
    UsageError,
    fetch_parent_chunks,
    fetch_sibling_chunks,
    health_check_hierarchical,
    perform_rag_query,
)
from alexandria_li.errors import StoreError
from alexandria_li.models.tokens import count_tokens
from alexandria_li.retrieval import expansion
from alexandria_li.stores.filters import has_id
from tests.texts import OYSTERS, add_legacy, prose, write_book

BEES = "Why do bees swarm in spring?"
BEE_FACTS = [
    "Bees swarm in spring because the hive has grown too crowded for one queen.",
    "A spring swarm of bees leaves with the old queen, while a new one hatches behind.",
    "Beekeepers prevent spring swarming by giving the bees more room.",
    "In spring the bees swarm when the queen's scent no longer reaches every worker.",
    "Scouts lead the spring swarm of bees to a hollow tree.",
]


@pytest.fixture
def bee_book(tmp_path):
    chapters = (
        f"{prose(40, seed)}\n\n{' '.join([fact] * 8)}\n\n{prose(40, seed + 9)}"
        for seed, fact in enumerate(BEE_FACTS[3:])
    )
    return write_book(tmp_path / "bees.html", "The Hive", *chapters)


@pytest.mark.parametrize("mode", ["precise", "contextual", "COMPREHENSIVE"])
@pytest.mark.parametrize("budget", [300, 2000, 12_000])
def test_every_mode_finds_the_cause_within_budget(sample_library, mode, budget):
    result = sample_library.search(OYSTERS, context_mode=mode, max_context_tokens=budget)
    assert "oyster" in result.results[0]["text"]
    assert result.total_context_tokens == count_tokens(result.context) <= budget
    scores = [each["score"] for each in result.sources]
    assert scores == sorted(scores, reverse=True)
    assert 0.5 <= scores[-1] <= scores[0] <= 1
    assert all(
        f"[{each['number']}] {each['label']} — {each['author']}\n" in result.context for each in result.citations
    )
    assert all(bool(each["parent_context"]) == (mode != "precise") for each in result.results)
    assert not result.hierarchy_stats["fallback_used"]
    assert bool(result.hierarchy_stats["siblings_fetched"]) == (mode == "COMPREHENSIVE")


def test_precise_mode_gives_five_matches_and_fetches_nothing_else(sample_library):
    result = sample_library.search(OYSTERS, context_mode="precise", threshold=0)
    assert len(result.results) == 5
    assert result.hierarchy_stats == {"parents_fetched": 0, "siblings_fetched": 0, "fallback_used": False}


def test_a_citation_is_an_exact_address(sample_library):
    for citation in sample_library.search(OYSTERS).citations:
        chapter = sample_library.node(citation["parent_id"])
        assert chapter["full_text"][citation["start"] : citation["end"]].strip() == citation["text"].strip()


def test_without_keywords_the_score_is_the_cosine(sample_library):
    results = sample_library.search(OYSTERS, keyword_search=False, threshold=0.3).results
    assert results
    assert all(each["score"] == each["similarity"] for each in results)


@pytest.mark.parametrize(
    ("scope", "titles"),
    [
        ({"book": "orders database FAILOVER"}, {"Orders database failover"}),
        ({"book": ["scour", "TLS"]}, {"The Scour: A History of Marlhaven", "TLS certificate rotation"}),
        ({"author": "alexandria project"}, {"The Scour: A History of Marlhaven"}),
        ({"severity": "Critical", "service_owner": "data-platform"}, {"Orders database failover"}),
        ({"tag": "postgres", "language": "en", "domain": "general"}, {"Orders database failover"}),
        ({"domain": "cookery"}, set()),
    ],
)
def test_filters_hold_for_keywords_and_for_meaning(sample_library, scope, titles):
    results = sample_library.search(
        "oysters, certificates and the standby", threshold=0, limit=99, max_context_tokens=30_000, **scope
    ).results
    assert {each["book_title"] for each in results} == titles


def test_a_retriever_refuses_an_option_that_it_would_ignore(sample_library):
    with pytest.raises(UsageError, match="context_mode"):
        sample_library.as_retriever(context_mode="precise")


def test_a_component_takes_a_library_for_its_store_and_a_language_may_name_a_region(sample_library, embedder):
    assert HierarchicalRetriever(sample_library, embedder, language="en-GB").retrieve(OYSTERS)


def test_a_number_serves_as_a_name(sample_library):
    with pytest.raises(UnknownBookError, match="'1984'"):
        sample_library.search(OYSTERS, book=1984)


def test_a_mistyped_book_gets_a_suggestion(sample_library):
    with pytest.raises(UnknownBookError, match="Did you mean 'Orders database failover'"):
        sample_library.search("Why?", book="Order databse failover")


@pytest.mark.parametrize(
    ("question", "options", "named"),
    [
        (" ", {}, "empty"),
        ("why " * 9000, {}, "limit"),
        ("Why?", {"context_mode": "x"}, "context_mode"),
        ("Why?", {"mod": 1}, "mod"),
    ],
    ids=["empty", "long", "mode", "unknown"],
)
def test_bad_questions_and_options_are_named(sample_library, question, options, named):
    with pytest.raises(UsageError, match=named):
        sample_library.search(question, **options)


def test_a_match_on_one_step_brings_the_whole_procedure(sample_library):
    result = sample_library.search("How do I check with pg_isready from the bastion?", max_context_tokens=1300)
    best = result.results[0]
    assert sample_library.node(best["section_id"])["full_text"].strip() in result.context
    assert best["section_complete"]
    tight = sample_library.search("How do I check with pg_isready from the bastion?", max_context_tokens=300)
    assert tight.results[0] in tight.incomplete_sections
    assert any("part of its procedure" in warning for warning in tight.warnings)


def test_a_tokenizer_sets_the_measure(sample_library):
    result = sample_library.search(OYSTERS, max_context_tokens=2000, tokenizer=list)
    assert 1500 < result.total_context_tokens == len(result.context) <= 2000


def test_siblings_of_the_sixth_passage_of_twelve(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "a.html", "Annals", prose(170)))
    (chapter,) = empty_library.chapters("Annals")
    assert chapter["child_count"] >= 12
    siblings = fetch_sibling_chunks(chapter["id"], 5, 2, "alexandria", empty_library)
    assert [each["sequence_index"] for each in siblings] == [3, 4, 6, 7]
    assert list(fetch_parent_chunks([each["id"] for each in siblings], "alexandria", empty_library)) == [chapter["id"]]


def test_legacy_chunks_are_found_beside_new_ones_and_not_expanded(empty_library, bee_book):
    add_legacy(empty_library, "Old Bee Lore", BEE_FACTS[:3])
    empty_library.ingest(bee_book)
    result = empty_library.search(BEES)
    legacy = [each for each in result.results if "chunk_level" not in each]
    assert len(legacy) == 3
    assert all(each["parent_context"] is None for each in legacy)
    cosines = {
        each["id"]: each["score"] for each in empty_library.search(BEES, keyword_search=False, threshold=0).results
    }
    assert [each["similarity"] for each in legacy] == pytest.approx([cosines[each["id"]] for each in legacy])
    assert {bool(each["parent_context"]) for each in result.results if each not in legacy} == {True}
    assert result.hierarchy_stats["fallback_used"]
    assert (result.error, result.warnings) == (None, [])


def test_a_missing_parent_leaves_its_match_unexpanded(empty_library, bee_book):
    empty_library.ingest(bee_book)
    lost = empty_library.search(BEES).results[0]["parent_id"]
    empty_library.store.delete_points(has_id([lost]))
    result = empty_library.search(BEES)
    assert {(each["parent_id"] == lost, each["parent_context"] is None) for each in result.results} == {
        (True, True),
        (False, False),
    }
    assert result.hierarchy_stats["fallback_used"]
    assert result.warnings == ["Extended context unavailable for this result"]
    assert empty_library.health()["orphan_children"] > 0


def test_siblings_that_time_out_leave_the_parents(sample_library, monkeypatch):
    def time_out(*_):
        raise StoreError("timed out")

    monkeypatch.setattr(expansion, "fetch_siblings", time_out)
    result = sample_library.search(OYSTERS, context_mode="comprehensive")
    assert result.warnings == ["Partial context retrieved"]
    assert all(each["parent_context"] and not each["siblings"] for each in result.results)


def test_chapters_are_capped_and_rebuilt_from_passages(tmp_path, embedder, bee_book):
    settings = AlexandriaSettings(parent_store_full_text=False, hierarchy_parent_max_tokens=400)
    with Library.open(tmp_path / "library", embed_model=embedder, settings=settings) as library:
        library.ingest(bee_book)
        result = library.search(BEES)
        chapter = result.parent_chunks[0]
        assert "full_text" not in library.store.payloads([chapter["id"]])[chapter["id"]]
    assert count_tokens(chapter["full_text"]) == chapter["token_count"] > 1000
    assert chapter["text"].endswith("...")
    assert count_tokens(chapter["text"]) <= 402
    assert all(0 < count_tokens(each["parent_context"]) <= 400 for each in result.results)


def test_with_the_hierarchy_off_ingest_is_flat_and_queries_are_precise(tmp_path, embedder, bee_book):
    settings = AlexandriaSettings(hierarchy_enabled=False)
    with Library.open(tmp_path / "library", embed_model=embedder, settings=settings) as library:
        (entry,) = library.ingest(bee_book).added
        result = library.search(BEES, context_mode="comprehensive")
    assert (entry["parent_count"], entry["hierarchy_enabled"], result.context_mode) == (0, False, "precise")
    assert "swarm" in result.results[0]["text"]


@pytest.mark.parametrize(
    ("language", "filler", "fact", "question"),
    [
        (
            "hr",
            "Ribar je popravio mrežu i otišao na more dana {}.",
            "Grane se spajaju naredbom merge, a sukobi se rješavaju ručno.",
            "Kako spojiti granu i rjesavati sukob?",
        ),
        (
            "zh",
            "第{}天，漁夫修好了網，出海去了。",
            "孫悟空從龍宮取得了如意金箍棒。",
            "悟空的金箍棒是哪裡來的？",
        ),
    ],
    ids=["hr", "zh"],
)
def test_keywords_work_in_the_books_language(empty_library, tmp_path, language, filler, fact, question):
    paragraphs = [filler.format(day) for day in range(60)]
    paragraphs.insert(41, fact)
    files = [
        write_book(tmp_path / f"{name}.md", name, "\n\n".join(text), front_matter=f"---\nlanguage: {language}\n---\n")
        for name, text in (("a", paragraphs), ("b", paragraphs[:30]))
    ]
    report = empty_library.ingest(files)
    assert sum("paraphrase-multilingual" in warning for warning in report.warnings) == 1
    assert fact in empty_library.search(question, context_mode="precise").results[0]["text"]


def test_the_function_api_uses_the_configured_library(sample_library, llm_server, monkeypatch):
    monkeypatch.setenv("ALEXANDRIA_LIBRARY", sample_library.location)
    result = perform_rag_query(OYSTERS, include_parent_text=False, generate_llm_answer=True)
    assert 0 < len(result.results) == result.filtered_count <= 5
    assert result.results[0]["parent_context"] is None
    assert "OPENROUTER_API_KEY" in result.error
    assert health_check_hierarchical("alexandria")["hierarchy_coverage"] == 1

    monkeypatch.setenv("ALEXANDRIA_LLM_BASE_URL", llm_server.url)
    assert perform_rag_query(OYSTERS).answer is None
    assert perform_rag_query(OYSTERS, generate_llm_answer=True, answer_model="a/b", openrouter_api_key="sk-1").answer
    (request,) = llm_server.requests
    assert (request["model"], request["temperature"], request["authorization"]) == ("a/b", 0.7, "Bearer none")


def test_searching_no_library_creates_nothing(empty_library, tmp_path):
    result = empty_library.search(OYSTERS)
    assert (result.results, result.error) == ([], None)
    assert "no library" in result.warnings[0]
    assert not (tmp_path / "library").exists()
