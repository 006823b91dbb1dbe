"""Filters, written in Qdrant's JSON form, which both the embedded engine and a server take."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from alexandria_li.nodes import Level

Filter = dict[str, Any]


def all_of(*conditions: Filter | None) -> Filter:
    """One `all_of` inside another is flattened, since the engine checks a nested filter more slowly."""
    parts = (each["must"] if each.keys() == {"must"} else [each] for each in conditions if each)
    return {"must": list(chain.from_iterable(parts))}


def any_of(first: Filter, *others: Filter) -> Filter:
    """It takes at least one condition, because to Qdrant an empty `should` matches everything."""
    return {"should": [first, *others]}


def none_of(*conditions: Filter) -> Filter:
    return {"must_not": list(conditions)}


def equals(key: str, value: str | int | bool) -> Filter:
    return {"key": key, "match": {"value": str(value) if isinstance(value, str) else value}}


def one_of(key: str, values: Iterable[str] | Iterable[int]) -> Filter:
    return {"key": key, "match": {"any": list(values)}}


def between(key: str, first: float, last: float) -> Filter:
    return {"key": key, "range": {"gte": first, "lte": last}}


def is_empty(key: str) -> Filter:
    return {"is_empty": {"key": key}}


def has_id(ids: Iterable[str]) -> Filter:
    return {"has_id": list(ids)}


def at_level(*levels: Level) -> Filter:
    return one_of("chunk_level", [level.value for level in levels])


LEGACY = all_of(is_empty("chunk_level"), is_empty("parent_id"))
