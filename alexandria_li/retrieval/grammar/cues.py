"""Reading a message by its cues. Pure functions.

People say "no spoilers" and "leave Plato out" in more ways than patterns can list. So `python -m eval.wordings.fit`
fits two kinds of model to labelled wordings, and a misreading is mended by adding wordings. Linear models hold on to
telling words, and a network knows word order and which words are alike. They err on different messages, so their mean
errs about half as often as either.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alexandria_li.retrieval.grammar.network import Network
from alexandria_li.retrieval.grammar.tokens import Token, specific_words
from alexandria_li.text.keywords import query_terms

Head = Literal[
    "kind",  # Of a message: a `Kind`, "compare", "again" or "none".
    "limit",  # "sets", "lifts" or "none".
    "others",  # "excludes", "opposes" or "none".
    "follows",  # "yes" or "no".
    "place",  # Of a place: "asked", "read", "unread" or "none".
    "name",  # Of a name: "excludes", "opposes" or "none".
    "topic",  # Of any token: "yes" or "no".
]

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

    def scores(self, features: Iterable[str]) -> ArrayLike:
        rows = [self.weights[each] for each in sorted({ALWAYS, *features}) if each in self.weights]
        return np.asarray(np.sum(rows, axis=0))


@dataclass(frozen=True)
class Cues:
    classifiers: Mapping[str, Classifier]  # By `Head`.
    network: Network
    common: frozenset[str]  # Words that the wordings use without a capital.

    @classmethod
    def load(cls, folder: Traversable) -> Self:
        stored = json.loads(folder.joinpath("cues.json").read_text(encoding="utf-8"))
        with folder.joinpath("cues.npz").open("rb") as file, np.load(file) as arrays:
            weights = {name: arrays[name].astype(np.float32) for name in arrays if name != "vocabulary"}
            network = Network(arrays["vocabulary"].tolist(), weights)
        common = frozenset(stored.pop("common"))
        return cls({head: Classifier(**each) for head, each in stored.items()}, network, common)


class Reading:
    """What the cues make of one message."""

    def __init__(self, cues: Cues, tokens: Sequence[Token]) -> None:
        self._cues, self.tokens = cues, tokens
        self._states = cues.network.states([described(token) for token in tokens] or [["?"]])

    def chances(self, head: Head, at: int | None = None) -> dict[str, float]:
        """Of each label, for the whole message or for the token `at` an index."""
        linear, state = self._cues.classifiers[head], self._states.max(axis=0) if at is None else self._states[at]
        both = linear.scores(features(head, self.tokens, at)), self._cues.network.scores(head, state)
        return dict(zip(linear.labels, np.mean([_softmax(each) for each in both], axis=0).tolist(), strict=True))


@cache
def fitted_cues() -> Cues:
    return Cues.load(files(__package__))


def described(token: Token) -> list[str]:
    """The token as up to three words, for the network."""
    if token.places:
        first, last = token.places[0], token.places[0].steps[-1]
        return [
            "<place>",
            f"<{last.unit}>",
            *(["<first few>" if last.number == "1" else "<range>"] if first.until else []),
        ]
    shape = _shape(token)
    return [each for each in (_said(token), token.tag and token.word, shape * shape.startswith("<")) if each]


def features(head: str, tokens: Sequence[Token], at: int | None) -> set[str]:
    """Of the whole message or of one token, for a linear model."""
    if at is None:
        return _message_features(tokens)
    return _token_features(tokens, at) if head == "topic" else _part_features(tokens, at)


def _softmax(scores: ArrayLike) -> NDArray[np.float64]:
    odds = np.exp(np.asarray(scores, float) - np.max(scores))
    return np.asarray(odds / odds.sum())


def _message_features(tokens: Sequence[Token]) -> set[str]:
    """Its words and their pairs, its shape, and what a negation governs."""
    said, shapes = ["^", *map(_said, tokens), "$"], ["^", *map(_shape, tokens), "$"]
    sought = sum(_shape(token) == "<word>" for token in tokens)
    found = {*_each_word(tokens), *_pairs(said), *_pairs(shapes), f"sought {min(sought, 5)}"}
    found |= {" ".join(each) for each in zip(shapes, shapes[1:], shapes[2:], strict=False)}
    found |= {f"{one} … {other}" for at, one in enumerate(said) for other in said[at + 2 : at + _WINDOW]}
    for at in (at for at, token in enumerate(tokens) if token.word in _NEGATIONS):
        found |= {f"not {each}" for each in _each_word(_to_a_break(tokens[at + 1 :])[: _WINDOW + 1])}
    return found | {f"names {min(sum(token.is_name for token in tokens), 3)}"}


def _part_features(tokens: Sequence[Token], at: int) -> set[str]:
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


def _token_features(tokens: Sequence[Token], at: int) -> set[str]:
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
