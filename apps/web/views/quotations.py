"""The verdicts on the quotations of an answer or a draft."""

from collections.abc import Sequence

from htpy import Element, Node, div, li, span, ul

from alexandria_li.display import VERDICTS, describe_invalid
from alexandria_li.types import QuotationCheck, QuotePlace

from .parts import TONES, cite, read_button


def checks(quotations: Sequence[QuotationCheck], invalid_citations: Sequence[int], source_count: int | None) -> Node:
    def verdict(index: int, check: QuotationCheck) -> Element:
        number, near = check["citation"], check.get("nearest")
        is_placed = check["status"] == "found_elsewhere" or (check["label"] and not number)
        return li(class_=TONES[check["status"]], data_quotation=index, data_words=check["text"])[
            span(".verdict")[VERDICTS[check["status"]]],
            f" “{check['text']}” ",
            cite(number, source_count) if number else None,
            span(".meta")[" ", _place(check)] if is_placed else None,
            div(".meta")[f"The nearest wording is “{near['text']}”, in ", _place(near)] if near else None,
        ]

    verdicts = [verdict(*each) for each in enumerate(quotations)]
    if invalid_citations:
        cited = f" The answer cites {describe_invalid(invalid_citations)}."
        verdicts.append(li(".error")[span(".verdict")["✗ No such source"], cited])
    return ul(".checks")[verdicts] if verdicts else None


def _place(place: QuotationCheck | QuotePlace) -> Node:
    if not place["parent_id"]:
        return str(place["label"])
    return read_button(place["label"], place["parent_id"], place["start"], place["end"])
