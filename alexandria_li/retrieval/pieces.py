"""Pieces: the ranges of text that a context is put together from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from alexandria_li.book import PageLabel
from alexandria_li.nodes import Level, Payload
from alexandria_li.parsers.sentences import split_sentences
from alexandria_li.retrieval.candidates import chapter_key

_PIECE_CHARACTERS = 700


@dataclass(frozen=True)
class Piece:
    """A range of a chapter. A legacy chunk or a summary is a piece that stands alone."""

    owner: str
    start: int
    end: int
    text: str
    source: Payload  # A payload that names its book and chapter.
    breadcrumbs: tuple[str, ...]
    page: PageLabel | None = None
    sequence: int | None = None
    is_cut: bool = False

    @property
    def key(self) -> tuple[str, int]:
        return self.owner, self.start


def piece_of(payload: Payload) -> Piece:
    text, sequence = payload.get("full_text") or payload.get("text") or "", payload.get("sequence_index")
    is_range = "start" in payload and payload.get("chunk_level") in (Level.PASSAGE, Level.SECTION)
    if is_range and payload["end"] - payload["start"] == len(text):
        owner, start, end = chapter_key(payload), payload["start"], payload["end"]
    elif payload.get("parent_id") and sequence is not None:
        # Without offsets, passages can still be put in order and joined by their numbers.
        owner, start, end, text = f"{payload['parent_id']}/by-number", sequence, sequence + 1, f"{text}\n\n"
    else:
        owner, start, end, sequence = f"alone/{payload.get('id') or text}", 0, len(text), None
    return Piece(owner, start, end, text, payload, _own_trail(payload), payload.get("page"), sequence)


class ChapterMap:
    """A chapter as a row of pieces, cut where its passages are."""

    def __init__(self, chapter: Payload) -> None:
        self.chapter = chapter
        self.text: str = chapter["full_text"]
        self._ends: list[int] = chapter["passage_ends"]
        self._pieces: dict[int, Piece] = {}

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, index: int) -> Piece:
        return self._pieces.get(index) or self._pieces.setdefault(index, self._piece(index))

    def _piece(self, index: int) -> Piece:
        start, end = self._ends[index - 1] if index else 0, self._ends[index]
        places, pages = self.chapter.get("places") or (), self.chapter.get("pages") or ()
        place = bisect_right(places, end - 1, key=lambda each: each[0])
        page = bisect_right(pages, start, key=lambda each: each[0])
        return Piece(
            self.chapter["id"],
            start,
            end,
            self.text[start:end],
            self.chapter,
            tuple(places[place - 1][1]) if place else _own_trail(self.chapter),
            pages[page - 1][1] if page else None,
            index,
        )

    def index_at(self, offset: int) -> int:
        return min(bisect_right(self._ends, offset), len(self) - 1)

    def section_at(self, offset: int) -> range:
        """The indexes of the passages in the section that holds this offset."""
        bounds = [0, *self.chapter.get("section_ends", [len(self.text)])]
        after = min(bisect_right(bounds, offset), len(bounds) - 1)
        return range(bisect_right(self._ends, bounds[after - 1]), bisect_left(self._ends, bounds[after]) + 1)


def located(passage: Payload, chapter: Payload | None) -> Payload:
    """Another program's passage, with the offsets at which its chapter holds it."""
    if chapter is None or "start" in passage:
        return passage
    words = (passage.get("text") or "").split()
    found = words and re.search(r"\s+".join(map(re.escape, words)) + r"\s*", _whole_text(chapter))
    if not found:
        return passage
    place = {"text": found[0], "start": found.start(), "end": found.end()}
    return {**passage, "chunk_level": Level.PASSAGE.value, **place}


def chapter_maps(chapters: Mapping[str, Payload], passages: Sequence[Payload]) -> dict[str, ChapterMap]:
    maps = {
        key: ChapterMap(_with_cuts(key, chapter, (each for each in passages if each.get("parent_id") == key)))
        for key, chapter in chapters.items()
    }
    return {key: chapter for key, chapter in maps.items() if chapter.text}


def _with_cuts(chapter_id: str, chapter: Payload, passages: Iterable[Payload]) -> Payload:
    """Another program's chapter, cut at its known passages and at sentences between them."""
    if "passage_ends" in chapter and "full_text" in chapter:
        return chapter
    text = _whole_text(chapter)
    known = [(each["start"], each["end"]) for each in passages if "start" in each and each["end"] <= len(text)]
    edges = sorted({0, len(text), *(edge for span in known for edge in span)})
    ends: list[int] = []
    for start, end in pairwise(edges):
        if (start, end) not in known:
            for sentence in split_sentences(text[start:end])[:-1]:
                if start + sentence.end - (ends[-1] if ends else 0) >= _PIECE_CHARACTERS:
                    ends.append(start + sentence.end)
        ends.append(end)
    return {**chapter, "id": chapter_id, "full_text": text, "passage_ends": ends, "section_ends": [len(text)]}


def _whole_text(chapter: Payload) -> str:
    return str(chapter.get("full_text") or chapter.get("text") or "")


def _own_trail(payload: Payload) -> tuple[str, ...]:
    trail = payload.get("breadcrumbs") or [payload.get("section_name")]
    return tuple(str(title) for title in ([trail] if isinstance(trail, str) else trail) if title)
