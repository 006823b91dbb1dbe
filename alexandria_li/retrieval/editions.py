"""Books that share a title: telling them apart, and keeping copies from crowding a context."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.plan import Plan
from alexandria_li.text.names import editions_among, title_forms
from alexandria_li.text.sentences import split_sentences
from alexandria_li.text.words import spelled_out, words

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
    if not editions:
        return list(matches)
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


def _editions(index: Index, title: str) -> dict[str, str]:
    called = index.catalogue.called(title_forms(title)[:1])
    return editions_among(book for book in called if book.title == title and index.work_of(book.id) == book.id)


def _without_copies(matches: Sequence[Match]) -> list[Match]:
    """Copies are cut in different places, so they are compared by sentences. A runbook must agree in all."""
    said: dict[str, dict[str, str]] = defaultdict(dict)  # By title: each sentence, and the book that brought it.
    kept = []
    for match in matches:
        node, known = match.node, said[match.node.book.title]
        spans = split_sentences(node.text, node.book.language) if match.edition else ()
        sentences = [each for start, end in spans if (each := spelled_out(node.text[start:end]))]
        new = sum(len(each) for each in sentences if known.get(each, node.book.id) == node.book.id)
        is_markdown = (node.book.source or "").lower().endswith((".md", ".markdown"))
        if not sentences or new > (0 if is_markdown else _NEW_ENOUGH * sum(map(len, sentences))):
            kept.append(match)
            for sentence in sentences:
                known.setdefault(sentence, node.book.id)
    return kept
