"""`alexandria ask`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import alexandria_li
from alexandria_li.types import Filters, SurveyRow

from . import filters
from .answer_view import print_checks, print_plan, print_row, print_rows, print_sources
from .common import (
    AsJson,
    Collection,
    Location,
    conclude,
    err,
    out,
    plain,
    print_json,
)
from .consent import agreeing
from .handing_over import run_on_library
from .relay import at_the_terminal

if TYPE_CHECKING:
    from alexandria_li import Library, Turn

_HOW_TO_GET_ANSWERS = "For a written answer, set OPENROUTER_API_KEY, or ALEXANDRIA_LLM_BASE_URL for a local model."


@filters.filtered
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    scope: Filters,
    mode: Annotated[str | None, typer.Option(help="precise, contextual (the default) or comprehensive.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The context's token budget. Default: 12000.")] = None,
    chapter: Annotated[list[str] | None, typer.Option(help="Only this chapter: its number, or its title.")] = None,
    up_to: Annotated[
        str | None, typer.Option(help='Nothing after this chapter, or "reading" for where Calibre\'s viewer was.')
    ] = None,
    voice: Annotated[str | None, typer.Option(help="author, editor or any. Default: the author leads.")] = None,
    hint: Annotated[
        list[str] | None, typer.Option("--hint", "--hints", help="A wording that the answer may have.")
    ] = None,
    effort: Annotated[str | None, typer.Option(help="quick, planned (the default with an LLM) or research.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many matches.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="The least relevance. Default: 0.5.")] = None,
    sibling_window: Annotated[int | None, typer.Option(min=0, help="Passages either side, if comprehensive.")] = None,
    keywords: Annotated[bool, typer.Option(help="Search by keywords as well as by meaning.")] = True,
    summaries: Annotated[bool, typer.Option(help="Use summaries for broad questions.")] = True,
    multi_query: Annotated[bool, typer.Option("--multi-query", help="Also search the LLM's rewordings.")] = False,
    hyde: Annotated[bool, typer.Option("--hyde", help="Also search answers that the LLM imagines.")] = False,
    late_interaction: Annotated[bool, typer.Option("--late-interaction", help="Rerank by token vectors.")] = False,
    cross_encoder: Annotated[bool, typer.Option("--cross-encoder", help="Rerank with a cross-encoder.")] = False,
    rerank: Annotated[bool, typer.Option("--rerank", help="Rerank with the LLM.")] = False,
    rerank_model: Annotated[str | None, typer.Option(help="The LLM for --rerank.")] = None,
    model: Annotated[str | None, typer.Option(help="The LLM. Default: ALEXANDRIA_LLM_MODEL.")] = None,
    temperature: Annotated[float | None, typer.Option(min=0, max=2, help="Default: 0.3.")] = None,
    answer: Annotated[bool, typer.Option(help="Have the LLM, if there is one, write an answer.")] = True,
    check: Annotated[bool, typer.Option("--check", help="Have the LLM judge each claim of its answer.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Print every source in full.")] = False,
    audit: Annotated[bool, typer.Option("--audit", help="List matches whose section is not whole.")] = False,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help='Follow up a kept one, or keep a "new" one.')
    ] = None,
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Find the passages that bear on a question, and answer it if an LLM is set up."""
    if not question.strip():
        raise alexandria_li.UsageError('The question is empty. Try: alexandria ask "Why did the oysters disappear?"')
    options = {
        "chapter": chapter,
        "up_to": up_to,
        "voice": voice,
        "hints": hint,
        "context_mode": mode,
        "max_context_tokens": max_tokens,
        "limit": limit,
        "threshold": threshold,
        "sibling_window": sibling_window,
        "keyword_search": keywords,
        "summaries": summaries,
        "multi_query": multi_query,
        "hyde": hyde,
        "late_interaction": late_interaction,
        "cross_encoder": cross_encoder,
        "enable_reranking": rerank,
        "rerank_model": rerank_model,
        "check": check,
        **scope,
    }
    request = _Request(question, options, model, temperature, effort, answer, conversation, full, audit, as_json)
    run_on_library(_answer, library, collection, request=request)


class _Request(NamedTuple):
    question: str
    options: dict[str, Any]  # Of the search.
    model: str | None
    temperature: float | None
    effort: str | None
    answer: bool
    conversation: str | None
    full: bool
    audit: bool
    as_json: bool


def _answer(opened: "Library", request: _Request) -> None:
    from alexandria_li import Turn

    question, options, model, temperature, effort, answer, conversation, full, audit, as_json = request
    llm = opened.load_llm(model, temperature)
    effort = effort or opened.settings.alexandria_effort or ("planned" if llm and answer else "quick")
    engine = opened.as_query_engine(llm, effort=effort, **options)
    desk, earlier = opened.desk(), None if conversation == "new" else conversation
    history = desk.history(earlier, question)
    turn, draft, shown = Turn(question, state="stopped"), None, list[SurveyRow]()

    def show(row: SurveyRow) -> None:
        _show_row(row, is_shown=not as_json)
        shown.append(row)

    def keep() -> None:
        if conversation:
            desk.save(desk.add(turn, earlier), draft.bounds if draft else ())
            err.print(f"Kept in conversation {turn.conversation_id}.", style="dim")

    try:
        if answer:
            draft = engine.draft(question, history, on_step=_print_step)
            result, turn.result = draft.result, replace(draft.result)
            draft.on_estimate = agreeing(opened, yes=False)
            draft.on_row = show
            if as_json and not conversation:
                engine.answer(draft)
            else:
                _follow(engine.stream(draft), turn, is_shown=not as_json)
        else:
            result = engine.search(question, history, on_step=_print_step)
    except KeyboardInterrupt:
        keep()
        raise
    turn.state, turn.result, turn.error = "finished", replace(result), result.error
    turn.answer = result.answer or turn.answer
    keep()

    if as_json:
        print_json(result.to_dict())
    else:
        print_rows(result, [row for row in result.rows if row not in shown])
        print_checks(result)
        if full or not result.rows:
            print_sources(result, full=full, audit=audit)
        print_plan(result)
        if result.results and engine.llm is None and answer:
            out.print(_HOW_TO_GET_ANSWERS, style="dim")
    conclude(result.warnings, result.error)


@at_the_terminal  # Even to show nothing, so that a survey stops when its asker does.
def _show_row(row: SurveyRow, *, is_shown: bool) -> None:
    if is_shown:
        print_row(row)


def _print_step(line: str) -> None:
    err.print(plain(f"→ {line}", "dim"), soft_wrap=True)


def _follow(pieces: Iterable[str], turn: "Turn", *, is_shown: bool) -> None:
    """Gather an answer in its turn, so that the turn has it as far as it came."""
    try:
        for piece in pieces:
            turn.answer += piece
            if is_shown:
                out.print(plain(piece), end="", soft_wrap=True)
    finally:
        if is_shown and turn.answer:
            out.print("\n")
