"""`RAGResult`: an answer, its sources, and how they were found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from alexandria_li.answers.display import result_html
from alexandria_li.answers.quotations import read_answer
from alexandria_li.nodes import Payload


def _no_expansion() -> dict[str, Any]:
    return {"parents_fetched": 0, "siblings_fetched": 0, "fallback_used": False}


@dataclass
class RAGResult:
    """docs/python.md describes each field."""

    query: str
    results: list[Payload] = field(default_factory=list)
    answer: str | None = None
    filtered_count: int = 0
    reranked: bool = False
    initial_count: int = 0
    error: str | None = None
    context_mode: str = "contextual"
    parent_chunks: list[Payload] = field(default_factory=list)
    total_context_tokens: int = 0
    hierarchy_stats: dict[str, Any] = field(default_factory=_no_expansion)
    context: str = field(default="", repr=False)
    citations: list[Payload] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    budget: dict[str, int] = field(default_factory=dict)
    quotations: list[Payload] = field(default_factory=list)
    invalid_citations: list[int] = field(default_factory=list)

    @property
    def sources(self) -> list[Payload]:
        return self.results

    @property
    def incomplete_sections(self) -> list[Payload]:
        """The audit: matches whose section is not in the context in full."""
        return [result for result in self.results if result.get("section_complete") is False]

    @property
    def cited(self) -> list[Payload]:
        """The sources that the answer cites."""
        numbers = read_answer(self.answer or "")[1]
        return [citation for citation in self.citations if citation["number"] in numbers]

    def _repr_html_(self) -> str:
        return result_html(self)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "incomplete_sections": [result["id"] for result in self.incomplete_sections]}

    def __repr__(self) -> str:
        return (
            f"RAGResult(query={self.query!r}, answer={self.answer!r}, error={self.error!r}, "
            f"{len(self.results)} results in {len(self.citations)} sources, {self.total_context_tokens} tokens)"
        )
