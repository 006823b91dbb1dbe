"""The few operations that Alexandria needs of Qdrant, wherever Qdrant runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Level, Node, Payload
from alexandria_li.stores.damage import Mended
from alexandria_li.stores.filters import Filter, all_of, at_level, has_id, is_empty, none_of
from alexandria_li.stores.points import Fields, Hit, Keywords, Point, Search, is_point_id
from alexandria_li.text.keywords import KEYWORD_FIELDS


class PointStore(ABC):
    """Reading a store that does not exist yet finds nothing, and creates nothing."""

    @property
    @abstractmethod
    def location(self) -> str:
        """Where the collection is, for messages."""

    @property
    @abstractmethod
    def dimension(self) -> int | None:
        """The size of its dense vectors, or None if it does not exist yet."""

    @property
    def folder(self) -> Path | None:
        """The collection's folder, if it is on this machine."""
        return None

    @property
    @abstractmethod
    def memory(self) -> dict[object, Any]:
        """What this process has learnt of the collection."""

    @property
    def excludes_other_writers(self) -> bool:
        """Whether `writing` keeps out other processes too, so that no write can arrive late."""
        return False

    @abstractmethod
    def size(self) -> int:
        """The number of points, at a cost that does not grow with it. It may be off while they are being moved."""

    @abstractmethod
    def can_filter_by(self, key: str) -> bool:
        """Whether that needs no long scan."""

    @property
    def has_keywords(self) -> bool:
        """False for a collection, made by another program, that lacks the sparse fields."""
        return True

    @property
    def has_unit_vectors(self) -> bool:
        """Whether it is known to keep dense vectors at length 1, by which a damaged one can be told."""
        return False

    @property
    @abstractmethod
    def has_muvera(self) -> bool:
        """Whether it has the field for MUVERA encodings, which some passages may still lack."""

    @abstractmethod
    def add_muvera_field(self, size: int) -> None: ...

    def shortcomings(self) -> list[str]:
        """What makes this store's searches worse than they should be, each with its remedy."""
        return []

    def add_keyword_fields(self) -> bool:
        """Whether the collection has the sparse fields, after adding them if that can be done."""
        return True

    def books_without_keywords(self) -> list[str]:
        """The ids of the books that a search by keywords would miss, in a collection that has the fields."""
        return self.books_lacking(KEYWORD_FIELDS[Level.PASSAGE])

    def books_lacking(self, field: str) -> list[str]:
        """The ids of the books in which some passage has no vector in this field."""
        lacking = none_of({"has_vector": field}, is_empty("revision"))
        return sorted(self.distinct("book_id", all_of(at_level(Level.PASSAGE), lacking)))

    def check(self, *, deep: bool = False) -> str | None:
        """Raise `DamageError` if the store's files are damaged. `deep` reads every byte. A server minds its own.

        Damage to a spare copy alone, which keeps nothing from being read, is returned in a few words.
        """
        return None

    @property
    def lossy_repairs(self) -> list[Path]:
        """The damaged files of repairs that may have lost books. To delete them is to accept that."""
        return []

    def repairing(self) -> AbstractContextManager[Mended]:
        """Mends the store's own files, and keeps others from seeing a library whose books are still being restored."""
        return nullcontext(Mended())

    @abstractmethod
    def create(self, dimension: int) -> None:
        """Make the collection ready for writing. It may exist already."""

    @abstractmethod
    def upsert(self, points: Sequence[Point], only_if: Filter | None = None) -> None:
        """A point that exists is replaced only if it matches `only_if`. Nothing tells whether it was."""

    @abstractmethod
    def set_payload(self, where: Filter, values: Payload, under: str | None = None) -> None:
        """Set these keys and keep the others, at the top of each payload or `under` one of its keys."""

    @abstractmethod
    def set_vectors(self, points: Sequence[Point]) -> None:
        """Give stored points the vectors that these have, and change nothing else."""

    @abstractmethod
    def delete_points(self, where: Filter) -> None: ...

    @abstractmethod
    def retrieve(self, ids: Sequence[str], fields: Fields = None, *, vectors: bool = False) -> list[Point]:
        """The points that exist, in the order asked for."""

    @abstractmethod
    def scroll(
        self, where: Filter | None, fields: Fields = None, *, vectors: bool = False, page_size: int = 512
    ) -> Iterator[Point]:
        """Every point that matches, by id, fetched a page at a time."""

    @abstractmethod
    def _search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        """As `search`, where each has one vector."""

    @abstractmethod
    def count(self, where: Filter | None = None) -> int: ...

    @abstractmethod
    def distinct(self, key: str, where: Filter | None = None) -> dict[str, int]:
        """The values of a keyword field, and how many points have each."""

    def session(self) -> AbstractContextManager[object]:
        """Reads inside it see one state of the library, as far as the store can promise that."""
        return nullcontext()

    @abstractmethod
    def writing(self) -> AbstractContextManager[object]:
        """Keeps this store's other threads from writing. It can be nested."""

    @abstractmethod
    def flush(self) -> None:
        """Return once everything written so far would survive a power cut."""

    @abstractmethod
    def optimize(self) -> None:
        """Build any index, and reclaim any space, that is due."""

    @abstractmethod
    def close(self) -> None: ...

    def search(self, searches: Sequence[Search]) -> list[list[Hit]]:
        """The best hits of each search, best first, in one round trip."""
        parts = [
            [each._replace(vector=vector, where=all_of(each.where, where)) for where, vector in each.vector]
            if isinstance(each.vector, Keywords)
            else [each]
            for each in searches
        ]
        found = iter(self._search([part for own in parts for part in own]))
        merged = ([hit for _ in own for hit in next(found)] for own in parts)
        return [
            sorted(hits, key=lambda hit: -hit.score)[: each.limit] for each, hits in zip(searches, merged, strict=True)
        ]

    def first(self, where: Filter | None, fields: Fields = None) -> Point | None:
        return next(self.scroll(where, fields, page_size=1), None)

    def firsts(self, filters: Sequence[Filter], fields: Fields = None) -> list[Point | None]:
        """For each filter, a point that matches."""
        return [self.first(where, fields) for where in filters]

    def nodes(self, ids: Sequence[str]) -> dict[str, Node]:
        """The nodes that exist, by id, in the order asked for."""
        return {point.id: point.node() for point in self.retrieve([each for each in ids if is_point_id(each)])}

    def with_cosines(self, vector: DenseVector, where: Filter, count: int) -> list[Hit]:
        """The `count` or fewer points that match, nearest first. One that awaits its vector scores 0."""
        (hits,) = self.search([Search(vector, where, max(count, 1), fields=None)])
        others = self.scroll(all_of(where, none_of(has_id(hit.id for hit in hits))))
        return hits + [Hit(point.id, 0.0, point.payload) for point in islice(others, max(count - len(hits), 0))]

    def payloads(self, ids: Sequence[str], fields: Fields = None) -> dict[str, Payload]:
        """Payloads by id. Each has its `id`, which a legacy chunk does not store."""
        found = self.retrieve([each for each in ids if is_point_id(each)], fields)
        return {point.id: {**point.payload, "id": point.id} for point in found}
