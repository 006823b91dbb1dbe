"""Joining chapters that are too small to give any context."""

from collections.abc import Sequence
from dataclasses import replace

from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.chapters import Chapter

_MAX_CHARACTERS_PER_TOKEN = 20  # A generous bound: long chapters need not be counted to the end.


def merge_small_chapters(text: str, chapters: Sequence[Chapter], min_tokens: int) -> list[Chapter]:
    """Join each small chapter to one that it touches. Its places, and so its headings, are kept."""

    def is_small(chapter: Chapter) -> bool:
        end = min(chapter.end, chapter.start + _MAX_CHARACTERS_PER_TOKEN * min_tokens)
        return end == chapter.end and count_tokens(text[chapter.start : end]) < min_tokens

    merged: list[Chapter] = []
    for index, chapter in enumerate(chapters):
        if merged and _can_join(merged[-1], chapter) and is_small(merged[-1]):
            chapter = _join(merged.pop(), chapter)
        has_follower = index + 1 < len(chapters) and _can_join(chapter, chapters[index + 1])
        if merged and not has_follower and _can_join(merged[-1], chapter) and is_small(chapter):
            chapter = _join(merged.pop(), chapter)
        merged.append(chapter)
    return merged


def _can_join(first: Chapter, second: Chapter) -> bool:
    return first.end == second.start and first.matter == second.matter


def _join(first: Chapter, second: Chapter) -> Chapter:
    larger = max(first, second, key=lambda chapter: chapter.end - chapter.start)
    return replace(larger, start=first.start, end=second.end, places=first.places + second.places)
