"""Calls that belong in the terminal of whoever gave the command, also when another process runs that command."""

import functools
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def __call__(self) -> Any:
        return self.function(*self.arguments, **self.options)


class Asker:
    """The process that gave a command. Its going away counts as a Ctrl-C."""

    def __init__(self, connection: "Connection") -> None:
        self._connection, self._one_at_a_time = connection, threading.Lock()

    def run(self, call: Call) -> Any:
        with self._one_at_a_time:
            try:
                self._connection.send(call)
                return self._connection.recv()
            except (EOFError, OSError):
                raise KeyboardInterrupt from None


asker: ContextVar[Asker | None] = ContextVar("asker", default=None)


def at_the_terminal(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Have the asker run this function, if there is one."""

    @functools.wraps(function)
    def run(*arguments: _P.args, **options: _P.kwargs) -> _T:
        if other := asker.get():
            return cast(_T, other.run(Call(run, arguments, options)))
        return function(*arguments, **options)

    return run
