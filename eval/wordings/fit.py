"""Fit the cues to the training wordings. `python -m eval.wordings.score` then measures them on the others."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from alexandria_li.retrieval.grammar import cues
from alexandria_li.retrieval.grammar.tokens import Lexicon, uses_capitals
from alexandria_li.text.words import WORD, fold
from eval.wordings.examples import examples_of
from eval.wordings.labels import Wording, lexicon, read_wordings
from eval.wordings.train import train

_INVERSE_PENALTY = 2.0
_FEWEST_USES = 3  # Of a feature, and of a word that is to count as common.
_MOST_FEATURES = 6000  # Of one classifier.


def fit(wordings: Sequence[Wording], names: Lexicon, folder: Path, epochs: int = 16, more_words: int = 9000) -> None:
    """Write what `Cues.load` reads. It takes about five minutes."""
    cased = (each.message for each in wordings if uses_capitals(each.message))
    used = Counter(fold(word) for message in cased for word in set(WORD.findall(message)) if word.islower())
    common = {word for word, count in used.items() if count >= _FEWEST_USES}
    examples = [each for wording in wordings for each in examples_of(wording, names, common)]
    rows = defaultdict(list)
    for example in examples:
        for at, labels in [(None, example.labels), *enumerate(labels for _, labels in example.row)]:
            for head, label in labels.items():
                rows[head].append((cues.features(head, example.tokens, at), label))
    fitted = {head: _classifier(*zip(*each, strict=True)) for head, each in sorted(rows.items())}
    network = train(examples, {head: each["labels"] for head, each in fitted.items()}, epochs, more_words)
    text = json.dumps(fitted | {"common": sorted(common)}, ensure_ascii=False, separators=(",", ":"))
    # A line for each feature, so that a change can be read.
    (folder / "cues.json").write_text(text.replace('],"', '],\n"') + "\n", encoding="utf-8")
    np.savez_compressed(folder / "cues.npz", allow_pickle=False, vocabulary=network.vocabulary, **network.arrays)


def _classifier(features: Sequence[set[str]], labels: Sequence[str]) -> dict[str, Any]:
    """Fitted twice: on all features, and then on those that weighed most, which keeps the file small."""
    vectorizer, model = (
        CountVectorizer(analyzer=sorted, min_df=_FEWEST_USES),
        LogisticRegression(C=_INVERSE_PENALTY, max_iter=300),
    )
    matrix = vectorizer.fit_transform(features)
    kept = np.sort(np.argsort(-np.abs(model.fit(matrix, labels).coef_).max(axis=0), kind="stable")[:_MOST_FEATURES])
    model.fit(matrix[:, kept], labels)
    columns = np.column_stack([model.intercept_, model.coef_])
    columns = np.vstack([np.zeros_like(columns), columns]) if len(columns) == 1 else columns  # Two labels get one row.
    names = [cues.ALWAYS, *vectorizer.get_feature_names_out()[kept]]
    weights = {
        name: [round(each, 2) or 0 for each in column.tolist()] for name, column in zip(names, columns.T, strict=True)
    }
    return {"labels": model.classes_.tolist(), "weights": weights}


if __name__ == "__main__":
    fit(read_wordings("training"), lexicon(), Path(cues.__file__).parent)
