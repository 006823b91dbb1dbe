"""Running Alexandria over a data set, through its public API alone."""

import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from llama_index.core.base.embeddings.base import BaseEmbedding

import alexandria_li
from alexandria_li import Library, RAGResult
from alexandria_li.errors import AlexandriaError, ReadError, UsageError
from alexandria_li.models.tokens import count_tokens
from alexandria_li.settings import AlexandriaSettings
from eval.harness.cache import Cache, digest
from eval.harness.cached_llm import CachedLLM
from eval.harness.outcomes import Outcome
from eval.harness.questions import Dataset, Question
from eval.harness.systems import Options

logger = logging.getLogger(__name__)

_INDEXING_CODE = (
    "nodes.py",
    "codec.py",
    "text/*.py",
    "readers/**/*.py",
    "parsers/*.py",
    "stores/*.py",
    "operations/ingest/*.py",
)
_INDEXING_SETTINGS = ("chapter_", "parent_", "hierarchy_enabled", "alexandria_index", "alexandria_passage")


class LibraryRunner:
    def __init__(self, library: Library, llm: CachedLLM | None = None) -> None:
        self.library, self._llm = library, llm

    @cached_property
    def _book_ids(self) -> dict[Path, str]:
        """The id of each book, by the file that it came from."""
        return {Path(entry["source"]): entry["book_id"] for entry in self.library.books()}

    def book_of(self, question: Question) -> str | None:
        """The id of the one book to search, if not the whole library."""
        return self._book_ids[question.document] if question.document else None

    def texts(self) -> dict[Path, str]:
        """Each book's text as it is stored, since its file may have changed or be on another machine."""
        return {
            source: "\n\n".join(self.library.node(each["id"])["full_text"] for each in self.library.chapters(book))
            for source, book in self._book_ids.items()
        }

    def run(self, options: Options, question: Question, budget: int) -> Outcome:
        started = self._clock()
        result = self.library.search(question.text, **self._arguments(options, question, budget))
        seconds = self._clock() - started
        if (tokens := count_tokens(result.context)) > budget:
            raise AlexandriaError(f"{question.text!r} got {tokens} tokens of {budget}. Report this as a bug.")
        return Outcome(
            recall=question.recall(result.context),
            tokens=tokens,
            seconds=seconds,
            refused=not result.results,
            used_parents=result.hierarchy_stats["parents_fetched"] > 0,
            warnings=tuple(result.warnings) if result.results else (),
        )

    def refuses(self, options: Options, question: Question, budget: int) -> bool:
        return not self.library.search(question.text, **self._arguments(options, question, budget)).results

    def ask(self, options: Options, question: Question, budget: int) -> RAGResult:
        return self.library.ask(question.text, **self._arguments(options, question, budget))

    def _arguments(self, options: Options, question: Question, budget: int) -> dict[str, Any]:
        hints = {"hints": list(question.hints)} if options.get("hints") is True else {}
        return {**options, **hints, "max_context_tokens": budget, "book": self.book_of(question)}

    def _clock(self) -> float:
        """A reply from the cache costs what it first cost, so a stage that calls a model never looks free."""
        return time.perf_counter() + (self._llm.seconds_saved if self._llm else 0)


@contextmanager
def open_runner(
    dataset: Dataset, cache: Cache, embedder: BaseEmbedding, llm: CachedLLM | None, keep_index: bool = False
) -> Iterator[LibraryRunner]:
    """Open a user's own library as it is, or else the cached library of the data set's files.

    That one is built again whenever the code or the settings that shape an index have changed, since a
    stale index would report the old figures for the new code. `keep_index` skips this check.
    """
    if dataset.library:
        with Library.open(dataset.library, embed_model=embedder, llm=llm) as library:
            if not (library.exists and library.books()):
                raise UsageError(f"The library {dataset.library} has no books. Check --library, or ingest some.")
            yield LibraryRunner(library, llm)
        return

    folder = cache.folder / "libraries" / f"{dataset.files[0].parent.name}-{digest(dataset.files)[:8]}"
    folder.parent.mkdir(exist_ok=True)
    stamp, fingerprint = folder.with_suffix(".stamp"), _indexing_fingerprint()
    with _exclusive(folder):
        if not stamp.exists() or not (keep_index or stamp.read_text() == fingerprint):
            logger.info("Building the library for %s", dataset.name)
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
        with Library.open(folder, embed_model=embedder, llm=llm) as library:
            for failure in library.ingest(list(dataset.files)).failed:
                raise ReadError(failure["path"], failure["reason"])
            if not stamp.exists():
                stamp.write_text(fingerprint)
            yield LibraryRunner(library, llm)


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    """No run may rebuild a library while another is measuring it."""
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        logger.info("Waiting for another run to finish with %s", folder)
        held = lock.acquire()
    with held:
        yield


def _indexing_fingerprint() -> str:
    package = Path(alexandria_li.__file__).parent
    code = [path.read_bytes() for pattern in _INDEXING_CODE for path in sorted(package.glob(pattern))]
    settings = {name: value for name, value in AlexandriaSettings() if name.startswith(_INDEXING_SETTINGS)}
    return digest(code, settings)
