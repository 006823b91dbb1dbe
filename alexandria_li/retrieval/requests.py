"""`Requests`: the searches of one question, in as few round trips as can be."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from alexandria_li.stores.base import PointStore
from alexandria_li.stores.points import Hit, Search

_Key = tuple[bytes, str]


class Requests:
    """Makes no search twice, and sends those that are expected along with the next that is due."""

    def __init__(self, store: PointStore) -> None:
        self._store = store
        self._found: dict[_Key, tuple[int, list[Hit]]] = {}  # With the limit that was asked for.
        self._expected: list[Search] = []

    def expect(self, searches: Callable[[], Iterable[Search]]) -> None:
        """Note searches that may be wanted soon. A wrong guess costs only time, so none is made for a folder."""
        if is_remote(self._store):
            guessed = list(searches())  # Working them out may itself send the earlier ones.
            self._expected += guessed

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        asked = [(_key(each), each) for each in searches]
        if due := self._due(asked):
            expected, self._expected = self._expected, []
            due = self._due([*due.items(), *((_key(each), each) for each in expected)])
            for (key, search), hits in zip(due.items(), self._store.search([*due.values()]), strict=True):
                self._found[key] = search.limit, hits
        return [self._found[key][1][: each.limit] for key, each in asked]

    def _due(self, asked: Iterable[tuple[_Key, Search]]) -> dict[_Key, Search]:
        longest_last = sorted(asked, key=lambda pair: pair[1].limit)
        return {key: each for key, each in longest_last if self._found.get(key, (0,))[0] < each.limit}


def is_remote(store: PointStore) -> bool:
    """Whether each call is a round trip, which it is worth fetching too much to save."""
    return store.folder is None


def _key(search: Search) -> _Key:
    return np.asarray(search.vector).tobytes(), repr((search.where, search.using, search.fields))
