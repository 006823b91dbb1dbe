"""The check on section sizes, which a manifest entry records as a histogram."""

from alexandria_li.nodes import ManifestEntry
from alexandria_li.parsers.sections import RUNBOOK_BAND
from alexandria_li.stores.describing import BIN_TOKENS

_SMALLEST = RUNBOOK_BAND[0]
_TOLERATED_SHARE = 0.1


def small_sections(entry: ManifestEntry) -> int:
    return sum(entry.section_sizes[: _SMALLEST // BIN_TOKENS])


def size_warning(entry: ManifestEntry) -> str | None:
    small, total = small_sections(entry), entry.section_count
    if entry.token_count < _SMALLEST or small <= _TOLERATED_SHARE * total:
        return None
    return (
        f"{small} of its {total} sections {'is' if small == 1 else 'are'} under {_SMALLEST} tokens, "
        "so a match there brings little context. If the document is yours, join its short sections."
    )
