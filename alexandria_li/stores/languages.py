"""A question's words as each book's own language stems them. A French stem means nothing in an English book."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from alexandria_li.nodes import BookInfo
from alexandria_li.stores.filters import none_of, one_of
from alexandria_li.stores.points import Keywords
from alexandria_li.text.keywords import SparseVector, analyser_name, vector_in

ENGLISH = analyser_name(None)  # Also that of a book which names no language.

Languages = Mapping[str, Sequence[str]]  # By analyser, the language codes that books give.


def languages_of(books: Iterable[BookInfo]) -> Languages:
    codes = defaultdict(set)
    for book in books:
        codes[analyser_name(book.language)].add(book.language or "en")
    return {name: sorted(codes[name]) for name in sorted(codes)} or {ENGLISH: ["en"]}


def keywords_for(words: Sequence[str], languages: Languages) -> Keywords:
    """Languages that stem the words alike, as they do most names, share one search."""
    alike = defaultdict(list)
    for name in languages:
        alike[tuple(vector_in(words, name).indices)].append(name)
    return Keywords(
        tuple(part for names in alike.values() for part in among(languages, names, vector_in(words, names[0])))
    )


def among(languages: Languages, names: Sequence[str], vector: SparseVector) -> Keywords:
    """One vector, for the books of some analysers."""
    own, others = (
        [code for name in languages if (name in names) is each for code in languages[name]] for each in (True, False)
    )
    where = None if not others else none_of(one_of("language", others)) if ENGLISH in names else one_of("language", own)
    return Keywords([(where, vector)] if vector.indices and own else [])
