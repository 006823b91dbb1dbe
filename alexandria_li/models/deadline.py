"""A time-out for a whole HTTP reply. That of httpx is for one read, so a byte now and then puts it off for ever."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import takewhile
from threading import Timer
from typing import Any

import httpx

_DEADLINE = "alexandria_deadline"
_LATE = "The reply did not end in time."


def start_clock(request: httpx.Request) -> None:
    """A client's hook for requests. The time allowed is the request's own time-out for a read."""
    if seconds := request.extensions.get("timeout", {}).get("read"):
        request.extensions.setdefault(_DEADLINE, time.monotonic() + seconds)  # A redirect keeps the first.


def bound_body(response: httpx.Response) -> None:
    """A client's hook for responses, which must come before any that reads the body."""
    if deadline := response.request.extensions.get(_DEADLINE):
        response.stream = _BoundedBody(response, deadline)


class _BoundedBody(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, response: httpx.Response, deadline: float) -> None:
        self._body: Any = response.stream
        self._connection = response.extensions.get("network_stream")
        self._deadline = deadline
        self._alarm = Timer(self._seconds_left(), self._hang_up)
        self._alarm.daemon = True
        self._has_hung_up = False

    def __iter__(self) -> Iterator[bytes]:
        self._alarm.start()
        try:
            yield from takewhile(lambda _: not self._has_hung_up, self._body)
        except Exception:
            if not self._has_hung_up:
                raise
        finally:
            self._alarm.cancel()
        if self._has_hung_up:
            raise httpx.ReadTimeout(_LATE)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._body)
        while True:
            try:
                async with asyncio.timeout(self._seconds_left()):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                raise httpx.ReadTimeout(_LATE) from None
            if chunk is None:
                return
            yield chunk

    def close(self) -> None:
        self._alarm.cancel()  # The connection may now serve another request.
        self._body.close()

    async def aclose(self) -> None:
        await self._body.aclose()

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _hang_up(self) -> None:
        """Nothing else ends a read that blocks another thread."""
        self._has_hung_up = True
        with suppress(OSError, AttributeError):
            self._connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
