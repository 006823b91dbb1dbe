"""Addresses that open a book in Calibre's viewer. Pure functions."""

from pathlib import PureWindowsPath
from urllib.parse import quote

import regex

from alexandria_li.nodes import BookInfo
from alexandria_li.text.words import count_words

# The viewer searches the book's own text, where a note's mark or an invisible joiner may stand beside any
# punctuation. Calibre also decodes a link twice, which spoils "&", "+" and "%". Plain words meet neither trap.
_PLAIN_WORDS = regex.compile(r"[\p{L}\p{M}]+(?:(?: |['’-])[\p{L}\p{M}]+){0,13}")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_ENOUGH_WORDS = 7  # To stand only once in a book, and to be no heading, which the contents would repeat.
_MOST_CHARACTERS, _MOST_UNSPACED = 100, 16
_REACH = 600  # Characters. Words from further on would open the next page.


def calibre_link(book: BookInfo, words: str) -> str | None:
    """A link that opens the book at the start of these words, or None if Calibre does not keep the book."""
    if not is_in_calibre(book):
        return None
    runs = _PLAIN_WORDS.findall(words.strip()[:_REACH])
    best = max(runs, key=lambda run: min(count_words(run), _ENOUGH_WORDS), default="")[:_MOST_CHARACTERS]
    if _UNSPACED.match(best):  # In the viewer's text, a line break or a reading may follow any such character.
        return viewer_link(book, f"regex:(?s){'.{0,12}?'.join(best[:_MOST_UNSPACED].replace(' ', ''))}")
    return viewer_link(book, f"search:{best}" if best else None)


def viewer_link(book: BookInfo, open_at: str | None, file_format: str | None = None) -> str | None:
    """The same for a place in Calibre's own terms, by default in the format that was ingested."""
    if not is_in_calibre(book):
        return None
    file = PureWindowsPath(book.source or "")  # It reads the paths of every system.
    name = file.parents[2].name.replace(" ", "_")
    library = f"_hex_-{name.encode().hex()}" if name else "_"  # At a drive's root: whichever library is open.
    link = f"calibre://view-book/{library}/{book.calibre_id}/{quote((file_format or file.suffix[1:]).upper())}"
    return f"{link}?open_at={quote(open_at, safe=':')}" if open_at else link


def is_in_calibre(book: BookInfo) -> bool:
    """Whether the book's file lies where Calibre puts it: LIBRARY/Author/Title (id)/file."""
    file = PureWindowsPath(book.source or "")
    return len(file.parents) > 2 and file.parent.name.endswith(f"({book.calibre_id})")
