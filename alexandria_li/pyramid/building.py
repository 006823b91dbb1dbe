"""Building a book's pyramid."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM

from alexandria_li.errors import UsageError
from alexandria_li.models.spending import Allowance
from alexandria_li.nodes import EXTRACTIVE, ManifestEntry
from alexandria_li.parsers.editorial import editorial_parts
from alexandria_li.pyramid import storing
from alexandria_li.pyramid.extraction import Extractor
from alexandria_li.pyramid.reply_cache import StoredReplies
from alexandria_li.pyramid.shape import Block, grow, level_sizes
from alexandria_li.pyramid.writing import DEFAULT_CONCURRENCY, Estimator, LLMWriter, SummaryUsage
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.describing import pyramid_levels
from alexandria_li.stores.embedder_checks import check_embedder
from alexandria_li.stores.texts import fetch_summaries

OnProgress = Callable[[int, int], None]  # Steps done, and steps in all.
Status = Literal["built", "estimated", "unchanged", "kept"]


@dataclass
class SummaryReport:
    """After a dry run, the calls, tokens and cost are estimates, and there is no apex."""

    book_id: str
    book_title: str
    model: str
    status: Status
    levels: list[int]  # Node counts, sections first.
    apex: str | None = None
    llm_calls: int = 0
    reused_replies: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0  # Dollars, or None if the model's server names no price.
    warnings: list[str] = field(default_factory=list)
    capped_cost: float = 0.0  # After a dry run: the dollars that it would count for against the cap.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def summarize(
    store: PointStore,
    entry: ManifestEntry,
    embed_model: BaseEmbedding,
    llm: LLM | None,
    allowance: Allowance,
    *,
    dry_run: bool = False,
    abstracts: bool = False,
    force: bool = False,
    concurrency: int = DEFAULT_CONCURRENCY,
    on_progress: OnProgress | None = None,
) -> SummaryReport:
    """With no `llm` the pyramid is extractive. `force` rebuilds it from nothing, whatever is there."""
    if abstracts and llm is None:
        raise UsageError("Written abstracts need a language model. Set one up, or leave that option out.")
    check_embedder(catalogue_of(store), embed_model)
    model = llm.metadata.model_name if llm else EXTRACTIVE
    if not (force or abstracts) and (kept := _report_if_kept(store, entry, model)):
        return kept

    sections, vectors = storing.read_sections(store, entry)
    texts = [section.text for section in sections]
    progress = on_progress or (lambda done, total: None)
    written_abstracts: list[str] = []
    if llm is None:
        if dry_run:
            return _report(entry, model, level_sizes(len(texts)), None, SummaryUsage())
        progress(0, 1)
        levels, usage = grow(texts, Extractor(texts, entry.book.language, editorial_parts(sections))), SummaryUsage()
    else:
        replies, book = StoredReplies(store, entry.book.id, reuses=not force), (entry.book.title, entry.book.language)
        estimator = Estimator(llm, replies, *book, concurrency)
        levels, _ = _write(estimator, texts, abstracts)
        if dry_run:
            report = _report(entry, model, list(map(len, levels)), None, estimator.usage)
            return replace(report, capped_cost=estimator.dollars)
        allowance.check_estimate(estimator.dollars)
        done, total = 0, estimator.usage.calls

        def advance(replies: int) -> None:
            nonlocal done
            progress(done := min(done + replies, total), total)

        advance(0)
        writer = LLMWriter(llm, replies, *book, concurrency, advance)
        (levels, written_abstracts), usage = _write(writer, texts, abstracts), writer.usage

    storing.store_pyramid(store, entry, sections, vectors, levels, written_abstracts, model, embed_model)
    if llm is None:
        progress(1, 1)
    return _report(entry, model, list(map(len, levels)), levels[-1][0].text, usage)


def _report_if_kept(store: PointStore, entry: ManifestEntry, model: str) -> SummaryReport | None:
    """The report on a pyramid that is to stay: this model's own, or a written one that an extract would undo."""
    summaries = fetch_summaries(store, entry.book)
    if not summaries:
        return None
    apex = summaries[0]
    # Without its record, a run was cut short at its last step, or the book was ingested again.
    is_same = apex.model == model == entry.summary_model
    if not is_same and (model != EXTRACTIVE or apex.model == EXTRACTIVE):
        return None
    report = _report(entry, apex.model, pyramid_levels(summaries), apex.text, SummaryUsage())
    report.status = "unchanged" if is_same else "kept"
    if not is_same:
        report.warnings.append(
            f"{entry.book.title} keeps its summaries by {apex.model}. "
            "Use the force option to replace them with extractive ones."
        )
    return report


def _write(writer: LLMWriter, texts: Sequence[str], abstracts: bool) -> tuple[list[list[Block]], list[str]]:
    return grow(texts, writer), writer.write_abstracts(texts) if abstracts else []


def _report(
    entry: ManifestEntry, model: str, levels: list[int], apex: str | None, usage: SummaryUsage
) -> SummaryReport:
    too_long = (
        f"The text of {usage.condensed} of the calls is too long for the context window of {model}, which "
        "reads its central sentences only. A window of 8,192 tokens is enough for all of it."
    )
    return SummaryReport(
        book_id=entry.book.id,
        book_title=entry.book.title,
        model=model,
        status="estimated" if apex is None else "built",
        levels=levels,
        apex=apex,
        llm_calls=usage.calls,
        reused_replies=usage.reused,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        cost=None if usage.cost is None else round(usage.cost, 6),
        warnings=[too_long] if usage.condensed else [],
    )
