"""Reading a message by its cues: linear models over the words around each of its parts. Pure functions.

People say "no spoilers" and "leave Plato out" in more ways than patterns can list. So `python -m eval.wordings.fit`
fits the weights in `cues.json` to labelled wordings, and a misreading is mended by adding wordings.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Self

from alexandria_li.retrieval.grammar.tokens import Token, specific_words
from alexandria_li.text.keywords import query_terms

ALWAYS = "<always>"  # The feature whose weights are the bias.

_BREAKS = frozenset([*",.;:?!()—–", "-"])
_NOT = ("do", "does", "did", "is", "are", "was", "has", "have", "ca", "wo", "would", "could", "should")
_NEGATIONS = frozenset(
    {"no", "not", "never", "nothing", "without", "cannot", "yet", "nor", *(f"{each}nt" for each in _NOT)}
)
# Words that do one job share a weight, so that the rarer ones gain by the common ones.
_ALIKE = {
    "<out>": "besides except excepted exception excepting excluding exclude excluded ignore ignoring skip skipping "
    "omit omitting apart aside barring bar minus sans outside discounting disregard disregarding avoid avoiding",
    "<against>": "disagree disagrees object objects oppose opposes opponent opponents critic critics contradict "
    "contradicts contradicted rebut rebuttal refute refutes dispute disputes contest contested counterargument counter",
    "<source>": "author authors writer writers thinker thinkers philosopher philosophers novelist novelists books "
    "titles sources shelf shelves library collection anyone anybody others",
    "<reader>": "i im ive id we weve were my our me",
    "<spoil>": "spoiler spoilers spoil spoiling spoiled spoilt ruin",
    "<so far>": "until till thru through past beyond far onwards onward",
    "<midway>": "halfway midway partway middle mid start started starting begun begin beginning",
    "<limit>": "limit restriction cutoff cap ban rule boundary embargo",
}
_CLASSES = {word: name for name, members in _ALIKE.items() for word in members.split()}
_LISTING = (",", "and", "or", "nor", "&")
_STEM_LETTERS, _WINDOW = 5, 4


@dataclass(frozen=True)
class Classifier:
    labels: Sequence[str]
    weights: Mapping[str, Sequence[float]]  # By feature, for each label.

    def chances(self, features: Iterable[str]) -> dict[str, float]:
        rows = [self.weights[each] for each in {ALWAYS, *features} if each in self.weights]
        scores = [math.fsum(column) for column in zip(*rows, strict=True)]
        odds = [math.exp(score - max(scores)) for score in scores]
        return {label: each / sum(odds) for label, each in zip(self.labels, odds, strict=True)}

    def best(self, features: Iterable[str]) -> str:
        chances = self.chances(features)
        return max(chances, key=chances.__getitem__)


@dataclass(frozen=True)
class Cues:
    kind: Classifier  # Of a message: a `Kind`, "compare", "again" or "none".
    limit: Classifier  # "sets", "lifts" or "none".
    others: Classifier  # "excludes", "opposes" or "none".
    follows: Classifier  # "yes" or "no".
    place: Classifier  # Of a place: "asked", "read", "unread" or "none".
    name: Classifier  # Of a name: "excludes", "opposes" or "none".
    topic: Classifier  # Of any token: "yes" or "no".
    common: frozenset[str]  # Words that the wordings use without a capital.

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        common = frozenset(stored.pop("common"))
        return cls(**{name: Classifier(**each) for name, each in stored.items()}, common=common)


@cache
def fitted_cues() -> Cues:
    return Cues.from_json(files(__package__).joinpath("cues.json").read_text(encoding="utf-8"))


def message_features(tokens: Sequence[Token]) -> set[str]:
    """Its words and their pairs, its shape, and what a negation governs."""
    said, shapes = ["^", *map(_said, tokens), "$"], ["^", *map(_shape, tokens), "$"]
    sought = sum(_shape(token) == "<word>" for token in tokens)
    found = {*_each_word(tokens), *_pairs(said), *_pairs(shapes), f"sought {min(sought, 5)}"}
    found |= {" ".join(each) for each in zip(shapes, shapes[1:], shapes[2:], strict=False)}
    found |= {f"{one} … {other}" for at, one in enumerate(said) for other in said[at + 2 : at + _WINDOW]}
    for at in (at for at, token in enumerate(tokens) if token.word in _NEGATIONS):
        found |= {f"not {each}" for each in _each_word(_to_a_break(tokens[at + 1 :])[: _WINDOW + 1])}
    return found | {f"names {min(sum(token.is_name for token in tokens), 3)}"}


def part_features(tokens: Sequence[Token], at: int) -> set[str]:
    """The words beside a place or a name, in its clause, and in the rest. Names in a list share theirs."""
    first = last = at
    while tokens[at].is_name and (step := _next_in_list(tokens[:first][::-1])):
        first -= step
    while tokens[at].is_name and (step := _next_in_list(tokens[last + 1 :])):
        last += step
    before, after = tokens[:first][::-1], tokens[last + 1 :]
    found = {f"anywhere {each}" for each in _each_word(tokens)} | _beside(before, after) | {f"is {tokens[at].tag}"}
    for side, row in (("left", before), ("right", after)):
        found |= {f"{side} {each}" for each in _each_word(row[:_WINDOW])}
        found |= {f"{side} clause {each}" for each in _each_word(_to_a_break(row))}
        found |= {f"{side} pair {each}" for each in _pairs([*map(_said, row[: 2 * _WINDOW])])}
        found |= {f"{side} has {token.tag}" for token in row if token.tag}
    for place in tokens[at].places:
        found |= {
            f"unit {place.steps[-1].unit}",
            f"range {bool(place.until)}",
            f"from one {place.steps[-1].number == '1'}",
        }
    return found


def token_features(tokens: Sequence[Token], at: int) -> set[str]:
    """A token itself, its neighbours, and the clause that it stands in."""
    before, after, shape = tokens[:at][::-1], tokens[at + 1 :], _shape(tokens[at])
    opening, closing = _to_a_break(before), _to_a_break(after)
    found = {*_each_word([tokens[at]]), f"shape {shape}", *_beside(before, after)}
    found |= {
        f"{side} clause {each}" for side, row in (("left", opening), ("right", closing)) for each in _each_word(row)
    }
    found |= {f"opens {_said([tokens[at], *opening][-1])}", f"closes {''.join(map(_said, after[len(closing) :][:1]))}"}
    found |= {f"{shape} {side} {_shape(row[0]) if row else ''}" for side, row in (("after", before), ("before", after))}
    return found | {f"earlier {_said(token)}" for token in before[len(opening) :][: 3 * _WINDOW]}


def _beside(before: Sequence[Token], after: Sequence[Token]) -> set[str]:
    found = set()
    for side, row in (("left", before), ("right", after)):
        for form in (_said, _shape):
            near = [*map(form, row[:3]), "$"]
            found |= {f"{side} is {' '.join(near[:size])}" for size in (1, 2, 3)}
        found |= {f"{side} {distance} {_said(token)}" for distance, token in enumerate(row[1:3], 2)}
    return found


def _next_in_list(row: Sequence[Token]) -> int:
    """How many tokens on the next name of a list stands, or 0."""
    joins = next((at for at, token in enumerate(row[:3]) if token.word not in _LISTING), 0)
    return joins + 1 if joins and row[joins].is_name else 0


def _to_a_break(row: Sequence[Token]) -> Sequence[Token]:
    return row[: next((at for at, token in enumerate(row) if token.word in _BREAKS), len(row))]


def _each_word(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        yield from filter(None, (_said(token), f"{token.word[:_STEM_LETTERS]}-", _class(token)))


def _pairs(row: Sequence[str]) -> Iterator[str]:
    return map(" ".join, pairwise(row))


def _class(token: Token) -> str:
    return "" if token.tag else "<not>" if token.word in _NEGATIONS else _CLASSES.get(token.word, "")


def _said(token: Token) -> str:
    return f"<{token.tag}>" if token.tag else "<number>" if token.word.isdecimal() else token.word


def _shape(token: Token) -> str:
    """The token as its class. Every name is of one, and every word that says what is sought of another."""
    return _class(token) or ("<name>" if token.is_name else "<word>" if _is_specific(_said(token)) else _said(token))


@lru_cache(maxsize=2**14)
def _is_specific(word: str) -> bool:
    return word.isalpha() and bool(query_terms(word, ())) and bool(specific_words(word))
