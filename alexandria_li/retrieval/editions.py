"""Editions of one work: telling them apart, and keeping a work or its copies from crowding a context."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match, in_turn
from alexandria_li.retrieval.plan import Plan
from alexandria_li.text.names import editions_among, title_forms, work_key
from alexandria_li.text.sentences import split_sentences
from alexandria_li.text.words import spelled_out, words

_MOST_WORKS_ASSURED = 12
_NEW_ENOUGH = 0.4  # The share of a passage that no better match from a copy may have.


class Forms:
    """A tree that awaits its vectors has the same text as the chunks that stand in for it. A context shows only one."""

    def __init__(self, index: Index, plan: Plan) -> None:
        self._index = index
        # By a book's id, the id of the form that is shown.
        self._shown = {book.id: book.id for part in plan.parts if part.needs_order for book in part.books}

    def one_of_each(self, matches: Sequence[Match]) -> list[Match]:
        """The matches, which are best first, with each book in the form that has had its best match."""

        def is_shown(book_id: str) -> bool:
            return self._shown.setdefault(self._index.work_of(book_id), book_id) == book_id

        return [match for match in matches if is_shown(match.node.book.id)]


def with_editions(index: Index, question: str, matches: Sequence[Match]) -> list[Match]:
    """The matches with what tells namesakes apart, one that the question names first, and without copies."""
    editions: dict[str, str] = {}
    for title in {match.node.book.title for match in matches}:
        editions |= _editions(index, title)
    asked = set(words(question))
    matches = [replace(match, edition=editions.get(match.node.book.id, "")) for match in matches]
    # Namesakes trade places, and every place keeps its score.
    order = list(matches)
    for title in {match.node.book.title for match in matches if match.edition}:
        places = [at for at, match in enumerate(matches) if match.node.book.title == title]
        chosen = sorted(places, key=lambda at: not asked.issuperset(words(matches[at].edition)))
        for place, at in zip(places, chosen, strict=True):
            order[place] = replace(matches[at], score=matches[place].score)
    return _without_copies(order)


def each_work_in_turn(matches: Sequence[Match]) -> list[Match]:
    """The best of each work, then the second best of each, and so on. Every place keeps its score."""
    by_work = defaultdict(list)
    for match in matches:
        by_work[work_key(match.node.book.title, match.node.book.author)].append(match)
    return [
        replace(match, score=place.score, is_pinned=rank < min(len(by_work), _MOST_WORKS_ASSURED))
        for rank, (match, place) in enumerate(zip(in_turn(by_work.values()), matches, strict=True))
    ]


def _editions(index: Index, title: str) -> dict[str, str]:
    called = index.catalogue.called(title_forms(title)[:1])
    return editions_among(book for book in called if book.title == title and index.work_of(book.id) == book.id)


def _without_copies(matches: Sequence[Match]) -> list[Match]:
    """Copies are cut in different places, so they are compared by sentences.

    A runbook, or a book of another title, must agree in all.
    """
    said: dict[str, str] = {}  # Each sentence, and the book that brought it.
    books = {match.node.book.id: match.node.book for match in matches}.values()
    by_author = Counter(work_key(book.title, book.author)[1] for book in books)
    kept = []
    for match in matches:
        node, author = match.node, work_key(match.node.book.title, match.node.book.author)[1]
        may_be_a_copy = match.edition or (author and by_author[author] > 1)  # A play is in the collected works too.
        spans = split_sentences(node.text, node.book.language) if may_be_a_copy else ()
        sentences = [each for start, end in spans if (each := spelled_out(node.text[start:end]))]
        new = sum(len(each) for each in sentences if said.get(each, node.book.id) == node.book.id)
        is_markdown = (node.book.source or "").lower().endswith((".md", ".markdown"))
        if not sentences or new > (_NEW_ENOUGH * sum(map(len, sentences)) if match.edition and not is_markdown else 0):
            kept.append(match)
            for sentence in sentences:
                said.setdefault(sentence, node.book.id)
    return kept
