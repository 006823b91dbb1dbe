"""A result in the terminal: checked quotations, then sources by merged run, best first."""

from typing import TYPE_CHECKING

from rich.padding import Padding
from rich.text import Text

from alexandria_li.answers.citations import describe_invalid
from alexandria_li.text.words import counted
from alexandria_li.types import Citation

from .common import out, plain

if TYPE_CHECKING:
    from alexandria_li import RAGResult

_SHOWN_WITH_TEXT = 5
_SHOWN_BY_NAME = 10
_MATCHES_SHOWN_IN_A_RUN = 2
_VERDICTS = {
    "verified": ("✓ verified", "green"),
    "found_elsewhere": ("≈ found elsewhere", "yellow"),
    "not_found": ("✗ not found", "red"),
}


def print_plan(result: "RAGResult") -> None:
    if result.searched_for:
        out.print(plain(result.searched_for, "dim"), soft_wrap=True)


def print_checks(result: "RAGResult") -> None:
    for quotation in result.quotations:
        verdict, colour = _VERDICTS[quotation["status"]]
        place = f" in {quotation['label']}" if quotation.get("label") else ""
        out.print(Text.assemble((verdict, colour), plain(f"{place}: “{quotation['text']}”")))
    if result.invalid_citations:
        out.print(f"✗ No such source. The answer cites {describe_invalid(result.invalid_citations)}.", style="red")
    if result.quotations or result.invalid_citations:
        out.print()


def print_sources(result: "RAGResult", *, full: bool, audit: bool) -> None:
    """With an answer, the sources that it cites are spelled out. Without one, the best few are."""
    if not result.citations:
        return
    cited = {citation["number"] for citation in result.cited}
    spelled_out = cited or range(1, _SHOWN_WITH_TEXT + 1)
    folded = 0
    for citation in result.citations:
        if full or citation["number"] in spelled_out:
            out.print(_heading(citation))
            out.print(Padding(_excerpt(citation, result, full), (0, 0, 1, 4), expand=False))
        elif citation["number"] <= _SHOWN_BY_NAME:
            out.print(_heading(citation))
        else:
            folded += 1
    if folded:
        out.print(f"… and {counted(folded, 'more source')}.", style="dim")
    for match in result.incomplete_sections if audit else ():
        out.print(f"Audit: passage {match['sequence_index'] + 1} in [{match['citation']}] lacks part of its section.")
    out.print(
        f"\n{result.context_mode.capitalize()}: {counted(len(result.citations), 'source')}, "
        f"{result.total_context_tokens:,} of {result.budget['max_tokens']:,} tokens."
        f"{result.spent and f' {result.spent}.'}"
        f"{'' if full else ' --full prints all of it.'}",
        style="dim",
    )


def _heading(citation: Citation) -> Text:
    details = (
        [citation["author"]] if citation["author"] not in (None, "Unknown") and citation["voice"] == "author" else []
    )
    if citation["sequence_range"]:
        first, last = (index + 1 for index in citation["sequence_range"])
        details.append(f"passage {first}" if first == last else f"passages {first}–{last}")
    details.append("context" if citation["score"] is None else f"relevance {citation['score']:.2f}")
    return Text.assemble(
        (f"[{citation['number']}] ", "bold cyan"),
        plain(citation["label"], "bold"),
        plain(f"  ({', '.join(details)})", "dim"),
    )


def _excerpt(citation: Citation, result: "RAGResult", full: bool) -> Text:
    """A run's best matches, or the whole run. A procedure is never shown in part."""
    from alexandria_li.retrieval.runs import with_table_header

    is_procedure = any(each["id"] == citation["parent_id"] and each.get("is_runbook") for each in result.parent_chunks)
    matches = [each for each in result.results if each["citation"] == citation["number"] and "start" in each]
    if citation["lead"] and not full:
        return plain(with_table_header(citation["lead"], citation))
    if full or is_procedure or not matches or citation["start"] is None:
        return plain(
            with_table_header(citation["text"], citation) + (" [truncated]" if citation["truncated"] and full else "")
        )
    text, position = "", citation["start"]
    for match in sorted(matches[:_MATCHES_SHOWN_IN_A_RUN], key=lambda each: each["start"]):
        follows = bool(text) and match["start"] == position
        shown = match["text"] if follows else with_table_header(match["text"], citation)
        text += ("… " if match["start"] > position else "") + shown
        position = match["end"]
    return plain(text.strip() + (" …" if position < (citation["end"] or 0) else ""))
