r"""Turning RTF's escapes into plain UTF-8 for pandoc.

Pandoc reads every \'e8 as Western European, and swallows the letter that follows a \u269?.
"""

import re
from dataclasses import dataclass, replace

_TOKEN = re.compile(
    r"(?P<bytes>(?:\\'[0-9a-fA-F]{2}|[\x80-\xff])+)|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,10})? ?"
    r"|\\.|[{}]|[^\\{}\x80-\xff]+",
    re.DOTALL,
)
_BYTE = re.compile(r"\\'(..)|(.)", re.DOTALL)
_CODE_PAGES = {
    77: "mac-roman", 128: "cp932", 129: "cp949", 134: "cp936", 136: "cp950", 161: "cp1253", 162: "cp1254",
    163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251", 222: "cp874", 238: "cp1250",
}  # fmt: skip


@dataclass
class _Group:
    font: int = 0
    stand_ins: int = 1  # Characters after each \uN, for readers that lack Unicode.


def with_plain_characters(data: bytes) -> bytes:
    source = data.decode("latin-1").replace(r"\*\footnote", r"\footnote")  # Pandoc skips what is starred.
    groups, default_encoding, font_encodings = [_Group()], "cp1252", dict[int, str]()
    pieces: list[str] = []
    position = to_skip = 0
    while token := _TOKEN.match(source, position):
        text, word, number = token[0], token["word"], int(token["number"] or 0)
        position, group = token.end(), groups[-1]
        if token["bytes"]:
            codes = bytes(int(escaped, 16) if escaped else ord(plain) for escaped, plain in _BYTE.findall(text))
            text = _escaped(codes[to_skip:].decode(font_encodings.get(group.font, default_encoding), "replace"))
        elif word == "u":
            text = _escaped(chr(number % 0x10000))
        elif word == "bin":
            text, position = "", position + max(0, number)
        elif word == "uc":
            group.stand_ins = number
        elif word in ("f", "deff"):
            group.font = number
        elif word == "fcharset" and number in _CODE_PAGES:
            font_encodings[group.font] = _CODE_PAGES[number]
            if _CODE_PAGES[number] == default_encoding:  # This writer marks its fonts: the rest are Western.
                default_encoding = "cp1252"
        elif word == "ansicpg" and f"cp{number}" in _CODE_PAGES.values():
            text, default_encoding = r"\ansicpg1252 ", f"cp{number}"
        elif text == "{":
            groups.append(replace(group))
        elif text == "}":
            groups = groups[:-1] or groups
        elif not text.startswith("\\") and to_skip:
            text = text.lstrip("\r\n")[to_skip:]
        to_skip = group.stand_ins if word == "u" else 0
        pieces.append(f"{text} " if text.startswith("\\") and word and word != "u" and text[-1] != " " else text)
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _escaped(text: str) -> str:
    return re.sub(r"[\\{}]", r"\\\g<0>", text)
