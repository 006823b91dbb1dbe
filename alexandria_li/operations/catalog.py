"""What a library holds: its books, its nodes, and the values that its filters can take."""

from alexandria_li.errors import UnknownBookError, UsageError
from alexandria_li.nodes import Payload
from alexandria_li.options import Scope
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import LEGACY, all_of
from alexandria_li.stores.piped import piped_books
from alexandria_li.stores.texts import with_full_text

_FIELD_OF_FILTER = {name: name for name in Scope.model_fields} | {"book": "book_title", "tag": "tags"}


def books(store: PointStore) -> list[Payload]:
    with store.session():
        entries = manifest.entries(store)
        entries += piped_books(store, entries)
    return sorted(entries, key=lambda entry: (entry["book_title"].casefold(), entry["book_id"]))


def legacy_books(store: PointStore) -> list[Payload]:
    """Titles and counts only, which an index can give without reading millions of chunks."""
    counts = store.distinct("book_title", all_of(LEGACY, manifest.visible(store)))
    return [{"book_title": title, "legacy_chunks": counts[title]} for title in sorted(counts, key=str.casefold)]


def node(store: PointStore, node_id: str) -> Payload:
    found = list(store.payloads([node_id]).values())
    if not found:
        raise UnknownBookError(f"The library has no node {node_id!r}. Its book may have changed: search again.")
    return with_full_text(store, found)[0]


def values(store: PointStore, name: str) -> list[str]:
    """`name` is a filter, or the payload field that it reads."""
    field = _FIELD_OF_FILTER.get(name, name)
    if field not in _FIELD_OF_FILTER.values():
        raise UsageError(f"There is no filter {name!r}. Choose from {', '.join(_FIELD_OF_FILTER)}.")
    return sorted(store.distinct(field), key=str.casefold)
