"""Telling damage from the engine's other failures, and saying either in one line."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from alexandria_li.errors import AlexandriaError, StoreError
from alexandria_li.stores.damage import DamageError
from alexandria_li.stores.edge.child import is_the_engines

_LONGEST_CAUSE = 300
# In either of Rust's two wordings, but for a file or a folder that is not there.
_OF_THE_SYSTEM = re.compile(r"(os error|Os \{ code:) (?![23]\b)|WouldBlock|No space left|Errno|WinError")


def is_the_systems(cause: str) -> bool:
    return _OF_THE_SYSTEM.search(cause) is not None


def in_short(cause: object, folder: object) -> str:
    line = " ".join(str(cause).replace(f"{folder}{os.sep}", "").split())
    return line if len(line) <= _LONGEST_CAUSE else f"…{line[-_LONGEST_CAUSE:]}"  # The system's own reason comes last.


@contextmanager
def explained(location: str) -> Iterator[None]:
    try:
        yield
    except AlexandriaError:
        raise
    except Timeout as error:
        raise StoreError(
            f"Another process has kept the library at {location} busy for too long. "
            "Try again, or stop that process if it is stuck."
        ) from error
    except BaseException as error:
        if not (is_the_engines(error) or isinstance(error, Exception)):
            raise
        cause = in_short(error, location)
        if is_the_engines(error) and not is_the_systems(cause) and "Wrong input" not in cause:
            raise DamageError.at(location, cause) from error
        raise StoreError(
            f"The library at {location} cannot be used: {cause}. "
            "Check the folder's permissions and free space, and run this again."
        ) from error
