"""Checking a reader's own draft: whose book each sentence speaks of, and what that book says."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from llama_index.core.schema import QueryBundle

from alexandria_li.answers.checks import verdict_on
from alexandria_li.answers.claims import NO_JUDGE, Look, Sentence, Verdicts, claim_at, sentences_of
from alexandria_li.errors import UsageError
from alexandria_li.limits import MAX_DRAFT_CHARACTERS, MAX_QUESTION_CHARACTERS
from alexandria_li.models.batch import Batch
from alexandria_li.models.usage import Usage
from alexandria_li.nodes import BookInfo
from alexandria_li.notices import Notice, NoticeReport, collecting, warn
from alexandria_li.options import Scope, SearchOptions
from alexandria_li.quotes.places import near_places, places_of
from alexandria_li.quotes.quotations import Quoted, quoted_in
from alexandria_li.quotes.verbatim import readings_of
from alexandria_li.readers import read_book
from alexandria_li.retrieval.bounds import Bound
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.retrieval.planning.asking import remark_on_names, seeks_something
from alexandria_li.retrieval.planning.names import Mention, find_mentions, without
from alexandria_li.retrieval.planning.parts import part_for
from alexandria_li.retrieval.search import Searcher, empty_library
from alexandria_li.stores.lookup import empty_filters
from alexandria_li.text.names import title_forms
from alexandria_li.text.phrases import in_words
from alexandria_li.text.words import count_words
from alexandria_li.types import Citation, Claim, QuotationCheck, UsageReport

OnSentences = Callable[[int, int], None]  # Is told how many are done, and of how many.

_FOR_A_CLAIM = {"context_mode": "precise", "limit": 20, "max_context_tokens": 4500, "summaries": False}
_ELSEWHERE = 4  # Passages from other books than those that a sentence credits.
_MOST_SIDES = 3
_SHORTEST_UNCREDITED = 3  # Words. Fewer in quotation marks are as a rule a term, and nobody's own.
_OF_THE_LIBRARY = ("awaits_vectors", "legacy_book", "upkeep")  # Other notices concern one search alone.


@dataclass
class CheckReport:
    """How true a draft is to the books.

    Attributes:
        text: The draft as it was read. A claim's `start` and `end`, and a quotation's `span`, count in this.
        quotations: The verdict on each quotation.
        claims: Each sentence that says something of a book, with its passages and its `status`.
        estimate: What a model's verdicts were expected to cost.
        usage: What they did cost.
        notices: What could not be checked, and why. `warnings` has their texts.
    """

    text: str = field(repr=False)
    quotations: list[QuotationCheck] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list, repr=False)
    estimate: UsageReport | None = None
    usage: UsageReport = field(default_factory=lambda: Usage().report())
    warnings: list[str] = field(default_factory=list)
    notices: list[NoticeReport] = field(default_factory=list)

    @property
    def has_faults(self) -> bool:
        """Whether a quotation is wrong or is another book's, or a claim is contradicted."""
        is_misquoted = any(each["status"] != "verified" for each in self.quotations)
        return is_misquoted or any(each["status"] == "contradicted" for each in self.claims)

    @property
    def spent(self) -> str:
        """The usage as a line of text, which is empty if no model was called."""
        return in_words(self.usage)

    def warn(self, *notices: Notice) -> None:
        self.warnings += notices
        self.notices += (each.report() for each in notices)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "has_faults": self.has_faults}


class Gathered(NamedTuple):
    report: CheckReport
    looks: Mapping[int, Look]  # By each claim's start.


class _Credit(NamedTuple):
    """Whose books a sentence speaks of."""

    sides: Sequence[tuple[BookInfo, ...]] = ()
    paragraph: int = -1  # The one that names them.

    @property
    def books(self) -> tuple[BookInfo, ...]:
        return tuple(book for side in self.sides for book in side)


def read_draft(draft: str | Path) -> str:
    text = read_book(draft).text if isinstance(draft, Path) else draft
    if not isinstance(text, str) or not text.strip():
        raise UsageError("The draft is empty. Give its text, or its file as a Path.")
    if len(text) > MAX_DRAFT_CHARACTERS:
        raise UsageError(
            f"The draft has {len(text):,} characters, and the limit is {MAX_DRAFT_CHARACTERS:,}. Check it in parts."
        )
    return text.encode(errors="replace").decode()


def gather(searcher: Searcher, scope: Scope, text: str, on_progress: OnSentences | None = None) -> Gathered:
    """The draft's quotations with their verdicts, and its claims with their passages."""
    report, credit, looks = CheckReport(text), _Credit(), dict[int, Look]()
    options = SearchOptions(**{name: getattr(scope, name) for name in Scope.model_fields}, **_FOR_A_CLAIM)
    if searcher.store.dimension is None:
        raise UsageError(empty_library(searcher.store.location))
    sentences, quotations = list(sentences_of(text)), quoted_in(text)
    with collecting() as notices:
        for done, sentence in enumerate(sentences, 1):
            words = unicodedata.normalize("NFC", " ".join(text[slice(*sentence.span)].split()))[
                :MAX_QUESTION_CHARACTERS
            ]
            if not (index := searcher.index(QueryBundle(words), options)).books:
                raise UsageError(next(empty_filters(index.catalogue, options), "No book is in scope. Add some first."))
            search = _Search(searcher, index, options, words, find_mentions(index, words))
            own = [each for each in quotations if sentence.span.start <= each.span.start < sentence.span.end]
            credit = search.credit(sentence, own) or credit
            report.quotations += filter(None, (search.quotation(each, credit, sentence) for each in own))
            if sentence.is_statement and (sources := search.sources(credit, sentence)) is not None:
                report.claims.append(claim_at(text, sentence.span, sources))
                looks[sentence.span.start] = partial(search.sources, credit, sentence)
            if on_progress:
                on_progress(done, len(sentences))
    report.warn(*notices)
    return Gathered(report, looks)


async def judge(gathered: Gathered, batch: Batch | None, *, dry_run: bool) -> CheckReport:
    report = gathered.report
    verdicts = Verdicts(report.text, report.claims, gathered.looks)
    if batch is None:
        if report.claims:
            report.warn(NO_JUDGE)
        return report
    report.estimate = verdicts.expected(batch.llm).report()
    if not dry_run:
        report.warn(*await verdicts.take(batch))
        report.usage = batch.usage.report()
    return report


@dataclass
class _Search:
    """For one sentence. It is not parsed as a question would be, or "except Plato" would leave Plato out."""

    searcher: Searcher
    index: Index
    options: SearchOptions
    words: str
    mentions: Sequence[Mention]

    def credit(self, sentence: Sentence, quotations: Sequence[Quoted]) -> _Credit | None:
        """The books that it names. A name inside a quotation is the quoted author's concern."""
        inside = [each.text for each in quotations if not self._is_a_title(each)]
        named = [each for each in self.mentions if each.is_catalogued and not any(each.text in one for one in inside)]
        sides = list(_sides(named))[:_MOST_SIDES]
        return _Credit(sides, sentence.paragraph) if sides else None

    def sources(self, credit: _Credit, sentence: Sentence, hints: Sequence[str] = ()) -> list[Citation] | None:
        """The passages that bear on it, or None if it is about no book."""
        if not seeks_something(self.words, self.mentions):
            return None
        index, options = self.index, self.options
        if credit.paragraph == sentence.paragraph:
            pointing = [replace(each, is_source=True) if each.role == "author" else each for each in self.mentions]
            parts = [part_for(index, options, self.words, pointing, given=side) for side in credit.sides]
        else:
            remark_on_names(index, self.words, self.mentions)
            parts = [part_for(index, options, self.words, self.mentions, near=credit.books)]
        own, searched = self._found(parts, hints, options), tuple(book for part in parts for book in part.books)
        if not (searched and own):
            return own or None
        # The writer may have taken one author for another, and so may we.
        bare = without(self.words, [each for each in self.mentions if each.role == "author" or each.is_source])
        elsewhere = Part(self.words, bare, bare, bounds=(Bound(searched),))
        others = self._found([elsewhere], hints, options.model_copy(update={"limit": _ELSEWHERE}))
        return [*own, *(each | {"number": len(own) + each["number"]} for each in others)]

    def quotation(self, quoted: Quoted, credit: _Credit, sentence: Sentence) -> QuotationCheck | None:
        index, bounds = self.index, self.searcher.bounds
        # A block quotation is introduced by the paragraph before it.
        is_credited = sentence.paragraph - credit.paragraph <= quoted.is_block and bool(credit.sides)
        phrases = readings_of(quoted.text)
        is_a_term = count_words(quoted.text) < _SHORTEST_UNCREDITED and not is_credited
        if not phrases or is_a_term or self._is_a_title(quoted):
            return None
        scopes = [index.within(credit.books), index.where] if credit.sides else [index.where]
        for where in scopes:
            for place in (each for phrase in phrases for each in places_of(index.store, phrase, where, bounds, None)):
                status: Any = "found_elsewhere" if is_credited and where is index.where else "verified"
                return verdict_on(quoted.text, status, None, place) | {"span": list(quoted.span)}
        near = (near_places(index.store, index.embed_model, quoted.text, where, bounds) for where in scopes)
        nearest = next((places[0] for places in near if places), None)
        return verdict_on(quoted.text, "not_found", None, {}) | {"span": list(quoted.span), "nearest": nearest}

    def _is_a_title(self, quoted: Quoted) -> bool:
        return bool(self.index.catalogue.called(title_forms(quoted.text)[:1]))

    def _found(self, parts: Sequence[Part], hints: Sequence[str], options: SearchOptions) -> list[Citation]:
        query = QueryBundle(self.words, embedding=self.index.embed(self.words).tolist())
        outcome = self.searcher.search(
            query, options, given=Plan(self.words, tuple(replace(each, hints=tuple(hints)) for each in parts))
        )
        warn(*(each for each in outcome.warnings if each.code in _OF_THE_LIBRARY))
        best = {each["citation"]: each["text"].strip() for each in reversed(outcome.expansion.results)}
        for source in outcome.expansion.citations:
            source["lead"] = best.get(source["number"], "")
        return outcome.expansion.citations


def _sides(mentions: Sequence[Mention]) -> Iterator[tuple[BookInfo, ...]]:
    """Each title's books, and each author's unless one of theirs is named."""
    titles = [each for each in mentions if each.role == "title"]
    authors = [each for each in mentions if each.role == "author"]
    for title in titles:
        theirs = [book for book in title.books if any(book.id in each.book_ids for each in authors)]
        yield tuple(theirs) or title.books
    yield from (each.books for each in authors if all(each.book_ids.isdisjoint(title.book_ids) for title in titles))
