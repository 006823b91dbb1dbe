"""BM25 vectors in a book's own language. Qdrant's analyser makes them, for either kind of store."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

import qdrant_edge as edge

from alexandria_li.nodes import Level
from alexandria_li.text.irregular import with_base_forms
from alexandria_li.text.memory import WordMemory
from alexandria_li.text.words import UNSPACED

# Each level has its own sparse field, so that it has its own word statistics, and its own usual length.
_USUAL_TERM_COUNT = {Level.PASSAGE: 65, Level.SECTION: 400, Level.CHAPTER: 2000, Level.SUMMARY: 130}
KEYWORD_FIELDS = {level: f"bm25_{level.value}" for level in _USUAL_TERM_COUNT}
_SATURATION = 0.7  # BM25's k, usually 1.2. That a text has a word tells more than how often it has it.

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
_STROKES = str.maketrans("đĐłŁ", "dDlL")


class SparseVector(NamedTuple):
    indices: list[int]
    values: list[float]


def analyser_name(language: str | None) -> str:
    """Languages with one name here are cut into terms in the same way."""
    return _STEMMED.get((language or "en").lower().split("-")[0], _UNSTEMMED)


def document_vector(text: str, level: Level, language: str | None) -> SparseVector:
    name = analyser_name(language)
    vector = _analyser(name, _USUAL_TERM_COUNT[level]).embed_document(_prepare(_spaced(text), name))
    return SparseVector(vector.indices, vector.values)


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
def _terms_in(name: str) -> Callable[[str], tuple[int, ...]]:
    """From text without white space to its terms."""
    analyser = _analyser(name, _USUAL_TERM_COUNT[Level.PASSAGE])
    of_word = WordMemory(lambda word: tuple(analyser.embed_query(_prepare(word, name)).indices))
    of_text = WordMemory(lambda text: tuple(term for word in _words(text) for term in of_word[word]))
    return of_text.__getitem__


def _words(text: str) -> list[str]:
    return _WORD.findall(_spaced(text).lower())


@cache
def _analyser(name: str, usual_length: int) -> edge.Bm25:
    if name != _UNSTEMMED:
        return edge.Bm25(edge.Bm25Config(k=_SATURATION, avg_len=usual_length, language=name))
    # With no stop words to drop, a text has about twice as many terms.
    config = edge.Bm25Config(
        k=_SATURATION,
        avg_len=2 * usual_length,
        stemmer=edge.DisabledStemmer(),
        stopwords=edge.StopwordsSet(),
        ascii_folding=True,
    )
    return edge.Bm25(config)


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
