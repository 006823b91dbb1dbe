"""Extractive abstracts: the sentences that best stand for a section, in their own order."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from math import log

from alexandria_li.book import Span
from alexandria_li.models.tokens import count_tokens, first_tokens
from alexandria_li.parsers.spans import breakage
from alexandria_li.readers.markdown_syntax import plain_text
from alexandria_li.text.words import UNSPACED

ABSTRACT_TOKENS = (100, 200)

_ENOUGH_TOKENS = 130
_LONG_WORD = re.compile(r"\w{6,}")  # In most languages, short words carry little.
_CHARACTER_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_ENOUGH_PROSE = 700  # Characters. With less, an abstract must draw on code, tables and steps too.
_HEADING = re.compile(r"\s*(?:#+ .*|.+\n[-=]{2,}\s*$)")
_LINE_MARKUP = re.compile(r"^[ \t]*(?:(?:#+|[-*+>]|[!?]{3}\+? \w+) |[-=_*|: ]+$|```.*|~~~.*)", re.MULTILINE)


def extract_abstract(sentences: Sequence[str], leads: Collection[int] = (0,)) -> str:
    """The sentences at `leads`, then those that hold most of the section's recurring words."""
    if not sentences:
        return ""
    low, high = ABSTRACT_TOKENS
    chosen: dict[str, int] = {}
    size = 0
    for index in chain(leads, _by_worth(sentences)):
        sentence = " ".join(sentences[index].split())
        if not sentence or sentence in chosen:
            continue
        if size + (cost := count_tokens(f" {sentence}")) < high - 2:  # The first may count more unspaced.
            chosen[sentence] = index
            size += cost
        if size >= _ENOUGH_TOKENS and index not in leads:
            break
    if size < low + 2:  # Too little fitted, or the section itself is short.
        return first_tokens(" ".join(" ".join(sentences).split()), high - 2)
    return " ".join(sorted(chosen, key=chosen.__getitem__))


def runbook_abstract(text: str, sentences: Sequence[Span], blocks: Sequence[Span]) -> str:
    """Each heading with the sentence under it comes first. Markup is left out, and code if possible."""
    broken = breakage(blocks)
    prose = [span for span in sentences if not (broken(span.start + 1) or broken(span.start))]
    pool = prose if sum(end - start for start, end in prose) >= _ENOUGH_PROSE else sentences
    lines: list[str] = []
    titles = []
    for start, end in pool:
        if heading := _HEADING.match(text, start, end):  # Its first sentence may follow without a gap.
            title, rest = heading[0], text[heading.end() : end]
            titles.append(len(lines))
            lines += filter(None, [f"{_plain(title).rstrip(':')}:".lstrip(":"), _plain(rest)])
        elif line := _plain(text[start:end]):
            lines.append(line)
    leads = [index for index in (*titles, 0, *(title + 1 for title in titles)) if index < len(lines)]
    return extract_abstract(lines or [text[start:end] for start, end in sentences], leads)


def _plain(markdown: str) -> str:
    return plain_text(_LINE_MARKUP.sub("", markdown))


def _by_worth(sentences: Sequence[str]) -> list[int]:
    term = _CHARACTER_PAIR if len(_CHARACTER_PAIR.findall(sentences[len(sentences) // 2])) > 1 else _LONG_WORD
    terms = [set(term.findall(sentence.lower())) for sentence in sentences]
    weights = {each: log(count) for each, count in Counter(chain.from_iterable(terms)).items() if count > 1}
    # The constant keeps fragments from winning on density alone.
    worth = [
        sum(map(weights.__getitem__, sorted(own & weights.keys()))) / (len(sentence) + 80)
        for sentence, own in zip(sentences, terms, strict=True)
    ]
    return sorted(range(len(sentences)), key=worth.__getitem__, reverse=True)
