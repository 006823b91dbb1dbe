"""Gathering the `Signs` by which a question is answered or refused."""

from collections.abc import Sequence
from math import log10

from alexandria_li.models.word_vectors import english_words
from alexandria_li.nodes import BookInfo, Node
from alexandria_li.retrieval.grammar.tokens import capitalised
from alexandria_li.retrieval.index import MOST_WORDS_LOOKED_UP, Index
from alexandria_li.retrieval.passages import Ranking
from alexandria_li.retrieval.plan import Part
from alexandria_li.retrieval.relevance import Signs, above_chance
from alexandria_li.retrieval.wording import Sense, Wording, read_closely
from alexandria_li.stores.languages import ENGLISH, language_of
from alexandria_li.text.keywords import terms_in_order
from alexandria_li.text.words import WORD


def signs_of(index: Index, part: Part, sense: Sense | None, ranking: Ranking, books: Sequence[BookInfo]) -> Signs:
    """They are set against chance in these books, or with none in all that is in scope."""
    query = part.query
    cosine = max([*ranking.similarities.values(), *ranking.nearness.values()], default=0)
    read = [Wording(), *read_closely(query, index.terms(query), ranking.leaders, sense).values()]
    is_english = language_of(query, index.analysers) == ENGLISH
    strangers, unknown = _lacking(index, query, ranking.leaders) if is_english else (0.0, 0.0)
    return Signs(
        above_chance(cosine, index.chance_cosine(books)),
        max(each.coverage for each in read),
        max(each.kin for each in read),
        max(each.sketch for each in read),
        # If one book stood out with no name to help it, that book may spell the name in another way.
        0.0 if part.books and strangers == 1 else strangers,
        unknown,
        log10(1 + index.unembedded_passages(books) / 1000),
    )


def words_to_look_up(index: Index, query: str) -> list[str]:
    """Those that count against a question if no passage has them. A legacy chunk might have any."""
    return [] if index.has_chunks() else WORD.findall(query)[:MOST_WORDS_LOOKED_UP]


def _lacking(index: Index, query: str, leaders: Sequence[Node]) -> tuple[float, float]:
    """`Signs.strangers` and `Signs.unknown`."""
    said = " ".join(f"{each.book.title} {each.book.author} {each.text}" for each in leaders)
    homes, capitals = {index.work_of(each.book.id) for each in leaders}, capitalised(query)
    found = list(WORD.finditer(query))[:MOST_WORDS_LOOKED_UP]
    words = {term: each[0] for each in found for term in terms_in_order(each[0], None)}
    names = {term for each in found if each.start() in capitals for term in terms_in_order(each[0], None)}
    lacked = words.keys() - set(terms_in_order(said, None))
    # A narrator's name is seldom on the page, so it is enough that the book has it.
    lacked -= {term for term in names & lacked if not homes.isdisjoint(index.books_with(words[term]))}
    absent = {word for word, usage in index.usage(words_to_look_up(index, query)).items() if not usage.weight}
    unknown = [term for term in lacked if words[term] in absent or english_words().rows_of([term])[0] < 0]
    return len(names & lacked) / max(len(names), 1), len(unknown) / max(len(words), 1)
