"""Make `alexandria_li/models/word_vectors.npz` from the English books of some libraries.

A word's vector starts as the default embedder's. Ridge regression then moves it, so that the sketches of the embedded
passages come near their true vectors.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import norm

from alexandria_li import Library
from alexandria_li.models import word_vectors
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.vectors import Vectors
from alexandria_li.nodes import Level
from alexandria_li.stores.filters import all_of, at_level, equals
from alexandria_li.text.keywords import terms_in_order

_WORD = re.compile(r"\b[a-z]{3,}\b")  # In lower case, which leaves out names.
_FEWEST_BOOKS = 3
_STEPS_EACH_WAY = 31  # Six bits for each number, which keeps the file small.
_PENALTY, _STEPS = 2.0, 12


def vocabulary(texts: Iterable[tuple[str, str]], size: int) -> dict[int, tuple[str, float]]:
    """From books' ids and passages to the commonest terms, each with its commonest word and its rarity."""
    uses, books, total = Counter[str](), defaultdict[str, set[str]](set), 0
    for book, text in texts:
        uses.update(own := set(_WORD.findall(text)))
        total += 1
        for word in own:
            if len(books[word]) < _FEWEST_BOOKS:
                books[word].add(book)
    forms, counts = dict[int, str](), Counter[int]()
    for word, count in sorted(uses.items(), key=lambda each: (-each[1], each[0])):
        for term in terms_in_order(word, "en") if len(books[word]) >= _FEWEST_BOOKS else ():
            forms.setdefault(term, word)
            counts[term] += count
    return {term: (forms[term], float(np.log1p(total / count))) for term, count in counts.most_common(size)}


def write(words: dict[int, tuple[str, float]], texts: Sequence[str], true: Vectors, width: int, path: Path) -> None:
    rows, rarity = {term: row for row, term in enumerate(words)}, np.array([each[1] for each in words.values()], "f")
    pairs = [(at, rows[term]) for at, text in enumerate(texts) for term in terms_in_order(text, "en") if term in rows]
    shares = sparse.csr_array((np.ones(len(pairs), np.float32), np.transpose(pairs)), shape=(len(texts), len(rows)))
    shares.data = word_vectors.damped(shares.data) * rarity[shares.indices]
    shares = sparse.diags_array(1 / np.maximum(norm(shares, axis=1), 1e-6)) @ shares

    first = np.array(OnnxEmbedding().get_text_embedding_batch([each[0] for each in words.values()]), "f")
    first, wanted = first - first.mean(axis=0), true - true.mean(axis=0)
    sums = shares @ first
    first *= (sums * wanted).sum() / (sums * sums).sum()
    vectors = first + _ridge(shares, wanted - shares @ first)
    basis = np.linalg.eigh(wanted.T @ wanted)[1].T[::-1][:width].astype(np.float32)
    vectors = vectors @ basis.T
    step_sizes = np.array(np.abs(vectors).max(axis=1) / _STEPS_EACH_WAY, "f")
    steps = (vectors / step_sizes[:, None]).round().astype(np.int8)
    terms, mean = np.array(list(words), np.uint32), true.mean(axis=0)
    np.savez_compressed(path, terms=terms, steps=steps, step_sizes=step_sizes, rarity=rarity, basis=basis, mean=mean)


def _ridge(inputs: sparse.csr_array, outputs: Vectors) -> Vectors:
    """By conjugate gradients, for all columns at once. SciPy's solvers take one at a time."""
    residual, scale = inputs.T @ outputs, 1 / ((inputs**2).sum(axis=0)[:, None] + _PENALTY)
    solution, direction = np.zeros_like(residual), residual * scale
    size = (residual * direction).sum(axis=0)
    for _ in range(_STEPS):
        image = inputs.T @ (inputs @ direction) + _PENALTY * direction
        step = size / ((direction * image).sum(axis=0) + 1e-12)
        solution, residual = solution + step * direction, residual - step * image
        size, before = (residual**2 * scale).sum(axis=0), size
        direction = residual * scale + size / (before + 1e-12) * direction
    return np.asarray(solution)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.ranking.word_vectors", description=__doc__)
    parser.add_argument("large", help="a library that gives the words, and need not be embedded")
    parser.add_argument("embedded", nargs="+", help="libraries that give true vectors")
    parser.add_argument("--words", type=int, default=18_000, help="default: %(default)s")
    parser.add_argument("--width", type=int, default=192, help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path(word_vectors.__file__).with_suffix(".npz"))
    given, english = parser.parse_args(arguments), all_of(at_level(Level.PASSAGE), equals("language", "en"))
    with Library.open(given.large) as library:
        points = library.store.scroll(english, ("book_id", "text"))
        words = vocabulary(((each.payload["book_id"], each.payload["text"]) for each in points), given.words)
    known: dict[str, Vectors] = {}
    for location in given.embedded:
        with Library.open(location) as library:
            points = library.store.scroll(english, ("text",), vectors=True)
            known |= {each.payload["text"]: np.array(each.dense, "f") for each in points if each.dense is not None}
    write(words, list(known), np.array(list(known.values())), given.width, given.out)


if __name__ == "__main__":
    main()
