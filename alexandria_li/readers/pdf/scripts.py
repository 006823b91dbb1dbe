"""Raised and lowered text.

Raised text may be an exponent or a note's mark, which only the whole page can tell. Until `notes` has looked,
it stays in its line between two characters that no book uses.
"""

import re
from dataclasses import replace

from alexandria_li.readers.formulas import grouped, subscript, superscript
from alexandria_li.readers.pdf.page import Line, Rule

RAISED, END = "\ufff9", "\ufffb"
SCRIPT = re.compile(f"{RAISED}([^{END}]*){END}")

_SMALLER = 0.9  # Of the size of the text that it is attached to.
_SMALLEST = 0.4  # Likewise. Beside anything larger it is ordinary text, and the other is an initial or a sign.
_LEAST_RISE = 0.23  # Ems.
_HIGHEST_UNSHRUNK = 0.6  # Ems, for a script in the size of the text. TeX's large signs hang from higher up.
_LEAST_DROP = 0.08  # Ems.
_SAME_BASELINE = 1  # Points.
_WIDEST_GAP = 0.2  # Ems between a script and what it is attached to.
_BAR_OVERHANG = 0.5  # Ems by which a fraction's bar may be wider than its terms.
_ENDING = re.compile(r"\w(?:st|nd|rd|th|er|re|ère|ème|me|lle)|[IVX]e|M[cr]|LA")  # "4th", "Mr", "LATEX".
_OPEN_ENDED = re.compile(r"[_/][^\W_]+$")  # Or x_i and y would read as x_iy.
_DINGBAT = re.compile(r"[\x00-\x1f\u2500-\u27bf]")
_ELEMENT = re.compile(r"(?![BDGHMNSTW][eoy]|O[fnr]|Up)[B-HK-Z][a-z]?\b")


def with_scripts(pieces: list[Line], rules: list[Rule]) -> list[Line]:
    """The words of a run. A piece ends in a space unless the next one belongs to the same word."""
    if all(piece.baseline == pieces[0].baseline and piece.text.endswith(" ") for piece in pieces):
        return pieces
    words: list[Line] = []
    for piece in _folded(pieces, rules):
        if words and not words[-1].text.endswith(" "):
            last = words.pop()
            main = max(last, piece, key=lambda each: len(each.text))
            left, right = min(last.left, piece.left), max(last.right, piece.right)
            space = " " if _OPEN_ENDED.search(last.text) and piece.text[0].isalnum() else ""
            piece = replace(main, text=last.text + space + piece.text, left=left, right=right)
        words.append(piece)
    return words


def written(script: re.Match[str]) -> str:
    """What stands in the text for something raised that is no note's mark: "ⁿ", "^k", or the "th" of "4th"."""
    text, before, after = script[1], script.string[: script.start()][-1:], script.string[script.end() :]
    if not any(map(str.isalnum, text)) and text not in ("+", "-", "−"):
        return text  # A prime, a degree or an asterisk is high by nature.
    if _ENDING.fullmatch(before + text):
        return text
    if not before.strip() and not _ELEMENT.match(after):  # The number of a note or a verse, unlike that of ¹⁴C.
        return text + " " * bool(after[:1].strip())
    return superscript(text.replace(" ", "").replace("–", "-")) or f"^{grouped(text)}{' ' * after[:1].isalnum()}"


def leads(label: Line, text: Line) -> bool:
    """Whether a piece is raised before its text, as the number of a note is."""
    return (label.size <= _SMALLER * text.size or label.text.isdecimal()) and _shift(label, text) > 0


def _shift(piece: Line, base: Line) -> int:
    """1 if the piece is raised beside the base, -1 if it is lowered, else 0."""
    rise = (base.baseline - piece.baseline) / (base.size or 1)
    if -_LEAST_DROP <= rise <= _LEAST_RISE or piece.size < _SMALLEST * base.size or _DINGBAT.match(piece.text):
        return 0
    if piece.size <= _SMALLER * base.size:
        return 1 if rise > 0 else -1
    is_attached = piece.size <= base.size and not base.text.endswith(" ")
    return int(is_attached and 0 < rise < _HIGHEST_UNSHRUNK and any(map(str.isalnum, piece.text)))


def _folded(pieces: list[Line], rules: list[Rule]) -> list[Line]:
    """The pieces on the run's baseline, with the text of each script added to the piece that it belongs to."""
    if len({piece.baseline for piece in pieces}) == 1:
        return pieces
    first = next((piece for piece in pieces if leads(pieces[0], piece)), pieces[0])
    groups: list[tuple[Line | None, list[Line]]] = [(None, [])]
    for piece in pieces:
        base, scripts = groups[-1]
        is_back_on_the_line = (
            piece.size > _SMALLER * first.size and abs(piece.baseline - first.baseline) < _SAME_BASELINE
        )
        if _shift(piece, base or first) and not is_back_on_the_line:  # As after the lowered E of TeX.
            scripts.append(piece)
        else:
            groups.append((piece, []))
    result = []
    for base, scripts in groups:
        if base and scripts and _follows(scripts, base):
            text = _script_text(scripts, base, rules)
            result.append(replace(base, text=base.text.rstrip() + text, right=max(each.right for each in scripts)))
            continue
        result += [base] if base else []
        if scripts:
            left, right = min(each.left for each in scripts), max(each.right for each in scripts)
            result.append(
                replace(base or first, text=_script_text(scripts, base or first, rules), left=left, right=right)
            )
    return result


def _follows(scripts: list[Line], base: Line) -> bool:
    """Whether scripts belong to the word before them. PDFium puts a space after an italic letter."""
    opens_next_word = base.text.endswith(" ") and len(base.text) > 2 and scripts[-1].text.isdecimal()
    return base.distance_to(scripts[0]) < (_WIDEST_GAP / 2 if opens_next_word else _WIDEST_GAP) * base.size


def _script_text(scripts: list[Line], base: Line, rules: list[Rule]) -> str:
    """The raised and lowered pieces that follow a base, as text. With a bar between them they are a fraction."""
    upper, lower = ([each for each in scripts if _shift(each, base) == side] for side in (1, -1))
    above, below = (
        SCRIPT.sub(written, "".join(each.text for each in _folded(side, rules))).strip() if side else ""
        for side in (upper, lower)
    )
    space = " " * scripts[-1].text.endswith(" ")
    if upper and lower and any(_is_bar(rule, upper[0], lower[0]) for rule in rules):
        return f"{' ' * base.text.rstrip()[-1:].isalnum()}{grouped(above)}/{grouped(below)}{space}"
    if below and not (below.isdecimal() and base.text.rstrip()[-1:].isalpha()):  # CO2 is searched for as that.
        below = subscript(below) or f"_{grouped(below)}"
    return f"{below}{above and RAISED + above + END}{space}"


def _is_bar(rule: Rule, upper: Line, lower: Line) -> bool:
    start = min(upper.left, lower.left)
    return upper.baseline < rule.top < lower.baseline and abs(rule.left - start) < _BAR_OVERHANG * upper.size
