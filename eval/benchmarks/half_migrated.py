"""How well books are found while some are legacy chunks and others are migrated."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li import Library
from alexandria_li.errors import UsageError
from alexandria_li.quotes.verbatim import Phrase
from alexandria_li.types import BookEntry
from eval.benchmarks.legacy_chunks import legacy_points, text_of
from eval.benchmarks.measuring import Figures, command, files_in, passages_added, report
from eval.harness.cache import Cache, CachedEmbedding
from eval.harness.datasets import QUESTIONS
from eval.harness.questions import Question, read_questions
from eval.harness.ranges import GAP

_BUDGET = 2000


class Book(NamedTuple):
    entry: BookEntry
    text: str


class Answer(NamedTuple):
    title: str  # Of the book that has the evidence.
    leads: bool  # The first match is from that book.
    recall: float


def labelled(questions: Iterable[Question], books: Mapping[str, Book]) -> Iterator[tuple[str, Question]]:
    """Each question whose evidence is in one of the books, with that book's title and the evidence written out."""
    for question in questions:
        for title, book in books.items():
            if all(evidence := [_stretch(each, book.text) for each in question.evidence]):
                yield title, replace(question, evidence=tuple(evidence))
                break


def _stretch(evidence: str, text: str) -> str:
    first, gap, last = evidence.partition(GAP)
    rests = [text[opening.start :] for opening in Phrase(first).find_in(text)]
    ends = (
        rest[: closing.end] for rest in rests for closing in islice(Phrase(last if gap else first).find_in(rest), 1)
    )
    return min(ends, key=len, default="")


def shares(titles: Sequence[str], asked_about: Sequence[str]) -> dict[str, list[str]]:
    """The titles that are migrated in each library. Every book is in one of the two halves."""
    order = list(dict.fromkeys([*asked_about, *titles]))
    return {"none": [], "one": order[:1], "half": order[::2], "other half": order[1::2], "all": order}


def fill(library: Library, books: Mapping[str, Book], migrated: Sequence[str]) -> None:
    if migrated:
        passages_added(library.ingest([books[title].entry["source"] for title in migrated]))
    for entry, text in (book for title, book in books.items() if title not in migrated):
        points = legacy_points(entry, text, library.embed_model)
        library.store.create(len(points[0].dense or ()))
        library.store.upsert(points)
    library.store.optimize()


def ask(library: Library, title: str, question: Question) -> Answer:
    found = library.search(question.text, max_context_tokens=_BUDGET)
    leads = bool(found.results) and found.results[0]["book_title"] == title
    return Answer(title, leads, question.recall(found.context))


def compared(answers: Sequence[Answer], reference: Sequence[Answer], titles: Iterable[str]) -> Figures:
    """Per cent for the questions about these books, here and in the reference. Weights are chosen on the even ones."""
    wanted, figures = set(titles), {}
    for name, rows in {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}.items():
        if pairs := [pair for pair in zip(answers[rows], reference[rows], strict=True) if pair[0].title in wanted]:
            figures[name] = {"questions": len(pairs)} | {
                f"{measure}{suffix}": round(100 * mean(getattr(pair[side], measure) for pair in pairs), 1)
                for measure in ("leads", "recall")
                for side, suffix in enumerate(("", "_in_reference"))
            }
    return figures


def measure(files: Sequence[Path], questions: Path, embedder: BaseEmbedding, folder: Path) -> Figures:
    """Legacy books are compared with the library that has none migrated, and migrated books with that which has all."""
    with Library.open(folder / "all", embed_model=embedder) as library:
        passages_added(library.ingest(list(files)))
        books = {entry["book_title"]: Book(entry, text_of(library, entry)) for entry in library.books()}
    if not (asked := list(labelled(read_questions(questions), books))):
        raise UsageError(f"These books hold the evidence for no question in {questions}. Name other books.")
    off_topic, migrated_in = read_questions(QUESTIONS / "off_topic.jsonl"), shares(sorted(books), sorted(dict(asked)))
    answers, refused = {}, {}
    for name, migrated in migrated_in.items():
        with Library.open(folder / name, embed_model=embedder) as library:
            if not library.exists:
                fill(library, books, migrated)
            answers[name] = [ask(library, *each) for each in asked]
            refused[name] = sum(not library.search(each.text).results for each in off_topic)
    return {"off_topic_questions": len(off_topic)} | {
        name: {
            "migrated_titles": migrated,
            "legacy": compared(answers[name], answers["none"], books.keys() - migrated),
            "migrated": compared(answers[name], answers["all"], migrated),
            "off_topic_refused": refused[name],
        }
        for name, migrated in migrated_in.items()
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command("half_migrated", __doc__)
    parser.add_argument("books", type=Path, nargs="+", help="files, or folders of them")
    parser.add_argument("--questions", type=Path, default=QUESTIONS / "classics.jsonl", help="default: %(default)s")
    parser.add_argument("--cache", type=Path, default=Path("build/eval/cache"), help="of vectors; default: %(default)s")
    given = parser.parse_args(arguments)

    def run() -> Figures:
        with closing(Cache(given.cache)) as cache, tempfile.TemporaryDirectory() as folder:
            return measure(files_in(given.books), given.questions, CachedEmbedding(cache=cache), Path(folder))

    report(given.out, run)


if __name__ == "__main__":
    main()
