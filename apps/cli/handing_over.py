"""Letting a running `serve` do a command's work, since it has the library open and the model loaded.

It listens on a local socket or pipe, never on the network. Its address and a key are in a file that only the user can
read. That file is named after the library and the settings, so a command that has other settings finds no server.
"""

import hashlib
import json
import logging
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs
import typer

import alexandria_li

from .common import check_exists, explained, open_library
from .relay import Asker, Call, asker

if TYPE_CHECKING:
    from alexandria_li import Library

_GONE = (EOFError, OSError, AuthenticationError)
_NOT_COMPARED = {"alexandria_library", "alexandria_web_password", "alexandria_web_guests"}


def run_on_library(work: Callable[..., None], location: str | None, collection: str, **options: Any) -> None:
    """`work(library, **options)`, in the server if one has that library, and otherwise here."""
    connection = None if _is_debugging() else _connect(location, collection)
    if connection is None:
        with open_library(location, collection) as opened:
            work(opened, **options)
        return
    with connection:
        connection.send(Call(work, (), options))
        while isinstance(message := _next_message(connection), Call):
            connection.send(message())
    if isinstance(message, int):
        raise typer.Exit(message)
    if message is not None:
        raise message


@contextmanager
def taking_commands(library: "Library", location: str | None, collection: str) -> Iterator[None]:
    """Meanwhile, do the work of this user's commands on the library, each on a thread of its own."""
    key, note, is_over = secrets.token_bytes(32), _note_for(location, collection), threading.Event()

    def accept(listener: Listener) -> None:
        while not is_over.is_set():
            with suppress(*_GONE):
                threading.Thread(target=_serve, args=[library, listener.accept()], daemon=True).start()

    with ExitStack() as stack:
        with suppress(OSError):  # Then commands do their own work.
            listener = stack.enter_context(Listener(authkey=key))
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with os.fdopen(os.open(note, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                json.dump([listener.address, key.hex()], file)
            stack.callback(note.unlink, missing_ok=True)
            stack.callback(is_over.set)
            threading.Thread(target=accept, args=[listener], daemon=True).start()
        yield


def _serve(library: "Library", connection: Connection) -> None:
    """The last message is None, an exit status or an error."""
    asker.set(Asker(connection))
    with connection, suppress(KeyboardInterrupt, *_GONE):
        work, _, options = connection.recv()
        ending: int | alexandria_li.AlexandriaError | None = None
        try:
            check_exists(library)
            work(library, **options)
        except typer.Exit as exit_:
            ending = exit_.exit_code
        except Exception as error:
            ending = explained(error)
        connection.send(ending)


def _connect(location: str | None, collection: str) -> Connection | None:
    with suppress(ValueError, *_GONE):
        address, key = json.loads(_note_for(location, collection).read_bytes())
        return Client(address, authkey=bytes.fromhex(key))
    return None


def _next_message(connection: Connection) -> Any:
    try:
        connection.poll(None)  # On Windows, `recv` drops a Ctrl-C that comes while it waits for a message.
        return connection.recv()
    except _GONE:
        raise alexandria_li.AlexandriaError("`alexandria serve` ended while it was answering. Ask again.") from None


def _note_for(location: str | None, collection: str) -> Path:
    settings = alexandria_li.AlexandriaSettings()
    place = location or settings.alexandria_library
    facts = [
        version("alexandria-li"),
        place if "://" in place else os.path.normcase(Path(place).expanduser().resolve()),
        collection,
        settings.model_dump(exclude=_NOT_COMPARED),
        [key and key.get_secret_value() for key in (settings.llm_key, settings.qdrant_key_for(place))],
    ]
    name = hashlib.sha256(json.dumps(facts, default=str).encode()).hexdigest()[:32]
    return platformdirs.user_data_path("alexandria-serving", appauthor=False) / name


def _is_debugging() -> bool:
    """Tracebacks and detailed logs are of this process alone."""
    return logging.getLogger("alexandria_li").level == logging.DEBUG
