"""Dictionary encoding of payloads: what many points have in common, such as a book's fields, is stored once.

A point has a code in place of those fields, and a filter on them becomes a filter on codes. So one index stands in for
a dozen, each of which would cost the engine a pass over every payload whenever it builds a segment.

The file has a line of JSON for each code, which is that line's hash. So a line that is cut short or damaged is never
taken for another.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from pydantic_core import from_json, to_json

from alexandria_li.codec import GENERATION
from alexandria_li.nodes import Payload
from alexandria_li.stores.edge.columns import Column, top_key
from alexandria_li.stores.edge.conversions import to_edge_point
from alexandria_li.stores.files import replacing
from alexandria_li.stores.filters import Filter, all_of, any_of, none_of, one_of
from alexandria_li.stores.points import INTEGER_INDEXES, KEYWORD_INDEXES, Fields, Point

DICTIONARY, CODE = "dictionary.jsonl", "_alexandria"
# The engine indexes these itself. They have too many values for a dictionary, or are in every filter.
OWN_KEYWORDS = ("chunk_level", "parent_id")

# These stay quick to filter by, with no index of their own. A user's field that has the code's name is safe there too.
_ALWAYS_SHARED = (*(key for key in KEYWORD_INDEXES if key not in OWN_KEYWORDS), "revision", CODE)
_NEVER_SHARED = frozenset({*OWN_KEYWORDS, *INTEGER_INDEXES, GENERATION})
_CLAUSES = ("must", "should", "must_not")
_CODE_BYTES = 8


class _Row(NamedTuple):
    line: bytes
    fields: Payload


class Dictionary:
    """For the process that has the shard open."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._rows: dict[str, _Row] = {}  # By code.
        self._columns: dict[str, Column] = {}  # Of the keys that filters have named.
        with suppress(FileNotFoundError):
            self._learn(file.read_bytes().splitlines())

    def __contains__(self, code: str) -> bool:
        return code in self._rows

    def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        """Their codes are on the disk when this returns, and so before any point that has one."""
        alike = defaultdict(list)
        for number, payload in enumerate(payloads):
            alike[repr([(key, payload[key]) for key in _ALWAYS_SHARED if key in payload])].append(number)
        encoded, new = list(payloads), []
        for numbers in alike.values():
            shared = _shared([payloads[number] for number in numbers])
            line = to_json(to_edge_point(Point("0", shared)).payload or {})  # As the engine would store it.
            if (code := _code_of(line)) not in self:
                new.append(line)
            for number in numbers:
                encoded[number] = _without(payloads[number], shared) | {CODE: code}
        if new:
            self._append(new)
        return encoded

    def decode(self, stored: Payload, fields: Fields = None) -> Payload:
        """Without its line, a payload is empty, like any other that the engine cannot read."""
        if CODE not in stored:
            return stored
        if (row := self._rows.get(stored.pop(CODE))) is None:
            return {}
        shared = from_json(row.line)  # Anew, since the caller may change it.
        return _joined(shared if fields is None else {key: shared[key] for key in fields if key in shared}, stored)

    def translate(self, where: Filter) -> Filter:
        """The filter that finds the same points once they are encoded."""
        if (key := _key_of(where)) is None:
            return {name: self._clause(name, parts) if name in _CLAUSES else parts for name, parts in where.items()}
        if top_key(key) in _NEVER_SHARED:
            return where
        if self.has_all_values_of(key):
            return self._among(self._matching(where))
        # Any other field is in the dictionary for some points, and in the payloads of the rest.
        if "is_empty" in where:
            return all_of(none_of(self._among(filled)), where) if (filled := self._column(key).filled) else where
        return any_of(self._among(codes), where) if (codes := self._matching(where)) else where

    def has_all_values_of(self, key: str) -> bool:
        return top_key(key) in _ALWAYS_SHARED

    def tally(self, key: str, points_by_code: Mapping[str, int]) -> dict[str, int]:
        """How many of these points have each value of a keyword field."""
        by_text = self._column(key).names[str]
        counts = ((text, sum(points_by_code.get(code, 0) for code in codes)) for text, codes in by_text.items())
        return {text: count for text, count in counts if count}

    def keep_only(self, codes: Collection[str]) -> None:
        """For a shard that has been flushed, so that no crash can bring back a point with another code."""
        if len(kept := {code: row for code, row in self._rows.items() if code in codes}) < len(self._rows):
            with replacing(self._file) as stream:
                stream.write(b"\n".join(row.line for row in kept.values()))
            self._rows, self._columns = kept, {}

    def _append(self, lines: Sequence[bytes]) -> None:
        with self._file.open("ab") as stream:
            stream.write(b"\n".join([b"", *lines]))  # The last one may have been cut short.
            stream.flush()
            os.fsync(stream.fileno())
        self._learn(lines)

    def _learn(self, lines: Sequence[bytes]) -> None:
        for line in lines:
            with suppress(ValueError):  # It was cut short, and no point has its code.
                self._rows[code := _code_of(line)] = row = _Row(line, from_json(line))
                for column in self._columns.values():
                    column.add(code, row.fields)

    def _column(self, key: str) -> Column:
        if key not in self._columns:
            column = Column(key)
            for code, row in self._rows.items():
                column.add(code, row.fields)
            self._columns[key] = column
        return self._columns[key]

    def _clause(self, name: str, parts: Sequence[Filter]) -> list[Filter]:
        """Conditions that must all hold are met here where they can be, since one alone may leave most codes."""
        here = [each for each in parts if name == "must" and (key := _key_of(each)) and self.has_all_values_of(key)]
        codes = [self._among(set.intersection(*sorted(map(self._matching, here), key=len)))] if here else []
        return codes + [self.translate(each) for each in parts if each not in here]

    def _matching(self, condition: Filter) -> set[str]:
        return self._column(_key_of(condition) or "").matching(condition)

    def _among(self, codes: Collection[str]) -> Filter:
        """By the shorter list, since the engine looks each code up in each segment."""
        if 2 * len(codes) <= len(self._rows):
            return one_of(CODE, codes)
        return none_of(one_of(CODE, self._rows.keys() - codes))


def _key_of(where: Filter) -> str | None:
    """The field that a condition is on, if it is on one."""
    return cast(str | None, where.get("is_empty", where).get("key"))


def _code_of(line: bytes) -> str:
    return hashlib.blake2b(line, digest_size=_CODE_BYTES).hexdigest()


def _shared(payloads: Sequence[Payload]) -> Payload:
    """The fields to put in the dictionary, of payloads that agree in those that always go there."""
    common = _common(payloads) if len(payloads) > 1 else {}
    others = {key: value for key, value in common.items() if key not in _NEVER_SHARED}
    return others | {key: payloads[0][key] for key in _ALWAYS_SHARED if key in payloads[0]}


def _common(objects: Sequence[Payload]) -> Payload:
    """What all of them have, also within nested objects."""
    common = {}
    for key, value in objects[0].items():
        values = [each[key] for each in objects if key in each]
        if values.count(value) == len(objects) and len(set(map(repr, values))) == 1:  # To Python, [1] is [True].
            common[key] = value
        elif all(isinstance(each.get(key), dict) for each in objects) and (inner := _common(values)):
            common[key] = inner
    return common


def _without(whole: Payload, part: Payload) -> Payload:
    rest = dict(whole)
    for key, value in part.items():
        if isinstance(own := rest.pop(key), dict) and own != value:
            rest[key] = _without(own, value)
    return rest


def _joined(part: Payload, rest: Payload) -> Payload:
    return part | rest | {key: _joined(part[key], rest[key]) for key in part.keys() & rest.keys()}
