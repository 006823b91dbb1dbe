"""A result in the terminal: checked quotations, then sources by merged run, best first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.padding import Padding
from rich.text import Text

from alexandria_li.display import counted, describe_invalid, footnotes_of, in_words, with_table_header
from alexandria_li.types import Citation, Claim, QuotationCheck, SurveyRow, UsageReport

from .common import err, out, plain

if TYPE_CHECKING:
    from alexandria_li import RAGResult

_SHOWN_WITH_TEXT = 5
_SHOWN_BY_NAME = 10
_MATCHES_SHOWN_IN_A_RUN = 2
_PASSAGES_BESIDE_A_CLAIM = 2
_VERDICTS = {
    "verified": ("✓ verified", "green"),
    "found_elsewhere": ("≈ found elsewhere", "yellow"),
    "not_found": ("✗ not found", "red"),
    "supported": ("✓ supported", "green"),
    "contradicted": ("✗ contradicted", "red"),
    "unchecked": ("? unchecked", "dim"),
}


def print_plan(result: "RAGResult") -> None:
    if result.searched_for:
        out.print(plain(result.searched_for, "dim"), soft_wrap=True)


def print_estimate(estimate: UsageReport) -> None:
    err.print(f"The language model will take about {in_words(estimate)}.", style="dim", soft_wrap=True)


def print_checks(result: "RAGResult") -> None:
    print_quotations(result.quotations)
    if result.invalid_citations:
        out.print(f"✗ No such source. The answer cites {describe_invalid(result.invalid_citations)}.\n", style="red")
    print_claims(result.claims)


def print_quotations(quotations: Sequence[QuotationCheck]) -> None:
    for quotation in quotations:
        place = f" in {quotation['label']}" if quotation.get("label") else ""
        out.print(Text.assemble(_VERDICTS[quotation["status"]], plain(f"{place}: “{quotation['text']}”")))
        if near := quotation.get("nearest"):
            _print_inset(f"The nearest wording is “{near['text']}”, in {near['label']}")
    if quotations:
        out.print()


def print_claims(claims: Sequence[Claim]) -> None:
    for claim in claims:
        verdict = ("? not found", "yellow") if claim["status"] == "not_found" else _VERDICTS[claim["status"]]
        out.print(Text.assemble(verdict, plain(f": {' '.join(claim['text'].split())}")))
        sources = claim["citations"]
        if claim["evidence"]:
            _print_inset(f"“{claim['evidence']}” ({sources[0]['label']})")
        for source in sources[:_PASSAGES_BESIDE_A_CLAIM] if claim["status"] == "unchecked" else ():
            _print_inset(f"“{source['lead'] or source['text'].strip()}” ({source['label']})")
        if claim["reason"] and claim["status"] != "supported":
            _print_inset(claim["reason"], "dim")
        out.print()


def print_rows(result: "RAGResult", rows: Sequence[SurveyRow]) -> None:
    for row in rows:
        print_row(row)
    if result.coverage:
        out.print(plain(f"{result.coverage}\n", "dim"))


def print_row(row: SurveyRow) -> None:
    source, facts = row["citations"][0], (row["author"], row["year"], f"relevance {row['score']:.2f}")
    details = ", ".join(str(each) for each in facts if each not in (None, "Unknown"))
    number = (f"[{source['number']}] ", "bold cyan")
    out.print(Text.assemble(number, plain(row["book_title"] or "Untitled", "bold"), plain(f"  ({details})", "dim")))
    if row["stance"]:
        _print_inset(row["stance"])
    _print_inset(f"“{row['quotation']}”" if row["quotation"] else "", "italic")
    _print_inset(source["label"], "dim")
    out.print()


def _print_inset(text: str, style: str = "") -> None:
    out.print(Padding(plain(" ".join(text.split()), style), (0, 0, 0, 4), expand=False))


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
            excerpt = _excerpt(citation, result, full)
            notes = [plain(each, "dim") for each in footnotes_of(excerpt.plain, citation)]
            out.print(Padding(Text("\n").join([excerpt, *notes]), (0, 0, 1, 4), expand=False))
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
