"""Conversations and notes as Markdown, in which a book's or a model's text is still only text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from alexandria_li.answers.survey_table import rows_markdown
from alexandria_li.desk.bibliography import Bibliography
from alexandria_li.desk.records import Excerpt, Note, Turn
from alexandria_li.quotes.citations import find_citations
from alexandria_li.text.markdown import document, inert, line, literal, quoted
from alexandria_li.text.phrases import ENDINGS, VERDICTS, describe_invalid
from alexandria_li.types import QuotationCheck

_CALIBRE_LINK = re.compile(r"calibre://view-book/[\w/%?=:.~-]+")


def conversation_markdown(
    title: str, turns: Sequence[Turn], excerpts: Mapping[tuple[str, int], Excerpt] | None = None, style: str = "apa"
) -> str:
    """`excerpts` has each source that can be cited, by its turn's id and its number."""
    known = excerpts or {}
    bibliography = Bibliography((each.work for each in known.values()), style)
    citations = {key: bibliography.cite([(each.work, each.cited_at)]) for key, each in known.items()}
    blocks = (block for turn in turns for block in _turn(turn, citations))
    return document([f"# {line(title)}", *blocks, *bibliography.blocks()])


def notes_markdown(notes: Sequence[Note], style: str) -> str:
    bibliography = Bibliography((excerpt.work for note in notes for excerpt in note.excerpts), style)
    blocks = [block for note in notes for block in _note(note, bibliography)]
    return document(["# Notes", *blocks, *bibliography.blocks()])


def _turn(turn: Turn, citations: Mapping[tuple[str, int], str]) -> Iterator[str]:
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
        heading = f"{heading} {citations.get((turn.id, source['number']), '')}".rstrip()
        yield heading + _link(source["link"])
        if source["number"] in cited or not cited:
            yield quoted(source["text"])


def _note(note: Note, bibliography: Bibliography) -> Iterator[str]:
    def cited(excerpts: Iterable[Excerpt]) -> str:
        return bibliography.cite((each.work, each.cited_at) for each in excerpts)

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


def _link(link: object) -> str:
    return f" · [Open in Calibre]({link})" if isinstance(link, str) and _CALIBRE_LINK.fullmatch(link) else ""
