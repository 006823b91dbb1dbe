"""Embedding, behind the running app, the books that await their vectors."""

import logging
from contextlib import suppress
from threading import Event, Thread

from alexandria_li import EmbedProgress, Library
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.text.words import counted

from .failures import explain

logger = logging.getLogger("alexandria_li")

_SECONDS_BETWEEN_LOOKS = 60  # For books that have come since, and after a failure.


class _StoppedError(Exception):
    pass


class BackgroundEmbedding(Thread):
    """It is none of the `Jobs`, since those take turns and this may last for days."""

    def __init__(self, library: Library) -> None:
        super().__init__(name="alexandria-embed", daemon=True)
        self._library, self._stop_wanted = library, Event()

    def run(self) -> None:
        while not self._stop_wanted.is_set():
            try:
                self._embed()
            except Exception as error:
                logger.warning("Embedding has paused, and will be tried again. %s", explain(error))
            self._stop_wanted.wait(_SECONDS_BETWEEN_LOOKS)

    def stop(self, wait_seconds: float) -> None:
        self._stop_wanted.set()
        if self.is_alive():
            self.join(wait_seconds)

    def _embed(self) -> None:
        if waiting := len(catalogue_of(self._library.store).awaiting_vectors):
            logger.info("Embedding %s in the background", counted(waiting, "book"))
            with suppress(_StoppedError):
                report = self._library.embed(on_progress=self._stop_if_wanted)
                logger.info("Embedded %s", counted(len(report.embedded), "book"))

    def _stop_if_wanted(self, _: EmbedProgress) -> None:
        if self._stop_wanted.is_set():
            raise _StoppedError
