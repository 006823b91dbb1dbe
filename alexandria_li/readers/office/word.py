"""A DOCX as Word shows it, partitioned by `unstructured`."""

import os
from collections.abc import Iterator
from copy import deepcopy
from io import BytesIO
from pathlib import Path
from typing import Any

from lxml import etree, html

from alexandria_li.readers.formulas import formula_text
from alexandria_li.readers.markup.parsing import Element
from alexandria_li.readers.markup.tables import table_text
from alexandria_li.readers.office.pieces import Piece, call_to, list_item

_QUIET = {"DO_NOT_TRACK": "1", "SCARF_NO_ANALYTICS": "1", "UNSTRUCTURED_DISABLE_NOTICE": "1"}
_FURNITURE = frozenset({"Header", "Footer", "PageBreak", "PageNumber", "Image"})
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WRAPPERS = ("ins", "moveTo", "sdt", "sdtContent", "smartTag", "customXml", "fldSimple", "dir", "bdo")
_UNSHOWN = ("del", "moveFrom", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr")
_RUNS_MARKED = ".//w:r[w:rPr/w:{}[not(@w:val='0' or @w:val='false')]]"
_PLAIN_STYLE = "No Spacing"


def read_pieces(path: Path) -> Iterator[Piece]:
    """The document's headings, paragraphs and tables, in order."""
    os.environ.update(_QUIET)  # Or unstructured reports its use, starting with this import.
    import docx
    from unstructured.partition.docx import partition_docx

    document = docx.Document(str(path))
    _as_shown(document.element.body)
    _style_plain_paragraphs(document)
    document.save(file := BytesIO())
    for element in partition_docx(file=file, languages=[""], include_page_breaks=False):
        text = element.text.strip()
        if element.category in _FURNITURE or not text:
            continue
        if element.category == "Table" and element.metadata.text_as_html:
            yield Piece(table_text(html.fromstring(element.metadata.text_as_html)), is_table=True)
        elif element.category == "Title":
            yield Piece(text, depth=(element.metadata.category_depth or 0) + 1)
        else:
            yield Piece(list_item(text) if element.category == "ListItem" else text)


def _as_shown(body: Element) -> None:
    """Accept tracked changes, and bring all visible text into plain runs and paragraphs, which alone are read."""
    hidden = body.xpath(f".//w:tr[w:trPr/w:del] | {_RUNS_MARKED.format('vanish')}")
    for element in [*hidden, *body.iter("{*}Fallback", *(_W + tag for tag in _UNSHOWN))]:
        element.getparent().remove(element)
    for struck in body.xpath(f"{_RUNS_MARKED.format('strike')}/w:t[normalize-space()]"):
        struck.text = f"~~{struck.text.strip()}~~ "
    for formula in list(body.iter("{*}oMath")):
        run = body.makeelement(f"{_W}r")
        etree.SubElement(run, f"{_W}t").text = formula_text(formula)
        formula.getparent().replace(formula, run)
    for kind in ("footnote", "endnote"):
        for reference in list(body.iter(f"{_W}{kind}Reference")):
            mark = body.makeelement(f"{_W}t")
            mark.text = call_to(f"{kind} {reference.get(f'{_W}id')}")
            reference.getparent().replace(reference, mark)
    etree.strip_tags(body, "{*}oMathPara", *(_W + tag for tag in _WRAPPERS))
    for box in reversed(list(body.iter(f"{_W}txbxContent"))):
        for anchor in list(box.iterancestors(f"{_W}p"))[:1]:
            for block in reversed(list(box)):
                anchor.addnext(block)


def _style_plain_paragraphs(document: Any) -> None:
    """Name a style that unstructured knows. To class any other paragraph, it would download a spaCy model."""
    from docx.enum.style import WD_STYLE_TYPE
    from unstructured.documents.elements import Title
    from unstructured.partition.docx import STYLE_TO_ELEMENT_MAPPING

    for style in [*document.styles]:
        if style.name == _PLAIN_STYLE:
            style.delete()
    plain = document.styles.add_style(_PLAIN_STYLE, WD_STYLE_TYPE.PARAGRAPH)
    styles = {each.style_id: each for each in document.styles if each.type == WD_STYLE_TYPE.PARAGRAPH}
    for paragraph in document.element.body.iterchildren(f"{_W}p"):
        style = styles.get(paragraph.style)
        kind = STYLE_TO_ELEMENT_MAPPING.get(style.name) if style else None
        numbering = _inherited("numPr", paragraph, style)
        if kind is Title or (kind and numbering is None):
            continue
        if numbering is not None and numbering.getparent() is not paragraph.pPr:
            paragraph.get_or_add_pPr().append(deepcopy(numbering))
        paragraph.style = plain.style_id


def _inherited(name: str, paragraph: Element, style: Any) -> Element | None:
    """A paragraph's property: its own, or that of the nearest style that it is based on."""
    holders = [paragraph]
    while style is not None and style.element not in holders:
        holders.append(style.element)
        style = style.base_style
    return next((found for each in holders if (found := each.find(f"{_W}pPr/{_W}{name}")) is not None), None)
