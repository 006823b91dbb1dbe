"""Checking an answer against its sources."""

from alexandria_li.answers.result import RAGResult
from alexandria_li.stores.base import PointStore


def check_answer(result: RAGResult, store: PointStore) -> None:
    """Fill in the result's `quotations` and `invalid_citations`."""
