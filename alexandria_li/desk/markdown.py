"""Conversations and notes as Markdown, in which a book's or a model's text is still only text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from markdown_it import MarkdownIt

from alexandria_li.answers.citations import describe_invalid, find_citations
from alexandria_li.desk.records import Note, Turn
from alexandria_li.operations.references import Work, checked_style, reference
from alexandria_li.text.controls import without_controls
from alexandria_li.types import QuotationCheck

VERDICTS = {"verified": "✓ Verified", "found_elsewhere": "≈ Found elsewhere", "not_found": "✗ Not found"}
ENDINGS = {"stopped": "Stopped.", "unfinished": "The program ended before this was answered. Ask again."}

_MARKUP = re.compile(r"[\\`*_<\[\]&]|^[#>+=~|-]", re.MULTILINE)
_WAYS_OUT = re.compile(r"\\|<|\[(?![\d, ]+\](?![(:]))")  # All that could start a tag, a link or an image.
_CALIBRE_LINK = re.compile(r"calibre://view-book/[\w/%?=:.~-]+")


def conversation_markdown(title: str, turns: Sequence[Turn]) -> str:
    return _document([f"# {_line(title)}", *(block for turn in turns for block in _turn(turn))])


def notes_markdown(notes: Sequence[Note], style: str) -> str:
    works = {excerpt.work for note in notes for excerpt in note.excerpts}
    blocks = [block for note in notes for block in _note(note)]
    return _document(["# Notes", *blocks, *_bibliography(works, checked_style(style))])


def _document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _turn(turn: Turn) -> Iterator[str]:
    yield f"## {_line(turn.question)}"
    yield _inert(turn.answer)
    result = turn.result
    for remark in [turn.error, ENDINGS.get(turn.state), *(result.warnings if result else ())]:
        yield f"*{_line(remark)}*" if remark else ""
    if result is None or not result.citations:
        return
    yield _checks(result.quotations, result.invalid_citations)
    yield "### Sources"
    cited = {number for citation in find_citations(turn.answer) for number in citation.numbers}
    for source in result.citations:
        heading = f"**\\[{source['number']}\\] {_line(source['label'])}**, {_line(source['author'] or 'Unknown')}"
        yield heading + _link(source["link"])
        if source["number"] in cited or not cited:
            yield _quoted(source["text"])


def _note(note: Note) -> Iterator[str]:
    yield f"## {_line(note.title)}"
    if note.question is None:
        (excerpt,) = note.excerpts
        yield _quoted(excerpt.text)
        yield f"— {_line('; '.join(excerpt.work.authors) or excerpt.work.title)}{_link(excerpt.link)}"
    else:
        yield _inert(note.answer)
        yield _checks(note.quotations, note.invalid_citations)
        yield "\\\n".join(f"\\[{each.number}\\] {_line(each.label)}{_link(each.link)}" for each in note.excerpts)
    yield f"**Remark.** {_literal(note.remark)}" if note.remark else ""


def _checks(quotations: Sequence[QuotationCheck], invalid_citations: Sequence[int]) -> str:
    def verdict(check: QuotationCheck) -> str:
        place = f" in {_line(check['label'])}" if check["label"] else ""
        near = check.get("nearest")
        real = f" The nearest wording, in {_line(near['label'])}: “{_line(near['text'])}”" if near else ""
        return f"- {VERDICTS[check['status']]}{place}: “{_line(check['text'])}”{real}"

    missing = f"- ✗ No such source: the answer cites {_line(describe_invalid(invalid_citations))}."
    return "\n".join([*map(verdict, quotations), *([missing] if invalid_citations else [])])


def _bibliography(works: set[Work], style: str) -> list[str]:
    if style == "bibtex":  # An indented block has no closing mark that a title could supply.
        entries = [re.sub(r"(?m)^", "    ", without_controls(reference(work, style))) for work in works]
    else:
        entries = [reference(work, style, italic="*", escape=_line) for work in works]
    return ["## Bibliography", *sorted(entries, key=str.casefold)] if entries else []


def _link(link: object) -> str:
    return f" · [Open in Calibre]({link})" if isinstance(link, str) and _CALIBRE_LINK.fullmatch(link) else ""


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _literal(text).splitlines())


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", without_controls(text))


def _line(text: str) -> str:
    return _literal(" ".join(text.split()))


def _inert(answer: str) -> str:
    """The model's own Markdown if it is harmless, since escaping would also spoil its code."""
    answer = without_controls(answer).strip()
    definitions: dict[str, object] = {}
    tokens = MarkdownIt().parse(answer, definitions)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    if definitions or kinds & {"html_block", "html_inline", "image", "link_open"}:
        answer = _WAYS_OUT.sub(r"\\\g<0>", answer)
    # An answer that broke off inside a code block would swallow the rest of the file.
    last = MarkdownIt().parse(f"{answer}\n\nnext")[-1]
    return f"{answer}\n{last.markup}" if last.type == "fence" else answer
