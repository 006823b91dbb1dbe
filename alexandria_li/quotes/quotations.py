"""Reading the quotations in an answer, and which sources each is credited to."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from alexandria_li.book import Span
from alexandria_li.quotes.citations import Marker, find_citations, without_code

_PAIRS = ("“”", "„“”", "«»", "»«", "「」", "『』", "＂＂")  # An opening mark, then those that close it.
_NOT_IN_A_WORD = r"(?<![A-Za-z0-9])"
_QUOTED = re.compile(
    "|".join(
        [
            r"^(?P<block>(?:[ ]{0,3}>.*(?:\n|\Z))+)",
            *(rf"{pair[0]}(?:{pair[0]}[^{pair}]*[{pair[1:]}]|[^{pair}])++[{pair[1:]}]" for pair in _PAIRS[:3]),
            *(rf"{pair[0]}[^{pair}]++[{pair[1:]}]" for pair in _PAIRS[3:]),
            rf'{_NOT_IN_A_WORD}["“„”](?=\S)(?:\s"\w[^"\n]*"|[^"“”])+["”]',  # Not the inches of a 6" pipe.
            r"(?<!\w)[‘‚](?=\S)(?:[^‘’\n]|(?<=\w)’(?=\w))++[’‘](?!\w)",
            r"(?<![\w'’])'(?!\d\ds\b|[Tt]is\b|[Tt]was\b)(?=\w)(?:[^'\n]|(?<=\w)'(?=\w))++(?<!\s)'(?!\w)",
        ]
    ),
    re.MULTILINE,
)
_QUOTE_SIGNS = re.compile(r"^[ >]+", re.MULTILINE)
_ATTRIBUTION = re.compile(r"\n[ >]*(?:[—–]|--? ).*\s*\Z")
_OPENING_MARK = re.compile(r"[ >*_]*[\"“„«»「『]")
_NOTHING_BUT_PUNCTUATION = re.compile(r"[\W_]*")
_LEAD_IN = re.compile(r"[:：][\s>]*\W?\Z")  # A colon reaches across a blank line.
_SENTENCE_END = re.compile(r"[.!?][\"”’»*]*\s|[。！？\n]")
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n\s*(?:[-*]|\d+[.)]) ")


class Quotation(NamedTuple):
    text: str
    credited: list[int]  # The numbers of the sources that the answer gives for it.


class Quoted(NamedTuple):
    text: str
    span: Span
    is_block: bool


class _Quoted(NamedTuple):
    start: int
    end: int
    is_block: bool


def read_answer(answer: str) -> tuple[list[Quotation], list[int]]:
    """Its quotations, and every source number that it cites. A marker amid quoted words is one of them."""
    markers, spans = find_citations(answer), []
    for span in _quoted(without_code(answer)):
        for marker in reversed(markers):  # Some models cite before the closing mark.
            if span.start <= marker.start < span.end and _is_bare(answer[marker.end : span.end]):
                span = span._replace(end=marker.start)
        spans.append(span)
    cited = [marker for marker in markers if not any(each.start <= marker.start < each.end for each in spans)]
    quotations = [Quotation(_words_of(span, answer), _credited(span, cited, answer)) for span in spans]
    return quotations, sorted({number for marker in cited for number in marker.numbers})


def quoted_in(text: str) -> list[Quoted]:
    """The quotations of a text that has no numbered sources."""
    return [Quoted(_words_of(each, text), Span(*each[:2]), each.is_block) for each in _quoted(without_code(text))]


def _quoted(text: str, start: int = 0) -> Iterator[_Quoted]:
    while found := _QUOTED.search(text, start):
        start = found.end()
        if not found["block"]:
            yield _Quoted(found.start() + 1, found.end() - 1, is_block=False)
        elif opening := _OPENING_MARK.match(text, found.start()):
            start = opening.end() - 1  # The marks say more exactly what is quoted.
        else:
            attribution = _ATTRIBUTION.search(text, found.start(), found.end())
            yield _Quoted(found.start(), attribution.start() if attribution else found.end(), is_block=True)


def _words_of(span: _Quoted, answer: str) -> str:
    first, *rest = answer[span.start : span.end].split("\n")
    lines = [
        _QUOTE_SIGNS.sub("", first) if span.is_block else first,
        *(_QUOTE_SIGNS.sub("", each) for each in rest),
    ]
    return " ".join(" ".join(lines).split())


def _credited(span: _Quoted, cited: Sequence[Marker], answer: str) -> list[int]:
    """The citation right after it, else the nearest in its sentence, else the nearest in its paragraph."""
    after = next((marker for marker in cited if marker.start >= span.end), None)
    before = next((marker for marker in reversed(cited) if marker.end <= span.start), None)
    if after and _is_bare(gap := answer[span.end : after.start]) and not _PARAGRAPH_END.search(gap):
        return after.numbers
    gaps = [
        *([(after, answer[span.end - 1 : after.start])] if after else []),  # With its own full stop.
        *([(before, _LEAD_IN.sub("", answer[before.end : span.start]))] if before else []),
    ]
    for boundary in (_SENTENCE_END, _PARAGRAPH_END):
        if near := [number for marker, gap in gaps if not boundary.search(gap) for number in marker.numbers]:
            return near
    return []


def _is_bare(text: str) -> bool:
    return _NOTHING_BUT_PUNCTUATION.fullmatch(text) is not None
