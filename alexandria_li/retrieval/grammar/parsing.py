"""`parse`: from a message to its `Intent`, with no store. Pure functions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import log

from alexandria_li.retrieval.grammar.cues import Cues, Reading, fitted_cues
from alexandria_li.retrieval.grammar.intent import Ask, Intent, Kind, Limit
from alexandria_li.retrieval.grammar.places import LAST
from alexandria_li.retrieval.grammar.tokens import Lexicon, Token, specific_words, tokenize

FEWEST_WORDS_OF_ITS_OWN = 2

# A limit that is missed spoils a book, and one that is imagined costs a reply. So the bars are not even.
_SETS, _LIFTS, _LEAVES_OUT, _LEAVES_OUT_NOBODY = 0.35, 0.6, 0.4, 0.8
_SURE_OF_A_KIND = 0.6  # A plain search serves any question fairly well, and another kind only its own.
_NONE_OF = frozenset({"no", "avoid", "avoiding", "without", "zero"})
_START = Token(0, 0, "")
_MIDWAY, _ALL_BUT = ("halfway", "midway", "partway"), ("but", "except", "save", "bar")
_SOUGHT_WHOLE = (Kind.PASSAGES, Kind.THREAD, Kind.BOOK, Kind.ENDING)  # Such a question is its own topic.
_LONGEST_READ = 600  # Characters at each end. More is a pasted text, whose middle says nothing of the intent.
# "Wasn't it at some mansion?" and "Something about a dowry?" say more of the question before them.
_A_GUESS = re.compile(
    r"\w+n['’]t\b|(?!.*\b(?:wh\w+|how)\b)(?:something|maybe|like|an?|the|i|you|he|she|they|it)\b", re.I
)
_BETWEEN_QUESTIONS = re.compile(
    r"(?<=[?？])\s+(?:(?:also|and|then|plus|second(?:ly)?|finally)\b,? )?|(?:, and|,? and also) (?=wh\w+ |how )", re.I
)


def parse(message: str, lexicon: Lexicon, cues: Cues | None = None) -> Intent:
    """What a message asks for and rules out. The `lexicon` tells titles and authors from other words."""
    cues = cues or fitted_cues()
    if len(message) > 2 * _LONGEST_READ:
        ends = parse(f"{message[: _LONGEST_READ - 1]} {message[-_LONGEST_READ:]}", lexicon, cues)
        signs = ends.limits or ((Limit(),) if "spoiler" in message.lower() and ends.lifted is None else ())
        return Intent(message, (Ask(message, message),), signs, excluded=tuple(filter(None, ends.excluded)))
    tokens = tokenize(message, lexicon, cues.common)
    reading = Reading(cues, tokens)
    places = {each: reading.chances("place", at) for at, each in enumerate(tokens) if each.places}
    sign, kinds = reading.chances("limit"), reading.chances("kind")
    # "Off limits" and "leave it out" are said of chapters as well as of books.
    others, role = _others(reading, _LEAVES_OUT + _SETS * (1 - sign["none"]))
    names = [each for each in tokens if each.is_name and each not in others]

    marks = {each: chances for each, chances in places.items() if _is_a_limit(chances, sign["sets"])}
    before_spoilers = [one.word for one, other in pairwise([_START, *tokens]) if other.word.startswith("spoiler")]
    lifts = sign["lifts"] > _LIFTS and not marks and _NONE_OF.isdisjoint(before_spoilers)
    limits = [
        Limit(each.places[-1], _is_read(tokens, each, chances), _title_beside(message, each, names))
        for each, chances in marks.items()
    ]
    if not (limits or lifts) and (sign["sets"] > _SETS or sign["none"] < _SETS or before_spoilers):
        limits = [Limit(book=_title_beside(message, tokens[0], names))]
    left_out = [message[each.start : each.end] for each in others] or [""]
    intent = Intent(
        message,
        limits=tuple(limits),
        lifted=_title_beside(message, tokens[0], names) if lifts else None,
        excluded=tuple(left_out) if role == "excludes" else (),
        opposed=left_out[0] if role == "opposes" else None,
    )
    has_asides = bool(limits or lifts or role)
    kind = max(kinds, key=kinds.__getitem__)
    kind = kind if has_asides or kinds[kind] > _SURE_OF_A_KIND else Kind.PASSAGES
    if kind == "again" and not (has_asides or places):
        return replace(intent, again=True, follows=True)
    asked = [each for each, chances in places.items() if each not in marks and _is_asked_for(each, chances)]
    ask = _ask(message, reading, kind, names, asked, has_asides=has_asides)
    if kind == "none" and (limits or lifts) and not (ask.topic and "?" in message):
        return intent
    clauses = [] if has_asides else _clauses(message, lexicon, cues)
    asks = [each for clause in clauses for each in parse(clause, lexicon, cues).asks] if len(clauses) > 1 else [ask]
    return replace(intent, asks=tuple(asks or [ask]), follows=(asks or [ask])[0].follows)


def _ask(
    message: str,
    reading: Reading,
    label: str,
    names: Sequence[Token],
    places: Sequence[Token],
    *,
    has_asides: bool,
) -> Ask:
    tokens, kind = reading.tokens, Kind(label) if label in tuple(Kind) else Kind.PASSAGES
    asked = tuple(place for each in places for place in each.places if place.steps[0].unit != "source")
    sources = [each.steps[0].number for token in tokens for each in token.places if each.steps[0].unit == "source"]
    is_plain = not (has_asides or asked) and kind in _SOUGHT_WHOLE and label != "compare"
    start, end = (0, len(message)) if is_plain else _topic(reading)
    beside = [each for each in names if each.is_catalogued and not start <= each.start < end]
    # A name in lower case may be a plain word, unless a place leans on it. `resolve` asks the library about the rest.
    sure = (each for each in beside if not each.word or any(_gap(each, other) <= 4 for other in tokens if other.places))
    return Ask(
        message,
        " ".join(_without(message, [each for each in tokens if each.places and not is_plain])[start:end].split()),
        kind,
        tuple(message[each.start : each.end] for each in sure),
        asked,
        compares=label == "compare",
        follows=any(map(str.isdecimal, sources)) or reading.chances("follows")["yes"] > 0.5,
        source=next((int(each) for each in sources if each.isdecimal()), None),
    )


def _is_a_limit(chances: dict[str, float], sets: float) -> bool:
    """What the whole message says weighs as much as the place's own neighbours."""
    near = chances["read"] + chances["unread"]
    return near > _SETS / 2 and (near + sets) / 2 > _SETS


def _is_asked_for(token: Token, chances: dict[str, float]) -> bool:
    """A bare number after a title always is, since `resolve` drops it if the book has no such place."""
    return chances["asked"] > chances["none"] or token.places[0].text.isdecimal()


def _is_read(tokens: Sequence[Token], place: Token, chances: dict[str, float]) -> bool:
    before = [each.word for each in [_START, *tokens[: tokens.index(place)]][-3:]]
    is_the_end = [step.number for step in place.places[-1].steps] == [LAST]  # Read, it would be no limit.
    return (
        chances["read"] > chances["unread"]
        and not is_the_end
        and before[-1] not in _ALL_BUT
        and not {*before} & {*_MIDWAY}
    )


def _others(reading: Reading, bar: float) -> tuple[list[Token], str]:
    """The names that are left out or opposed, and which of the two. There may be a sign of it and no name."""
    sign = reading.chances("others")
    names = {each: reading.chances("name", at) for at, each in enumerate(reading.tokens) if each.is_name}
    ruled_out = {each: 1 - chances["none"] for each, chances in names.items()}
    best = max(ruled_out.values(), default=0.0)
    if (1 - sign["none"] + best) / 2 < bar and (names or 1 - sign["none"] < _LEAVES_OUT_NOBODY):
        return [], ""
    chosen = [each for each, chance in ruled_out.items() if chance >= min(_LEAVES_OUT, best)]
    return chosen, max(("excludes", "opposes"), key=lambda role: sign[role] + sum(names[each][role] for each in chosen))


def _topic(reading: Reading) -> tuple[int, int]:
    """The stretch whose tokens are together likeliest to be the topic. It is empty if none is likely."""
    tokens = reading.tokens
    chances = (reading.chances("topic", at) for at in range(len(tokens)))
    sums = list(accumulate((log(each["yes"] / each["no"]) for each in chances), initial=0.0))
    stretches = ((first, stop) for stop in range(len(sums)) for first in range(stop + 1))
    first, stop = max(stretches, key=lambda each: sums[each[1]] - sums[each[0]])
    return (tokens[first].start, tokens[stop - 1].end) if first < stop else (0, 0)


def _title_beside(message: str, token: Token, names: Sequence[Token]) -> str:
    """The title that stands nearest to a token. After "chapter 3 of", any name is one."""
    titles = (
        each for each in names if each.tag == "title" or (token.places and message[token.end : each.start] == " of ")
    )
    nearest = min(titles, key=lambda each: _gap(each, token), default=None)
    return message[nearest.start : nearest.end] if nearest else ""


def _clauses(message: str, lexicon: Lexicon, cues: Cues) -> list[str]:
    """Split a message into its questions. A statement or a fragment joins the question before it."""
    spans: list[tuple[int, int]] = []
    for start, end in _stretches(message):
        clause, is_listed = message[start:end], bool(spans) and message[spans[-1][1] - 1] not in "?？"
        # After "and", one with no name of its own is only more of the same question.
        is_whole = (
            any(each.is_name for each in tokenize(clause, lexicon, cues.common))
            if is_listed
            else clause[-1] in "?？" and not _A_GUESS.match(clause)
        )
        is_own = is_whole and len(specific_words(clause)) >= FEWEST_WORDS_OF_ITS_OWN
        if is_own and spans and specific_words(message[slice(*spans[-1])]):
            spans.append((start, end))
        else:
            spans[-1:] = [(spans[-1][0] if spans else start, end)]
    return [message[start:end] for start, end in spans]


def _stretches(message: str) -> Iterator[tuple[int, int]]:
    cuts = [0, *(at for found in _BETWEEN_QUESTIONS.finditer(message) for at in found.span()), len(message)]
    return ((start, end) for start, end in zip(cuts[::2], cuts[1::2], strict=True) if start < end)


def _without(message: str, tokens: Sequence[Token]) -> str:
    """The message with spaces in place of these tokens."""
    for each in tokens:
        message = message[: each.start] + " " * (each.end - each.start) + message[each.end :]
    return message


def _gap(one: Token, other: Token) -> int:
    return max(one.start - other.end, other.start - one.end)
