"""From observed searches to `RankingParameters`. Pure functions."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from alexandria_li.retrieval.voting import PENALTIES, SITUATIONS
from eval.ranking.observing import Observation, SurveyObservation

Sets = Mapping[str, Sequence[Observation]]

_SHRINKING = 0.001  # Of the weights towards 0,
_TYING = 0.001  # and of a feature's weights towards each other.
_BOUNDS: dict[str, Sequence[tuple[float | None, float | None]]] = {  # For each of `SITUATIONS`.
    # The questions were drawn evenly from the books, which makes this -ln 10. Drawn evenly from the passages, it
    # would be 0. A reader's are somewhere between.
    "long book": [(-1.15, 0)] * 3,
    # Recall does not count it, but a context that keeps to the likeliest book is the easier to answer from.
    "guessed book": [(2, None), (0, None), (0, None)],
}
_SIGNS = ("above_chance", "kin", "nearness", "strangers", "unknown", "awaiting")
_FREEDOM = 20  # The inverse of the penalty on the weights of the signs.
_REFUSED = 0.015  # The share of answerable questions that may be.
_FEWEST_COUNTED = 150  # A set with fewer questions counts for less than the others.


def fit_weights(sets: Sets) -> dict[str, list[float]]:
    """Those under which a softmax over each ballot gives most to its worthy passages. Only penalties are negative."""
    usable = [[each for each in own if each.worth.any()] for own in sets.values()]
    seen = [(each, 1 / max(len(own), _FEWEST_COUNTED)) for own in usable for each in own]
    names, sizes = list(seen[0][0].ballot.features), [len(each.worth) for each, _ in seen]
    features = np.vstack([np.column_stack([each.ballot.features[name] for name in names]) for each, _ in seen])
    situations = np.repeat([each.ballot.situation for each, _ in seen], sizes, axis=0)
    wanted = np.concatenate([each.worth / each.worth.sum() for each, _ in seen])
    starts, counts = np.cumsum([0, *sizes[:-1]]), np.repeat([count for _, count in seen], sizes)
    # Few questions meet another language, so shrinking would leave nothing of that penalty.
    shrinking = np.array([[_SHRINKING * (name not in PENALTIES) + _SHRINKING / 20] for name in names])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = flat.reshape(len(names), len(SITUATIONS))
        scores = (features @ weights * situations).sum(axis=1)
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        chances = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        apart = weights - weights.mean(axis=1, keepdims=True)
        value = -(counts * wanted) @ np.log(chances) + (shrinking * weights**2).sum() + _TYING * (apart**2).sum()
        gradient = features.T @ (situations * (counts * (chances - wanted))[:, None]) + 2 * (
            shrinking * weights + _TYING * apart
        )
        return value, gradient.ravel()

    free = {name: [(None, 0) if name in PENALTIES else (0, None)] * len(SITUATIONS) for name in names}
    bounds = [each for name in names for each in _BOUNDS.get(name, free[name])]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return dict(zip(names, fitted.reshape(len(names), -1).round(2).tolist(), strict=True))


def fit_works(surveys: Sequence[SurveyObservation]) -> dict[str, float]:
    """The weights under which a softmax over each library's books gives most to the expected ones."""
    names = list(surveys[0].features)
    seen = [
        (np.column_stack([each.features[name] for name in names]), each.worth / each.worth.sum()) for each in surveys
    ]

    def loss(weights: NDArray[np.float64]) -> float:
        surprise = np.mean([-wanted @ log_softmax(features @ weights) for features, wanted in seen])
        return float(surprise + _SHRINKING * weights @ weights)

    return dict(zip(names, minimize(loss, np.zeros(len(names))).x.round(2).tolist(), strict=True))


def fit_refusal(sets: Sets) -> tuple[dict[str, float], float]:
    """The weights of the signs, where the first has 1, and the bar.

    The bar refuses few answerable questions in embedded libraries, and the last weight as few in the others.
    """
    asked = [each for own in sets.values() for each in own if not each.is_named]
    # A set with no off-topic questions would teach only how it differs from the other sets.
    has_both = [any(one.is_off_topic for one in own) for own in sets.values() for each in own if not each.is_named]
    signs, is_answerable = (
        np.array([[getattr(each.signs, name) for name in _SIGNS] for each in asked]),
        np.array([not each.is_off_topic for each in asked]),
    )
    others, awaiting = signs[:, :-1], signs[:, -1]
    model = LogisticRegression(C=_FREEDOM, class_weight="balanced").fit(signs[has_both], is_answerable[has_both])
    weights = model.coef_[0][:-1] / model.coef_[0][0]
    bar = np.quantile((others @ weights)[is_answerable & (awaiting == 0)], _REFUSED)
    waits = is_answerable & (awaiting > 0)
    last = np.quantile((bar - others @ weights)[waits] / awaiting[waits], 1 - _REFUSED) if waits.any() else 0.0
    return dict(zip(_SIGNS, np.append(weights, last).round(3).tolist(), strict=True)), round(float(bar), 3)
