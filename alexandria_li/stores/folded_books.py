"""Each book's folded text, kept in a file once it has been read, so that a whole library is scanned in a moment.

A keyword index cannot give exact counts: it has stems and no stop words, and tells "café" from "cafe". The files are
only a cache, and one that is missing, damaged or out of date is made again.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

import zstandard

from alexandria_li.errors import StoreError
from alexandria_li.nodes import Chapter, ManifestEntry, stable_id
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.beside import file_beside
from alexandria_li.stores.files import replacing
from alexandria_li.stores.texts import read_chapters
from alexandria_li.text.folding import count_folded_words, folded

_FOLDING = 1  # Raise it when `folded` changes.


class FoldedBook(NamedTuple):
    """The lists have an item for each chapter."""

    text: bytes  # A zero, which no pattern crosses, follows each chapter.
    word_count: int
    starts: Sequence[int]
    indexes: Sequence[int]
    breadcrumbs: Sequence[Sequence[str]]

    @classmethod
    def of(cls, chapters: Sequence[Chapter]) -> Self:
        texts = [folded(each.text) + b"\0" for each in chapters]
        return cls(
            text := b"".join(texts),
            count_folded_words(text),
            [0, *accumulate(map(len, texts))][:-1],
            [each.chapter_index for each in chapters],
            [each.breadcrumbs or [each.chapter_title] for each in chapters],
        )


class FoldedBooks:
    def __init__(self, store: PointStore) -> None:
        self._store, self._folder = store, file_beside(store, "words")

    def get(self, entry: ManifestEntry) -> FoldedBook:
        file, version = self._file(entry.book.id), [_FOLDING, entry.book.revision, entry.passage_count]
        with suppress(OSError, ValueError, zstandard.ZstdError):
            label, _, text = zstandard.decompress(file.read_bytes()).partition(b"\n")
            if (fields := json.loads(label))[0] == version:
                return FoldedBook(text, *fields[1:])
        book = FoldedBook.of(chapters := read_chapters(self._store, entry))
        if sum(each.passage_count for each in chapters) == entry.passage_count:  # Or it is being replaced.
            content = b"\n".join([json.dumps([version, *book[1:]]).encode(), book.text])
            with suppress(StoreError), replacing(file) as stream:  # The library may be read-only.
                stream.write(zstandard.ZstdCompressor(write_checksum=True).compress(content))
        return book

    def forget(self, book_id: str) -> None:
        _delete([self._file(book_id)])

    def keep_only(self, entries: Mapping[str, ManifestEntry]) -> None:
        """Another machine may have removed books from a server."""
        _delete(set(self._folder.glob("*.zst")) - set(map(self._file, entries)))

    def _file(self, book_id: str) -> Path:
        return self._folder / f"{stable_id(book_id)}.zst"


def _delete(files: Iterable[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
