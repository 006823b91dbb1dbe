"""The hierarchy ranks: a passage is scored by itself, its phrases, its neighbours, its section and its chapter."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alexandria_li.nodes import Node
from alexandria_li.text.keywords import has_stop_words, terms_in_order

Votes = NDArray[np.float64]  # One for each passage.

# A question in the book's own words is best placed by those words. One in the reader's words is best placed by
# meaning, and its keywords, mostly names, say little more than which chapter it is about.
_WEIGHTS = {
    #                      reworded, literal
    "meaning":             (0.42, 0.15),
    "meaning next door":   (0.20, 0.05),
    "keywords":            (0.19, 0.15),
    "keywords next door":  (0.04, 0.05),
    "peak":                (0.22, 0.30),
    "phrases":             (0.23, 0.50),
    "phrases next door":   (0.14, 0.35),
    "phrases two away":    (0.11, 0.10),
    "section's meaning":   (0.27, 0.10),
    "section's keywords":  (0.21, 0.60),
    "chapter's meaning":   (0.12, 0.05),
    "chapter's keywords":  (0.28, 0.30),
    "book":                (0.75, 0.75),
}  # fmt: skip
_REWORDED, _LITERAL = 0.5, 0.85  # Shares of the question's words that one passage holds.
_REACH_IN_QUESTION, _REACH_IN_PASSAGE = 2, 3  # How many words apart two may be, and still be close.
_TELLING_PHRASE_SHARE = 0.5  # A smaller share is not scaled up to 1, even if no passage has more.


class Position(NamedTuple):
    """Where a passage stands in its book."""

    chapter: str
    section: str | None
    sequence: int
    book_weight: float = 0.0  # How likely it is that its book is meant.
    is_embedded: bool = True  # False: its section and chapter have no cosine, and it has one only if it leads.


@dataclass
class LevelScores:
    """What the searches of one level found, by node id."""

    cosines: dict[str, float] = field(default_factory=dict)
    keywords: dict[str, float] = field(default_factory=dict)
    cosine_floor: float = 0.0  # The cosine of a node with nothing to say for itself.

    def by(self, meaning: bool) -> dict[str, float]:
        return self.cosines if meaning else self.keywords

    def scaled(self, nodes: Iterable[str | None]) -> tuple[Votes, Votes]:
        """These nodes' scores by meaning and by keywords, where the level's best is 1."""
        nodes = list(nodes)
        return _scaled(self.cosines, nodes, self.cosine_floor), _scaled(self.keywords, nodes, 0.0)


def literalness(covered: float) -> float:
    """From 0 to 1, how far a question is in the book's words, given the most of them that a passage holds."""
    return min(max((covered - _REWORDED) / (_LITERAL - _REWORDED), 0.0), 1.0)


def vote(
    positions: Mapping[str, Position],
    passages: LevelScores,
    sections: LevelScores,
    chapters: LevelScores,
    phrase_shares: Mapping[str, float],
    literal: float,
    weighs_books: bool = True,
) -> dict[str, float]:
    """Each passage's vote, best first, where the best is 1."""
    if not positions:
        return {}
    places = list(positions.values())
    index_of = {(place.chapter, place.sequence): index for index, place in enumerate(places)}
    rows = {
        step: [index_of.get((place.chapter, place.sequence + step), -1) for place in places] for step in (-2, -1, 1, 2)
    }

    def around(votes: Votes, distance: int) -> Votes:
        padded = np.append(votes, 0.0)  # A neighbour that no search found is row -1.
        return np.asarray(padded[rows[-distance]] + padded[rows[distance]])

    meaning, keywords = passages.scaled(positions)
    phrases = np.array([phrase_shares.get(node, 0.0) for node in positions])
    phrases /= max(phrases.max(), _TELLING_PHRASE_SHARE)
    votes = {
        "meaning": meaning,
        "meaning next door": around(meaning, 1),
        "keywords": keywords,
        "keywords next door": around(keywords, 1),
        # One passage that says it all must not be outvoted by a chapter that is merely near.
        "peak": np.maximum(meaning, keywords) ** 3,
        "phrases": phrases,
        "phrases next door": around(phrases, 1),
        "phrases two away": around(phrases, 2),
        "book": np.array([place.book_weight for place in places]) * weighs_books,
    }
    votes["section's meaning"], votes["section's keywords"] = sections.scaled(place.section for place in places)
    votes["chapter's meaning"], votes["chapter's keywords"] = chapters.scaled(place.chapter for place in places)
    if not (is_embedded := np.array([place.is_embedded for place in places])).all():
        votes |= _with_stand_ins(votes, is_embedded)
    weights = np.array(list(_WEIGHTS.values())) @ (1 - literal, literal)
    totals = weights @ np.array([votes[name] for name in _WEIGHTS])
    scaled = totals / totals.max() if totals.max() > 0 else np.ones_like(totals)
    return dict(sorted(zip(positions, scaled.tolist(), strict=True), key=lambda item: (-item[1], item[0])))


def _with_stand_ins(votes: Mapping[str, Votes], is_embedded: NDArray[np.bool_]) -> dict[str, Votes]:
    """The votes by meaning, made fair where some books await their vectors."""
    meaning, next_door = votes["meaning"], votes["meaning next door"]
    fair = {"meaning next door": np.where(is_embedded, next_door, np.maximum(next_door, meaning))}
    # The best embedded section has a full vote however poor it is, so it is held to the best embedded passage.
    lead = meaning[is_embedded].max(initial=0.0)
    for level in ("section", "chapter"):
        stand_in = (meaning + votes[f"{level}'s keywords"]) / 2
        fair[f"{level}'s meaning"] = np.where(is_embedded, lead * votes[f"{level}'s meaning"], stand_in)
    return fair


def _scaled(scores: Mapping[str, float], nodes: list[str | None], floor: float) -> Votes:
    if (spread := max(scores.values(), default=floor) - floor) <= 0:
        return np.array([float(node in scores) for node in nodes])
    found = np.array([scores.get(node or "", floor) for node in nodes])
    return np.asarray(np.maximum(found - floor, 0.0) / spread)


class Wording(NamedTuple):
    """Shares from 0 to 1, by passage id."""

    coverage: dict[str, float]
    phrase_shares: dict[str, float]


def read_closely(question: str, terms: Sequence[Set[int]], passages: Sequence[Node]) -> Wording:
    """How much of a question's wording each passage has, which a keyword score does not say."""
    analysed = cache(terms_in_order)  # The question and the headings come up again and again.
    wording = Wording({}, {})
    for passage in passages:
        node, language = passage.id, passage.book.language
        own = terms_in_order(passage.text, language)
        headings = "\n".join([passage.book.title, *passage.breadcrumbs])
        share = coverage(terms, {*own, *analysed(headings, language)})
        # With no list of stop words, about half of a question's terms say nothing of its subject.
        wording.coverage[node] = share if has_stop_words(language) else min(2 * share, 1.0)
        wording.phrase_shares[node] = phrase_share(analysed(question, language), own)
    return wording


def coverage(terms: Sequence[Set[int]], passage: Set[int]) -> float:
    """The share of the question's words that a passage holds."""
    return sum(not word.isdisjoint(passage) for word in terms) / max(len(terms), 1)


def phrase_share(question: Sequence[int], passage: Sequence[int]) -> float:
    """The share of the question's close pairs of terms that are close in the passage too, in any order."""
    wanted = _close_pairs(question, _REACH_IN_QUESTION, set(question))
    return len(wanted & _close_pairs(passage, _REACH_IN_PASSAGE, set(question))) / max(len(wanted), 1)


def _close_pairs(terms: Sequence[int], reach: int, among: set[int]) -> set[frozenset[int]]:
    return {
        frozenset((term, other))
        for index, term in enumerate(terms)
        if term in among
        for other in terms[index + 1 : index + 1 + reach]
        if other != term and other in among
    }
