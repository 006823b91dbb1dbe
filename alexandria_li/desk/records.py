"""What a desk keeps. Each holds its own copy of what it cites, and so outlives the books."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any, Literal, Self
from uuid import uuid4

from alexandria_li.answers.result import RAGResult
from alexandria_li.desk.locators import locator
from alexandria_li.nodes import Payload
from alexandria_li.operations.references import Work
from alexandria_li.types import QuotationCheck, SurveyRow

_LABELS_REMARKS = re.compile(r" \((?:(pp?\. [^,)]+)|editor's text)[^()]*\)$")


def new_id() -> str:
    return uuid4().hex[:12]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Conversation:
    id: str
    title: str
    updated_at: str
    turn_count: int


@dataclass
class Turn:
    """A question and what came of it. One that stays "unfinished" was cut off when its program ended."""

    question: str
    conversation_id: str = ""
    id: str = field(default_factory=new_id)
    asked_at: str = field(default_factory=now)
    state: Literal["unfinished", "finished", "stopped"] = "unfinished"
    filters: list[str] = field(default_factory=list)  # In words, as the reader is reminded of them.
    steps: list[str] = field(default_factory=list)  # Of its research.
    answer: str = ""  # As far as it came.
    error: str | None = None
    result: RAGResult | None = None

    @classmethod
    def from_dict(cls, stored: Payload) -> Self:
        result = stored["result"] and RAGResult(**_fields_of(RAGResult, stored["result"]))
        return replace(cls(**_fields_of(cls, stored)), result=result)


@dataclass(frozen=True)
class Excerpt:
    """Words from a book, and where they stood."""

    text: str
    label: str
    work: Work
    number: int | None = None  # By which an answer cites it.
    link: str | None = None
    parent_id: str | None = None
    start: int | None = None
    end: int | None = None
    place: str = ""  # Its page, as "p. 12".
    headings: list[str] = field(default_factory=list)  # The book's own, under which it stands.

    @property
    def cited_at(self) -> str:
        """The place that a citation of it gives."""
        return self.place or locator(self.work, self.headings)


def _place_in(label: str) -> Payload:
    """In format version 1, an excerpt's label alone says where it stood."""
    remarks = _LABELS_REMARKS.search(label)
    return {"place": (remarks and remarks[1]) or "", "headings": _LABELS_REMARKS.sub("", label).split(" › ")[1:]}


@dataclass(frozen=True)
class Note:
    """A passage, which is its one excerpt, or an answer with the excerpts that it cites."""

    excerpts: list[Excerpt]
    remark: str = ""
    question: str | None = None  # None for a passage.
    answer: str = ""
    quotations: list[QuotationCheck] = field(default_factory=list)
    invalid_citations: list[int] = field(default_factory=list)
    id: str = field(default_factory=new_id)
    kept_at: str = field(default_factory=now)
    rows: list[SurveyRow] = field(default_factory=list)  # Of a survey.

    @property
    def title(self) -> str:
        return self.question or self.excerpts[0].label

    @property
    def kept(self) -> object:
        """Equal for two notes of the same passage or the same answer."""
        return (
            self.question,
            self.answer,
            [(each.work.title, each.parent_id, each.start, each.text) for each in self.excerpts],
        )

    @property
    def texts(self) -> list[str]:
        """All by which someone might look for it."""
        rows = (f"{row['book_title']} {row['stance'] or ''} {row['quotation']}" for row in self.rows)
        return [self.title, self.remark, self.answer or self.excerpts[0].text, *rows]

    @classmethod
    def from_dict(cls, stored: Payload) -> Self:
        def excerpt(each: Payload) -> Excerpt:
            work: Payload = {key: tuple(own) if isinstance(own, list) else own for key, own in each["work"].items()}
            each = each if "headings" in each else each | _place_in(each["label"])
            return replace(Excerpt(**_fields_of(Excerpt, each)), work=Work(**_fields_of(Work, work)))

        return replace(cls(**_fields_of(cls, stored)), excerpts=list(map(excerpt, stored["excerpts"])))

    def to_dict(self) -> Payload:
        return asdict(self)


@dataclass(frozen=True)
class Deleted:
    """What a deletion took away, which `Desk.restore` puts back. Nothing else has a copy of it."""

    title: str
    rows: Sequence[tuple[str, Payload]] = field(repr=False)  # Each with its table.


def history(turns: Sequence[Turn], question: str) -> Iterator[dict[str, Any]]:
    """The earlier turns as an engine takes them. One that was cut off counts, since it may have set a spoiler limit.

    Of a question that was asked again, only the last try counts. But a second "What happens next?" goes on.
    """
    for turn, following in zip(turns, [*(each.question for each in turns), question][1:], strict=True):
        if turn.question != following or (turn.result and turn.result.query.endswith(f" {following}")):
            yield {"role": "user", "content": turn.question}
            yield {"role": "assistant", "content": turn.answer or "(No answer.)", "result": turn.result}


def _fields_of(kind: Any, stored: Payload) -> Payload:
    return {each.name: stored[each.name] for each in fields(kind) if each.name in stored}
