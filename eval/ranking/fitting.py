"""From observed searches to `RankingParameters`. Pure functions."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from alexandria_li.retrieval.relevance import Signs
from alexandria_li.retrieval.voting import PENALTIES, SITUATIONS
from eval.ranking.observing import Observation

Sets = Mapping[str, Sequence[Observation]]

_SHRINKING = 0.001  # Of the weights towards 0,
_TYING = 0.001  # and of a feature's weights towards each other.
_FREEDOM = 10  # The inverse of the penalty on the weights of the signs.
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
    # Few questions meet a word list or another language, so shrinking would leave nothing of those penalties.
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

    bounds = [(None, 0) if name in PENALTIES else (0, None) for name in names for _ in SITUATIONS]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return dict(zip(names, fitted.reshape(len(names), -1).round(2).tolist(), strict=True))


def fit_refusal(sets: Sets) -> tuple[dict[str, float], float]:
    """The weights of the signs, where the first has 1, and the highest bar that refuses few of any set's questions."""
    asked = [[each for each in own if not each.is_named] for own in sets.values()]
    asked = [own for own in asked if len({each.is_off_topic for each in own}) == 2]
    rows = [(each.signs, each.is_off_topic, len(own) ** -0.5) for own in asked for each in own]
    signs, are_off_topic, counts = map(np.array, zip(*rows, strict=True))
    model = LogisticRegression(C=_FREEDOM, class_weight="balanced").fit(signs, ~are_off_topic, counts / counts.mean())
    weights = (model.coef_[0] / model.coef_[0][0]).round(3)
    evidence = [np.array([each.signs for each in own if not each.is_off_topic]) @ weights for own in asked]
    enough = min(max(map(len, evidence)), _FEWEST_COUNTED)
    bar = min(np.quantile(each, _REFUSED) for each in evidence if len(each) >= enough)
    return dict(zip(Signs._fields, weights.tolist(), strict=True)), round(float(bar), 3)
