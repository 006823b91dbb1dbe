"""Paragraphs from lines: hard-wrapped prose is joined again, and verse, lists and tables keep their lines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from alexandria_li.readers.labels import label_of

_WIDEST_WRAP = 135
_NARROWEST_WRAP = 38
_FULL = 0.8  # Of the width. People and programs wrap some lines early.

_GAP = re.compile(r"(\n{2,})")
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60"  # Chinese and Japanese, which put no space between words.
_WIDE_CHARACTER = re.compile(f"[{_WIDE}]")
_WIDE_BREAK = re.compile(f"(?<=[{_WIDE}])[ \t]*\n[ \t]*(?=[{_WIDE}“”‘’])|(?<=[“”‘’])\n(?=[{_WIDE}])")
_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»«」』)_]*$")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s")
_COLUMNS = re.compile(r"[^\s.!?:;\"”] {3,}\S|\S\t|^\s*[|+]|^[=~*#-]{3,}$")
_BROKEN_WORD = re.compile(r"\b([^\W\d_]+)-\n([^\W\d_]+)")
_WORD = re.compile(r"[\w-]+")


def unwrap(text: str) -> str:
    """One line for each paragraph of prose. A wide gap, as before a heading, stays wider than the others."""
    text = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")
    pieces = _GAP.split(text := _single_spaced(text))
    blocks, gaps = [block.split("\n") for block in pieces[::2]], [len(gap) for gap in pieces[1::2]]
    usual_gap = sorted(gaps)[len(gaps) // 2] if gaps else 2
    width = _wrap_width(blocks)
    words = frozenset(_WORD.findall(text.lower())) if "-\n" in text else frozenset()
    bodies = ("\n\n".join(_paragraphs(lines, width, words)) for lines in blocks)
    ends = ["\n\n\n" if gap > usual_gap else "\n\n" for gap in gaps]
    return "".join(body + end for body, end in zip(bodies, [*ends, ""], strict=True))


def join_wide_lines(text: str) -> str:
    """A line break inside Chinese or Japanese text stands for no space."""
    return _WIDE_BREAK.sub("", text) if "\n" in text and _WIDE_CHARACTER.search(text) else text


def _single_spaced(text: str) -> str:
    """A typescript, or a careless conversion, has a blank line after every line, even in mid-sentence."""
    blocks = _GAP.split(text)[::2]
    lines = [block for block in blocks if "\n" not in block and len(block) <= _WIDEST_WRAP]
    run_on = sum(line.lstrip()[:1].islower() and len(line) >= _NARROWEST_WRAP for line in lines)
    if len(lines) < max(0.95 * len(blocks), 20) or 3 * run_on < len(lines):
        return text
    return _GAP.sub(lambda gap: "\n" * ((len(gap[0]) + 1) // 2), text)


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE_CHARACTER.findall(line))


def _wrap_width(blocks: list[list[str]]) -> int | None:
    """The width of the lines that break in mid-sentence, if they have one."""
    broken = sorted(_columns(line) for lines in blocks for line in lines[:-1] if not _SENTENCE_END.search(line))
    if not broken:
        return None
    width = broken[len(broken) * 4 // 5]
    lengths = [_columns(line) for lines in blocks for line in lines]
    is_mostly_longer = 2 * sum(length for length in lengths if length > 1.5 * width) > sum(lengths)
    return width if _NARROWEST_WRAP <= width <= _WIDEST_WRAP and not is_mostly_longer else None


def _paragraphs(lines: list[str], width: int | None, words: frozenset[str]) -> Iterator[str]:
    if width is None or not _is_prose(lines, width):
        is_line_per_paragraph = any(_columns(line) > _WIDEST_WRAP for line in lines) or _is_sentences(lines)
        yield from lines if is_line_per_paragraph else ["\n".join(lines)]
        return
    paragraph = [lines[0]]
    for line, following in pairwise(lines):
        if _ends_paragraph(line, following, width):
            yield _joined(paragraph, words)
            paragraph = []
        paragraph.append(following)
    yield _joined(paragraph, words)


def _is_sentences(lines: list[str]) -> bool:
    return len(lines) > 8 and 4 * sum(bool(_SENTENCE_END.search(line)) for line in lines) >= 3 * len(lines)


def _is_full(line: str, following: str, width: int) -> bool:
    next_word = "" if _WIDE_CHARACTER.search(following[:4]) else following.split(maxsplit=1)[0]
    return _columns(line) + 1 + len(next_word) > _FULL * width


def _is_prose(lines: list[str], width: int) -> bool:
    if len(lines) == 1 or 2 * sum(bool(_COLUMNS.search(line)) for line in lines) >= len(lines):
        return False
    broken = [(line, after) for line, after in pairwise(lines) if not _SENTENCE_END.search(line)]
    if len(broken) >= 2 and all(after.lstrip(" \t\"'“‘")[:1].isupper() for _, after in broken):
        return False  # Verse.
    pairs = broken or list(pairwise(lines))
    return 2 * sum(_is_full(line, following, width) for line, following in pairs) > len(pairs)


def _ends_paragraph(line: str, following: str, width: int) -> bool:
    ends_sentence = _SENTENCE_END.search(line) is not None
    if _is_full(line, following, width):
        is_indented = _indent(following) > _indent(line) and not _LIST_ITEM.match(line)
        is_heading = not _SENTENCE_END.search(following) and len(following) < width / 2 and label_of(following)
        return ends_sentence and bool(is_indented or is_heading or _LIST_ITEM.match(following))
    return ends_sentence or not following.lstrip()[0].islower()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _joined(lines: list[str], words: frozenset[str]) -> str:
    def mend(broken: re.Match[str]) -> str:
        whole, hyphenated = broken[1] + broken[2], f"{broken[1]}-{broken[2]}"
        return whole if whole.lower() in words and hyphenated.lower() not in words else hyphenated

    text = "\n".join(line.strip() for line in lines)
    if "-\n" in text:
        text = _BROKEN_WORD.sub(mend, text)
    return join_wide_lines(text).replace("\n", " ")
