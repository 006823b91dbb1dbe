"""BM25 vectors in a book's own language. Qdrant's analyser makes them, for either kind of store."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import qdrant_edge as edge
import regex

from alexandria_li.nodes import Level
from alexandria_li.text.irregular import with_base_forms
from alexandria_li.text.memory import WordMemory
from alexandria_li.text.words import UNSPACED

# Each level has its own sparse field, so that it has its own word statistics, and its own usual length.
_USUAL_TERM_COUNT = {Level.PASSAGE: 65, Level.SECTION: 400, Level.CHAPTER: 2000, Level.SUMMARY: 130}
KEYWORD_FIELDS = {level: f"bm25_{level.value}" for level in _USUAL_TERM_COUNT}
_SATURATION = 0.7  # BM25's k, usually 1.2. That a text has a word tells more than how often it has it.
_LENGTH_WEIGHT = 0.75  # BM25's b.

_STEMMED = {
    "ar": "arabic", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish",
    "fi": "finnish", "fr": "french", "hu": "hungarian", "it": "italian", "nb": "norwegian", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "tr": "turkish",
}  # fmt: skip
_UNSTEMMED = "other"
_STEM_LETTERS = 5

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_WORD = re.compile(r"[^\W_]+")
_LONG_WORD = re.compile(r"\b[^\W\d_]{4,}\b")
SEPARATOR = regex.compile(r"[^\p{Alphabetic}\p{N}]+")  # Where the analyser itself ends a word.
_SPACED_ASCII = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 32 for byte in range(256)
).lower()
_STROKES = str.maketrans("đĐłŁ", "dDlL")


class SparseVector(NamedTuple):
    indices: list[int]
    values: list[float]


def analyser_name(language: str | None) -> str:
    """Languages with one name here are cut into terms in the same way."""
    return _STEMMED.get((language or "en").lower().split("-")[0], _UNSTEMMED)


def document_vector(text: str, level: Level, language: str | None) -> SparseVector:
    return weighted(document_terms(text, language), level, language)


def document_terms(text: str, language: str | None) -> list[int]:
    """Each term of a text, as often as it stands there. The analyser sees a word once, however often that recurs."""
    pieces = text.encode(errors="replace").translate(_SPACED_ASCII).split()
    return list(chain.from_iterable(map(_terms_of_pieces(analyser_name(language)).__getitem__, pieces)))


def weighted(terms: Sequence[int], level: Level, language: str | None) -> SparseVector:
    """The terms with their BM25 weights, as Qdrant's analyser gives them. The store applies the IDF."""
    # With no stop words to drop, a text has about twice as many terms.
    usual = _USUAL_TERM_COUNT[level] * (1 if has_stop_words(language) else 2)
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(terms) / usual)
    indices, counts = np.unique(np.fromiter(terms, np.uint32, len(terms)), return_counts=True)
    weights = counts * (_SATURATION + 1) / (counts + damping)
    return SparseVector(indices.tolist(), weights.astype(np.float32).tolist())


def query_terms(question: str, analysers: Iterable[str]) -> list[frozenset[int]]:
    """For each word that carries meaning, the terms it may stand as in books that these analysers read."""
    names = sorted(set(analysers)) or ["english"]
    terms = (frozenset().union(*(_terms_in(name)(word) for name in names)) for word in sought_words(question, names))
    return list(dict.fromkeys(each for each in terms if each))


def sought_words(question: str, analysers: Iterable[str]) -> list[str]:
    """Its words, less the stop words of its own language."""
    return list(filter(_terms_in(analyser_of_question(question, analysers)), dict.fromkeys(_words(question))))


def analyser_of_question(question: str, analysers: Iterable[str]) -> str:
    """English, unless another of these finds more stop words in it. One is too few: "die" is English too."""
    words = set(_words(question))
    found = {name: sum(not _terms_in(name)(word) for word in words) for name in ["english", *sorted(analysers)]}
    return max(found, key=lambda name: max(found[name], 1))


def vector_in(words: Iterable[str], analyser: str) -> SparseVector:
    return query_vector(frozenset(_terms_in(analyser)(word)) for word in words)


def terms_in_order(text: str, language: str | None) -> list[int]:
    """One term for each word that is not a stop word."""
    return list(chain.from_iterable(map(_terms_in(analyser_name(language)), text.split())))


def has_stop_words(language: str | None) -> bool:
    return analyser_name(language) != _UNSTEMMED


def query_vector(terms: Iterable[frozenset[int]]) -> SparseVector:
    indices = sorted(frozenset[int]().union(*terms))
    return SparseVector(indices, [1.0] * len(indices))


@cache
def _terms_of_pieces(name: str) -> WordMemory[bytes, tuple[int, ...]]:
    """From UTF-8 that has no ASCII space or punctuation to its terms."""
    of_prepared = WordMemory[str, tuple[int, ...]](lambda word: tuple(_analyser(name).embed_query(word).indices))

    def terms(piece: bytes) -> tuple[int, ...]:
        words = SEPARATOR.split(_prepare(_spaced(piece.decode()), name))
        return tuple(chain.from_iterable(map(of_prepared.__getitem__, words)))

    return WordMemory(terms)


@cache
def _terms_in(name: str) -> Callable[[str], tuple[int, ...]]:
    """From text without white space to its terms."""
    of_word = WordMemory[str, tuple[int, ...]](
        lambda word: tuple(_analyser(name).embed_query(_prepare(word, name)).indices)
    )
    of_text = WordMemory[str, tuple[int, ...]](
        lambda text: tuple(term for word in _words(text) for term in of_word[word])
    )
    return of_text.__getitem__


def _words(text: str) -> list[str]:
    return _WORD.findall(_spaced(text).lower())


@cache
def _analyser(name: str) -> edge.Bm25:
    if name != _UNSTEMMED:
        return edge.Bm25(edge.Bm25Config(language=name))
    return edge.Bm25(edge.Bm25Config(stemmer=edge.DisabledStemmer(), stopwords=edge.StopwordsSet(), ascii_folding=True))


def _spaced(text: str) -> str:
    """Scripts that put no space between words are indexed by single characters and by pairs."""

    def characters_and_pairs(run: re.Match[str]) -> str:
        pairs = (run[0][start : start + 2] for start in range(len(run[0]) - 1))
        return f" {' '.join(run[0])} {' '.join(pairs)} "

    return text if text.isascii() else _UNSPACED_RUN.sub(characters_and_pairs, text)


def _prepare(text: str, name: str) -> str:
    if name != _UNSTEMMED:
        return with_base_forms(text) if name == "english" else text
    # Where there is no stemmer, a word's first letters serve: "grana", "grane" and "granu" meet.
    return _LONG_WORD.sub(lambda word: _clipped(word[0]), text.translate(_STROKES).lower())


def _clipped(word: str) -> str:
    stem = word[:_STEM_LETTERS]
    return stem[:-1] if stem[-1] in "aeiouyаеиоуыяіїю" else stem
