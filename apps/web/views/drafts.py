"""A draft with each of its claims and quotations marked, and the verdicts that the marks lead to."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from htpy import Element, Node, a, blockquote, details, div, h2, li, p, span, summary, ul

from alexandria_li import CheckReport
from alexandria_li.display import VERDICTS
from alexandria_li.types import Citation, Claim

from .parts import TONES, facts, note, read_button
from .quotations import checks


def draft_page(report: CheckReport) -> Node:
    verdict = "Something here is not true to the books" if report.has_faults else "Nothing was found to be wrong"
    return [
        h2[verdict if report.claims or report.quotations else "It quotes no book, and speaks of none"],
        [note(each, "warning") for each in report.warnings],
        div(".draft")[
            div(".prose", dir="auto")[_marked(report)],
            div("#verdicts")[checks(report.quotations, (), None), claims(report.claims), p(".meta")[report.spent]],
        ],
    ]


def claims(judged: Sequence[Claim]) -> Node:
    def passage(source: Citation) -> Element:
        read = source["parent_id"] and read_button(
            "Read it in its chapter", source["parent_id"], source["start"], source["end"]
        )
        return details[summary[facts(source["label"], source["author"])], div(".prose.excerpt")[source["text"]], read]

    def claim(each: Claim) -> Element:
        return li(class_=TONES[each["status"]], data_claim=each["start"])[
            span(".verdict")[VERDICTS[each["status"]]],
            f" {each['text']}",
            each["evidence"] and blockquote(".prose", dir="auto")[f"“{' '.join(each['evidence'].split())}”"],
            div(".meta")[each["reason"], list(map(passage, each["citations"]))],
        ]

    return bool(judged) and ul(".checks.claims")[list(map(claim, judged))]


def _marked(report: CheckReport) -> Iterator[Node]:
    """Where a quotation lies inside a claim, the quotation's mark shows."""
    marks: list[tuple[int, int, str, str]] = [
        (each["span"][0], each["span"][1], each["status"], f"quotation='{at}'")
        for at, each in enumerate(report.quotations)
    ]
    marks += [(each["start"], each["end"], each["status"], f"claim='{each['start']}'") for each in report.claims]
    for start, end in pairwise(sorted({0, len(report.text), *(edge for each in marks for edge in each[:2])})):
        piece: Node = report.text[start:end]
        for _, _, status, target in [each for each in marks if each[0] <= start < each[1]][:1]:
            reveals = f"#verdicts [data-{target}]"
            piece = a(class_=TONES[status], href="#verdicts", data_reveal=reveals, title=VERDICTS[status])[piece]
        yield piece
