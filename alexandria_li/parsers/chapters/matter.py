"""Front matter, back matter and notes. In doubt text is body, since the rest is not searched."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from statistics import median

from alexandria_li.book import Book, Matter, MatterSpan
from alexandria_li.parsers.chapters.levels import Draft
from alexandria_li.parsers.chapters.measures import (
    SOME_PROSE,
    body_size,
    is_only,
    prose_length,
    prose_lines,
    refers_to_places,
)
from alexandria_li.parsers.chapters.model import Chapter, Place, plain_chapter
from alexandria_li.readers.labels import Role, is_boilerplate, is_cast, is_index, label_of, letters, role_of

_TITLES: dict[Matter, str] = {"front": "Front matter", "back": "Back matter", "notes": "Notes"}
_IMPRINT = re.compile(
    r"©|\bcopyright\b.{0,12}\d{4}|\bISBN\b|\ball rights reserved\b|\bcreative ?commons\b|\btranscriber", re.IGNORECASE
)


# In characters.
_ASIDE = 2000  # Marked matter shorter than this does not cut a chapter in two.
_MUCH_PROSE = 10_000  # For the notes in a bibliography or an index.
# In tokens.
_OPENING = 150  # A part's title and motto.
_TITLE_PAGE = 400
_LONG_BOOK = 20_000


def settle_matter(book: Book, drafts: list[Draft]) -> list[Chapter]:
    drafts = _with_marked_matter(book, drafts)
    if not book.layout.markdown:
        drafts = _with_title_pages(book, list(_with_matter_by_title(book, drafts)))
    return _without_bare_headings(book, drafts)


def _with_marked_matter(book: Book, drafts: list[Draft]) -> list[Draft]:
    """Each span that the reader marked becomes a chapter, and the chapters around it give way."""
    spans = [
        span
        for span in _tidy(book)
        if not any(_is_aside(book, span, draft) for draft in _overlapping(drafts, span.start, span.end))
    ]
    result: list[Draft] = []
    position = 0
    for span in [*spans, MatterSpan(len(book.text), len(book.text), "back")]:
        for chapter, is_opening in _overlapping(drafts, position, span.start):
            start, end = max(chapter.start, position), min(chapter.end, span.start)
            if start > chapter.start and _is_front(chapter.start, spans):  # The title was that of the matter.
                result.append(Draft(plain_chapter(book.title, start, end), is_opening=True))
            elif start > chapter.start:
                result.append(Draft(chapter.cut(start, end), is_opening=True))
            else:
                places = tuple(place for place in chapter.places if place.offset < end)
                result.append(Draft(replace(chapter, end=end, places=places), is_opening))
        if span.start < span.end:
            result.append(Draft(_marked_chapter(book, span, drafts)))
        position = span.end
    return result


def _tidy(book: Book) -> list[MatterSpan]:
    """Spans that are inside the text and apart, with notes that touch made one."""
    spans: list[MatterSpan] = []
    for start, end, matter in sorted(book.layout.matter):
        start, end = max(start, spans[-1].end if spans else 0), min(end, len(book.text))
        if spans and matter == spans[-1].matter == "notes" and start == spans[-1].end <= end:
            start = spans.pop().start
        if start < end and matter != "body":
            spans.append(MatterSpan(start, end, matter))
    return spans


def _overlapping(drafts: list[Draft], start: int, end: int) -> list[Draft]:
    first = bisect_right(drafts, start, key=lambda draft: draft.chapter.end)
    return drafts[first : bisect_left(drafts, end, key=lambda draft: draft.chapter.start)] if start < end else []


def _is_front(offset: int, spans: list[MatterSpan]) -> bool:
    return any(start <= offset < end for start, end, matter in spans if matter == "front")


def _is_aside(book: Book, span: MatterSpan, draft: Draft) -> bool:
    chapter = draft.chapter
    is_above_title = not role_of(chapter.title) and book.text.startswith(chapter.title, span.end)
    is_inside = chapter.start + (not is_above_title) <= span.start and span.end < min(chapter.end, span.start + _ASIDE)
    return is_inside and not draft.is_opening and body_size(book, span.end, chapter.end) > _OPENING


def _marked_chapter(book: Book, span: MatterSpan, drafts: list[Draft]) -> Chapter:
    overlapping = _overlapping(drafts, span.start, span.end)
    inside = [place for draft in overlapping for place in draft.chapter.places if span.start <= place.offset < span.end]
    is_titled = inside and not (overlapping[0].is_opening and span.start == 0) and inside[0].offset < span.start + 200
    line = book.text[span.start : span.end][:100].partition("\n")[0]
    places = inside if is_titled else [Place(span.start, (line if is_index(line) else _TITLES[span.matter],))]
    first = Place(span.start, places[0].breadcrumbs)
    return Chapter(first.breadcrumbs[-1], span.start, span.end, (first, *places[1:]), span.matter)


def _with_matter_by_title(book: Book, drafts: list[Draft]) -> Iterator[Draft]:
    roles = [_role(chapter) for chapter, _ in drafts]
    sizes = [
        each.end - each.start if role in (None, "prose") else 0 for (each, _), role in zip(drafts, roles, strict=True)
    ]
    total, largest = sum(sizes), max(sizes, default=0)
    for draft, role, before in zip(drafts, roles, accumulate(sizes), strict=True):
        chapter = draft.chapter
        is_at_edge = 5 * min(before, total - before) <= total  # In mid-book, "Index" is a chapter on indexes.
        if chapter.matter != "body" or role in (None, "prose") or (role == "apparatus" and not is_at_edge):
            yield draft
        elif role == "notes":
            yield Draft(replace(chapter, matter="notes")) if total else draft
        else:
            matter: Matter = "back" if 2 * before > total else "front"
            is_outside = 2 * min(before, total - before) < largest  # No full chapter lies beyond it.
            yield from _apparatus(book, replace(chapter, matter=matter), is_outside)


def _role(chapter: Chapter) -> Role | None:
    if chapter.matter != "body":
        return "apparatus"
    return "notes" if any(role_of(title) == "notes" for title in chapter.breadcrumbs) else role_of(chapter.title)


def _apparatus(book: Book, chapter: Chapter, is_outside: bool) -> Iterator[Draft]:
    """A title hides no running prose, unless that is a licence or the like, outside the chapters."""
    lines = list(prose_lines(book.text, chapter.start, chapter.end))
    length = sum(end - start for start, end in lines)
    is_list = length <= SOME_PROSE or (3 * length < chapter.end - chapter.start and length < _MUCH_PROSE)
    if is_index(chapter.title) and refers_to_places(book.text, chapter.start, chapter.end):
        yield Draft(chapter)
        return
    if (is_list or (is_outside and is_boilerplate(chapter.title))) and 2 * length <= len(book.text):
        yield Draft(chapter)
        return
    # Text that has no heading of its own may follow a contents list.
    start = next((start for start, end in lines if end - start > SOME_PROSE // 3), lines[0].start)
    if role_of(chapter.title) != "contents" or start == chapter.start:
        yield Draft(replace(chapter, matter="body"))
    else:
        yield Draft(chapter.cut(chapter.start, start))
        yield Draft(plain_chapter(book.title, start, chapter.end), is_opening=True)


def _with_title_pages(book: Book, drafts: list[Draft]) -> list[Draft]:
    """The scraps before a book begins are front matter, whatever their headings say."""
    sizes = {each: body_size(book, each.start, each.end) for each, _ in drafts if each.matter == "body"}
    usual = median([size for size in sizes.values() if size > _OPENING] or [0])
    is_long = sum(sizes.values()) > _LONG_BOOK
    early = (each for each, _ in drafts if 10 * each.start < len(book.text))
    contents = next((each.start for each in early if role_of(each.title) == "contents"), 0)
    front, scraps = {each.start for each, _ in drafts if each.matter == "front"}, set()
    for chapter, size in list(sizes.items())[:-1]:
        is_named_as_book = letters(chapter.title) == letters(book.title)
        label = None if is_named_as_book else label_of(chapter.title)  # As in "20 Years After".
        prose = prose_length(book.text, chapter.start, chapter.end)
        has_prose = prose > min(SOME_PROSE, (chapter.end - chapter.start) // 2)
        if (label and label.kind != "volume") or size > (_TITLE_PAGE if has_prose else 4 * _TITLE_PAGE):
            break
        is_slight = 4 * size < usual
        is_imprint = (is_slight or chapter.end <= contents) and _IMPRINT.search(book.text, chapter.start, chapter.end)
        is_title_page = (is_named_as_book or chapter.end in front) and not has_prose and usual > 0
        is_scrap = is_long and ((is_slight and not has_prose) or (chapter.end <= contents and prose <= SOME_PROSE))
        if (is_imprint or is_title_page or is_scrap) and (not role_of(chapter.title) or is_cast(chapter.title)):
            scraps.add(chapter)
    return [Draft(replace(each.chapter, matter="front")) if each.chapter in scraps else each for each in drafts]


def _without_bare_headings(book: Book, drafts: list[Draft]) -> list[Chapter]:
    chapters: list[Chapter] = []
    for draft in reversed(drafts):
        chapter, following = draft.chapter, chapters[-1] if chapters else None
        if following and _leads_into(book, draft, following):
            chapters[-1] = following.after(chapter)
        elif following and chapter.matter == following.matter == "front" and not role_of(following.title):
            chapters[-1] = chapter.before(following)
        else:
            chapters.append(chapter)
    return chapters[::-1]


def _leads_into(book: Book, draft: Draft, following: Chapter) -> bool:
    """A heading with no text, or a part's short opening, goes with the chapter that follows."""
    chapter = draft.chapter
    if chapter.matter != "body":
        return False
    if is_only(chapter.title, book.text, chapter.start, chapter.end):
        return True
    opens_body = draft.is_opening and following.matter == "body" and not book.layout.markdown
    return opens_body and body_size(book, chapter.start, chapter.end) <= _OPENING
