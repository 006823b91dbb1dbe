"""Numbers as books and readers write them: 4, 4th, IV, four, fourth. Pure functions."""

import re

_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TEENS = "seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_CARDINALS = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split(), 1)} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_ORDINALS = {
    _IRREGULAR.get(word) or re.sub("ve$", "f", re.sub("y$", "ie", word)) + "th": value
    for word, value in _CARDINALS.items()
}
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100, "d": 500, "m": 1000}
_ANY_TENS = f"(?:(?:{_TENS.replace(' ', '|')})[- ])?"

# ASCII alone, or a pattern that ignores case would take the Turkish İ for a one.
ORDINAL = rf"(?a:\d{{1,4}}(?:st|nd|rd|th)|{_ANY_TENS}(?:{'|'.join(_ORDINALS)}))"
NUMERAL = (
    rf"(?a:{ORDINAL}|\d{{1,4}}(?:\.\d{{1,3}})*|{_ANY_TENS}(?:{'|'.join(sorted(_CARDINALS, key=len, reverse=True))})"
    r"|(?=[clxvi])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3}))\b(?<=\w)"
)


def value_of(numeral: str) -> str:
    """What `NUMERAL` matched, or a Roman year, in digits. It is text, since a section may be numbered 3.10."""
    numeral = numeral.lower()
    if digits := re.match(r"[\d.]+", numeral):
        return digits[0].lstrip("0") or "0"
    parts = re.split("[- ]", numeral)
    if all(part in _CARDINALS or part in _ORDINALS for part in parts):
        return str(sum(_CARDINALS.get(part) or _ORDINALS[part] for part in parts))
    values = [_ROMAN[letter] for letter in numeral]
    return str(sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)))
