"""Prometheus metrics of this process. They have a registry of their own, so a host app's is untouched."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prometheus_client import CollectorRegistry, Counter, Histogram

METRICS_REGISTRY = CollectorRegistry()

_MILLISECONDS = (1, 2.5, 5, 10, 25, 50, 100, 150, 250, 500, 1000, 2500, 10_000)
_COUNTS = (0, 1, 2, 3, 5, 10, 20, 50)
_TOKENS = (0, 500, 1000, 2000, 4000, 8000, 12_000, 32_000, 128_000)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=METRICS_REGISTRY)


def _histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
    return Histogram(name, meaning, buckets=buckets, registry=METRICS_REGISTRY)


QUERIES = _counter("rag_queries_total", "Searches")
QUERIES_BY_MODE = _counter("rag_queries_by_mode", "Searches in each context mode", "mode")
FALLBACKS = _counter("rag_fallback_used", "Searches with a match that could not be expanded")
PARENTS_CREATED = _counter("ingest_parents_created", "Chapters stored")
CHILDREN_CREATED = _counter("ingest_children_created", "Passages stored")
DETECTION_METHODS = _counter("ingest_chapter_detection_method", "Books by how chapters were found", "method")

CONTEXT_TOKENS = _histogram("rag_context_tokens_used", "Tokens in a context", _TOKENS)
PARENTS_FETCHED = _histogram("rag_parents_fetched", "Chapters fetched for a search", _COUNTS)
SIBLINGS_FETCHED = _histogram("rag_siblings_fetched", "Sibling passages fetched for a search", _COUNTS)
SEARCH_LATENCY = _histogram("rag_child_search_latency_ms", "Time to find the matches", _MILLISECONDS)
PARENT_LATENCY = _histogram("rag_parent_fetch_latency_ms", "Time to fetch chapters", _MILLISECONDS)
SIBLING_LATENCY = _histogram("rag_sibling_fetch_latency_ms", "Time to fetch siblings", _MILLISECONDS)
TOTAL_LATENCY = _histogram("rag_total_latency_ms", "Time from question to assembled context", _MILLISECONDS)


_spent: ContextVar[defaultdict[Histogram, float]] = ContextVar("milliseconds_spent")


@contextmanager
def one_search() -> Iterator[defaultdict[Histogram, float]]:
    """A step that is timed several times inside it is observed once, with the sum. It can be nested."""
    if (spent := _spent.get(None)) is not None:
        yield spent
        return
    token = _spent.set(spent := defaultdict(float))
    try:
        yield spent
    finally:
        _spent.reset(token)
        for histogram, milliseconds in spent.items():
            histogram.observe(milliseconds)


@contextmanager
def timed(histogram: Histogram) -> Iterator[None]:
    with one_search() as spent:
        start = time.perf_counter()
        yield
        spent[histogram] += 1000 * (time.perf_counter() - start)
