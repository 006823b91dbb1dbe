"""Parts that are answered by reading, not by ranking: a chapter, what follows an event, the list of books."""

from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.nodes import Address, BookInfo, Chunk, Level, Passage, node_id
from alexandria_li.notices import Notice, warn
from alexandria_li.ranges import far_apart
from alexandria_li.retrieval.bounds import Span
from alexandria_li.retrieval.contest import is_legacy
from alexandria_li.retrieval.expansion import CATALOGUE_ID
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.outline import headings_of
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.stores.filters import all_of, has_id
from alexandria_li.text.words import counted

_AROUND_AN_EVENT = 0.45  # Of the matches. The others are further candidates for the event itself.


def read(index: Index, part: Part, ranked: Sequence[Match], count: int) -> list[Match]:
    """About `count` matches for a part that asks for a place. `ranked` are those for its event, if it has one."""
    if part.anchor:
        return _from_a_source(index, part, part.anchor, count)
    if part.kind is Kind.CLAIM:  # One passage, and none of its chapter.
        if ranked and isinstance(best := ranked[0].node, Passage):
            part = replace(part, spans=(Span(best.book, best.address, best.address),))
        return [replace(match, part=part, is_pinned=True) for match in ranked[:1]]
    if part.kind is Kind.READ:
        rows = (
            (
                span.book,
                [
                    at
                    for at in _addresses(index, span.book)
                    if span.holds(span.book.id, at) and part.allows(span.book.id, at)
                ],
            )
            for span in part.spans
        )
        found = (_at(index, part, book, [row[at] for at in far_apart(len(row))][:count]) for book, row in rows)
        return [match for matches in found for match in matches][:count]
    if not ranked or not isinstance(event := ranked[0].node, Passage):
        if ranked and is_legacy(chunk := ranked[0].node):
            way = "after" if part.kind is Kind.AFTER else "before"
            warn(in_no_order(chunk.book, f"These are nearest to the event, and may lack what comes {way} it."))
        return list(ranked)
    beyond = _beyond(index, part, Span(event.book, event.address, event.address))[: int(_AROUND_AN_EVENT * count) or 1]
    pinned = [
        replace(each, score=ranked[0].score, is_pinned=True)
        for each in (ranked[0], *_at(index, part, event.book, beyond))
    ]
    taken = {match.node.id for match in pinned}
    return [*pinned, *(match for match in ranked if match.node.id not in taken)][:count]


def with_kept(index: Index, plan: Plan, kept: Sequence[Passage], matches: list[Match]) -> list[Match]:
    """The matches, led by passages that a model has read and kept. Each joins the part for its book."""
    if not kept:
        return matches
    elsewhere = Part(plan.question, plan.question, plan.question, bounds=plan.bounds)

    def part_for(passage: Passage) -> Part:
        fits = (each for each in plan.parts if not each.books or passage.book.id in {book.id for book in each.books})
        return next((each for each in fits if each.allows(passage.book.id, passage.address)), elsewhere)

    pinned = [match for each in kept for match in _at(index, part_for(each), each.book, [each.address])]
    best = max((match.score for match in matches), default=1.0)
    ids, trees = {each.id for each in kept}, {each.book.id for each in kept}
    matches = [each for each in matches if index.catalogue.stand_ins.get(each.node.book.id) not in trees]
    return [
        *(replace(match, score=best, is_pinned=True) for match in pinned),
        *(match for match in matches if match.node.id not in ids),
    ]


def in_no_order(book: BookInfo, consequence: str) -> Notice:
    """What to say when a question needs a legacy book's order, or all of it."""
    cause = f"{book.title or 'The book'} is stored as legacy chunks, which have no order and no summaries."
    return Notice("legacy_book", f"{cause} {consequence}", command="alexandria migrate")


def list_books(part: Part) -> list[Match]:
    """One source that lists the part's books."""
    if not part.books:
        warn(Notice("nothing_found", "There are no books to list."))
        return []
    books = sorted(part.books, key=lambda book: book.title.casefold())
    lines = (f"- {' '.join(f'{book.title}, by {book.author}'.split())}" for book in books)
    text = "\n".join([f"The library has {counted(len(books), 'book')}{part.side and f' for “{part.side}”'}:", *lines])
    payload = {"book_title": "Your library", "text": text}
    node = Chunk(id=CATALOGUE_ID, text=text, book=BookInfo(title="Your library"), payload=payload, is_legacy=False)
    return [Match(node, 1.0, 0.0, part=part)]


def _from_a_source(index: Index, part: Part, source: Span, count: int) -> list[Match]:
    if part.kind is Kind.READ:  # Its chapter's context grows outwards from it.
        inside = [each for each in _addresses(index, source.book) if source.holds(source.book.id, each)]
        return [replace(match, is_pinned=True) for match in _at(index, part, source.book, inside[:count])]
    if not (beyond := _beyond(index, part, source)[:count]):
        way = "after" if part.kind is Kind.AFTER else "before"
        if _beyond(index, replace(part, bounds=()), source):
            warn(Notice("beyond_limit", f"What comes {way} {source.label} lies outside what you have read."))
        else:
            warn(Notice("nothing_found", f"There is nothing {way} {source.label} to read."))
        return []
    only = replace(part, spans=(Span(source.book, min(beyond), max(beyond)),))  # What was shown is not shown again.
    return [replace(match, is_pinned=True) for match in _at(index, only, source.book, beyond)]


def _beyond(index: Index, part: Part, span: Span) -> list[Address]:
    """The passages after a span, or before it, nearest first."""
    allowed = [each for each in _addresses(index, span.book) if part.allows(span.book.id, each)]
    if part.kind is Kind.AFTER:
        return [each for each in allowed if each > span.last]
    return [each for each in reversed(allowed) if each < span.first]


def _addresses(index: Index, book: BookInfo) -> list[Address]:
    ends = dict(heading.chapter_end for heading in headings_of(index, book))
    return [(chapter, passage) for chapter, last in ends.items() for passage in range(last + 1)]


def _at(index: Index, part: Part, book: BookInfo, addresses: Sequence[Address]) -> list[Match]:
    """These passages in this order. They are what was asked for, whatever their cosine."""
    ids = [node_id(book.revision, Level.PASSAGE, *address) for address in addresses]
    where = all_of(index.where, has_id(ids))
    hits = {hit.id: hit for hit in index.store.with_cosines(index.embed(part.text), where, len(ids))}
    voices = index.voices_of(nodes := [hits[each].node() for each in ids if each in hits])
    return [Match(node, 1.0, hits[node.id].score, part=part, voice=voices[node.id]) for node in nodes]
