"""Correcting misspelt words from the library's own vocabulary."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from rapidfuzz import process
from rapidfuzz.distance import OSA

from alexandria_li.models.tokens import count_tokens
from alexandria_li.retrieval.candidates import nearest_chunks
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.plan import Plan
from alexandria_li.retrieval.planning.names import lexicon_of
from alexandria_li.stores.points import Search
from alexandria_li.text.keywords import query_terms, terms_in_order
from alexandria_li.text.words import WORD, fold, words

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_PLAIN_WORD = re.compile(r"(?<![\w'’-])[^\W\d_][a-zà-ž]{3,23}(?![\w-])(?!['’]t)")  # Not an identifier or an acronym.
_AFTER_A_QUESTION_WORD = re.compile(r"^\W*(?:why|how|what|when|where|who) (\w+)", re.IGNORECASE)
_AUXILIARIES = ("does", "did", "was", "were", "would", "could", "should")
_ALIKE = ("f ph ff", "k c ch ck", "i y ee", "s z ss", "t th tt", "e ae ea", "o ow ou", "l ll", "n nn", "m mm", "v w")
_SOUNDS = {spelling: each.split() for each in _ALIKE for spelling in each.split()}
_FEWEST_USES = 3  # A word that is not English, and that is used less often, is there by chance.
_LETTERS_FOR_TWO_SLIPS = 8
_PASSAGES_READ = 20
_MOST_CORRECTIONS = 5  # With more, it is another language or a pasted log.


def corrections(index: Index, question: str) -> dict[str, str]:
    """From each word that the library lacks, and that is no English word, to the library's word nearest to it."""
    found = _names_by_ear(index, question)
    unknown = [word for word in unknown_words(index, question) if word not in found]
    if len(unknown) > _MOST_CORRECTIONS:
        return _swapped_auxiliary(question)
    for word in unknown:
        found |= {word: right} if (right := _correction(index, word, corrected(question, found))) else {}
    is_whole = found.keys() >= set(unknown)
    # Who has slipped once may have slipped again, into a word that some old dictionary happens to have.
    for word, usage in index.usage(_PLAIN_WORD.findall(question) if found else ()).items():
        uses = sum(words(each.text).count(word) for each in usage.samples)
        if usage.weight and uses < _FEWEST_USES and word.islower() and word not in _english():
            found |= {word: right} if (right := _correction(index, word, corrected(question, found))) else {}
    # Many a foreign word is one slip from an English one, but not all of a question's, and its small words differ.
    is_english = len(query_terms(question, ())) < len(set(words(question))) and 2 * len(unknown) <= len(words(question))
    return _swapped_auxiliary(question) | (found if is_whole or is_english else {})


def corrected(question: str, changes: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda word: changes.get(word[0], word[0]), question)


def is_in_another_language(index: Index, plan: Plan) -> bool:
    """Whether most of the words that were searched for are unknown, both to the library and in English."""
    if (
        _AFTER_A_QUESTION_WORD.match(plan.question)
        or sum(not query_terms(each, ()) for each in words(plan.question)) > 2
    ):
        return False  # It is English, with names that no book has.
    text = " ".join(part.query for part in plan.parts if not part.anchor)
    unknown = unknown_words(index, text)
    return len(unknown) > 1 and 2 * len(unknown) >= len(index.terms(text))


def needs_translation(index: Index, question: str) -> bool:
    """Whether the books are in another language than the question, so that finding nothing proves nothing."""
    typed = [word for word in WORD.findall(question.lower()) if not word.isdigit()]
    foreign = [word for word in typed if word not in _english()]
    if _AFTER_A_QUESTION_WORD.match(question) or 3 * len(foreign) <= len(typed):  # English, with names and jargon.
        return "en" not in languages_in_scope(index)
    used = index.usage(foreign).values()
    return 2 * sum(bool(each.weight) for each in used) <= len(used)


def languages_in_scope(index: Index) -> list[str]:
    """The codes of the languages that the books in scope are in. A book that names none counts as English."""
    return sorted({book.language or "en" for book in index.books.values()}) or ["en"]


def unknown_words(index: Index, question: str) -> list[str]:
    """The words that are in no passage, title or author's name, nor in the English dictionary."""
    unknown = [word for word in _absent_words(index, question) if word not in _english()]
    return _not_in_chunks(index, unknown, question) if unknown and index.has_chunks() else unknown


def _absent_words(index: Index, question: str) -> list[str]:
    """The rare words that are in no passage, title or author's name."""
    if not index.store.has_keywords or not index.analysers:
        return []
    absent = [word for word, usage in index.usage(_PLAIN_WORD.findall(question)).items() if not usage.weight]
    # A word that the tokenizer has whole is a common one, which spares loading the dictionary for it.
    return [
        word for word in absent if count_tokens(f" {word.lower()}") > 1 and fold(word) not in lexicon_of(index).words
    ]


def _names_by_ear(index: Index, question: str) -> dict[str, str]:
    """From absent words to the library's names that sound the same, as Ophelia does to "ofelia"."""
    found = {}
    for word in [] if index.has_chunks() else _absent_words(index, question)[:_MOST_CORRECTIONS]:
        alike = {second for first in _respellings(fold(word)) for second in _respellings(first)}
        searches = (
            [index.by_keywords(index.keywords(" ".join(sorted(alike))), _PASSAGES_READ, fields=["text"])]
            if alike
            else []
        )
        texts = (hit.node().text for hits in index.search(searches) for hit in hits)
        uses = Counter(each for text in texts for each in WORD.findall(text) if fold(each) in alike)
        if uses.total() >= _FEWEST_USES and not any(each.islower() for each in uses):
            found[word] = uses.most_common(1)[0][0].title()
    return found


def _not_in_chunks(index: Index, unknown: list[str], question: str) -> list[str]:
    """Legacy chunks have no keyword index, so those nearest to the question and to each word are read for it."""
    near = nearest_chunks(index, index.embed(question))
    index.requests.expect(
        lambda: (each for word in unknown[:_MOST_CORRECTIONS] for each in index.searches_for_name(word))
    )
    read = " ".join(hit.node().text for hit in index.search([near])[0]).lower()
    unread = [word for word in unknown if not re.search(rf"{re.escape(word.lower())}\b", read)]
    return unread if len(unread) > _MOST_CORRECTIONS else [word for word in unread if not index.books_with(word)]


def _correction(index: Index, word: str, question: str) -> str | None:
    """The vocabulary is read from the passages that hold a word one slip away, and from those nearest in meaning."""
    typed = fold(word)
    variants = " ".join(_english().edit_distance_1(typed))
    searches = [  # With the rest of the question, so that "drowing" beside Ophelia is drowning.
        index.by_keywords(index.keywords(f"{variants} {question}"), _PASSAGES_READ, fields=["text"]),
        Search(index.embed(question), index.leaves(), _PASSAGES_READ, fields=["text"]),
    ]
    texts = [hit.node().text for hits in index.search(searches) for hit in hits]
    seen = Counter(each for text in texts for each in words(text))
    names = lexicon_of(index).words
    common = index.usage(_english().known(_english().edit_distance_1(typed)))
    seen.update(each for each, usage in common.items() if usage.weight)
    near = _near(typed, [*seen, *names], 2 if len(typed) >= _LETTERS_FOR_TWO_SLIPS else 1)
    # People seldom mistype a first letter, and a name that they capitalised is no common word.
    near = {each: slips for each, slips in near.items() if each[0] == typed[0] or sorted(each) == sorted(typed)}
    if word[0].isupper() and not question.startswith(word):
        near = {each: slips for each, slips in near.items() if each in names or each.title() in " ".join(texts)}
    stems = Counter(term for text in texts for term in terms_in_order(text, None))
    uses = {each: sum(stems[term] for term in terms_in_order(each, None)) for each in near}
    order = {each: (near[each], each not in names, -uses[each], -seen[each], -_english()[each]) for each in near}
    best = min(order, key=order.__getitem__, default=None)
    return best and (best.title() if word[0].isupper() else best)


def _respellings(word: str) -> Iterator[str]:
    """The word with one sound spelt in another way, as a name may be by someone who has only heard it."""
    for at in range(len(word)):
        for spelling in (word[at], word[at : at + 2]):
            yield from (word[:at] + other + word[at + len(spelling) :] for other in _SOUNDS.get(spelling, ()))


def _near(typed: str, vocabulary: Iterable[str], slips: int) -> dict[str, int]:
    found = process.extract(typed, list(vocabulary), scorer=OSA.distance, score_cutoff=slips, limit=None)
    return {word: int(distance) for word, distance, _ in found if distance}


def _swapped_auxiliary(question: str) -> dict[str, str]:
    """In "why dose", a real word stands for "does"."""
    word = found[1] if (found := _AFTER_A_QUESTION_WORD.match(question)) else ""
    meant = [each for each in _near(word, _AUXILIARIES, 1) if sorted(each) == sorted(word)]
    return {word: meant[0]} if meant and question.lower().startswith(("why", "how")) else {}


@cache
def _english() -> "SpellChecker":
    from spellchecker import SpellChecker

    return SpellChecker(distance=1)
