"""One chapter, cut into sections and passages."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from alexandria_li.book import Book, Span
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.window import Window
from alexandria_li.parsers.chapters import Chapter, Place
from alexandria_li.parsers.passages import Cohesion, Passage, cut_passages
from alexandria_li.parsers.sections import cut_sections
from alexandria_li.text.sentences import skip_space
from alexandria_li.text.words import words

_LONGEST_TITLE = 300  # Characters.
_SEAM = 12  # Characters either side of a cut that can be tokenised differently once they are joined.


@dataclass(frozen=True)
class ChapterTree:
    """A chapter with its cuts. Offsets count from the chapter's start."""

    chapter: Chapter
    text: str
    places: list[Place]
    blocks: list[Span]
    passages: list[Passage]
    token_counts: list[int]
    seam_tokens: list[int]  # What joining each passage to the next adds to their counts: mostly 0 or -1.
    sections: list[range]  # Of passage indexes.

    def span_of(self, passages: range) -> Span:
        return Span(self.passages[passages[0]].start, self.passages[passages[-1]].end)

    def token_count(self, passages: range) -> int:
        """The size of a run of passages, without tokenising it again."""
        first, stop = passages.start, passages.stop
        return sum(self.token_counts[first:stop]) + sum(self.seam_tokens[first : stop - 1])

    def places_in(self, span: Span) -> list[Place]:
        first, stop = (bisect_left(self.places, edge, key=lambda place: place.offset) for edge in span)
        return self.places[first:stop]

    def breadcrumbs_at(self, offset: int) -> tuple[str, ...]:
        index = bisect_right(self.places, offset, key=lambda place: place.offset)
        return self.places[max(index - 1, 0)].breadcrumbs


def cut_chapter(book: Book, chapter: Chapter, window: Window, cohesion: Cohesion | None = None) -> ChapterTree:
    text = book.text[chapter.start : chapter.end]
    first_word = skip_space(text, 0)

    def local(offset: int) -> int:
        """Every cut stands after white space, never before it."""
        position = skip_space(text, min(max(offset - chapter.start, 0), len(text)))
        return position if position > first_word else 0

    places = [Place(local(offset), breadcrumbs) for offset, breadcrumbs in chapter.places]
    overlapping = (block for block in book.layout.blocks if block.start < chapter.end and block.end > chapter.start)
    blocks = [block for start, end in overlapping if (block := Span(local(start), local(end))).start < block.end]
    depths = {place.offset: max(len(place.breadcrumbs), 1) for place in _unstacked(text, places)}
    passages = cut_passages(
        text, window, language=book.language, headings=depths.keys(), blocks=blocks, cohesion=cohesion
    )
    texts = [text[passage.start : passage.end] for passage in passages]
    token_counts = list(map(count_tokens, texts))
    starts = [passage.start for passage in passages]
    sections = cut_sections(
        text, starts, token_counts, heading_depths=depths, blocks=blocks, runbook=book.layout.markdown
    )
    seam_tokens = [_seam_tokens(before[-_SEAM:], after[:_SEAM]) for before, after in pairwise(texts)]
    return ChapterTree(chapter, text, places, blocks, passages, token_counts, seam_tokens, sections)


def _seam_tokens(before: str, after: str) -> int:
    if before.endswith("\n") and not after[0].isspace():  # No token crosses the start of a line.
        return 0
    return count_tokens(before + after) - count_tokens(before) - count_tokens(after)


def _unstacked(text: str, places: Sequence[Place]) -> list[Place]:
    """A heading that directly follows another stays in its passage: a title alone is no passage."""
    after_text = [
        after
        for before, after in pairwise(places)
        if not _is_bare_title(text[before.offset : after.offset].strip(), before.breadcrumbs)
    ]
    return [*places[:1], *after_text]


def _is_bare_title(text: str, breadcrumbs: Sequence[str]) -> bool:
    if len(text) > _LONGEST_TITLE:
        return False
    if "\n" not in text and not text.rstrip("”’\"'").endswith((".", "!", "?", "。", "！", "？")):
        return True
    return set(words(text)) <= set(words(" ".join(breadcrumbs)))
