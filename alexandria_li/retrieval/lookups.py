"""What expansion fetches from the store. A look-up that fails costs context, and never the matches."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from alexandria_li import metrics
from alexandria_li.errors import StoreError
from alexandria_li.nodes import Level, Payload
from alexandria_li.notices import warn
from alexandria_li.retrieval.pieces import located
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.texts import fetch_chapters, fetch_siblings

logger = logging.getLogger(__name__)

PARTIAL_CONTEXT = "Partial context retrieved"
MATCHES_WITH_SIBLINGS = 3


@dataclass
class Lookups:
    """The look-ups of one search. Each chapter is asked for once."""

    store: PointStore
    chapters: dict[str, Payload] = field(default_factory=dict)
    siblings: dict[str, list[Payload]] = field(default_factory=dict)  # By the id of their match.
    _asked: set[str] = field(default_factory=set)

    @property
    def lacks_a_chapter(self) -> bool:
        return not self._asked <= self.chapters.keys()

    def add_chapters(self, matches: Sequence[Payload]) -> list[Payload]:
        """Fetch the chapters of these matches, and return those that are new."""
        ids = [match["parent_id"] for match in matches if match.get("parent_id") not in {None, *self._asked}]
        if not ids:
            return []
        self._asked.update(ids)
        try:
            with metrics.timed(metrics.PARENT_LATENCY):
                found = fetch_chapters(self.store, ids)
        except (StoreError, TimeoutError) as error:
            logger.info("Chapters could not be fetched: %s", error)
            return []
        self.chapters |= found
        return list(found.values())

    def add_siblings(self, matches: Sequence[Payload], window: int) -> list[Payload]:
        """Fetch the passages around the top matches, and return them nearest first."""
        passages = [match for match in matches if match.get("chunk_level") != Level.SUMMARY]
        top = [each for each in passages[:MATCHES_WITH_SIBLINGS] if each.get("parent_id") in self.chapters]
        if not top:
            return []
        try:
            with metrics.timed(metrics.SIBLING_LATENCY):
                self.siblings = {match["id"]: self._around(match, window) for match in top}
        except (StoreError, TimeoutError) as error:
            logger.info("Siblings could not be fetched: %s", error)
            warn(PARTIAL_CONTEXT)
        pairs = [(match, sibling) for match in top for sibling in self.siblings.get(match["id"], ())]
        pairs.sort(key=lambda pair: abs(pair[0]["sequence_index"] - pair[1]["sequence_index"]))
        return [sibling for _, sibling in pairs]

    def place(self, passage: Payload) -> Payload:
        return located(passage, self.chapters.get(passage.get("parent_id", "")))

    def _around(self, match: Payload, window: int) -> list[Payload]:
        if "sequence_index" not in match:
            return []
        return list(map(self.place, fetch_siblings(self.store, match["parent_id"], match["sequence_index"], window)))
