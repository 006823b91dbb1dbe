"""The check on section sizes, which a manifest entry records as a histogram."""

from collections import Counter
from collections.abc import Iterable

from alexandria_li.nodes import Payload
from alexandria_li.parsers.sections import PROSE_BAND, RUNBOOK_BAND

BIN_TOKENS = 100
BINS = PROSE_BAND[1] // BIN_TOKENS + 1  # The last takes all that are larger.

_SMALLEST = RUNBOOK_BAND[0]
_TOLERATED_SHARE = 0.1


def size_histogram(token_counts: Iterable[int]) -> list[int]:
    counts = Counter(min(tokens // BIN_TOKENS, BINS - 1) for tokens in token_counts)
    return [counts[index] for index in range(BINS)]


def small_sections(entry: Payload) -> int:
    return int(sum(entry["section_sizes"][: _SMALLEST // BIN_TOKENS]))


def size_warning(entry: Payload) -> str | None:
    small, total = small_sections(entry), entry["section_count"]
    if entry["token_count"] < _SMALLEST or small <= _TOLERATED_SHARE * total:
        return None
    return (
        f"{small} of its {total} sections {'is' if small == 1 else 'are'} under {_SMALLEST} tokens, "
        "so a match there brings little context. If the document is yours, join its short sections."
    )
