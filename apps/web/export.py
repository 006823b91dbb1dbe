"""A conversation as a Markdown file, in which a book's or a model's text is still only text."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt

from alexandria_li import find_citations

from .conversation import Turn
from .views.answers import VERDICTS

_MARKUP = re.compile(r"[\\`*_<\[\]&]|^[#>+=~|-]", re.MULTILINE)
_WAYS_OUT = re.compile(r"\\|<|\[(?![\d, ]+\](?![(:]))")  # All that could start a tag, a link or an image.


def conversation_markdown(turns: Sequence[Turn]) -> str:
    return "\n\n".join(["# Speaker's Corner", *(block for turn in turns for block in _blocks(turn))]) + "\n"


def _blocks(turn: Turn) -> Iterator[str]:
    yield f"## {_line(turn.question)}"
    if turn.answer:
        yield _inert(turn.answer.strip())
    result = turn.result
    for note in ["Stopped." if turn.was_stopped else turn.error, *(result.warnings if result else ())]:
        if note:
            yield f"*{_line(note)}*"
    if result is None or not result.citations:
        return
    for quotation in result.quotations:
        place = f" in {_line(quotation['label'])}" if quotation["label"] else ""
        yield f"- {VERDICTS[quotation['status']]}{place}: “{_line(quotation['text'])}”"
    yield "### Sources"
    cited = {number for citation in find_citations(turn.answer) for number in citation.numbers}
    for source in result.citations:
        yield f"**\\[{source['number']}\\] {_line(source['label'])}**, {_line(source['author'] or 'Unknown')}"
        if source["number"] in cited or not cited:
            yield "\n".join(f"> {line}".rstrip() for line in _literal(source["text"]).splitlines())


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _line(text: str) -> str:
    return _literal(" ".join(text.split()))


def _inert(answer: str) -> str:
    """The model's own Markdown if it is harmless, since escaping would also spoil its code."""
    definitions: dict[str, object] = {}
    tokens = MarkdownIt().parse(answer, definitions)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    if definitions or kinds & {"html_block", "html_inline", "image", "link_open"}:
        answer = _WAYS_OUT.sub(r"\\\g<0>", answer)
    # An answer that broke off inside a code block would swallow the rest of the file.
    last = MarkdownIt().parse(f"{answer}\n\nnext")[-1]
    return f"{answer}\n{last.markup}" if last.type == "fence" else answer
