"""What one search adds to each metric."""

import pytest

from alexandria_li import METRICS_REGISTRY, metrics
from tests.texts import OYSTERS


def observed():
    samples = (sample for family in METRICS_REGISTRY.collect() for sample in family.samples)
    return {(each.name, each.labels.get("mode")): each.value for each in samples if "le" not in each.labels}


@pytest.mark.parametrize(
    ("mode", "parents", "siblings"), [("precise", 0, 0), ("contextual", 1, 0), ("comprehensive", 1, 1)]
)
@pytest.mark.parametrize("budget", [1500, 12_000])
def test_a_search_is_counted_once(sample_library, mode, parents, siblings, budget):
    before = observed()
    result = sample_library.search(OYSTERS, context_mode=mode, max_context_tokens=budget, threshold=0)
    added = {name: value - before.get((name, of), 0) for (name, of), value in observed().items() if of in (None, mode)}
    expected = {
        "rag_queries_total": 1,
        "rag_queries_by_mode_total": 1,
        "rag_fallback_used_total": 0,
        "rag_context_tokens_used_sum": result.total_context_tokens,
        "rag_parents_fetched_sum": result.hierarchy_stats["parents_fetched"],
        "rag_siblings_fetched_sum": result.hierarchy_stats["siblings_fetched"],
        "rag_child_search_latency_ms_count": 1,
        "rag_parent_fetch_latency_ms_count": parents,
        "rag_sibling_fetch_latency_ms_count": siblings,
        "rag_total_latency_ms_count": 1,
    }
    assert {name: added[name] for name in expected} == expected


def test_a_step_that_a_search_repeats_is_observed_once():
    count = ("rag_parent_fetch_latency_ms_count", None)
    before = observed()[count]
    with metrics.timed(metrics.TOTAL_LATENCY):
        for _ in range(3):
            with metrics.one_search(), metrics.timed(metrics.PARENT_LATENCY):
                pass
    assert observed()[count] == before + 1
