"""A file's chapters as they are detected, with no library and no model."""

import logging
from bisect import bisect_right
from pathlib import Path
from typing import Any

from alexandria_li.models.tokens import count_tokens
from alexandria_li.parsers.chapters import Chapter, detect_chapters
from alexandria_li.readers import read_book
from alexandria_li.settings import AlexandriaSettings

logger = logging.getLogger(__name__)


def outline(path: str | Path, *, text: bool = False, settings: AlexandriaSettings | None = None) -> dict[str, Any]:
    """Small chapters are not yet merged, and front and back matter is listed as such."""
    settings = settings or AlexandriaSettings()
    book = read_book(path)
    method, chapters = detect_chapters(book, settings.chapter_detection_strategy, settings.chapter_fallback_token_count)
    chapters = [chapter for chapter in chapters if book.text[chapter.start : chapter.end].strip()]
    logger.info("Chapter detection: %s, found %d chapters", method, sum(each.matter == "body" for each in chapters))

    def describe(chapter: Chapter) -> dict[str, Any]:
        content, pages = book.text[chapter.start : chapter.end], book.layout.pages
        page = bisect_right(pages, chapter.start, key=lambda each: each.offset)
        return {
            "title": chapter.title,
            "breadcrumbs": list(chapter.breadcrumbs),
            "matter": chapter.matter,
            "page": pages[page - 1].label if page else None,
            "token_count": count_tokens(content),
            **({"text": content.strip("\n")} if text else {}),
        }

    return {
        "title": book.title,
        "author": book.author,
        "language": book.language,
        "method": method,
        "chapters": [describe(chapter) for chapter in chapters],
        "warnings": book.warnings,
    }
