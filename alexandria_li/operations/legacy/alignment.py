"""Where the text of each legacy chunk now stands. It is found by runs of words, however they are spaced."""

from collections import Counter
from collections.abc import Mapping, Sequence

from alexandria_li.text.words import words as words_of

_RUN = 4
_FOUND_SHARE = 0.4  # Another extractor's page headers and hyphens each spoil a few runs.
_OVERLAP_SHARE, _SURE_VOTES = 0.1, 10


def align(chunks: Mapping[str, str], passages: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    """For each chunk's id, the ids of the passages that hold its text, by how much of it. It may be none.

    `passages` are ids and texts in reading order.
    """
    words: list[str] = []
    owners: list[str] = []
    for passage_id, text in passages:
        words += words_of(text)
        owners += [passage_id] * (len(words) - len(owners))
    sizes = Counter(owners)
    owner_of: dict[int, str | None] = {}
    for run, owner in zip(_runs(words), owners[_RUN // 2 :], strict=False):
        owner_of[run] = owner if owner_of.get(run, owner) == owner else None  # A refrain points nowhere.
    joined = f" {' '.join(words)} "

    def by_phrase(own: list[str]) -> list[str]:
        start = joined.find(f" {' '.join(own)} ") if own else -1
        return [owners[joined.count(" ", 0, start)]] if start >= 0 else []

    def places_of(text: str) -> list[str]:
        runs = _runs(own := words_of(text))
        found = [owner_of[run] for run in runs if run in owner_of]
        if len(found) < _FOUND_SHARE * len(runs):
            return []
        votes = Counter(filter(None, found))
        enough = (each for each, count in votes.most_common() if count >= _least(votes.total(), sizes[each]))
        return list(enough) or by_phrase(own)

    return {chunk_id: places_of(text) for chunk_id, text in chunks.items()}


def found_share(chunks: Mapping[str, str], ids: Mapping[str, list[str]]) -> float:
    """How much of the chunks' text, by length, has a place among the passages."""
    total = sum(len(text) for text in chunks.values())
    return sum(len(text) for chunk_id, text in chunks.items() if ids[chunk_id]) / max(total, 1)


def _least(votes: int, passage_words: int) -> float:
    """Fewer votes than this are a stray phrase, and no overlap."""
    return min(_OVERLAP_SHARE * min(votes, passage_words), _SURE_VOTES)


def _runs(words: Sequence[str]) -> list[int]:
    return [hash(run) for run in zip(*(words[start:] for start in range(_RUN)), strict=False)]
