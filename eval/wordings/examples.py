"""From labelled wordings to what each classifier should say of their tokens."""

import random
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from alexandria_li.retrieval.grammar.tokens import Lexicon, Token, tokenize
from eval.wordings.labels import Wording, is_place, is_same_name

_ROLES = {"disagreeing": "opposes", "leaving_out": "excludes"}
_QUESTION_WORDS = ("who", "why", "what", "how", "is", "does", "did")
_MARKS = tuple(",.;:?!—–-")
_SWAPPED, _UNPUNCTUATED = 0.5, 0.25  # Shares of the examples that can be.


@dataclass(frozen=True)
class Example:
    """Labels are by classifier. One that has no say in a message or a token is left out."""

    labels: dict[str, str]
    row: Sequence[tuple[Token, dict[str, str]]]

    @property
    def tokens(self) -> list[Token]:
        return [token for token, _ in self.row]


def examples_of(wording: Wording, names: Lexicon, common: Set[str]) -> Iterator[Example]:
    """It is also read as in a library that lacks its books, where a title or an author is just a name."""
    labels = {
        "kind": "compare" if wording.group == "sides" else wording.kind,
        "limit": "none" if wording.limit is None else "lifts" if wording.limit == "lifted" else "sets",
        "others": _ROLES.get(wording.group, "none"),
    } | ({"follows": "yes" if wording.follows else "no"} if wording.kind != "none" else {})
    readings = [tokenize(wording.message, each, common) for each in (names, Lexicon(()))]
    has_its_names = sum(token.is_name for token in readings[0]) <= sum(token.is_name for token in readings[1])
    for tokens in filter(None, readings if has_its_names and readings[0] != readings[1] else readings[:1]):
        yield Example(labels, [(token, dict(_labels_of(wording, token))) for token in tokens])


def varied(examples: Sequence[Example], pick: random.Random) -> Iterator[Example]:
    """The examples, some with another question beside their limit and some without punctuation."""
    is_plain = {"kind": "passages", "limit": "none", "others": "none", "follows": "no"}
    plain = [
        [(token, labels | {"topic": "yes"}) for token, labels in each.row if token.word != "?"]
        for each in examples
        if each.labels == is_plain and not any(labels.keys() - {"name"} for _, labels in each.row)
    ]
    for example in examples:
        row = [*example.row]
        topic = [at for at, (_, labels) in enumerate(row) if labels.get("topic") == "yes"]
        has_a_question = (
            topic and row[topic[0]][0].word in _QUESTION_WORDS and not any(row[at][0].places for at in topic)
        )
        if has_a_question and example.labels | {"limit": "none"} == is_plain and pick.random() < _SWAPPED:
            row[topic[0] : topic[-1] + 1] = pick.choice(plain)
        if pick.random() < _UNPUNCTUATED:
            row = [each for each in row if each[0].word not in _MARKS] or row
        yield Example(example.labels, row)


def _labels_of(wording: Wording, token: Token) -> Iterator[tuple[str, str]]:
    if token.places:
        yield "place", _role_of_a_place(wording, token)
    elif token.is_name:
        yield "name", _role_of_a_name(wording, token)
    if wording.topic is not None:
        yield "topic", "yes" if 0 <= token.start - wording.message.find(wording.topic) < len(wording.topic) else "no"


def _role_of_a_place(wording: Wording, token: Token) -> str:
    if any(is_place(each, wording.limit) or is_place(each.end, wording.limit) for each in token.places):
        return "read" if wording.limit_is_read else "unread"
    return "asked" if any(is_place(each, wording.place) for each in token.places) else "none"


def _role_of_a_name(wording: Wording, token: Token) -> str:
    name = wording.message[token.start : token.end]
    if any(is_same_name(name, each) for each in wording.excluded):
        return "excludes"
    return "opposes" if is_same_name(name, wording.opposed or "") else "none"
