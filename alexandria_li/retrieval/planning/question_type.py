"""What type of question it is: about one place in a book, a whole book, or the library. Pure functions.

A narrow question has words for the thing that it seeks. Take the title and the talk about books out of
a broad one, and next to nothing is left.
"""

import re
from functools import cache

from alexandria_li.retrieval.plan import Kind
from alexandria_li.text.keywords import query_terms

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
    discuss talk chapter part section aphorism passage contain change develop evolve grow mature trace
    throughout across course time beginning start end finish way
"""
_SHIFT = "chang|develop|evolv|grow|matur|transform|progress|unfold|shift|deepen"
_MOST_WORDS_IN_A_THREAD = 3

_AUTHORS_WORK = re.compile(rf"\b{AUTHOR} s (?:\w+ )??({_WORK})\b|\b({_WORK}) (?:written )?by {AUTHOR}\b")
_OUTLOOK = re.compile(r"\b(philosophy|theory|worldview|teachings?|doctrine)(?=( of \w+( \w+){0,3})?$)")
_THEIR_OUTLOOK = re.compile(rf"\b({TITLE}|{AUTHOR}) s (\w+ )?\w+$|\bof (the )?({TITLE}|{AUTHOR})$")
_COMPARISON = re.compile(
    r"\b(compar(e[sd]?|ing|ison)|contrast\w*|differ(s|ent|ently|ences?)?|vs|versus|similar(ity|ities|ly)?|alike|both"
    r"|(dis)?agree\w*|(have |has )?in common|each other|between|(an )?example of|relates? to|side with|unlike"
    r"|(say|respond|reply|react)s? to|would)\b",
    re.IGNORECASE,
)
_LOOSE_ENDS = re.compile(
    r"^((how|what|where|why|in what ways?|do|does|did|is|are|was|were|the|their|and|or|with|from|to|on|about|of|in|over"
    r"|views?|thinks?|says?|regarding|when it comes)\b\W*|\W+)+|(\W+(and|or|with|from|to|of|in|an?|the))*\W*$",
    re.IGNORECASE,
)
_CATALOGUE = re.compile(
    r"(please )?((what|which|how many|list|show( me)?) (of )?(all )?(the |my )?(books|titles|works|novels|runbooks)"
    r"( (do|have) (i|we|you)( have| own| got)?| are( there)?| (i|we) (have|own))?"
    r"|do (i|we|you) (have|own) (anything|any books?|something|a book))"
    r"( in (my|the|this) (library|collection))?( (written )?(by|from) (\w+ ?){1,5}?)?"
    r"( do (i|we|you) (have|own)| are( there)?)?( in (my|the|this) (library|collection))?"
    r"|what( is| s) in (my|the|this) (library|collection)"
)
_AROUND_AN_EVENT = re.compile(
    r"((and|so|ok|okay),? )*(then,? )?(what (happens?|happened|comes|came|follows)( next| then| afterwards)?"
    r"|(go|read|carry) on|continue|keep (going|reading)|then( what)?|what(?= le[ad]+s? up to)|(?=after|before))"
    r"( ?(right|just|immediately|directly|shortly|straight))?( ?(?P<way>after|before|le[ad]+s? up to)\b(?P<event>.*))?",
    re.IGNORECASE,
)
_ON_A_TOPIC = re.compile(  # After these, even "morals" or "character" is a thing that is sought.
    rf"""\b((say|think|write|mean|argue|argument|point)s?\ (about|on|by|against)|(concept|idea|think)s?\ of)
    \ (?!((the|this|his|her|whole|entire)\ )*({_WORK}|{AUTHOR}|it|this|what)s?\b)""",
    re.VERBOSE,
)
_ENDING = re.compile(r"^how\b.* (end|finish|conclude)$|\b(happens?|happened) (at|in) the end\b|\bending\b")
_ALONG = re.compile(
    rf"""\b(throughout|across|through|over|(course|length|span)\ of)\ (the\ |this\ )?(whole\ |entire\ )?({_WORK})\b
    | \b(throughout|over\ time)$ | \bcharacter\ arc\b
    | \b(beginning|start)\ (of\ (\w+\ ){{1,3}})?(to|and)\ (the\ |its\ )?(end|finish)\b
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
_WHICH_BOOKS = re.compile(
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


def kind_of(question: str) -> Kind:
    """The kind of a spelled-out question that has `TITLE` in place of each title, and `AUTHOR` of each author."""
    question = _AUTHORS_WORK.sub(TITLE, question)
    if _THEIR_OUTLOOK.search(question):  # "Darwin's theory" is his whole book, and "the theory of rent" is not.
        question = _OUTLOOK.sub("thesis", question)
    sought, names_a_work = specific_words(question), bool(_A_WORK.search(question))
    is_along, asks_why = _ALONG.search(question), question.startswith("why ")
    if not sought and not _ON_A_TOPIC.search(question) and (is_along or not asks_why):
        if _ENDING.search(question) and not is_along and (names_a_work or " it " in question):
            return Kind.ENDING
        if _has_any(_OF_THE_WHOLE, question) or (names_a_work and _ABOUT.search(question)):
            return Kind.BOOK
    if is_along:
        return Kind.THREAD
    is_thread = names_a_work and _has_any(_RUNNING_THROUGH, question) and len(sought) <= _MOST_WORDS_IN_A_THREAD
    return Kind.THREAD if is_thread and not asks_why else Kind.PASSAGES


def is_comparison(question: str) -> bool:
    """Whether a spelled-out question sets some things beside each other."""
    return _COMPARISON.search(question) is not None


def without_comparing(text: str) -> str:
    """What a comparison is about, once its names are gone."""
    return _LOOSE_ENDS.sub("", " ".join(_COMPARISON.sub(" ", text).split()))


def asks_for_the_catalogue(question: str) -> bool:
    """Whether a spelled-out question asks which books there are, and not what is in them."""
    return _CATALOGUE.fullmatch(question) is not None


def event_asked_about(question: str) -> tuple[Kind, str] | None:
    """For "What happens after X?", the direction and X, which is empty in "What happens next?"."""
    if not (found := _AROUND_AN_EVENT.fullmatch(question.strip(" ?.!"))):
        return None
    event = re.sub(r"^(that|this|it)$", "", (found["event"] or "").strip())
    return Kind.BEFORE if (found["way"] or "").lower() in ("before", "leads up to", "led up to") else Kind.AFTER, event


def which_books_topic(question: str) -> str | None:
    """The topic, if the question asks which books treat one."""
    found = _WHICH_BOOKS.search(question)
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
