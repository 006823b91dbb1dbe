"""A result as HTML for a notebook. Styles are inline and colours translucent, to suit any theme."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt

from alexandria_li.text.phrases import describe_invalid, footnotes_of, with_table_header
from alexandria_li.types import Citation

if TYPE_CHECKING:
    from alexandria_li.answers.result import RAGResult

_UNFOLDED = 5
_VERDICTS = {"verified": "✓ Verified", "found_elsewhere": "≈ Found elsewhere", "not_found": "✗ Not found"}
_QUIET = "opacity: 0.7"
_NOTE = "border-left: 3px solid #e3b023; padding-left: 0.6em"
_TEXT = "white-space: pre-wrap; max-height: 20em; overflow-y: auto; margin: 0.4em 0 0.8em 1.2em"
_MATCH = "background: #e3b02344; color: inherit"
# Jupyter would typeset whatever lies between two dollar signs.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable(["image", "link", "autolink", "reference"])


def result_html(result: "RAGResult") -> str:
    """The answer, its checks and its sources. Text from a book or a model stays text."""
    sources = [_source(citation, result) for citation in result.citations]
    if tail := sources[_UNFOLDED:]:
        sources[_UNFOLDED:] = [f"<details><summary>{len(tail)} more</summary>{''.join(tail)}</details>"]
    parts = [
        f"<p><b>{escape(result.query)}</b></p>",
        f'<p style="{_QUIET}">{escape(result.searched_for)}</p>',
        _MARKDOWN.render(result.answer or ""),
        *(f'<p style="{_NOTE}">{escape(remark)}</p>' for remark in _remarks(result)),
        *sources,
        f'<p style="{_QUIET}">{escape(result.context_mode.capitalize())}: '
        f"{result.total_context_tokens:,} tokens of context. {escape(result.spent)}</p>",
    ]
    return f'<div class="{_NO_MATHS}" style="max-width: 50em">{"".join(parts)}</div>'


def _remarks(result: "RAGResult") -> Iterator[str]:
    for quotation in result.quotations:
        place = f" in {quotation['label']}" if quotation.get("label") else ""
        yield f"{_VERDICTS[quotation['status']]}{place}: “{quotation['text']}”"
    if result.invalid_citations:
        yield f"✗ No such source. The answer cites {describe_invalid(result.invalid_citations)}."
    yield from filter(None, [result.error, *result.warnings])


def _source(citation: Citation, result: "RAGResult") -> str:
    relevance = "context" if citation["score"] is None else f"relevance {citation['score']:.2f}"
    best = citation["lead"] or next(
        (each["text"].strip() for each in result.results if each["citation"] == citation["number"]), ""
    )
    text = with_table_header(citation["text"], citation)
    before, match, after = text.partition(best) if best else (text, "", "")
    marked = match and f'<mark style="{_MATCH}">{escape(match)}</mark>'
    ending = " [truncated]" if citation["truncated"] else ""
    notes = "".join(f'<p dir="auto" style="{_QUIET}">{escape(each)}</p>' for each in footnotes_of(text, citation))
    return (
        f"<details{' open' if citation['number'] == 1 else ''}>"
        f"<summary><b>[{citation['number']}]</b> {escape(citation['label'])} "
        f'<span style="{_QUIET}">({relevance})</span></summary>'
        f'<div dir="auto" style="{_TEXT}">{escape(before)}{marked}{escape(after)}{ending}</div>'
        f"{notes}</details>"
    )
