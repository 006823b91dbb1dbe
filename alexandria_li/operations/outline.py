"""A file's chapters as they are detected, with no library and no model."""

import logging
from pathlib import Path

from alexandria_li.models.tokens import count_tokens
from alexandria_li.nodes import in_force
from alexandria_li.parsers.chapters import Chapter, detect_chapters
from alexandria_li.parsers.quality import assess
from alexandria_li.readers import read_book
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.text.credits import combined, described
from alexandria_li.types import Outline, OutlineChapter

logger = logging.getLogger(__name__)


def outline(path: str | Path, *, text: bool = False, settings: AlexandriaSettings | None = None) -> Outline:
    """A file's chapters as they are detected: small ones are not yet merged, and all matter is listed.

    Args:
        path: A file of any kind that Alexandria reads.
        text: Whether each chapter comes with its text.
        settings: In place of those from the environment.

    Returns:
        The book's title, credits, year and language, the detection method, the chapters, the share of its text that
        would be searched, the confidence in its structure, and any warnings.
    """
    settings = settings or AlexandriaSettings()
    book = read_book(path)
    found = detect_chapters(book, settings.chapter_detection_strategy, settings.chapter_fallback_token_count)
    method, chapters = found
    searched = [each for each in chapters if each.matter in ("body", "notes") or settings.alexandria_index_all_matter]
    quality = assess(book, found, searched or chapters)
    chapters = [chapter for chapter in chapters if book.text[chapter.start : chapter.end].strip()]
    logger.info("Chapter detection: %s, found %d chapters", method, sum(each.matter == "body" for each in chapters))

    def describe(chapter: Chapter) -> OutlineChapter:
        content = book.text[chapter.start : chapter.end]
        listed: OutlineChapter = {
            "title": chapter.title,
            "breadcrumbs": list(chapter.breadcrumbs),
            "matter": chapter.matter,
            "page": in_force(book.layout.pages, chapter.start),
            "token_count": count_tokens(content),
        }
        return listed | {"text": content.strip("\n")} if text else listed

    return {
        "title": book.title,
        "author": book.author,
        **described(combined(book.credits, {})),
        "language": book.language,
        "method": method,
        "chapters": [describe(chapter) for chapter in chapters],
        "searchable_share": quality.searchable_share,
        "structure_confidence": quality.structure_confidence,
        "warnings": list(quality.reading_warnings),
    }
