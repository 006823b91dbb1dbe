"""Which server a key may be sent to. A `.env` file comes with its folder, and may name anybody's server."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from alexandria_li.addresses import origin

logger = logging.getLogger("alexandria_li")

Values = Mapping[str, Any]


@dataclass(frozen=True)
class KeyedServer:
    """The names of the settings for a server's key and for its address."""

    key: str
    address: str
    default_port: int | None = None

    def origin_in(self, values: Values) -> str | None:
        return origin(str(values.get(self.address, "")), self.default_port)


@dataclass(frozen=True)
class Reach:
    """Where a key may go. It holds no secret, since settings travel to a cluster's workers."""

    server: KeyedServer
    only: str | None = None  # The server that was named in the same place as the key.
    never: str | None = None  # The server that `.env` names, if the key is from elsewhere.

    def allows(self, url: str) -> bool:
        """Whether the key may go there. If it may not, that is said once."""
        target, address = origin(url, self.server.default_port), self.server.address.upper()
        if self.only and target != self.only:
            reason = f"it was set for {self.only}"
        elif self.never and target == self.never:
            reason = "only the .env file here names that server"
        else:
            return True
        _say_once(
            f"{self.server.key.upper()} is not sent to {target}, since {reason}. "
            f"If that server needs it, set it in the same place as {address}."
        )
        return False


def key_and_reach(server: KeyedServer, arguments: Values, environment: Values, file: Values) -> tuple[Any, Reach]:
    """The key that counts, or None, and where it may go."""
    sources = [arguments, environment, file]
    keyed = [each for each in sources if server.key in each]
    if not keyed:
        return None, Reach(server)
    naming = next((each for each in sources if server.address in each), {})
    # A key that stands beside the address in force is that server's own.
    source = naming if server.origin_in(naming) and server.key in naming and keyed[0] is not arguments else keyed[0]
    never = server.origin_in(file) if naming is file and source is not file else None
    return source[server.key], Reach(server, server.origin_in(source), never)


@cache
def _say_once(message: str) -> None:
    logger.warning("%s", message)
