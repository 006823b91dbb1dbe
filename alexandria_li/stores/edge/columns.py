"""One field of many payloads, indexed in memory, which answers a filter's condition as the engine would."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from alexandria_li.nodes import Payload
from alexandria_li.stores.filters import Filter
from alexandria_li.text.keywords import SEPARATOR

_STEP = re.compile(r'"[^"]*"|\[\d*\]|[^."\[]+')  # Of a path, such as: metadata."a b"[0].c
_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class Column:
    """Each payload is known by a name, and conditions give the names of those that match."""

    def __init__(self, path: str) -> None:
        self._steps = _STEP.findall(path)
        self.empty, self.filled = set[str](), set[str]()  # As `is_empty` has it.
        # By type and then by value, since to Python 1, 1.0 and True are the same. The engine matches no boolean.
        self.names: dict[type, dict[Any, set[str]]] = {kind: defaultdict(set) for kind in (str, int, float)}

    def add(self, name: str, payload: Payload) -> None:
        found = [each for each in _values_at(payload, self._steps) if each not in (None, [])]
        (self.filled if found else self.empty).add(name)
        for each in found:
            for value in each if isinstance(each, list) else [each]:
                if type(value) in self.names:
                    self.names[type(value)][value].add(name)

    def matching(self, condition: Filter) -> set[str]:
        values: Sequence[Any]
        match condition:
            case {"is_empty": _}:
                return self.empty
            case {"match": {"value": value}}:
                values = [value]
            case {"match": {"any": listed}}:
                values = [str(each) if isinstance(each, str) else each for each in listed]
            case {"match": {"text": sought}}:
                words = _words(sought)
                values = [text for text in self.names[str] if words and words <= _words(text)]
            case _:
                bounds = [(_BOUNDS[name], bound) for name, bound in condition["range"].items()]
                numbers = (*self.names[int], *self.names[float])
                values = [each for each in numbers if all(holds(each, bound) for holds, bound in bounds)]
        return {name for value in values for name in self.names.get(type(value), {}).get(value, ())}


def top_key(path: str) -> str:
    """The payload's key under which a path leads."""
    return str(_STEP.findall(path)[0].strip('"'))


def _words(text: str) -> set[str]:
    return {word.lower() for word in SEPARATOR.split(text) if word}


def _values_at(value: Any, steps: Sequence[str]) -> Iterator[Any]:
    if not steps:
        yield value
    elif isinstance(value, dict):
        if not steps[0].startswith("[") and (key := steps[0].strip('"')) in value:
            yield from _values_at(value[key], steps[1:])
    elif isinstance(value, list) and steps[0].startswith("["):
        index = steps[0].strip("[]")
        for each in value[int(index) :][:1] if index else value:
            yield from _values_at(each, steps[1:])
