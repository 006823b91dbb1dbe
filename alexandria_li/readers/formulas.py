"""MathML and Word's equations as one line of text that still means the same: (1+√5)/2, r², x_i."""

import re

from alexandria_li.readers.markup.parsing import Element, local_name

_RAISED = str.maketrans("0123456789+-−=()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ATOM = re.compile(r"√?(?:[\d.]+|[^\W\d_]+|\S|\([^()]*\))[⁰¹²³⁴-⁹′]*")
_RELATION = re.compile(r"\s*([=≠<>≤≥≈≡∈→⇒⇔]+)\s*")
_INVISIBLE = str.maketrans("\u2061\u2062\u2063\u2064", " · +")  # Applied to, times, a separator, plus.
_UNREAD = frozenset({"annotation", "annotation-xml", "mphantom", "del"})


def formula_text(formula: Element) -> str:
    """The text of a `math` or `oMath` element."""
    texts: dict[Element, str] = {}
    for element in reversed(list(formula.iter())):  # Children come before their parent.
        parts = [texts[child] for child in element if not _tag(child).endswith("Pr")]  # Word's properties.
        texts[element] = _written(element, parts)
    return " ".join(_RELATION.sub(r" \1 ", texts[formula].translate(_INVISIBLE)).split())


def superscript(text: str) -> str | None:
    """The text in raised characters, if Unicode has them all."""
    return text.translate(_RAISED) if all(ord(each) in _RAISED for each in text.strip()) else None


def subscript(text: str) -> str | None:
    """The text in lowered characters, if it is a number."""
    return text.translate(_LOWERED) if text.isascii() and text.isdecimal() else None


def grouped(text: str) -> str:
    """The text, in brackets unless it is one number, name or sign."""
    return text if _ATOM.fullmatch(text := text.strip()) else f"({text})"


def _written(element: Element, parts: list[str]) -> str:
    match _tag(element), parts:
        case tag, _ if tag in _UNREAD:
            return ""
        case "mfrac", [above, below] if re.match(r"0(?![.\d])", element.get("linethickness", "")):
            return f"{above} choose {below}"
        case "mfrac" | "f", [above, below]:
            fraction = f"{grouped(above)}/{grouped(below)}"
            return f"({fraction})" if _has_factor_beside(element) else fraction
        case "msqrt", _:
            return f"√{grouped(''.join(parts))}"
        case ("mroot", [base, degree]) | ("rad", [degree, base]):
            return _scripted(base, "", f"1/{grouped(degree)}") if degree else f"√{grouped(base)}"
        case "msup" | "mover" | "sSup" | "limUpp", [base, upper]:
            return _scripted(base, "", upper)
        case "msub" | "munder" | "sSub" | "limLow", [base, lower]:
            return _scripted(base, lower, "")
        case "msubsup" | "munderover" | "sSubSup", [base, lower, upper]:
            return _scripted(base, lower, upper)
        case "nary", [lower, upper, term]:
            return f"{_scripted(_stated(element, 'chr', '∫'), lower, upper)} {term}"
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "d", _:
            return f"{_stated(element, 'begChr', '(')}{', '.join(parts)}{_stated(element, 'endChr', ')')}"
        case "mtable" | "m" | "eqArr", _:
            return "; ".join(parts)
        case "mtr" | "mlabeledtr" | "mr" | "mspace" | "func", _:
            return " ".join(parts) or " "
        case "mtext", []:
            return f" {element.text or ''} "
    return (element.text or "").strip() + "".join(parts)


def _tag(element: Element) -> str:
    return local_name(str(element.tag))


def _scripted(base: str, lower: str, upper: str) -> str:
    """A space ends a script that is written with a mark, or x_i y would read as x_iy."""
    below = lower and f"_{grouped(lower)}"
    above = upper if upper in "′″" else superscript(upper) or f"^{grouped(upper)}"
    return f"{base and grouped(base)}{below}{above}{' ' if below or above.startswith('^') else ''}"


def _has_factor_beside(fraction: Element) -> bool:
    """Whether 2 and ½ would run together as 21/2. A fraction in a script or another fraction is grouped there."""
    beside = (each for each in (fraction.getprevious(), fraction.getnext()) if each is not None)
    is_in_row = _tag(fraction.getparent()) in ("math", "mrow", "mstyle", "mtd", "oMath", "e")
    return is_in_row and any(any(map(str.isalnum, "".join(each.itertext()))) for each in beside)


def _stated(element: Element, name: str, default: str) -> str:
    return str(next(iter(element.xpath(f"*/*[local-name()='{name}']/@*")), default))
