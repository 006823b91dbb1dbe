"""Finding exact words anywhere in the library."""

from alexandria_li.nodes import Payload
from alexandria_li.options import Scope
from alexandria_li.stores.base import PointStore


def find_quote(store: PointStore, text: str, scope: Scope, limit: int = 20) -> list[Payload]:
    raise NotImplementedError
