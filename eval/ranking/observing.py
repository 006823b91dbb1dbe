"""What a search knows when it ranks a labelled question, with what it should have found."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from llama_index.core.schema import QueryBundle

from alexandria_li import Library
from alexandria_li.evaluation.recall import evidence_recall
from alexandria_li.nodes import Node
from alexandria_li.notices import collecting
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.ranking import Ranker
from alexandria_li.retrieval.relevance import Signs
from alexandria_li.retrieval.search import Searcher, candidate_count
from alexandria_li.retrieval.voting import Ballot, Votes
from alexandria_li.retrieval.works import WorkRanker
from alexandria_li.text.names import work_key
from alexandria_li.types import SURVEYED_BOOKS
from eval.benchmarks import large_library
from eval.benchmarks.large_library import BUDGET, is_held_out
from eval.harness.questions import Dataset, Question

_LEAST_EVIDENCE = 0.15  # A passage with a smaller share has only a stock phrase of it.


@dataclass(frozen=True)
class Observation:
    question: str
    ballot: Ballot
    worth: Votes  # Of each passage of the ballot.
    signs: Signs
    is_named: bool  # Such a question is never refused.
    is_off_topic: bool


@dataclass(frozen=True)
class SurveyObservation:
    features: Mapping[str, Votes]
    worth: Votes  # Of each book.


def surveys_of(library: Library) -> Iterator[SurveyObservation]:
    searcher, options = Searcher(library.store, library.embed_model), SearchOptions(survey_books=SURVEYED_BOOKS)
    for question in large_library.questions_for(library):
        if question.kind == "which_books" and not question.is_held_out:
            with collecting():
                index = searcher.index(query := QueryBundle(question.text), options)
                for part in searcher.plan(index, query, options).parts:
                    ranker = WorkRanker(index, options, part)
                    worth = [work_key(book.title, book.author) in question.sides[0] for book in ranker.books]
                    yield from [SurveyObservation(ranker.features, np.array(worth, float))] * any(worth)


def of_a_large_library(library: Library) -> Iterator[Observation]:
    for question in (each for each in large_library.questions_for(library) if not each.is_held_out):
        yield from _observe(library, question.text, None, partial(_worth, question) if question.sides else None)


def of_a_dataset(
    library: Library, dataset: Dataset, book_of: Callable[[Question], str | None]
) -> Iterator[Observation]:
    """The half that is not held out. A question goes with the file that it is asked of, if there is one."""
    for question in dataset.questions:
        if not is_held_out(question.document.name if question.document else question.text):
            yield from _observe(library, question.text, book_of(question), partial(_recall, question))
    for question in (each for each in dataset.off_topic if not is_held_out(each.text)):
        yield from _observe(library, question.text, None, None)


def _recall(question: Question, node: Node) -> float:
    return question.recall(node.text)


def _worth(question: large_library.Question, node: Node) -> float:
    """Where only the books are labelled, any passage of theirs will do."""
    if question.evidence:
        return evidence_recall([question.evidence], node.text)
    return any(work_key(node.book.title, node.book.author) in side for side in question.sides)


def _observe(
    library: Library, text: str, book: str | None, worth: Callable[[Node], float] | None
) -> Iterable[Observation]:
    """Nothing, unless the question is one search for passages."""
    searcher, options = (
        Searcher(library.store, library.embed_model),
        SearchOptions(book=book, max_context_tokens=BUDGET),
    )
    with collecting(), library.store.session():
        index = searcher.index(query := QueryBundle(text), options)
        parts = searcher.plan(index, query, options).parts
        if len(parts) != 1 or parts[0].kind is not Kind.PASSAGES:
            return []
        ranker = Ranker(index.bounded(parts[0].bounds), options, parts[0], candidate_count(options))
        if not (ballot := ranker.ranking.ballot):
            return []
        nodes = library.store.nodes(ballot.ids)
        worths = np.array([worth(nodes[each]) if worth else 0.0 for each in ballot.ids], float)
        return [
            Observation(
                text, ballot, worths * (worths >= _LEAST_EVIDENCE), ranker.signs(), parts[0].is_named, not worth
            )
        ]
