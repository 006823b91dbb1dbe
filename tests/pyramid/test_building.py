import asyncio
import itertools
import json
import threading
import time

import pytest
from alexandria_apps.cli import app
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import NodeRelationship
from typer.testing import CliRunner

from alexandria_li import (
    AlexandriaError,
    BookReader,
    HierarchyEmbedder,
    HierarchyNodeParser,
    Library,
    UsageError,
)
from alexandria_li.errors import LLMError, StoreError
from alexandria_li.models.tokens import count_tokens
from alexandria_li.pyramid.transform import SummaryPyramid
from alexandria_li.stores.edge.store import EmbeddedQdrantStore
from tests.mock_llm import MODEL, Scripted

pytestmark = pytest.mark.slow

REFUSED = Scripted(status=401, error={"code": 401, "message": "No such key"})


def stored_summaries(library):
    return library.health()["total_summaries"]


def test_one_can_walk_from_the_apex_to_every_section_and_back(annals):
    report = annals.summarize()
    library, (apex, *lower) = annals.library, annals.summaries()
    assert (report.levels, report.llm_calls, report.cost, report.model) == ([12, 3, 1], 0, 0, "extractive")
    assert apex["is_apex"] and apex["text"] == report.apex and apex["covers"] == [each["id"] for each in lower]
    assert all(each["covered_by"] == apex["id"] and "parent_id" not in each for each in lower)
    assert [each["breadcrumbs"] for each in lower[:1]] == [["CHAPTER 1 – CHAPTER 4"]]
    sections = [library.node(each) for summary in lower for each in summary["covers"]]
    assert [each["section_index"] for each in sections] == list(range(12))
    assert all(point.dense for point in library.store.retrieve([apex["id"], lower[0]["id"]], vectors=True))
    assert library.book("annals")["summary_levels"] == [12, 3, 1]
    assert annals.summarize().status == "unchanged"


def test_a_removed_book_leaves_no_summary(annals):
    annals.summarize()
    annals.library.remove("Annals")
    assert stored_summaries(annals.library) == 0


def test_a_dry_run_foretells_the_calls_and_makes_none(annals, writer):
    estimate = annals.summarize(llm=writer.llm(), dry_run=True)
    assert not writer.requests and not annals.summaries() and estimate.apex is None
    assert estimate.cost == pytest.approx(estimate.prompt_tokens * 1e-6 + estimate.completion_tokens * 2e-6)

    writer.reply = lambda prompt: f"{len(prompt)} " + "Silt filled it again. " * 85
    steps = []
    report = annals.summarize(llm=writer.llm(), on_progress=lambda *step: steps.append(step))
    assert report.llm_calls == estimate.llm_calls == len(writer.requests) == 4
    assert estimate.prompt_tokens == pytest.approx(sum(map(count_tokens, writer.prompts)), rel=0.1)
    assert report.cost == pytest.approx(0.004) and steps == [(done, 4) for done in range(5)]
    assert "350 words" in writer.prompts[0] and "500 words" in writer.prompts[-1]
    assert {each["model"] for each in annals.summaries()} == {MODEL}


def test_a_written_pyramid_replaces_an_extract_and_not_the_reverse(annals, writer):
    annals.summarize()
    written = annals.summarize(llm=writer.llm())
    kept = annals.summarize(extractive=True)
    assert (kept.status, kept.apex, kept.levels) == ("kept", written.apex, written.levels)
    assert "force" in kept.warnings[0]
    assert annals.summarize(extractive=True, force=True).model == annals.summaries()[0]["model"] == "extractive"
    assert annals.summarize(llm=writer.llm()).llm_calls == 0
    assert annals.summarize(llm=writer.llm(), force=True).llm_calls == 4


def test_a_failed_run_resumes_without_repeating_a_call(annals, writer):
    writer.script.extend(["First.", "Second.", REFUSED])
    with pytest.raises(LLMError, match="No such key"):
        annals.summarize(llm=writer.llm(), concurrency=1)
    assert annals.summaries() == []
    report = annals.summarize(llm=writer.llm())
    assert (report.llm_calls, report.reused_replies) == (2, 2)
    assert [each["text"] for each in annals.summaries()[1:3]] == ["First.", "Second."]


def test_a_chapter_that_grows_by_a_section_redoes_only_what_is_above_it(annals, writer):
    annals.summarize(llm=writer.llm())
    untouched = [each["text"] for each in annals.summaries()[2:]]
    annals.chapters[0] += "\n\n" + annals.chapters[5].replace(" the ", " that ")
    report = annals.ingest().summarize(llm=writer.llm())
    assert (report.levels, report.llm_calls, report.reused_replies) == ([13, 4, 1], 3, 2)
    assert [each["text"] for each in annals.summaries()[3:]] == untouched


def test_an_export_carries_the_pyramid_and_the_replies(annals, writer, embedder, tmp_path):
    annals.summarize(llm=writer.llm())
    annals.library.export_to(tmp_path / "export")
    with Library.open(tmp_path / "copy", embed_model=embedder) as copy:
        copy.import_from(tmp_path / "export")
        assert copy.summaries("annals") == annals.summaries()
        copy.summarize("annals", extractive=True, force=True)
        assert copy.summarize("annals", llm=writer.llm()).llm_calls == 0


def test_empty_and_cut_replies_are_asked_for_again_and_never_kept(annals, writer):
    cut = Scripted("It began when", finish_reason="length")
    writer.script.extend([cut] * 3)
    with pytest.raises(LLMError, match="cut off"):
        annals.summarize(llm=writer.llm(), concurrency=1)
    writer.script.extend([Scripted(""), cut])
    report = annals.summarize(llm=writer.llm(), concurrency=1)
    assert report.reused_replies == 0
    assert all(each["text"].endswith("tells.") for each in annals.summaries())


def test_calls_overlap_up_to_the_bound(annals, writer):
    both_in, under_way, most = threading.Barrier(2), [], []

    def reply(prompt):
        under_way.append(prompt)
        most.append(len(under_way))
        if len(most) <= 2:
            both_in.wait(30)
            time.sleep(0.2)  # Time for a third call, if one were allowed.
        under_way.remove(prompt)
        return f"Reply {len(prompt)}."

    writer.reply = reply
    annals.summarize(llm=writer.llm(), concurrency=2)
    assert max(most) == 2


def test_prompts_fit_a_small_window(annals, writer):
    report = annals.summarize(llm=writer.llm(alexandria_llm_context_window=2048))
    assert report.llm_calls == 4 and "context window" in report.warnings[0]
    assert 900 < max(map(count_tokens, writer.prompts)) < 2048 * 2 / 3


def test_abstracts_are_written_only_on_request(annals, writer):
    with pytest.raises(UsageError, match="language model"):
        annals.summarize(abstracts=True)
    annals.summarize(llm=writer.llm())
    section = annals.summaries()[1]["covers"][0]
    assert "tells." not in annals.library.node(section)["abstract"]
    assert annals.summarize(llm=writer.llm(), abstracts=True).llm_calls == 12
    written = annals.library.node(section)
    assert written["abstract"].endswith("tells.") and written["abstract_model"] == MODEL


def test_a_book_that_changes_meanwhile_gets_no_pyramid(annals):
    def change(done, total):
        annals.chapters.pop()
        annals.ingest()

    with pytest.raises(StoreError, match="changed or removed"):
        annals.summarize(on_progress=change)
    assert stored_summaries(annals.library) == 0


def test_a_crash_at_any_write_leaves_one_whole_pyramid_or_none(annals, writer, monkeypatch):
    annals.summarize(llm=writer.llm())
    writes_left = None

    def failing(write):
        def wrapper(*arguments):
            if writes_left is not None and next(writes_left, None) is None:
                raise StoreError("Crash")
            write(*arguments)

        return wrapper

    for name in ("upsert", "delete_points"):
        monkeypatch.setattr(EmbeddedQdrantStore, name, failing(getattr(EmbeddedQdrantStore, name)))
    outcomes = []
    for allowed in itertools.count():
        writes_left = None
        assert annals.summarize(llm=writer.llm()).llm_calls == 0
        writes_left = iter(range(allowed))
        try:
            annals.summarize(extractive=True, force=True)
        except StoreError:
            outcomes.append(tuple(each["model"] for each in annals.summaries()))
        else:
            break
    assert set(outcomes) == {(MODEL,) * 4, (), ("extractive",) * 4}


def test_a_flat_book_is_refused_with_the_remedy(annals):
    annals.library.settings = annals.library.settings.model_copy(update={"hierarchy_enabled": False})
    with pytest.raises(AlexandriaError, match="HIERARCHY_ENABLED"):
        annals.ingest(force=True).summarize()


def test_the_transformation_makes_a_pyramid_that_the_engine_uses(empty_library, sample_files, embedder, writer):
    steps = [HierarchyNodeParser(embed_model=embedder), HierarchyEmbedder(embed_model=embedder)]
    pyramid = SummaryPyramid(llm=writer.llm(), embed_model=embedder)
    pipeline = IngestionPipeline(transformations=[*steps, pyramid], vector_store=empty_library.store)
    nodes = pipeline.run(documents=BookReader().load_data(sample_files / "the-scour.epub"))
    (apex,) = [node for node in nodes if node.metadata.get("is_apex")]
    assert {child.node_id for child in apex.relationships[NodeRelationship.CHILD]} <= {n.node_id for n in nodes}
    assert apex.text in empty_library.search("What is The Scour about?").context

    calls = len(writer.requests)
    assert len(asyncio.run(pyramid.acall(nodes))) == len(nodes) and len(writer.requests) == calls
    assert SummaryPyramid(embed_model=embedder)(nodes)[-1].metadata["model"] == "extractive"


def test_the_command_estimates_then_reports_and_survives_a_failure(annals, writer):
    def run(*arguments, **environment):
        return CliRunner().invoke(app, ["summarize", *arguments, "--library", annals.library.location], env=environment)

    assert run().exit_code == run("annals", "--all").exit_code == 2
    extracted = run("annals", "--json")
    assert json.loads(extracted.stdout)["levels"] == [12, 3, 1] and "extractive" in extracted.stderr

    writer.script.append(REFUSED)
    failed = run("--all", "--concurrency", "1", **writer.environment)
    assert failed.exit_code == 1 and "No such key" in failed.stderr
    written = run("annals", **writer.environment)
    assert "Estimate: 4 calls" in written.stderr and "$0.0040" in written.stderr
    assert written.stdout.strip() == annals.summaries()[0]["text"]
