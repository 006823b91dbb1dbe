"""A question's words as each book's own language stems them. A French stem means nothing in an English book."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from alexandria_li.models.word_vectors import english_words
from alexandria_li.nodes import BookInfo
from alexandria_li.stores.filters import none_of, one_of
from alexandria_li.stores.points import Keywords
from alexandria_li.text.keywords import (
    SparseVector,
    analyser_name,
    analyser_of_question,
    sought_words,
    terms_in_order,
    vector_in,
)
from alexandria_li.text.words import WORD

ENGLISH = analyser_name(None)  # Also that of a book which names no language.
# A word in a book of another language is often a false friend, and is rare in the library for that reason alone.
_ABROAD = 0.5

Languages = Mapping[str, Sequence[str]]  # By analyser, the language codes that books give.


def languages_of(books: Iterable[BookInfo]) -> Languages:
    codes = defaultdict(set)
    for book in books:
        codes[analyser_name(book.language)].add(book.language or "en")
    return {name: sorted(codes[name]) for name in sorted(codes)} or {ENGLISH: ["en"]}


def language_of(question: str, analysers: Iterable[str]) -> str | None:
    """The analyser of a question's language, if that can be told. Names alone are taken for English."""
    if (name := analyser_of_question(question, analysers)) != ENGLISH:
        return name
    plain = [word for word in WORD.findall(question) if not (word[0].isupper() or word.isdigit())]
    return ENGLISH if 2 * sum(map(_is_english, plain)) >= len(plain) else None


def keywords_for(question: str, languages: Languages) -> Keywords:
    """Other languages than the question's share one search if they stem its words alike, as they do most names."""
    words, own = sought_words(question, languages), language_of(question, languages)
    is_at_home, abroad = own in languages, words
    if own == ENGLISH and is_at_home:  # "Pain" and "chair" are other things in French. Names and jargon are not.
        names = {word.lower() for word in WORD.findall(question) if word[0].isupper()}
        abroad = [word for word in words if word in names or not _is_english(word)]
    alike = defaultdict(list)
    for name in languages:
        vector = vector_in(words if name == own else abroad, name)
        alike[tuple(vector.indices), _ABROAD if is_at_home and name != own else 1.0].append(name)
    vectors = ((names, SparseVector([*terms], [weight] * len(terms))) for (terms, weight), names in alike.items())
    return Keywords(part for names, vector in vectors for part in among(languages, names, vector))


@lru_cache(maxsize=2**14)
def _is_english(word: str) -> bool:
    return bool(english_words().rows_of(terms_in_order(word, None)).min(initial=0) >= 0)


def among(languages: Languages, names: Sequence[str], vector: SparseVector) -> Keywords:
    """One vector, for the books of some analysers."""
    own, others = (
        [code for name in languages if (name in names) is each for code in languages[name]] for each in (True, False)
    )
    where = None if not others else none_of(one_of("language", others)) if ENGLISH in names else one_of("language", own)
    return Keywords([(where, vector)] if vector.indices and own else [])
