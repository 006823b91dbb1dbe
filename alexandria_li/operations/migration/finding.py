"""Which files may hold a legacy book. Names only suggest; the text decides, once a file has been read."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from alexandria_li.book import UNKNOWN_AUTHOR
from alexandria_li.errors import ReadError
from alexandria_li.operations.ingest.sources import Source
from alexandria_li.operations.ingest.worker_process import WorkerProcess
from alexandria_li.readers import SUPPORTED_SUFFIXES, read_book
from alexandria_li.stores.legacy_books import LegacyBook
from alexandria_li.text.names import main_title
from alexandria_li.text.words import words

logger = logging.getLogger(__name__)

_MOST_CANDIDATES = 3
_LEAST_LIKENESS = 0.5
_ARTICLES = frozenset({"the", "a", "an"})


class _Label(NamedTuple):
    """The words by which a file goes."""

    source: Source
    title: set[str]
    main_title: set[str]
    author: set[str]


def find_files(books: Sequence[LegacyBook], sources: Sequence[Source], read_timeout: float) -> list[list[Source]]:
    """For each book, the likeliest files, best first."""
    by_path, by_name = _ByPath(sources), _ByName(_label(source) for source in sources)
    found = [_distinct([*by_path.find(book), *by_name.find(book)]) for book in books]
    if any(book.has_title and not files for book, files in zip(books, found, strict=True)):
        claimed = {source.name for files in found for source in files}
        unclaimed = [source for source in sources if not source.calibre_uuid and source.name not in claimed]
        by_content = _ByName(_own_labels(unclaimed, read_timeout))
        found = [files or _distinct(by_content.find(book)) for book, files in zip(books, found, strict=True)]
    return found


class _ByPath:
    """By what the old program recorded. The books may have moved since, even from Windows."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._at = {str(file): source for source in sources for file in source.files}
        self._called: defaultdict[str, list[Source]] = defaultdict(list)
        for path, source in self._at.items():
            self._called[Path(path).name].append(source)
        self._numbered = {str(each.metadata["calibre_id"]): each for each in sources if each.calibre_uuid}

    def find(self, book: LegacyBook) -> list[Source]:
        found = []
        if book.path and Path(book.path).suffix.lower() in SUPPORTED_SUFFIXES:
            if Path(book.path).is_absolute() and os.path.isfile(book.path):  # noqa: PTH113 (never raises)
                file = Path(book.path).resolve()
                found.append(self._at.get(str(file)) or Source((file,)))
            namesakes = self._called.get(PureWindowsPath(book.path).name, [])
            found += namesakes if len(namesakes) == 1 else []
        return found + ([numbered] if (numbered := self._numbered.get(str(book.noted("calibre_id")))) else [])


class _ByName:
    def __init__(self, labels: Iterable[_Label]) -> None:
        self._with_word: defaultdict[str, list[_Label]] = defaultdict(list)
        for label in labels:
            for word in label.title | label.author:
                self._with_word[word].append(label)

    def find(self, book: LegacyBook) -> list[Source]:
        title = book.name if book.has_title else ""
        whole, needed = _words(title), _words(main_title(title) or title)
        author = _words(book.book.author) if book.has_author else set()

        def fits(label: _Label) -> bool:
            is_by_another = author and label.author and not any(len(each) > 1 for each in author & label.author)
            likeness = len(label.main_title & (whole | author)) / max(len(label.main_title), 1)
            is_alike = likeness >= _LEAST_LIKENESS and needed <= label.title | label.author
            return is_alike and not (is_by_another and author != label.author)

        rarest = min((self._with_word.get(word, []) for word in needed), key=len, default=[])
        ranked = sorted(filter(fits, rarest), key=lambda label: len((label.title ^ whole) - author))
        return [label.source for label in ranked]


def _label(source: Source, title: str | None = None, author: str | None = None) -> _Label:
    title = title or source.metadata.get("book_title") or source.files[0].stem
    author = author or source.metadata.get("author") or UNKNOWN_AUTHOR
    known_author = set() if author == UNKNOWN_AUTHOR else _words(author)
    return _Label(source, _words(title), _words(main_title(title) or title), known_author)


def _own_labels(sources: Sequence[Source], read_timeout: float) -> list[_Label]:
    """A file called pg4363.epub tells its title only when it is read."""
    if sources:
        logger.info("Looking for the remaining titles inside %d files", len(sources))
    labels = []
    with closing(WorkerProcess(read_book, read_timeout)) as reader:
        for source in sources:
            with suppress(ReadError):
                book = reader.run(source.files[0], source.files[0])
                labels.append(_label(source, book.title, book.author))
    return labels


def _words(name: str) -> set[str]:
    found = set(words(re.sub(r"['’]", "", name.replace("_", " "))))
    return found - _ARTICLES or found


def _distinct(sources: Iterable[Source]) -> list[Source]:
    return list({source.name: source for source in sources}.values())[:_MOST_CANDIDATES]
