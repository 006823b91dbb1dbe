"""LlamaIndex's `MetadataFilters`, translated for Qdrant."""

import re
from typing import Any

from llama_index.core.vector_stores import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from alexandria_li.errors import UsageError
from alexandria_li.stores.filters import Filter, all_of, any_of, between, equals, is_empty, none_of, one_of

_PLAIN_KEY = re.compile(r"[\w-]+(\[\d*\])*", re.ASCII)
_RANGES = {
    FilterOperator.GT: "gt",
    FilterOperator.GTE: "gte",
    FilterOperator.LT: "lt",
    FilterOperator.LTE: "lte",
}
_CLAUSES = {FilterCondition.AND: "must", FilterCondition.OR: "should", FilterCondition.NOT: "must_not"}


def translate(filters: MetadataFilters | None) -> Filter | None:
    if filters is None or not filters.filters:
        return None
    parts = [translate(each) if isinstance(each, MetadataFilters) else _one(each) for each in filters.filters]
    return {_CLAUSES[filters.condition or FilterCondition.AND]: [part for part in parts if part]}


def mentions(filters: MetadataFilters | None, key: str) -> bool:
    parts = filters.filters if filters else []
    return any(mentions(each, key) if isinstance(each, MetadataFilters) else each.key == key for each in parts)


def _one(condition: MetadataFilter) -> Filter:
    key, value, operator = _path(condition.key), condition.value, condition.operator
    values: list[Any] = value if isinstance(value, list) else [value]
    match operator:
        case FilterOperator.EQ | FilterOperator.CONTAINS:
            return _equals(key, value)
        case FilterOperator.NE:
            return none_of(_equals(key, value))
        case FilterOperator.IN | FilterOperator.ANY:
            return _any_of(key, values)
        case FilterOperator.NIN:
            return none_of(_any_of(key, values))
        case FilterOperator.ALL:
            return all_of(*(_equals(key, each) for each in values))
        case FilterOperator.TEXT_MATCH:
            return {"key": key, "match": {"text": value}}
        case FilterOperator.IS_EMPTY:
            return is_empty(key)
        case _ if operator in _RANGES and isinstance(value, int | float):
            return {"key": key, "range": {_RANGES[operator]: value}}
    raise UsageError(f"The filter {key} {operator.value} {value!r} is not supported. See docs/llamaindex.md.")


def _path(key: str) -> str:
    """The key in Qdrant's notation, where a dot leads into an object and other signs need quotation marks."""
    if not key or '"' in key or "\\" in key:
        raise UsageError(f"A filter cannot have the key {key!r}. Use a key without quotation marks or backslashes.")
    return ".".join(part if _PLAIN_KEY.fullmatch(part) else f'"{part}"' for part in key.split("."))


def _any_of(key: str, values: list[Any]) -> Filter:
    """Qdrant matches a list of texts or of whole numbers at once, and other values one by one."""
    if all(type(each) is str for each in values) or all(type(each) is int for each in values):
        return one_of(key, values)
    return any_of(*(_equals(key, each) for each in values))


def _equals(key: str, value: object) -> Filter:
    if isinstance(value, float):
        return between(key, value, value)
    if isinstance(value, str | int):
        return equals(key, value)
    raise UsageError(f"The filter on {key} needs one text or number, not {value!r}. Use IN for a list.")
