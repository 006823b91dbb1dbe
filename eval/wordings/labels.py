"""The labelled wordings, and whether an `Intent` agrees with one. docs/evaluation.md describes the labels."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from alexandria_li.retrieval.grammar.intent import Intent
from alexandria_li.retrieval.grammar.places import Place
from alexandria_li.retrieval.grammar.tokens import Lexicon
from alexandria_li.text.words import words

FOLDER = Path(__file__).parent

_Steps = list[list[str | int]]


@dataclass(frozen=True)
class Wording:
    group: str
    message: str
    kind: str = "passages"
    limit: _Steps | str | None = None  # A place, "unclear" or "lifted".
    limit_is_read: bool = True
    place: _Steps | None = None
    excluded: list[str] = field(default_factory=list)
    opposed: str | None = None
    follows: bool = False
    topic: str | None = None  # None: it was not marked.
    after: str | None = None  # The message before.
    book: str | None = None  # That of the limit or the place.


def read_wordings(name: str) -> list[Wording]:
    lines = (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [Wording(**json.loads(line)) for line in lines]


def lexicon() -> Lexicon:
    """Of every book that the wordings' writers had in their libraries."""
    return Lexicon(json.loads((FOLDER / "books.json").read_text(encoding="utf-8")))


def is_place(place: Place | None, steps: _Steps | str | None) -> bool:
    found = place and [(step.unit, step.number) for step in place.steps]
    return isinstance(steps, list) and found == [(unit, str(number)) for unit, number in steps]


def is_same_name(one: str, other: str) -> bool:
    """Whether they are the same but for an article or a first name."""
    first, second = ({*words(each)} - {"the", "a"} for each in (one, other))
    return bool(first and second) and (first <= second or second <= first)


def misreadings(wording: Wording, intent: Intent) -> Iterator[str]:
    """The fields in which the intent differs from the label."""
    kinds = {"again"} if intent.again else {each.kind.value for each in intent.asks} or {"none"}
    limit, places = next(iter(intent.limits), None), [place for each in intent.asks for place in each.places]
    named = [each for each in intent.excluded if each]
    agreement = {
        "kind": kinds == {wording.kind},
        "place": is_place(next(iter(places), None), wording.place) if wording.place else not places,
        "excluded": len(intent.excluded) == len(wording.excluded)
        and all(map(is_same_name, named, wording.excluded))
        and len(named) == len(wording.excluded),
        "opposed": is_same_name(intent.opposed or "", wording.opposed) if wording.opposed else intent.opposed is None,
        # Whether a message that only moves a limit leans on the last one changes nothing.
        "follows": intent.follows == wording.follows or wording.kind == "none",
    }
    if wording.limit in (None, "lifted"):
        agreement["limit"] = not limit and (intent.lifted is not None) == (wording.limit == "lifted")
    elif wording.limit == "unclear" or limit is None or limit.place is None:
        agreement["limit"] = limit is not None and (limit.place is None) == (wording.limit == "unclear")
    else:
        place = limit.place.end if limit.is_read else limit.place
        agreement["limit"] = is_place(place, wording.limit) and limit.is_read == wording.limit_is_read
    return (name for name, agrees in agreement.items() if not agrees)


def is_unsafe(wording: Wording, intent: Intent) -> bool:
    """Whether the intent lets in what the label rules out. A sign that is not resolved lets nothing in."""
    limit = next(iter(intent.limits), None)
    if wording.limit not in (None, "lifted"):
        if limit is None:
            return True
        is_there = limit.place and (is_place(limit.place.end, wording.limit) or is_place(limit.place, wording.limit))
        if limit.place and not (is_there and limit.is_read <= wording.limit_is_read):
            return True
    found = [*intent.excluded, *filter(None, [intent.opposed])]
    return "" not in found and not all(any(is_same_name(one, other) for other in found) for one in wording.excluded)
