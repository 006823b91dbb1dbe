"""Joining chapters that are too small to give any context."""

from collections.abc import Sequence

from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.chapters import Chapter

_MAX_CHARACTERS_PER_TOKEN = 20  # A generous bound: long chapters need not be counted to the end.
_HALF_TITLE = 200  # Characters.


def merge_small_chapters(text: str, chapters: Sequence[Chapter], min_tokens: int) -> list[Chapter]:
    """Join each small chapter to a neighbour, if possible under the same part. Its headings are kept.

    A chapter is one range of the text, so a join takes in any dropped matter between the two. That
    is allowed for a half title, and for notes if the matter is itself small.
    """

    def is_small(start: int, end: int) -> bool:
        return end - start <= _MAX_CHARACTERS_PER_TOKEN * min_tokens and count_tokens(text[start:end]) < min_tokens

    def kinship(small: Chapter, other: Chapter | None) -> tuple[bool, bool, int] | None:
        """The higher the better; None if the two cannot join."""
        if other is None or (small.matter != other.matter and (small.matter, other.matter) != ("notes", "body")):
            return None
        start, end = min(small.end, other.end), max(small.start, other.start)
        if end - start > _HALF_TITLE and not (small.matter == "notes" and is_small(start, end)):
            return None
        if small.matter != other.matter and other.start > small.start:
            return False, False, -1  # Notes belong to what went before.
        shared = sum(a == b for a, b in zip(small.breadcrumbs[:-1], other.breadcrumbs, strict=False))
        return small.matter == other.matter, start == end, shared

    merged: list[Chapter] = []
    waiting = list(reversed(chapters))
    while waiting:
        chapter = waiting.pop()
        back = ahead = None
        if is_small(chapter.start, chapter.end):
            back = kinship(chapter, merged[-1] if merged else None)
            ahead = kinship(chapter, waiting[-1] if waiting else None)
        if ahead and not (back and back > ahead):
            waiting.append(_join(chapter, waiting.pop()))
        elif back:
            merged.append(_join(merged.pop(), chapter))
        else:
            merged.append(chapter)
    return merged


def _join(first: Chapter, second: Chapter) -> Chapter:
    """The two as one, named after the larger, but never after notes if the other is body."""
    keeper = max(first, second, key=lambda chapter: (chapter.matter == "body", chapter.end - chapter.start))
    return first.before(second) if keeper is first else second.after(first)
