"""`RankingParameters`: every fitted number of a search. `python -m eval.ranking.fit` writes `parameters.json`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class RankingParameters:
    # By feature, its weight in each of `voting.SITUATIONS`.
    weights: Mapping[str, Sequence[float]]
    # By each of `relevance.Signs`, its weight in the evidence that the library treats a question.
    signs: Mapping[str, float]
    bar: float  # With less evidence, the question is refused.
    works: Mapping[str, float]  # The weight of each of `WorkRanker.features`, in log odds.


@cache
def fitted_parameters() -> RankingParameters:
    return RankingParameters(**json.loads(files(__package__).joinpath("parameters.json").read_bytes()))
