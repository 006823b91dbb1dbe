"""The books that questions have concerned while they awaited their vectors, so that `embed` takes them first.

It is a file of ids, since a question must not wait for the library's write lock. Losing it costs only the order.
"""

from collections.abc import Sequence
from contextlib import suppress

from alexandria_li.stores.base import PointStore
from alexandria_li.stores.beside import file_beside

_SUFFIX = "asked.txt"


def note_asked(store: PointStore, book_ids: Sequence[str]) -> None:
    """The books of one question, the most wanted first."""
    with suppress(OSError):  # The library may be read-only.
        (file := file_beside(store, _SUFFIX)).parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as stream:
            stream.write("".join(f"{book_id}\n" for book_id in reversed(book_ids)))


def asked_about(store: PointStore) -> list[str]:
    """The latest question's books first."""
    with suppress(OSError):
        return file_beside(store, _SUFFIX).read_text(encoding="utf-8", errors="replace").splitlines()[::-1]
    return []


def forget_asked(store: PointStore) -> None:
    with suppress(OSError):
        file_beside(store, _SUFFIX).unlink()
