"""Writing Markdown in which a book's or a model's text is still only text. Pure functions."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from markdown_it import MarkdownIt

from alexandria_li.text.controls import without_controls

_MARKUP = re.compile(r"[\\`*_<\[\]&]|^[#>+=~|-]", re.MULTILINE)
_PIPE = re.compile(r"^\\\||\|")
_WAYS_OUT = re.compile(r"\\|<|\[(?![\d, ]+\](?![(:]))")  # All that could start a tag, a link or an image.


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", without_controls(text))


def line(text: str) -> str:
    return literal(" ".join(text.split()))


def quoted(text: str) -> str:
    return "\n".join(f"> {each}".rstrip() for each in literal(text).splitlines())


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = ([_PIPE.sub("&#124;", line(cell)) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))


def inert(answer: str) -> str:
    """A model's own Markdown if it is harmless, since escaping would also spoil its code."""
    answer = without_controls(answer).strip()
    definitions: dict[str, object] = {}
    tokens = MarkdownIt().parse(answer, definitions)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    if definitions or kinds & {"html_block", "html_inline", "image", "link_open"}:
        answer = _WAYS_OUT.sub(r"\\\g<0>", answer)
    # An answer that broke off inside a code block would swallow the rest of the file.
    last = MarkdownIt().parse(f"{answer}\n\nnext")[-1]
    return f"{answer}\n{last.markup}" if last.type == "fence" else answer


def table_header(text: str, offset: int) -> str:
    """The first two lines of the table in which the offset lies, if it lies below them."""
    if not text.startswith("|", offset):
        return ""
    rows = list(takewhile(lambda line: line.startswith("|"), reversed(text[:offset].splitlines())))[::-1]
    return "".join(f"{row}\n" for row in rows[:2]) if len(rows) > 1 and re.fullmatch(r"[|:\- ]+", rows[1]) else ""
