"""Conversations and notes as Markdown, in which a book's or a model's text is still only text."""

import re
from collections.abc import Iterator, Sequence

from alexandria_li.answers.survey_table import rows_markdown
from alexandria_li.desk.records import Note, Turn
from alexandria_li.operations.references import Work, checked_style, reference
from alexandria_li.quotes.citations import describe_invalid, find_citations
from alexandria_li.text.controls import without_controls
from alexandria_li.text.markdown import document, inert, line, literal, quoted
from alexandria_li.types import QuotationCheck

VERDICTS = {
    "verified": "✓ Verified",
    "found_elsewhere": "≈ Found elsewhere",
    "not_found": "✗ Not found",
    "supported": "✓ Supported",
    "contradicted": "✗ Contradicted",
    "unchecked": "? Unchecked",
}
ENDINGS = {"stopped": "Stopped.", "unfinished": "The program ended before this was answered. Ask again."}

_CALIBRE_LINK = re.compile(r"calibre://view-book/[\w/%?=:.~-]+")


def conversation_markdown(title: str, turns: Sequence[Turn]) -> str:
    return document([f"# {line(title)}", *(block for turn in turns for block in _turn(turn))])


def notes_markdown(notes: Sequence[Note], style: str) -> str:
    works = {excerpt.work for note in notes for excerpt in note.excerpts}
    blocks = [block for note in notes for block in _note(note)]
    return document(["# Notes", *blocks, *_bibliography(works, checked_style(style))])


def _turn(turn: Turn) -> Iterator[str]:
    yield f"## {line(turn.question)}"
    result = turn.result
    yield rows_markdown(result.rows if result else ())
    yield inert(turn.answer)
    for remark in [turn.error, ENDINGS.get(turn.state), *(result.warnings if result else ())]:
        yield f"*{line(remark)}*" if remark else ""
    if result is None or not result.citations:
        return
    yield _checks(result.quotations, result.invalid_citations)
    yield "### Sources"
    cited = {number for citation in find_citations(turn.answer) for number in citation.numbers}
    for source in result.citations:
        heading = f"**\\[{source['number']}\\] {line(source['label'])}**, {line(source['author'] or 'Unknown')}"
        yield heading + _link(source["link"])
        if source["number"] in cited or not cited:
            yield quoted(source["text"])


def _note(note: Note) -> Iterator[str]:
    yield f"## {line(note.title)}"
    if note.question is None:
        (excerpt,) = note.excerpts
        yield quoted(excerpt.text)
        yield f"— {line('; '.join(excerpt.work.authors) or excerpt.work.title)}{_link(excerpt.link)}"
    else:
        yield rows_markdown(note.rows)
        yield inert(note.answer)
        yield _checks(note.quotations, note.invalid_citations)
        yield "\\\n".join(f"\\[{each.number}\\] {line(each.label)}{_link(each.link)}" for each in note.excerpts)
    yield f"**Remark.** {literal(note.remark)}" if note.remark else ""


def _checks(quotations: Sequence[QuotationCheck], invalid_citations: Sequence[int]) -> str:
    def verdict(check: QuotationCheck) -> str:
        place = f" in {line(check['label'])}" if check["label"] else ""
        near = check.get("nearest")
        real = f" The nearest wording, in {line(near['label'])}: “{line(near['text'])}”" if near else ""
        return f"- {VERDICTS[check['status']]}{place}: “{line(check['text'])}”{real}"

    missing = f"- ✗ No such source: the answer cites {line(describe_invalid(invalid_citations))}."
    return "\n".join([*map(verdict, quotations), *([missing] if invalid_citations else [])])


def _bibliography(works: set[Work], style: str) -> list[str]:
    if style == "bibtex":  # An indented block has no closing mark that a title could supply.
        entries = [re.sub(r"(?m)^", "    ", without_controls(reference(work, style))) for work in works]
    else:
        entries = [reference(work, style, italic="*", escape=line) for work in works]
    return ["## Bibliography", *sorted(entries, key=str.casefold)] if entries else []


def _link(link: object) -> str:
    return f" · [Open in Calibre]({link})" if isinstance(link, str) and _CALIBRE_LINK.fullmatch(link) else ""
