"""The searches that planning is likely to make, guessed beforehand so that a server gets them in one request.

No result depends on a guess. A search that was not guessed is made when it is needed.
"""

from collections.abc import Iterator

from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.index import MOST_WORDS_LOOKED_UP, Index
from alexandria_li.retrieval.planning.books import Mention, guess_mentions
from alexandria_li.retrieval.planning.identifiers import identifiers_in, searches_for_identifier
from alexandria_li.retrieval.planning.parts import where_and_what
from alexandria_li.retrieval.planning.places import limit_in, take_references
from alexandria_li.retrieval.planning.question_type import event_asked_about
from alexandria_li.retrieval.planning.survey import survey_searches
from alexandria_li.stores.points import Search
from alexandria_li.text.words import WORD

_MOST_NAMES = 6


def likely_searches(index: Index, options: SearchOptions, question: str) -> Iterator[Search]:
    yield from index.searches_for_usage(WORD.findall(question)[: 2 * MOST_WORDS_LOOKED_UP])
    for identifier in identifiers_in(question):
        yield from searches_for_identifier(index, identifier)
    question = take_references(question)[1] if limit_in(question) else question
    question = (event[1] if (event := event_asked_about(question)) else "") or question
    mentions = guess_mentions(index, question)[:_MOST_NAMES]
    named, pointers, query = where_and_what(question, mentions)
    for mention in mentions:
        is_sought = mention not in pointers
        for name in _forms(mention) if is_sought or " " not in mention.text else ():
            yield from index.searches_for_name(name)
            if named and is_sought:
                yield from index.searches_for_name(name, named)
    if len(named) != 1 and options.keyword_search:
        yield from survey_searches(index, query, named)


def _forms(mention: Mention) -> list[str]:
    """A name is looked up whole, and word by word."""
    return list(dict.fromkeys([mention.text, *mention.text.split()]))[:_MOST_NAMES]
