"""LlamaIndex's `MetadataFilters`, translated for Qdrant."""

from llama_index.core.vector_stores import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from alexandria_li.errors import UsageError
from alexandria_li.stores.filters import Filter, all_of, between, equals, is_empty, none_of, one_of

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
    key, value, operator = condition.key, condition.value, condition.operator
    values: list = value if isinstance(value, list) else [value]  # type: ignore[type-arg]
    match operator:
        case FilterOperator.EQ | FilterOperator.CONTAINS:
            return _equals(key, value)
        case FilterOperator.NE:
            return none_of(_equals(key, value))
        case FilterOperator.IN | FilterOperator.ANY:
            return one_of(key, values)
        case FilterOperator.NIN:
            return none_of(one_of(key, values))
        case FilterOperator.ALL:
            return all_of(*(_equals(key, each) for each in values))
        case FilterOperator.TEXT_MATCH:
            return {"key": key, "match": {"text": value}}
        case FilterOperator.IS_EMPTY:
            return is_empty(key)
        case _ if operator in _RANGES and isinstance(value, int | float):
            return {"key": key, "range": {_RANGES[operator]: value}}
    raise UsageError(f"The filter {key} {operator.value} {value!r} is not supported. See docs/llamaindex.md.")


def _equals(key: str, value: object) -> Filter:
    if isinstance(value, float):
        return between(key, value, value)
    if isinstance(value, str | int):
        return equals(key, value)
    raise UsageError(f"The filter on {key} needs one text or number, not {value!r}. Use IN for a list.")
