"""How results are put in words, wherever they are shown."""

from collections.abc import Sequence

from alexandria_li.text.markdown import table_header
from alexandria_li.text.words import counted, first_few
from alexandria_li.types import Citation, UsageReport

VERDICTS = {
    "verified": "✓ Verified",
    "found_elsewhere": "≈ Found elsewhere",
    "not_found": "✗ Not found",
    "supported": "✓ Supported",
    "contradicted": "✗ Contradicted",
    "unchecked": "? Unchecked",
}
ENDINGS = {"stopped": "Stopped.", "unfinished": "The program ended before this was answered. Ask again."}

STYLES = {"apa": "APA", "mla": "MLA", "chicago": "Chicago", "bibtex": "BibTeX"}

_INVALID_NAMED = 5


def describe_invalid(numbers: Sequence[int]) -> str:
    """What an answer cites that is no source, in few words however many: "[9]", or "7 numbers: [9], ... and 2 more"."""
    named = first_few([f"[{number}]" for number in numbers], _INVALID_NAMED)
    return named if len(numbers) == 1 else f"{len(numbers):,} numbers: {named}"


def in_words(usage: UsageReport) -> str:
    """The calls, their tokens and their cost, or nothing if there is no call."""
    cost = f", ${usage['cost']:.4f}" if usage["cost"] else ""
    return f"{counted(usage['calls'], 'call')}, {counted(usage['tokens'], 'token')}{cost}" if usage["calls"] else ""


def footnotes_of(excerpt: str, source: Citation) -> list[str]:
    """A line for each of the source's footnotes that is called in this excerpt of it."""
    words = " ".join(excerpt.split())
    notes = source.get("notes", ())  # A kept conversation's source may lack the key.
    return [f"Note to {note}" for note in notes if note[1:].partition("”: ")[0] in words]


def with_table_header(excerpt: str, source: Citation) -> str:
    """Some of a source's text, under its table's header if it begins with a row."""
    above = source.get("table_header", "")  # A kept conversation's source may lack the key.
    offset = source["text"].find(excerpt.strip())
    return excerpt if offset < 0 else table_header(above + source["text"], len(above) + offset) + excerpt
