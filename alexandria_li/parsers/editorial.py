"""What stands round a work: introductions, which are often an editor's, appendices and glossaries. Pure functions."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from alexandria_li.nodes import ChapterInfo, Node
from alexandria_li.readers.labels import role_of
from alexandria_li.text.names import author_forms
from alexandria_li.text.words import fold

_OF_THE_WORK = re.compile(
    "pr[oó]log|[eé]p[ií]log|conclusion|argument|induction|overture|proem|prelude|finale|person|characters"
    "|zaključak|пролог|эпилог|楔子|尾",
    re.IGNORECASE,
)
_SECOND_SUBJECT = re.compile(r" (?:and|&|of the) ", re.IGNORECASE)  # "Introduction and Analysis".
_BY_THE_AUTHOR = re.compile(r"\bauthor", re.IGNORECASE)
_BY_ANOTHER = re.compile(r"\b(?:editor|translator|publisher)", re.IGNORECASE)
_SIGNATURE = (
    r"(?:[—–(\[]|-- ?)\s?(?:{0})\.?[)\]]?(?=\s*$|[:\]])|\b(?i:(?:{1})['’]?s? note|note (?:by|of) the (?:{1}))\b"
)
_SIGNED_BY_ANOTHER = re.compile(
    _SIGNATURE.format(
        "E[Dd][Ss]?|T[Rr]|Transl?|TRANS|(?i:editor|translator)|(?:N\\.|Nota|Note) ?d(?:\\.|el|u) ?[TE]\\w*|Hrsg",
        "editor|translator|transcriber",
    ),
    re.MULTILINE,
)
_SIGNED_BY_THE_AUTHOR = re.compile(_SIGNATURE.format("(?i:author)", "author"), re.MULTILINE)
_CAPITALISED = re.compile(r"[A-ZÀ-Ž](?<!\w.)\w*")  # As with `\b` in front, but the search is quicker.
_DICTIONARY = re.compile(
    r"\b(?:dictionary|dictionnaire|diccionario|wörterbuch|thesaurus|word-book|concordance)\b", re.I
)
_LIST_OF_WORDS = re.compile(r"(?:general )?(?:index(?: of .*)?|glossary|vocabulary|concordance)\W*", re.IGNORECASE)
_FEWEST_MENTIONS, _MENTIONS_FOR_EACH_I = 3, 0.3
_FEWEST_TOKENS = 15_000  # A short document's introduction is its author's, and its best summary.


def editorial_parts(parts: Sequence[Node | ChapterInfo]) -> set[int]:
    """The indexes of the chapters or sections that stand round the work. Some always remain."""
    if sum(part.token_count for part in parts) < _FEWEST_TOKENS:
        return set()
    found = {index for index, part in enumerate(parts) if is_editorial(part.chapter_title)}
    return found if len(found) < len(parts) else set()


def may_be_an_editors(node: Node) -> bool:
    """Whether a node is a note, or stands under an introduction or the like. Its chapter's text tells whose it is."""
    return is_note(node.matter, node.breadcrumbs) or any(map(is_editorial, node.breadcrumbs or [node.chapter_title]))


def is_word_list(title: str, breadcrumbs: Sequence[str]) -> bool:
    """Whether a text is in a dictionary, an index or the like, which has every word and explains little."""
    return bool(_DICTIONARY.search(title)) or any(map(_LIST_OF_WORDS.fullmatch, breadcrumbs))


def is_note(matter: str, breadcrumbs: Sequence[str]) -> bool:
    return matter == "notes" or any(role_of(title) == "notes" for title in breadcrumbs[-1:])


def is_by_an_editor(text: str, breadcrumbs: Sequence[str], chapter: Node) -> bool:
    """Whether some text of a chapter is a note, an introduction or the like that is not the author's."""
    if is_note(chapter.matter, breadcrumbs):
        return is_editors_note(text, breadcrumbs, chapter.book.author, chapter.text * (chapter.matter == "notes"))
    titles = [title for title in chapter.breadcrumbs or [chapter.chapter_title] if is_editorial(title)]
    if not titles or any(_BY_THE_AUTHOR.search(title) for title in titles):
        return False
    return any(_BY_ANOTHER.search(title) for title in titles) or _speaks_of(chapter.book.author, chapter.text)


def is_editors_note(note: str, breadcrumbs: Sequence[str], author: str, among: str) -> bool:
    """Whether a note is not the author's. It is, unless its signature, its headings or the notes around it say so."""
    if _SIGNED_BY_ANOTHER.search(note):
        return True
    titles = [title for title in breadcrumbs if role_of(title) == "notes" or is_editorial(title)]
    if _SIGNED_BY_THE_AUTHOR.search(note) or any(map(_BY_THE_AUTHOR.search, titles)):
        return False
    return any(map(_BY_ANOTHER.search, titles)) or _are_an_editors(author, among or note)


@lru_cache(maxsize=32)
def _are_an_editors(author: str, notes: str) -> bool:
    """Whose the unsigned notes are. A book signs the exceptions, so they are the other party's."""
    own, others = (len(each.findall(notes)) for each in (_SIGNED_BY_THE_AUTHOR, _SIGNED_BY_ANOTHER))
    return own > others or (others < _FEWEST_MENTIONS and _speaks_of(author, notes))


@lru_cache(maxsize=32)  # An introduction may be as long as a book.
def _speaks_of(author: str, text: str) -> bool:
    """Whether a text names its book's author, who would say "I", and might still name a relative."""
    names = {form.split()[-1] for form in author_forms(author)}
    counts = Counter(_CAPITALISED.findall(text))
    named = sum(count for word, count in counts.items() if fold(word) in names)
    return named >= max(_FEWEST_MENTIONS, _MENTIONS_FOR_EACH_I * counts["I"])


@lru_cache(maxsize=4096)
def is_editorial(title: str) -> bool:
    """Whether a title is that of an introduction, a preface, an appendix or the like."""
    opening = _SECOND_SUBJECT.split(title)[0]
    return "prose" in (role_of(title), role_of(opening)) and not _OF_THE_WORK.search(opening)
