"""From the filters that a person gives to a filter on stored points."""

from alexandria_li.options import Scope
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, any_of, one_of
from alexandria_li.stores.names import book_filter, same_name, with_words


def scope_filter(store: PointStore, scope: Scope) -> Filter:
    """An unknown book is an error, since it is most likely mistyped. Other unknown names match nothing."""
    return all_of(*(_condition(store, name, wanted) for name, wanted in scope.scope().items()))


def _condition(store: PointStore, name: str, wanted: list[str]) -> Filter:
    if name == "book":
        return any_of(*(book_filter(store, each) for each in wanted))
    if name == "language":  # A book records "en", whichever region it is from.
        wanted = [*wanted, *(each.replace("_", "-").partition("-")[0] for each in wanted)]
    key = "tags" if name == "tag" else name
    known = store.distinct(key)
    matching = with_words if name == "author" else same_name
    return one_of(key, {*wanted, *(value for each in wanted for value in matching(each, known))})
