"""Fit `alexandria_li/retrieval/parameters.json` to the half of each set that is not held out.

Candidates are found with the parameters as they stand, so run it again after a large change.
"""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from alexandria_li import Library
from alexandria_li.retrieval import parameters
from eval.harness.cache import Cache, CachedEmbedding
from eval.harness.datasets import QUESTIONS, own_dataset, public_datasets, sample_dataset
from eval.harness.run_library import open_runner
from eval.ranking.fitting import Sets, fit_refusal, fit_weights, fit_works
from eval.ranking.observing import SurveyObservation, of_a_dataset, of_a_large_library, surveys_of


def observe(large: Sequence[str], public: Path | None, classics: str | None, cache: Cache) -> Sets:
    embedder, files, sets = CachedEmbedding(cache=cache), cache.folder / "files", {}
    datasets = [sample_dataset(files), *(public_datasets(public, "val", files) if public else ())]
    for dataset in [*datasets, *([own_dataset(QUESTIONS / "classics.jsonl", classics)] if classics else ())]:
        with open_runner(dataset, cache, embedder, None) as runner:
            sets[dataset.name] = list(of_a_dataset(runner.library, dataset, runner.book_of))
    for location in large:
        with Library.open(location, embed_model=embedder) as library:
            sets[location] = list(of_a_large_library(library))
    return sets


def write(sets: Sets, surveys: Sequence[SurveyObservation], path: Path) -> None:
    """What there is nothing to fit to stays as it is."""
    fitted = asdict(parameters.fitted_parameters()) | ({"works": fit_works(surveys)} if surveys else {})
    if sets:
        signs, bar = fit_refusal(sets)
        fitted |= {"weights": fit_weights(sets), "signs": signs, "bar": bar}
    text = json.dumps(fitted)
    path.write_text(
        text.replace("], ", "],\n  ").replace("}, ", "},\n ").replace(', "works"', ',\n "works"') + "\n",
        encoding="utf-8",
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.ranking.fit", description=__doc__)
    add = parser.add_argument
    add("large", nargs="*", help="libraries for `eval.benchmarks.large_library`, one embedded and one not")
    add("--public", type=Path, metavar="FOLDER", help="of the public sets")
    add("--classics", metavar="LIBRARY", help="of the classics")
    add("--cache", type=Path, default=Path("build/eval-cache"), help="default: %(default)s")
    add("--out", type=Path, default=Path(parameters.__file__).with_suffix(".json"))
    add("--only-works", action="store_true", help="fit only the ranking of works in a survey")
    given = parser.parse_args(arguments)
    surveys: list[SurveyObservation] = []
    for location in given.large:
        with Library.open(location) as library:
            surveys += surveys_of(library)
    with closing(Cache(given.cache)) as cache:
        write({} if given.only_works else observe(given.large, given.public, given.classics, cache), surveys, given.out)


if __name__ == "__main__":
    main()
