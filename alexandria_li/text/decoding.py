"""Bytes to text, however the file was saved."""

import html
import re
import unicodedata
from pathlib import Path

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_TEXT_BYTES, MEGABYTE

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # Of text that was copied from a terminal.
_C1_CONTROL = re.compile("[\x80-\x9f]")  # As HTML has it, these stand for the quotes and dashes of Windows.
_LINE_END = re.compile("\r\r?\n|[\r\v\u2028]")
_PARAGRAPH_END = re.compile("[\f\u2029]")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
_NEEDS_CLEANING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def read_text(path: Path) -> str:
    """The clean text of a file."""
    return decode(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    """The content of a text file that is within the size limit."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        limit = MAX_TEXT_BYTES // MEGABYTE
        raise ReadError(path, f"it is over the limit of {limit} MB of text. Split it into smaller files.")
    return path.read_bytes()


def decode(data: bytes, path: Path) -> str:
    """Clean text with "\\n" line ends. `path` names the file in an error."""
    return clean(data.decode(encoding_of(data, path), "replace"))


def encoding_of(data: bytes, path: Path) -> str:
    """The encoding that the bytes are in. Raises `ReadError` if they are not text."""
    import chardet  # Slow to import, and most commands read no file.

    # Not `prefer_superset`, which takes ISO-8859-2 and -5 for Windows code pages that have other letters.
    encoding = chardet.detect(data, max_bytes=max(len(data), 1), compat_names=False)["encoding"]
    if encoding is None:
        raise ReadError(path, "it is binary data, or text in no known encoding. Save it as UTF-8 text.")
    return encoding


def clean(text: str) -> str:
    """Composed characters and "\\n" line ends, without controls or lone surrogates."""
    if not _NEEDS_CLEANING.search(text):  # As a rule. It spares five passes over a book.
        return unicodedata.normalize("NFC", text)
    text = _C1_CONTROL.sub(lambda control: html.unescape(f"&#{ord(control[0])};"), text)
    text = _PARAGRAPH_END.sub("\n\n", _LINE_END.sub("\n", _COLOUR_CODE.sub("", text)))
    return unicodedata.normalize("NFC", _NOT_TEXT.sub("", text))
