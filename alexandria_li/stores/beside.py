"""Where the files that belong to a library are kept on this machine, however its address is written."""

from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path

from alexandria_li.nodes import stable_id
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.header import read_header

_THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]")


def file_beside(store: PointStore, suffix: str) -> Path:
    """Beside a collection's folder, where a repair leaves it alone. For a server, in the user's data folder."""
    if folder := store.folder:
        return folder.with_name(f"{folder.name}.{suffix}")
    identity, addresses = names_of(store)
    root = user_data_path("alexandria", appauthor=False)
    by_address = (root / f"{stable_id(address)}.{suffix}" for address in addresses)
    return next(filter(Path.exists, by_address), root / f"{identity or stable_id(store.location)}.{suffix}")


def names_of(store: PointStore) -> tuple[str | None, list[str]]:
    """The library's id, once it has been written to, and the addresses by which files were named before that."""
    header = read_header(store)
    addresses = (each for address in (store.location, *header.addresses) for each in _spellings(address))
    return header.identity, list(dict.fromkeys(addresses))


def _spellings(address: str) -> list[str]:
    host = urlsplit(address).netloc.rpartition(":")[0] if address.startswith("http") else ""
    return [address, *(address.replace(host, each, 1) for each in _THIS_MACHINE if host in _THIS_MACHINE)]
