"""Questions of the whole library as tools. None calls a model, since the agent that uses them is one."""

from collections.abc import Callable
from typing import Annotated, Any

from llama_index.core.schema import QueryBundle
from llama_index.core.tools import FunctionTool
from pydantic import Field

from alexandria_li.answers.essays import gather, read_draft
from alexandria_li.answers.result import result_of
from alexandria_li.answers.survey import add_rows
from alexandria_li.answers.tools import as_tool, changed, describe_place, describe_source, picked
from alexandria_li.limits import MAX_SURVEYED_BOOKS
from alexandria_li.nodes import Payload
from alexandria_li.notices import with_command
from alexandria_li.options import SearchOptions
from alexandria_li.quotes.concordance import concordance
from alexandria_li.retrieval.search import Searcher
from alexandria_li.stores.base import PointStore
from alexandria_li.types import SURVEYED_BOOKS, Claim, QuotationCheck

_TOKENS_FOR_A_ROW = 500
_MOST_CHECKED = 3000  # Characters. Each sentence brings some 2,000 tokens of passages.


class StudyTools:
    """Each method's docstring is what a model is told of it."""

    def __init__(self, store: PointStore, searcher: Callable[[], Searcher], options: SearchOptions) -> None:
        self._store, self._searcher, self._options = store, searcher, options

    def all(self) -> list[FunctionTool]:
        return [as_tool(method) for method in (self.survey, self.concordance, self.check)]

    def survey(
        self,
        question: str,
        books: Annotated[int, Field(ge=1, le=MAX_SURVEYED_BOOKS, description="The most rows.")] = SURVEYED_BOOKS,
        **scope: Any,
    ) -> Payload:
        """Find which books treat a question: a row for each work, best first, with its own best passages.

        Draw each book's stance from its own passages, and drop a book that only brushes the topic.
        """
        options = changed(self._options, survey_books=books, max_context_tokens=_TOKENS_FOR_A_ROW * books, **scope)
        outcome = (searcher := self._searcher()).search(QueryBundle(question), options)
        add_rows(result := result_of(outcome, options), outcome, searcher)
        keys = ("book_id", "book_title", "author", "year", "quotation")
        rows = [picked(row, *keys) | {"sources": list(map(describe_source, row["citations"]))} for row in result.rows]
        return {"rows": rows, "has_more": result.has_more, "warnings": list(map(with_command, result.warnings))}

    def concordance(
        self,
        words: Annotated[str, Field(description="A word or a phrase. One that ends in * takes any ending.")],
        limit: Annotated[int, Field(ge=1, le=200, description="Of the places, and of the books.")] = 20,
        offset: Annotated[int, Field(ge=0, description="Places to pass over.")] = 0,
        **scope: Any,
    ) -> Payload:
        """Count exactly how often words stand in each book, and list the places. One book is counted by chapter."""
        found = concordance(self._store, words, changed(self._options, **scope), limit, offset)
        keys = ["book_id", "book_title", "count", "per_10000_words", *["chapters"] * (len(found.books) == 1)]
        return {
            "total": found.total,
            "total_books": len(found.books),
            "books": [picked(each, *keys) for each in found.books[:limit]],
            "places": list(map(describe_place, found.places)),
            "has_more": found.has_more,
            "warnings": list(map(with_command, found.warnings)),
        }

    def check(
        self,
        text: Annotated[str, Field(max_length=_MOST_CHECKED, description="A few paragraphs of a draft.")],
        **scope: Any,
    ) -> Payload:
        """Check a draft: each quotation is found or corrected, and each claim about a book gets its passages.

        Judge each claim yourself, by those passages alone.
        """
        report = gather(self._searcher(), changed(self._options, **scope), read_draft(text)).report
        return {
            "quotations": list(map(_described_quotation, report.quotations)),
            "claims": list(map(_described_claim, report.claims)),
            "warnings": list(map(with_command, report.warnings)),
        }


def _described_quotation(check: QuotationCheck) -> Payload:
    near = check.get("nearest")
    return picked(check, "text", "status", "label") | ({"nearest": describe_place(near)} if near else {})


def _described_claim(claim: Claim) -> Payload:
    return picked(claim, "text", "status") | {"sources": list(map(describe_source, claim["citations"]))}
