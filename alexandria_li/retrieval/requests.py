"""`Requests`: what one question asks of the store, in as few round trips as can be."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from alexandria_li.errors import StoreError
from alexandria_li.nodes import Node
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.points import Hit, Keywords, Search
from alexandria_li.stores.texts import fetch_chapters

_Key = tuple[bytes, str]


class Requests:
    """Asks for nothing twice, and sends what is expected along with the next request of its kind."""

    def __init__(self, store: PointStore) -> None:
        self.store = store
        self._found: dict[_Key, tuple[int, list[Hit]]] = {}  # With the limit that was asked for.
        self._expected: list[Search] = []
        self._nodes: dict[str, Node | None] = {}  # None: it does not exist.
        self._expected_ids: list[str] = []

    def expect(self, searches: Callable[[], Iterable[Search]]) -> None:
        """Note searches that may be wanted soon. A wrong guess costs only time, so none is made for a folder."""
        if is_remote(self.store):
            guessed = list(searches())  # Working them out may itself send the earlier ones.
            self._expected += guessed

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        asked = [(_key(each), each) for each in searches]
        if due := self._due(asked):
            expected, self._expected = self._expected, []
            due = self._due([*due.items(), *((_key(each), each) for each in expected)])
            for (key, search), hits in zip(due.items(), self.store.search([*due.values()]), strict=True):
                self._found[key] = search.limit, hits
        return [self._found[key][1][: each.limit] for key, each in asked]

    def expect_nodes(self, ids: Iterable[str | None]) -> None:
        if is_remote(self.store):
            self._expected_ids += filter(None, ids)

    def has_asked_for(self, ids: Iterable[str]) -> bool:
        return all(each in self._nodes for each in ids)

    def nodes(self, ids: Sequence[str]) -> dict[str, Node]:
        """The nodes that exist, by id, in the order asked for."""
        if not self.has_asked_for(ids):
            expected, self._expected_ids = self._expected_ids, []
            due = [each for each in dict.fromkeys([*ids, *expected]) if each not in self._nodes]
            try:
                self._nodes |= dict.fromkeys(due) | self.store.nodes(due)
            except StoreError:
                if not expected:
                    raise
                return self.nodes(ids)  # What was only guessed at must not cost what is needed.
        return {each: node for each in ids if (node := self._nodes[each])}

    def chapters(self, ids: Sequence[str]) -> dict[str, Node]:
        """The same for chapters, each with its whole text, which a few have to take from their passages."""
        found = self.nodes(ids)
        cut_short = [key for key, chapter in found.items() if chapter.stored_text is None]
        return found | fetch_chapters(self.store, cut_short) if cut_short else found

    def _due(self, asked: Iterable[tuple[_Key, Search]]) -> dict[_Key, Search]:
        longest_last = sorted(asked, key=lambda pair: pair[1].limit)
        return {key: each for key, each in longest_last if self._found.get(key, (0,))[0] < each.limit}


def is_remote(store: PointStore) -> bool:
    """Whether each call is a round trip, which it is worth fetching too much to save."""
    return store.folder is None


def _key(search: Search) -> _Key:
    vector = (
        repr(search.vector).encode() if isinstance(search.vector, Keywords) else np.asarray(search.vector).tobytes()
    )
    return vector, repr((search.where, search.using, search.fields))
