"""What a search says, and notes down, while some books await their vectors."""

from collections.abc import Iterable, Sequence

from alexandria_li.notices import Notice, warn
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.plan import Plan
from alexandria_li.stores.asked import note_asked
from alexandria_li.stores.catalogue import Catalogue
from alexandria_li.text.words import counted

_MATCHES_THAT_ASK = 5  # A book among the first few has been asked about, though nobody named it.
_FOUND_BY_KEYWORDS = "The rest are found by their words and words like them, which is less sure."
_OUT_OF_REACH = "The rest were left out, since this search goes by meaning alone."


def awaiting_notice(catalogue: Catalogue, *, by_keywords: bool = True) -> Notice:
    books, awaiting = len(catalogue.entries), len(catalogue.awaiting_vectors)
    rest = _FOUND_BY_KEYWORDS if by_keywords else _OUT_OF_REACH
    cause = f"Embedded so far: {books - awaiting:,} of {counted(books, 'book')}. {rest}"
    return Notice("awaits_vectors", cause, command="alexandria embed")


def note_unembedded(index: Index, plan: Plan, matches: Sequence[Match], *, by_keywords: bool) -> None:
    """Say how far embedding has got, and have the books of this question go next."""
    named = [book.id for part in plan.parts for book in part.books]
    if not _awaiting(index, named if all(part.books for part in plan.parts) else index.unembedded):
        return
    warn(awaiting_notice(index.catalogue, by_keywords=by_keywords))
    if wanted := _awaiting(index, [*(match.node.book.id for match in matches[:_MATCHES_THAT_ASK]), *named]):
        note_asked(index.store, wanted)


def _awaiting(index: Index, book_ids: Iterable[str]) -> list[str]:
    return [each for each in dict.fromkeys(map(index.work_of, book_ids)) if each in index.unembedded]
