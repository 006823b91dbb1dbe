"""Fit `cues.json` to the training wordings. `python -m eval.wordings.score` then measures it on the others."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from alexandria_li.retrieval.grammar import cues
from alexandria_li.retrieval.grammar.cues import message_features, part_features, token_features
from alexandria_li.retrieval.grammar.tokens import Lexicon, Token, tokenize, uses_capitals
from alexandria_li.text.words import WORD, fold
from eval.wordings.labels import Wording, is_place, is_same_name, lexicon, read_wordings

_INVERSE_PENALTY = 2.0
_FEWEST_USES = 3  # Of a feature, and of a word that is to count as common.
_MOST_FEATURES = 6000  # Of one classifier.

_Example = tuple[str, set[str], str]  # A classifier's name, the features and the label.


def fit(wordings: Sequence[Wording], names: Lexicon) -> str:
    """The text of `cues.json`."""
    cased = (each.message for each in wordings if uses_capitals(each.message))
    used = Counter(fold(word) for message in cased for word in set(WORD.findall(message)) if word.islower())
    common = {word for word, count in used.items() if count >= _FEWEST_USES}
    examples = defaultdict(list)
    for wording in wordings:
        # It is also read as in a library that lacks its books, where a title or an author is just a name.
        readings = [tokenize(wording.message, each, common) for each in (names, Lexicon(()))]
        has_its_names = sum(token.is_name for token in readings[0]) <= sum(token.is_name for token in readings[1])
        for tokens in readings if has_its_names and readings[0] != readings[1] else readings[:1]:
            for name, features, label in _examples(wording, tokens):
                examples[name].append((features, label))
    fitted = {name: _classifier(*zip(*rows, strict=True)) for name, rows in sorted(examples.items())}
    text = json.dumps(fitted | {"common": sorted(common)}, ensure_ascii=False, separators=(",", ":"))
    return text.replace('],"', '],\n"') + "\n"  # A line for each feature, so that a change can be read.


def _examples(wording: Wording, tokens: Sequence[Token]) -> Iterator[_Example]:
    features = message_features(tokens)
    yield "kind", features, "compare" if wording.group == "sides" else wording.kind
    yield "limit", features, "none" if wording.limit is None else "lifts" if wording.limit == "lifted" else "sets"
    yield (
        "others",
        features,
        "opposes" if wording.group == "disagreeing" else "excludes" if wording.group == "leaving_out" else "none",
    )
    if wording.kind != "none":
        yield "follows", features, "yes" if wording.follows else "no"
    start = wording.message.find(wording.topic or "")
    for at, token in enumerate(tokens):
        if token.places:
            yield "place", part_features(tokens, at), _role_of_a_place(wording, token)
        elif token.is_name:
            yield "name", part_features(tokens, at), _role_of_a_name(wording, token)
        if wording.topic is not None:
            yield "topic", token_features(tokens, at), "yes" if 0 <= token.start - start < len(wording.topic) else "no"


def _role_of_a_place(wording: Wording, token: Token) -> str:
    if any(is_place(each, wording.limit) or is_place(each.end, wording.limit) for each in token.places):
        return "read" if wording.limit_is_read else "unread"
    return "asked" if any(is_place(each, wording.place) for each in token.places) else "none"


def _role_of_a_name(wording: Wording, token: Token) -> str:
    name = wording.message[token.start : token.end]
    if any(is_same_name(name, each) for each in wording.excluded):
        return "excludes"
    return "opposes" if is_same_name(name, wording.opposed or "") else "none"


def _classifier(features: Sequence[set[str]], labels: Sequence[str]) -> dict[str, object]:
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
    Path(cues.__file__).with_suffix(".json").write_text(fit(read_wordings("training"), lexicon()), encoding="utf-8")
