"""How well a passage, or its book, is found among hundreds of books, beside flat searches of the same passages."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from zlib import crc32

import bm25s
import numpy as np
import Stemmer
from numpy.typing import NDArray

from alexandria_li import Library
from alexandria_li.errors import UsageError
from alexandria_li.evaluation.recall import evidence_recall
from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import Level
from alexandria_li.quotes.verbatim import Phrase
from alexandria_li.stores.filters import all_of, at_level, equals
from alexandria_li.text.names import work_key
from alexandria_li.types import SURVEYED_BOOKS
from eval.benchmarks.measuring import Figures, command, report
from eval.harness.datasets import QUESTIONS
from eval.harness.ranges import GAP

LABELS = QUESTIONS / "large_library.jsonl"
BUDGET = 2000
GROUPS = {"idea": "open", "scene": "open", "author": "named", "title": "named", "character": "named"}

_NUMBER = re.compile(r"pg(\d+)")  # In the name of a file from Project Gutenberg.
_FIRST_SOURCES, _FOUND = 3, 0.5  # The second is a share of the evidence.
_EVERY_HINTED = 4

Work = tuple[str, str]


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    sides: Sequence[frozenset[Work]] = ()  # The works that answer it. Only a comparison has several sets.
    evidence: str = ""
    is_held_out: bool = True  # From fitting. All questions on one work are alike in this.


class Answer(NamedTuple):
    works: Sequence[Work]  # Of the sources, in order.
    context: str


def questions_for(library: Library, path: Path = LABELS) -> Iterator[Question]:
    """Those that are off topic or whose books it has, with their evidence written out."""
    books = {int(found[1]): each for each in library.books() if (found := _NUMBER.search(Path(each["source"]).name))}
    for line in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        held = [[books[number] for number in side if number in books] for side in line.get("books", ())]
        if all(held):
            sides = [frozenset(work_key(each["book_title"], each["author"]) for each in side) for side in held]
            evidence = _stretch(library, held[0][0]["book_id"], line["evidence"]) if "evidence" in line else ""
            key = min(sides[0])[0] if evidence else line["question"]
            yield Question(line["kind"], line["question"], sides, evidence, is_held_out(key))


def is_held_out(key: str) -> bool:
    return bool(crc32(key.encode()) % 2)


def _stretch(library: Library, book_id: str, evidence: str) -> str:
    first, _, last = (Phrase(each) for each in evidence.partition(f" {GAP} "))
    passages = library.store.scroll(all_of(equals("book_id", book_id), at_level(Level.PASSAGE)), ("text",))
    word = max(re.findall("[A-Za-z]+", evidence), key=len)
    texts = (text for each in passages if word in (text := each.payload["text"]))
    rests = (text[opening.start :] for text in texts for opening in first.find_in(text))
    if stretches := [rest[: closing.end] for rest in rests for closing in islice(last.find_in(rest), 1)]:
        return str(min(stretches, key=len))
    return evidence.replace(GAP, "")  # It has been cut in another place, and these few words must do.


class Flat:
    """The library's passages with no hierarchy, searched exactly."""

    def __init__(self, library: Library) -> None:
        self._embedder, self._stemmer = library.embed_model, Stemmer.Stemmer("english")
        self._texts, self._works, vectors = list[str](), list[Work](), []
        for point in library.store.scroll(at_level(Level.PASSAGE), ("text", "book_title", "author"), vectors=True):
            self._texts.append(point.payload["text"])
            self._works.append(work_key(point.payload["book_title"], point.payload["author"]))
            vectors += [] if point.dense is None else [np.array(point.dense, "f")]
        self._vectors, self.is_embedded = np.array(vectors), len(vectors) == len(self._texts)

    def bm25(self, question: Question) -> Answer:
        return self._filled(self._by_keywords(question.text))

    def hybrid(self, question: Question) -> Answer:
        return self._filled(self._by_both(question.text))

    def first_works(self, question: Question) -> Answer:
        """As many as a survey has, by their best passages."""
        scores = (self._by_both if self.is_embedded else self._by_keywords)(question.text)
        return Answer(list(dict.fromkeys(self._works[row] for row in np.argsort(-scores)))[:SURVEYED_BOOKS], "")

    def _by_both(self, text: str) -> NDArray[np.float32]:
        """The sum of the two standardised scores."""
        both = self._by_keywords(text), self._vectors @ np.array(self._embedder.get_query_embedding(text), "f")
        return np.asarray(np.sum([(each - each.mean()) / (each.std() or 1) for each in both], axis=0))

    def _by_keywords(self, text: str) -> NDArray[np.float32]:
        (terms,) = bm25s.tokenize(
            [text], stopwords="en_plus", stemmer=self._stemmer, return_ids=False, show_progress=False
        )
        return np.asarray(self._index.get_scores(terms) if terms else np.zeros(len(self._texts)))

    @cached_property
    def _index(self) -> bm25s.BM25:
        index, terms = (
            bm25s.BM25(k1=1.2),
            bm25s.tokenize(self._texts, stopwords="en_plus", stemmer=self._stemmer, show_progress=False),
        )
        index.index(terms, show_progress=False)
        return index

    def _filled(self, scores: NDArray[np.float32]) -> Answer:
        taken, tokens = [], 0
        for row in np.argsort(-scores):
            if (tokens := tokens + count_tokens(self._texts[row])) > BUDGET:
                break
            taken.append(row)
        return Answer([self._works[row] for row in taken], "\n\n".join(self._texts[row] for row in taken))


def search(library: Library, question: Question, *, is_hinted: bool = False) -> Answer:
    found = library.search(question.text, max_context_tokens=BUDGET, hints=[question.evidence] if is_hinted else [])
    return Answer([work_key(each["book_title"] or "", each["author"] or "") for each in found.citations], found.context)


def survey(library: Library, question: Question) -> Answer:
    rows = library.survey(question.text, dry_run=True).rows
    return Answer([work_key(each["book_title"] or "", each["author"] or "") for each in rows], "")


def scores(question: Question, answer: Answer) -> Mapping[str, float]:
    found, sides = {"refused": float(not answer.works)}, question.sides
    if question.kind == "which_books":
        found["expected_books"] = len(sides[0] & {*answer.works}) / len(sides[0])
    elif question.kind == "comparison":
        found["every_side"] = all(not side.isdisjoint(answer.works) for side in sides)
    elif sides:
        found["book"] = not sides[0].isdisjoint(answer.works[:_FIRST_SOURCES])
    if question.evidence:
        found["passage"] = evidence_recall([question.evidence], answer.context) >= _FOUND
    return found


def run(questions: Sequence[Question], answer: Callable[[Question], Answer]) -> Figures:
    """Per cent, by group."""

    def group_of(question: Question) -> str:
        return GROUPS.get(question.kind, question.kind)

    figures, started = {}, time.process_time()
    for group, own in groupby(sorted(questions, key=group_of), key=group_of):
        columns = defaultdict(list)
        for question in own:
            for name, value in scores(question, answer(question)).items():
                columns[name].append(value)
        figures[group] = {"questions": len(columns["refused"])} | {
            name: round(100 * mean(each), 1) for name, each in columns.items()
        }
    return figures | {"cpu_seconds_each": round((time.process_time() - started) / max(len(questions), 1), 3)}


def measure(library: Library, questions: Sequence[Question], *, with_peers: bool = True) -> Figures:
    hinted = [each for each in questions if GROUPS.get(each.kind) == "open"][::_EVERY_HINTED]
    figures = {
        "books": len(library.books()),
        "alexandria": run(questions, lambda each: search(library, each)),
        "alexandria_with_hints": run(hinted, lambda each: search(library, each, is_hinted=True)),
        "survey": run(of_books := [each for each in questions if each.kind == "which_books"], partial(survey, library)),
    }
    if with_peers:
        figures["flat_bm25"] = run(questions, (flat := Flat(library)).bm25)
        figures["flat_survey"] = run(of_books, flat.first_works)
        figures |= {"flat_hybrid": run(questions, flat.hybrid)} if flat.is_embedded else {}
    return figures


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("large_library", __doc__)
    parser.add_argument("library", help="of books from Project Gutenberg, under their own file names")
    parser.add_argument("--questions", type=Path, default=LABELS, help="default: %(default)s")
    parser.add_argument("--all", action="store_true", help="also ask those that the ranking was fitted to")
    parser.add_argument("--no-peers", action="store_true", help="leave out the flat searches")
    given = parser.parse_args(arguments)

    def measured() -> Figures:
        with Library.open(given.library) as library:
            questions = [each for each in questions_for(library, given.questions) if given.all or each.is_held_out]
            if not any(each.sides for each in questions):
                raise UsageError(
                    f"{given.library} has no book that {given.questions} asks about. Name another library."
                )
            return measure(library, questions, with_peers=not given.no_peers)

    report(given.out, measured)


if __name__ == "__main__":
    main()
