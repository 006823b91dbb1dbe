"""Bytes to text, however the file was saved."""

import codecs
import re
import unicodedata
from pathlib import Path

import chardet

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_TEXT_BYTES, MEGABYTE

_BYTE_ORDER_MARKS = {  # UTF-32 comes first: its little-endian mark starts with that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Files that seem or claim to be in one of these are often in its larger relative.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_SAMPLE_BYTES = 100_000
_SURE = 0.15  # Below this confidence, the detector has seen too few accents to tell code pages apart.
_MAX_CONTROL_SHARE = 0.02

_NON_ASCII = re.compile(rb"[\x80-\xff]")
_WESTERN_LETTERS = re.compile(r"[àáâãäåçèéêëíîïñóôõöùúûüßœ]*", re.IGNORECASE)
_PLAIN = re.compile("[\n -~、。，]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # Of text that was copied from a terminal.
_LINE_END = re.compile("\r\r?\n|[\r\v\x85\u2028]")
_PARAGRAPH_END = re.compile("[\f\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f]")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


def read_bytes(path: Path) -> bytes:
    """The content of a text file that is within the size limit."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        limit = MAX_TEXT_BYTES // MEGABYTE
        raise ReadError(path, f"it is over the limit of {limit} MB of text. Split it into smaller files.")
    return path.read_bytes()


def decode(data: bytes, path: Path, declared: str | None = None) -> str:
    """Clean text with "\\n" line ends. The bytes outrank `declared`, which editors leave stale."""
    text = _as_unicode(data, path)
    if text is None:
        text = _as_declared(data, declared) or _as_detected(data)
    text = text and _COLOUR_CODE.sub("", text)
    if text is None or _is_binary(text):
        raise ReadError(path, "it is binary data, or text in no known encoding. Save it as UTF-8 text.")
    return clean(text)


def clean(text: str) -> str:
    """Composed characters and "\\n" line ends, without controls or lone surrogates."""
    text = _PARAGRAPH_END.sub("\n\n", _LINE_END.sub("\n", text))
    return unicodedata.normalize("NFC", _NOT_TEXT.sub("", text))


def _as_unicode(data: bytes, path: Path) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            text = _strictly(data, encoding)
            if text is None:
                raise ReadError(path, f"its {encoding.upper()} text is damaged or cut short. Get a new copy.")
            return text
    if b"\x1b$" in data and (japanese := _strictly(data, "iso2022_jp_ext")):  # It would pass for ASCII.
        return japanese
    utf8 = _strictly(data, "utf-8")
    if utf8 is not None and b"\0" not in data.rstrip(b"\0"):
        return utf8
    return _as_wide(data) or utf8 or _as_mostly_utf8(data)


def _as_wide(data: bytes) -> str | None:
    """UTF-16 or UTF-32 without its mark. In the wrong encoding, spaces and punctuation do not come out."""

    def plain_count(text: str) -> int:
        return 0 if _is_binary(text) else len(_PLAIN.findall(text, 0, _SAMPLE_BYTES))

    readings = filter(None, (_strictly(data, encoding) for encoding in _BYTE_ORDER_MARKS.values()))
    text = max(readings, key=plain_count, default="")
    return text if plain_count(text) > max(1, min(len(text), _SAMPLE_BYTES) // 50) else None


def _as_mostly_utf8(data: bytes) -> str | None:
    """UTF-8 into which some Windows text was pasted. Other encodings form few valid sequences by chance."""
    text = data.decode("utf-8", "surrogateescape")
    stray = len(_STRAY_BYTE.findall(text))
    valid = len(text) - len(text.encode("ascii", "ignore")) - stray
    if valid < 4 * stray and not data.startswith(codecs.BOM_UTF8):
        return None
    return _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) - 0xDC00]).decode("cp1252", "replace"), text)


def _as_declared(data: bytes, declared: str | None) -> str | None:
    try:
        name = codecs.lookup(declared or "").name
    except (LookupError, ValueError):
        return None
    # The declaration itself was read as ASCII, so an encoding that differs from ASCII is not the file's.
    return _strictly(data, _SUPERSETS.get(name, name)) if _strictly(b"<a\\n>+", name) == "<a\\n>+" else None


def _as_detected(data: bytes) -> str | None:
    # Only the lines with accents tell encodings apart, and the first may come late in a long file.
    firsts = filter(None, map(_NON_ASCII.search, data.splitlines()))
    sample = b"\n".join(first.string[max(first.start() - 80, 0) :] for first in firsts)
    guess = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, compat_names=False)
    if guess["encoding"] is None:
        return None
    detected, western = _as_declared(data, guess["encoding"]), _strictly(data, "cp1252")
    if western and (detected is None or guess["confidence"] < _SURE) and _looks_western(western):
        return western
    return detected


def _looks_western(text: str) -> bool:
    """Accents of Western Europe only, few of them, and no symbol inside a word."""
    accents = [letter for letter in text if letter > "\x7f" and letter.isalpha()]
    has_symbol_in_word = re.search(r"[a-z][^\w\s\x00-\x7f‘’“”–—…·\xad][a-z]", text)
    is_usual = _WESTERN_LETTERS.fullmatch("".join(accents))
    return bool(is_usual) and not has_symbol_in_word and 3 * len(accents) < len(text)


def _strictly(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except (LookupError, ValueError):
        return None


def _is_binary(text: str) -> bool:
    sample = text[:_SAMPLE_BYTES].rstrip("\0\x1a")  # Padding, and the end-of-file mark of DOS.
    return len(_CONTROL.findall(sample)) > max(_MAX_CONTROL_SHARE * len(sample), 1)
