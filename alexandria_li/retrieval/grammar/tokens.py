"""A message as a row of tokens, in which each place and each name is one. Pure functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Literal

import regex

from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import BookInfo
from alexandria_li.retrieval.grammar.places import Place, Step, find_places
from alexandria_li.text.keywords import query_terms
from alexandria_li.text.names import author_forms, title_forms
from alexandria_li.text.words import WORD, fold, spelled_out, words

Tag = Literal["", "title", "author", "name", "place"]  # "name": one that the catalogue does not have.

_MOST_WORDS_IN_A_NAME = 16
_PIECE = regex.compile(rf"(?:{WORD.pattern})(?:['’](?!s\b)\w+)?|['’]s\b|[&%,.;:?!()—–？]| - |(?<= )-(?=[^\W\d])")
_WORD_OR_AND = regex.compile(rf"&|{WORD.pattern}")
_BETWEEN_NAMES = (" ", ". ", "-", " in ", " of ", " of the ")
_PASSAGES_OF_A_LONG_WORK = 40
_AFTER_A_PLACE = regex.compile(" (?:of|in) (?:the )?")
_OPENING_QUOTE = regex.compile(r"[\"“‘'*_]$")
_OPENING = regex.compile(r"(?:^|(?<!\b(?:Mr|Mrs|Ms|Dr|St))[.?!:] )\W*$")
# Words that could stand in a question about just any book.
_GENERAL = """
    book novel novella story tale play poem essay treatise memoir text work narrative runbook document
    summary summarize summarise sum synopsis overview outline recap rundown gist essence nutshell precis
    tldr tl retell premise plot storyline arc theme thematic motif message moral lesson takeaway thesis
    argument argue idea concept point topic subject character protagonist tone style mood voice genre structure
    main major central core key chief principal primary big overall general whole entire basic important
    broad recurring underlying brief briefly short quick quickly simple high level long detailed full actually
    really basically exactly roughly please give tell explain describe provide write list want need like know
    would could let get make made say said run explore cover teach present convey behind happen event people
    author writer writing reader read one two three five few sentence paragraph word line term bullet dr
    compare contrast common differ between similar vs versus kind sort type mean meaning try go deal learn take away
    discuss talk chapter part section aphorism passage contain change develop evolve grow mature trace
    throughout across course time beginning start end finish way whats elaborate expand detail example come ok okay else
"""


@dataclass(frozen=True)
class Token:
    start: int
    end: int
    word: str  # Folded and without its apostrophe, or a mark of punctuation. Empty for a place or a sure name.
    tag: Tag = ""
    places: tuple[Place, ...] = ()

    @property
    def is_name(self) -> bool:
        return self.tag in ("title", "author", "name")

    @property
    def is_catalogued(self) -> bool:
        return self.tag in ("title", "author")


class Lexicon:
    """The ways in which some books' titles and authors are written."""

    def __init__(self, books: Iterable[tuple[str, str]], works: Mapping[str, Sequence[BookInfo]] | None = None) -> None:
        self.works = works or {}  # Those in volumes, by their titles spelled out.
        pairs = list(books)
        self._whole: dict[str, Tag] = {form: "title" for title, _ in pairs for form in title_forms(title)}
        self._whole |= {form: "author" for _, author in pairs for form in author_forms(author)}  # Not his biography.
        self.words: dict[str, Tag] = {word: tag for name, tag in self._whole.items() for word in name.split()}

    def tag(self, spelled: str) -> Tag:
        """A word such as "gatsby" stands for its book, if it is too rare for the tokenizer to have it whole."""
        is_telling = spelled in self.words and spelled not in self._whole and count_tokens(f" {spelled}") > 1
        return self.words[spelled] if is_telling else self._whole.get(spelled, "")


def tokenize(message: str, lexicon: Lexicon, common: Set[str]) -> list[Token]:
    """`common` words are names only with a capital, since among thousands of authors one is called Read."""
    pieces = [Token(found.start(), found.end(), _word(found[0])) for found in _PIECE.finditer(message)]
    places = [Token(found.start, found.end, "", "place", found.places) for found in find_places(message)]
    tokens = _overlaid(pieces, places)
    tokens = _overlaid(tokens, _names(message, tokens, lexicon, common))
    for at, (before, token) in enumerate(pairwise(tokens), 1):
        is_a_title = before.tag == "title" or (
            before.end - before.start > 1 and message[before.start : before.end].isupper()
        )
        if is_a_title and token.word.isdecimal() and len(token.word) <= 3:  # "Meditations 4", "BGE 146".
            tokens[at] = replace(token, word="", tag="place", places=(Place((Step("", token.word),), token.word),))
    return tokens


def specific_words(text: str) -> list[str]:
    """The folded words that say what in particular is sought."""
    return [word for word in words(text) if not _general().issuperset(query_terms(word, ()))]


def uses_capitals(text: str) -> bool:
    """Whether its capitals tell names from other words."""
    later = [word for word in WORD.findall(text)[1:] if len(word) > 1 and word[0].lower() != word[0].upper()]
    return any(word[0].isupper() for word in later) and (len(later) < 4 or any(word[0].islower() for word in later))


def capitalised(text: str) -> set[int]:
    """Where each word starts whose capital marks it as a name."""
    found = (
        (each for each in WORD.finditer(text) if len(each[0]) > 1 and each[0][0].isupper())
        if uses_capitals(text)
        else ()
    )
    return {each.start() for each in found if query_terms(each[0], ()) and not opens_a_sentence(text, each.start())}


def opens_a_sentence(text: str, at: int) -> bool:
    return bool(_OPENING.search(text, 0, at))


def is_written_as_a_title(text: str, start: int, end: int, works: Sequence[BookInfo]) -> bool:
    """Whether some words, which are the title of these works, are quoted, capitalised or stand next to a place.

    A library's collections have thousands of tales and poems, whose titles are also everyday words. So one
    capital is enough only for a work as long as a play.
    """
    first, *others = text[start:end].split()
    if _OPENING_QUOTE.search(text, 0, start) and text[end : end + 1] in set("\"”’'*_"):
        return True
    places = find_places(text)
    if first[0].isupper() and not (others and others[-1][0].islower()):
        is_telling = bool(others) or (any(map(_is_long, works)) and not opens_a_sentence(text, start))
        return bool(places) or (is_telling and uses_capitals(text))
    return not uses_capitals(text) and any(
        _AFTER_A_PLACE.fullmatch(text[place.end : start]) or text[end : place.start] in (" ", ", ") for place in places
    )


def _is_long(work: BookInfo) -> bool:
    first, last = work.stretch or ((0, 0), (0, 0))
    return last[0] > first[0] or last[1] - first[1] >= _PASSAGES_OF_A_LONG_WORK


def possible_names(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each run of words that could be a title or an author, spelled out, with its place in the text."""
    found = list(_WORD_OR_AND.finditer(text))
    spelled = [spelled_out(word[0]) for word in found]
    for end in range(1, len(found) + 1):
        for start in range(max(end - _MOST_WORDS_IN_A_NAME, 0), end):
            if len(name := " ".join(filter(None, spelled[start:end]))) > 1:
                yield name, (found[start].start(), found[end - 1].end())


def _names(message: str, tokens: Sequence[Token], lexicon: Lexicon, common: Set[str]) -> list[Token]:
    """Titles and authors, the longest first, and then runs of capitalised words, which take in those that they meet."""
    has_capitals, capitals = uses_capitals(message), capitalised(message)
    names: list[Token] = []
    for spelled, (start, end) in sorted(possible_names(message), key=lambda each: -len(each[0])):
        is_a_work = spelled in lexicon.works and is_written_as_a_title(message, start, end, lexicon.works[spelled])
        if (tag := lexicon.tag(spelled) or ("title" if is_a_work else "")) and not any(
            each.start < end and start < each.end for each in names
        ):
            is_sure = any(start <= at < end for at in capitals) or len(query_terms(spelled, ())) > 1
            is_cased = not has_capitals or not message[start:end].islower()
            if is_sure or (is_cased and specific_words(spelled) and spelled not in common):
                names.append(Token(start, end, "" if is_sure else spelled, tag))
    others = (each for each in tokens if each.start in capitals and not each.places)
    runs: list[Token] = []
    for token in _overlaid([replace(each, word="", tag="name") for each in others], names):
        last = runs[-1] if runs else None
        between, tags = (message[last.end : token.start], {last.tag, token.tag}) if last else ("", set())
        is_joined = between in (
            _BETWEEN_NAMES if tags == {"name"} else () if tags == {"title", "author"} else (" ", "-")
        )
        if last and is_joined and (between != ". " or last.end - last.start <= 3):
            runs[-1] = Token(last.start, token.end, "", last.tag if last.is_catalogued else token.tag)
        else:
            runs.append(token)
    return runs


def _overlaid(tokens: Sequence[Token], over: Sequence[Token]) -> list[Token]:
    kept = (each for each in tokens if not any(each.start < other.end and other.start < each.end for other in over))
    return sorted([*kept, *over], key=lambda each: each.start)


def _word(piece: str) -> str:
    if piece == "-":  # As in a search engine.
        return "minus"
    return "'s" if (word := fold(piece)) == "'s" else word.replace("'", "").replace("？", "?")


@cache
def _general() -> frozenset[frozenset[int]]:
    return frozenset(query_terms(_GENERAL, ()))
