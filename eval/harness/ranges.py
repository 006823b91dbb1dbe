"""Evidence that is given by its first and last words, and read whole from the library."""

from dataclasses import replace
from itertools import islice

from alexandria_li import Library, UsageError
from alexandria_li.quotes.verbatim import Phrase
from eval.harness.questions import Question

GAP = "[…]"


def with_whole_evidence(question: Question, library: Library) -> Question:
    return replace(question, evidence=tuple(_whole(each, library) for each in question.evidence))


def _whole(evidence: str, library: Library) -> str:
    """The shortest stretch of one chapter that begins and ends so."""
    first, gap, last = evidence.partition(GAP)
    if not gap:
        return evidence
    openings = [place for place in library.quote(first) if place["parent_id"]]
    rests = [library.node(place["parent_id"] or "")["full_text"][place["start"] :] for place in openings]
    stretches = [rest[: closing.end] for rest in rests for closing in islice(Phrase(last).find_in(rest), 1)]
    if not stretches:
        raise UsageError(f"No chapter in {library.location} has {evidence!r}. Ingest its book, or check the words.")
    return str(min(stretches, key=len))
