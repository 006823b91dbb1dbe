"""How far a question reaches: to one place in a book, along a book, or over the library. Pure functions.

A narrow question has words for the thing that it seeks. Take the title and the talk about books out of
a broad one, and next to nothing is left.
"""

import re
from enum import Enum, auto
from functools import cache

from alexandria_li.text.keywords import query_terms


class Reach(Enum):
    PLACE = auto()  # A passage or a few can answer it.
    THREAD = auto()  # It follows someone or something through a book.
    BOOK = auto()  # It is about the book itself.
    ENDING = auto()  # It asks how the book ends.


TITLE, AUTHOR = "book", "author"  # What stands for a title, and for a name, in a question that is to be judged.

_WORK = "book|novel|novella|story|tale|play|poem|essay|treatise|memoir|text|work|narrative|runbook|document"
_OF_THE_WHOLE = """
    summary summarize summarise sum synopsis overview outline recap rundown gist essence nutshell precis
    tldr tl retell premise plot storyline arc theme thematic motif message moral lesson takeaway thesis
    argument argue idea concept point topic subject character protagonist tone style mood voice genre structure
"""
_RUNNING_THROUGH = "theme thematic motif arc storyline character protagonist tone style mood voice"
_FILLER = """
    main major central core key chief principal primary big overall general whole entire basic important
    broad recurring underlying brief briefly short quick quickly simple high level long detailed full actually
    really basically exactly roughly please give tell explain describe provide write list want need like know
    would could let get make made say said run explore cover teach present convey behind happen event people
    author writer writing reader read one two three five few sentence paragraph word line term bullet dr
    compare contrast common differ between similar vs versus kind sort type mean meaning try go deal learn take away
    change develop evolve grow mature trace throughout across course time beginning start end finish way
"""
_SHIFT = "chang|develop|evolv|grow|matur|transform|progress|unfold|shift|deepen"
_MOST_WORDS = 60
_MOST_WORDS_IN_A_THREAD = 3

_ONE_PLACE = re.compile(r"\b(chapter|section|scene|act|page|part|letter|step|verse|volume) (\d+|[ivx]+)\b")
_AUTHORS_WORK = re.compile(rf"\b{AUTHOR} s (?:\w+ )??({_WORK})\b|\b({_WORK}) (?:written )?by {AUTHOR}\b")
_OUTLOOK = re.compile(r"\b(philosophy|theory|worldview|teachings?|doctrine)(?=( of \w+( \w+){0,3})?$)")
_THEIR_OUTLOOK = re.compile(rf"\b({TITLE}|{AUTHOR}) s (\w+ )?\w+$|\bof (the )?({TITLE}|{AUTHOR})$")
_COMPARISON = re.compile(r"\b(compare|contrast|differ|vs|versus|(differences?|similarit\w+) between)\b")
_NAME = re.compile(rf"\b({TITLE}|{AUTHOR})\b")
_ON_A_TOPIC = re.compile(  # After these, even "morals" or "character" is a thing that is sought.
    rf"""\b((say|think|write|mean|argue|argument|point)s?\ (about|on|by|against)|(concept|idea|think)s?\ of)
    \ (?!((the|this|his|her|whole|entire)\ )*({_WORK}|{AUTHOR}|it|this|what)s?\b)""",
    re.VERBOSE,
)
_ENDING = re.compile(r"^how\b.* (end|finish|conclude)$|\b(happens?|happened) (at|in) the end\b|\bending\b")
_ALONG = re.compile(
    rf"""\b(throughout|across|through|over|(course|length|span)\ of)\ (the\ |this\ )?(whole\ |entire\ )?({_WORK})\b
    | \b(throughout|over\ time)$ | \b(beginning|start)\ (to|and)\ (the\ )?(end|finish)\b | \bcharacter\ arc\b
    | ^trace\b | \bby\ the\ end\ of\ (the\ |this\ )?({_WORK})\b
    | \b(evolution|development|growth|transformation|arc)\b.*\bin\ (the\ |this\ )?({_WORK})\b
    | \b(how|ways?)\ (does|did|has|have|is|are|do(?!\ (i|we|you)\b))\b((?!\ (when|after|if|because|why)\ ).)*
      \b({_SHIFT})(e|ed|n)?(\ (as\ an?\ \w+|(in|during)\ (the\ |this\ )?({_WORK})\b.*))?$""",
    re.VERBOSE,
)
_ABOUT = re.compile(
    r"\b(is|was|are|s|whats)\b.* about\b|\b(me|us) about\b|\bhappens? in\b|\bin common\b|\b(cover|teach|story of)\b"
    r"|^(please )?(describe|explain|compare)\b|\b(kind|sort|type) of\b"
)
_A_WORK = re.compile(rf"\b({_WORK})s?\b|\b(it|this) (all )?about$")
_SHELF = re.compile(
    r"""
    (?: \b(?:which|what|any|list|find|show|name|recommend|suggest|have|there)\ (?:(?:of|all)\ the\ )?
        (?:(?!the\ |this\ |that\ )\w+\ ){0,3}?(?:book|novel|works|title|author|text|document|runbook)s?
      | \b(?:what|anything|something)(?=\ (?:in\ (?:my|the)|(?:do|should|can)\ (?:i|we)\ (?:have|own|read))\b)
      | \b(?:have|own)\ (?:anything|something) )
    (?:\ (?:in|of|from|on)\ (?:my|the|this|our)\ (?:library|collection|shel\w+) | \ of\ mine
      | \ (?:do|should|can|could)\ (?:i|we|you)\ (?:have|own|read|recommend) | \ (?:that|which|is|are))*
    \ (?: about | on | (?:deal|talk|touch|focus|write)\w*\ (?:with|about|on)
      | (?:discuss|cover|treat|explor|address|mention|featur|involv|concern|describ|examin|explain)\w* )
    \ (?P<topic>.+)""",
    re.VERBOSE,
)


def may_be_broad(question: str) -> bool:
    """False for most questions, which are then spared the search for a title."""
    if question.count(" ") >= _MOST_WORDS or _ONE_PLACE.search(question):
        return False
    # The title is not known yet, so any words may be one.
    openings = (question[: gap.end()] + TITLE for gap in re.finditer(r"\b(in|of|through\w*|across|during) ", question))
    is_along = any(map(_ALONG.search, (question, *openings)))
    is_general = any(form.search(question) for form in (_ABOUT, _OUTLOOK, _COMPARISON, _ENDING))
    return is_along or (not question.startswith("why ") and (is_general or _has_any(_OF_THE_WHOLE, question)))


def reach_of(question: str) -> Reach:
    """`question` has `TITLE` in place of each title, and `AUTHOR` in place of each author."""
    question = _AUTHORS_WORK.sub(TITLE, question)
    if _THEIR_OUTLOOK.search(question):  # "Darwin's theory" is his whole book, and "the theory of rent" is not.
        question = _OUTLOOK.sub("thesis", question)
    sought, names_a_work = specific_words(question), bool(_A_WORK.search(question))
    if not sought and not _ON_A_TOPIC.search(question):
        is_along = _ALONG.search(question)
        if _ENDING.search(question) and not is_along and (names_a_work or " it " in question):
            return Reach.ENDING
        compares_works = _COMPARISON.search(question) and len(_NAME.findall(question)) > 1
        if compares_works or _has_any(_OF_THE_WHOLE, question) or (names_a_work and _ABOUT.search(question)):
            return Reach.BOOK
    if _ALONG.search(question):
        return Reach.THREAD
    is_thread = names_a_work and _has_any(_RUNNING_THROUGH, question) and len(sought) <= _MOST_WORDS_IN_A_THREAD
    return Reach.THREAD if is_thread else Reach.PLACE


def names_an_authors_work(question: str) -> bool:
    return _AUTHORS_WORK.search(question) is not None


def shelf_topic(question: str) -> str | None:
    """The topic, if the question asks which books treat one."""
    found = _SHELF.search(question)
    return found["topic"] if found else None


def specific_words(question: str) -> list[str]:
    """The words that could not stand in a question about just any book."""
    general = _stems(f"{_OF_THE_WHOLE} {_FILLER} {_WORK.replace('|', ' ')} whats")
    return [word for word in question.split() if not general.issuperset(query_terms(word, ()))]


def _has_any(vocabulary: str, question: str) -> bool:
    return not _stems(vocabulary).isdisjoint(query_terms(question, ()))


@cache
def _stems(vocabulary: str) -> frozenset[frozenset[int]]:
    return frozenset(query_terms(vocabulary, ()))
