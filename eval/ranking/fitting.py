"""From observed searches to `RankingParameters`. Pure functions."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from alexandria_li.retrieval.voting import PENALTIES, SITUATIONS
from eval.ranking.observing import Observation

Sets = Mapping[str, Sequence[Observation]]

_SHRINKING = 0.001  # Of the weights towards 0,
_TYING = 0.001  # and of a feature's weights towards each other.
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
