"""What styles do to a page's text: hide it, strike it out, or put it on a line of its own."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import tinycss2

from alexandria_li.readers.markup.parsing import Element

_PROPERTIES = frozenset({"display", "visibility", "float", "text-decoration", "text-decoration-line"})
_CLASS_SELECTOR = re.compile(r"(\w*)\.([\w-]+)")


class Look(Enum):
    HIDDEN = auto()
    STRUCK = auto()
    OWN_LINE = auto()


class Styles:
    """The rules that name one class. A class that any other rule may show again is never taken to be hidden."""

    def __init__(self, sheets: Iterable[str] = ()) -> None:
        self._by_class: dict[tuple[str, str], dict[str, str]] = {}
        self._shown: set[str] = set()
        for sheet in sheets:
            for selector, declared, is_conditional in _rules(sheet):
                if not is_conditional and (simple := _CLASS_SELECTOR.fullmatch(selector)):
                    self._by_class.setdefault((simple[1].lower(), simple[2]), {}).update(declared)
                elif declared.get("display", "none") != "none" or declared.get("visibility") == "visible":
                    self._shown.update(name for _, name in _CLASS_SELECTOR.findall(selector))

    def look_of(self, element: Element) -> Look | None:
        declared: dict[str, str] = {}
        for name in element.get("class", "").split() if self._by_class else ():
            own = self._by_class.get(("", name), {}) | self._by_class.get((element.tag, name), {})
            declared |= {} if name in self._shown and _hides(own) else own
        if style := element.get("style"):
            declared |= _inline(style)
        if _hides(declared) or element.get("hidden") not in (None, "until-found"):
            return Look.HIDDEN
        if element.tag in ("del", "s", "strike") or any("line-through" in value for value in declared.values()):
            return Look.STRUCK
        is_block = declared.get("display") == "block" and declared.get("float", "none") == "none"  # Not a drop cap.
        return Look.OWN_LINE if is_block and element.tag == "span" else None


def _hides(declared: dict[str, str]) -> bool:
    return declared.get("display") == "none" or declared.get("visibility") == "hidden"


@lru_cache(maxsize=16)
def _rules(sheet: str) -> list[tuple[str, dict[str, str], bool]]:
    """Each selector, what it declares, and whether that holds only on some devices."""

    def flattened(rules: Iterable[Any], is_conditional: bool) -> Iterator[tuple[str, dict[str, str], bool]]:
        for rule in rules:
            if rule.type == "qualified-rule" and (declared := _declared(rule.content)):
                selectors = tinycss2.serialize(rule.prelude).split(",")
                yield from ((selector.strip(), declared, is_conditional) for selector in selectors)
            elif rule.type == "at-rule" and rule.content and not is_conditional:
                yield from flattened(tinycss2.parse_rule_list(rule.content), True)

    try:
        return list(flattened(tinycss2.parse_stylesheet(sheet, skip_comments=True), False))
    except RecursionError:  # Brackets nested without end. The text matters more than its styles.
        return []


@lru_cache(maxsize=1024)
def _inline(style: str) -> dict[str, str]:
    return _declared(style)


def _declared(block: Any) -> dict[str, str]:
    declarations = (each for each in tinycss2.parse_declaration_list(block) if each.type == "declaration")
    return {
        each.lower_name: " ".join(token.lower_value for token in each.value if token.type == "ident")
        for each in declarations
        if each.lower_name in _PROPERTIES
    }
