"""The searches that planning is likely to make, guessed beforehand so that a server gets them in one request.

No result depends on a guess. A search that was not guessed is made when it is needed.
"""

from collections.abc import Iterator

from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.grammar.intent import Intent
from alexandria_li.retrieval.index import MOST_WORDS_LOOKED_UP, Index
from alexandria_li.retrieval.planning.identifiers import identifiers_in, searches_for_identifier
from alexandria_li.retrieval.planning.likely_books import searches_for_likely_books
from alexandria_li.retrieval.planning.names import guess_mentions
from alexandria_li.retrieval.planning.parts import where_and_what
from alexandria_li.stores.points import Search
from alexandria_li.text.words import WORD

_MOST_NAMES = 6


def likely_searches(index: Index, options: SearchOptions, intent: Intent) -> Iterator[Search]:
    yield from index.searches_for_usage(WORD.findall(intent.message)[: 2 * MOST_WORDS_LOOKED_UP])
    for identifier in identifiers_in(intent.message):
        yield from searches_for_identifier(index, identifier)
    for ask in intent.asks:
        mentions = guess_mentions(index, question := ask.topic or ask.text)[:_MOST_NAMES]
        named, pointers, query = where_and_what(question, mentions)
        yield from index.searches_for_names([each.text for each in mentions])
        for mention in mentions:
            is_sought = mention not in pointers
            yield from index.searches_for_names([mention.text], "" if is_sought else question)
            for name in {mention.text, *mention.text.split()[:_MOST_NAMES]}:  # It is looked up word by word too.
                yield from index.searches_for_name(name)
                yield from index.searches_for_name(name, named) if named and is_sought else ()
        if len(named) != 1 and options.keyword_search:
            yield from searches_for_likely_books(index, query, named)
