"""Bytes to lxml trees. No DTD is loaded and no declared entity expanded, so nothing outside is read."""

import re
from html.entities import html5
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_NESTING
from alexandria_li.text.decoding import decode

Element: TypeAlias = etree._Element

_PROLOGUE = re.compile(r"<\?xml[^<>]*>|<!DOCTYPE[^<>\[]*(?:\[.{0,20000}?\]\s*)?>", re.IGNORECASE | re.DOTALL)
_SELF_CLOSING = re.compile(r"<(?!br\b)([a-zA-Z][\w:.-]*+)((?:\s[^<>]*)?)(?<=[\w\s\"'])/>", re.IGNORECASE)
_DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[((?:(?!<!\[CDATA\[).)*?)\]\]>", re.DOTALL)
_AMPERSAND = re.compile(r"&(?!#\d+;|#x[0-9a-fA-F]+;)(\w+;)?")


class NestingError(ReadError):
    """Markup beyond the nesting limit."""


def parse_html(data: bytes, path: Path) -> Element:
    """One lenient parser serves XHTML too, since many books are not well formed."""
    source = _CDATA.sub(lambda found: _escape(found[1]), _source(data, path))
    # In HTML, <title/> or <a/> would stay open and swallow the page, and text after </html> be lost.
    source = _DOCUMENT_END.sub("", _SELF_CLOSING.sub(r"<\1\2></\1>", source))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return _tree(source, parser, path)


def parse_xml(data: bytes, path: Path) -> Element:
    """A tree whose tags are lower case and without namespaces, which packages often get wrong."""
    source = _AMPERSAND.sub(lambda found: _escape(html5.get(found[1] or "", found[0])), _source(data, path))
    parser = etree.XMLParser(
        recover=True, resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = _tree(source.lstrip(), parser, path)
    for element in root.iter(etree.Element):
        element.tag = re.sub(r"[^a-z0-9-]|^[^a-z]|^$", "_", local_name(element.tag).lower())
    return root


def local_name(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def _source(data: bytes, path: Path) -> str:
    return _PROLOGUE.sub("", decode(data, path), count=2)


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&#34;")


def _tree(source: str, parser: etree.XMLParser | etree.HTMLParser, path: Path) -> Element:
    try:
        root = etree.fromstring(source.encode(), parser)
    except etree.XMLSyntaxError:  # Both parsers recover from everything but the lack of any element.
        root = None
    if root is None:
        return etree.Element("html")
    if _is_too_deep(root):
        raise NestingError(path, f"its markup nests over {MAX_NESTING} levels deep. Convert it with Calibre.")
    return root


def _is_too_deep(root: Element) -> bool:
    """Not by one long XPath, which libxml2 refuses on Windows."""
    level = [root]
    for _ in range(MAX_NESTING):
        if not (level := [child for element in level for child in element.iterchildren(etree.Element)]):
            return False
    return True
