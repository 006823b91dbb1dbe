"""Conversations and notes as Markdown, in which a book's or a model's text is still only text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from alexandria_li.answers.survey_table import rows_markdown
from alexandria_li.desk.records import Excerpt, Note, Turn
from alexandria_li.operations.references import Work, checked_style, in_text, reference
from alexandria_li.quotes.citations import find_citations
from alexandria_li.text.controls import without_controls
from alexandria_li.text.markdown import document, inert, line, literal, quoted
from alexandria_li.text.phrases import ENDINGS, VERDICTS, describe_invalid
from alexandria_li.types import QuotationCheck

_CALIBRE_LINK = re.compile(r"calibre://view-book/[\w/%?=:.~-]+")


def conversation_markdown(title: str, turns: Sequence[Turn]) -> str:
    return document([f"# {line(title)}", *(block for turn in turns for block in _turn(turn))])


def notes_markdown(notes: Sequence[Note], style: str) -> str:
    style = checked_style(style)
    works = {excerpt.work for note in notes for excerpt in note.excerpts}
    blocks = [block for note in notes for block in _note(note, style)]
    return document(["# Notes", *blocks, *_bibliography(works, style)])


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


def _note(note: Note, style: str) -> Iterator[str]:
    def cited(excerpts: Iterable[Excerpt]) -> str:
        return in_text([(each.work, each.place) for each in excerpts], style, escape=line)

    yield f"## {line(note.title)}"
    if note.question is None:
        (excerpt,) = note.excerpts
        yield f"{quoted(excerpt.text)} {cited(note.excerpts)}"
        yield _link(excerpt.link).removeprefix(" · ")
    else:
        by_number, answer = {each.number: each for each in note.excerpts}, inert(note.answer)
        for start, end, numbers in reversed(find_citations(answer)):
            if by_number.keys() >= set(numbers):
                answer = f"{answer[:start].rstrip(' ')} {cited(map(by_number.__getitem__, numbers))}{answer[end:]}"
        yield rows_markdown(note.rows)
        yield answer
        yield _checks(note.quotations, note.invalid_citations)
        yield "\n".join(f"- {line(each.label)} {cited([each])}{_link(each.link)}" for each in note.excerpts)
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
