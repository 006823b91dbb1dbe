"""The library's metrics, as Prometheus scrapes them and as the Health tab shows them."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest

from alexandria_li import METRICS_REGISTRY


@dataclass(frozen=True)
class Latency:
    count: int
    mean: float
    quantiles: tuple[float, float]  # At most, for p50 and p95. A histogram knows only which bucket each is in.
    top: float  # Of the last bucket that has one.


class _UnderBothNames:
    """prometheus_client ends each counter's name in `_total`. A query for the bare name should work too."""

    def collect(self) -> Iterator[Metric]:
        for family in METRICS_REGISTRY.collect():
            family.samples = [each for each in family.samples if each.name != f"{family.name}_created"]
            if family.type == "counter" and family.name != "rag_queries":
                bare = Metric(family.name, family.documentation, "unknown")
                bare.samples = [each._replace(name=family.name) for each in family.samples]
                yield bare
            yield family


def exposition() -> bytes:
    return generate_latest(_UnderBothNames())


def latency(name: str) -> Latency | None:
    """None until the histogram has seen something."""
    samples = next(family.samples for family in METRICS_REGISTRY.collect() if family.name == name)
    totals = {sample.name.removeprefix(name): sample.value for sample in samples}
    if not (count := totals["_count"]):
        return None

    def bound(share: float) -> float:
        return next(float(each.labels["le"]) for each in samples if each.labels and each.value >= share * count)

    top = [float(each.labels["le"]) for each in samples if each.labels][-2]
    return Latency(int(count), totals["_sum"] / count, (bound(0.5), bound(0.95)), top)
