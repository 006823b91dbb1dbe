"""The reader's own highlights and notes that bear on a question, which then lead its context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from alexandria_li.models.vectors import Vectors, unit
from alexandria_li.models.word_vectors import english_words
from alexandria_li.nodes import BookInfo, Chunk, Passage, stable_id
from alexandria_li.options import DEFAULT_THRESHOLD
from alexandria_li.retrieval.expansion import NOTE_KEY
from alexandria_li.retrieval.grammar.intent import Kind
from alexandria_li.retrieval.index import Index
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.plan import Part, Plan
from alexandria_li.retrieval.relevance import above_chance
from alexandria_li.retrieval.wording import coverage
from alexandria_li.stores.filters import all_of, has_id
from alexandria_li.stores.in_calibre import highlighted_passages, list_highlights, own_folders
from alexandria_li.stores.texts import scroll_nodes
from alexandria_li.text.keywords import terms_in_order
from alexandria_li.types import Highlight

_EMBEDDED, _TAKEN = 6, 3  # Highlights, for each part.
_NEAR = 0.42  # Of the way from an unrelated text to the same one. A paraphrase comes about this far.
_MOST_WORDS = 0.66


def with_highlights(index: Index, plan: Plan, matches: list[Match]) -> list[Match]:
    """The matches, after each highlighted passage that is near a part's topic and the note on it."""
    parts = [part for part in plan.parts if part.kind is Kind.PASSAGES]
    if not (highlights := list_highlights(own_folders(index.catalogue)) if parts else []):
        return matches
    score = max((each.score for each in matches), default=DEFAULT_THRESHOLD)
    known = {each.node.id: each for each in matches}
    found = [
        match for part in parts for match in _matches(index, part, highlights, score) if match.node.id not in plan.seen
    ]
    # A passage that the search has found too keeps its votes, by which its chapter's context is chosen.
    found = [replace(known.get(each.node.id, each), score=score, is_pinned=True) for each in found]
    return list({each.node.id: each for each in [*found, *matches, *found]}.values())


def _matches(index: Index, part: Part, highlights: Sequence[Highlight], score: float) -> Iterator[Match]:
    books = {book.id for book in part.books} if part.is_named else index.books.keys()
    nearest = _nearest(index, part, [each for each in highlights if each["book_id"] in books])
    for (highlight, cosine), ids in zip(
        nearest, highlighted_passages(index.catalogue, [each for each, _ in nearest]), strict=True
    ):
        passages = scroll_nodes(index.store, Passage, all_of(index.where, has_id(ids)))
        if passages and all(part.allows(each.book.id, each.address) for each in passages):
            voices = index.voices_of(passages)
            yield from (Match(each, score, cosine, part=part, voice=voices[each.id]) for each in passages)
            # A note may have been written long afterwards, by someone who knew the ending.
            if highlight["note"] and not any(each.covers(highlight["book_id"]) for each in part.bounds):
                yield Match(
                    _as_a_source(highlight), score, cosine, part=replace(part, spans=()) if part.spans else part
                )


def _nearest(index: Index, part: Part, highlights: Sequence[Highlight]) -> list[tuple[Highlight, float]]:
    """With their cosines. Of thousands, only the few that are nearest by their words are embedded."""
    terms, topic = index.terms(part.query), index.embed(part.topic)
    sense = index.sense(part.topic, topic)

    def by_words(text: str) -> float:
        own, sketch = _read(text)
        return coverage(terms, own) + (float(sketch @ sense.sketch) if sense else 0.0)

    texts = [(each, text) for each in highlights for text in (each["note"], each["text"]) if text.strip()]
    likeliest = sorted(texts, key=lambda pair: -by_words(pair[1]))[:_EMBEDDED]
    if not likeliest:
        return []
    cosines = (unit(index.embed_model.get_text_embedding_batch([text for _, text in likeliest])) @ topic).tolist()
    unrelated, near = index.unrelated_cosine(part.topic), dict[int, tuple[Highlight, float]]()
    for (highlight, text), cosine in sorted(zip(likeliest, cosines, strict=True), key=lambda pair: -pair[1]):
        if above_chance(cosine, unrelated) >= _NEAR or coverage(terms, _read(text)[0]) >= _MOST_WORDS:
            near.setdefault(id(highlight), (highlight, cosine))
    return list(near.values())[:_TAKEN]


@lru_cache(maxsize=2**14)
def _read(text: str) -> tuple[frozenset[int], Vectors]:
    terms = terms_in_order(text, None)
    return frozenset(terms), english_words().sketch(terms)


def _as_a_source(highlight: Highlight) -> Chunk:
    title, text = f"Your note on {highlight['label']}", highlight["note"]
    payload = {"book_title": title, "text": text, NOTE_KEY: True}
    key = stable_id("note", highlight["label"], highlight["text"])
    return Chunk(id=key, text=text, book=BookInfo(title=title), payload=payload, is_legacy=False)
