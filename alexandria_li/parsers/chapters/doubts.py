"""Signs that a book's chapters were found wrongly. Each is a sentence that ends with what to do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from alexandria_li.book import Book
from alexandria_li.parsers.chapters.measures import body_size
from alexandria_li.parsers.chapters.model import Chapter
from alexandria_li.readers.labels import is_addenda, is_preface, label_of, role_of

_Path = tuple[str, ...]

_EDIT_CONTENTS = "Check `alexandria outline`, and mend its table of contents, as Calibre's editor can."
_HEADING_MISSING = "so a part's or a work's heading may be missing."
# Sizes are in tokens.
_SCRAP, _LONG_CHAPTER, _LONG_BOOK = 500, 15_000, 40_000
_LONG_OPENING = 4000
_OUTSIZE = 4  # Times the size of the usual chapter.
_FEWEST_REPEATS = 3  # Fewer are the book's own misprints.


def structure_doubts(book: Book, body: Sequence[Chapter], is_cut_blindly: bool) -> list[str]:
    """What looks wrong about these chapters, or about their absence."""
    sizes = Counter[_Path]()  # Of all that stands under each path.
    for chapter in body:
        size = body_size(book, chapter.start, chapter.end)
        sizes.update({chapter.breadcrumbs[:depth]: size for depth in range(len(chapter.breadcrumbs) + 1)})
    if is_cut_blindly and sizes[()] > _LONG_BOOK:
        found = ["No chapters were found in most of it, so citations say “Section 1” and the like."]
    elif is_cut_blindly:
        found = list(_overgrown_prefaces(sizes))
    else:
        found = [
            *[*_repeats(body, sizes), *_homeless(sizes)][:1],
            *[*_unheaded(book, body, sizes), *_overgrown_prefaces(sizes), *_outsize(body, sizes)][:1],
        ]
    return [f"{each} {_EDIT_CONTENTS}" for each in found]


def _repeats(body: Sequence[Chapter], sizes: Counter[_Path]) -> Iterator[str]:
    """The heading of a part or a work is missing where paths come twice, or a count starts again."""
    paths = Counter(each.breadcrumbs for each in body if not role_of(each.title) and sizes[each.breadcrumbs] > _SCRAP)
    repeated = {
        path: count for path, count in paths.items() if count > 1 and (label_of(path[-1]) or 2 * count > len(body))
    }
    if sum(repeated.values()) - len(repeated) >= _FEWEST_REPEATS:
        path = max(repeated, key=repeated.__getitem__)
        yield f"{repeated[path]} of its chapters are each cited as “{_spelled(path)}”, {_HEADING_MISSING}"
        return
    counts = defaultdict[object, list[int | None]](list)
    for chapter in body:
        if label := label_of(chapter.title):
            counts[chapter.breadcrumbs[:-1], _series(chapter.title)].append(label.number)
    for numbers in counts.values():
        if sum(numbers[at : at + 2] == [1, 2] for at in range(len(numbers))) > 1:
            yield f"Its chapters are counted from 1 more than once, {_HEADING_MISSING}"
            return


def _homeless(sizes: Counter[_Path]) -> Iterator[str]:
    """Numbered chapters that are a small part of a book, and stand under no heading, belong to one of its works."""
    top = [path for path in sizes if len(path) == 1 and not role_of(path[0])]
    numbered = [path for path in top if (label := label_of(path[0])) and label.kind in ("act", "chapter")]
    others = [path for path in top if not label_of(path[0]) and sizes[path] > 4 * _SCRAP]
    in_numbered, in_others = (sum(sizes[path] for path in each) for each in (numbered, others))
    if len(numbered) >= _FEWEST_REPEATS and len(others) > 1 and in_others > in_numbered:
        yield f"“{numbered[0][0]}” and those after it stand under no heading, {_HEADING_MISSING}"


def _unheaded(book: Book, body: Sequence[Chapter], sizes: Counter[_Path]) -> Iterator[str]:
    marked = {each.offset for each in (*book.layout.toc, *book.layout.headings)}
    first = next((each for each in body if sizes[each.breadcrumbs] > _SCRAP), None)
    if (
        first
        and first.title == book.title
        and not any(each.start in marked for each in body if each.start > first.start)
    ):
        size = sizes[first.breadcrumbs]
        if size > max(_LONG_OPENING, sizes[()] / 4) and size < sizes[()] - _SCRAP:
            yield f"{size / sizes[()]:.0%} of it comes before its first heading, so others may have been missed."


def _overgrown_prefaces(sizes: Counter[_Path]) -> Iterator[str]:
    for path, size in sizes.items():
        share = size / max(sizes[()], 1)
        # A short book may be mostly its preface, but never its errata.
        is_long = size > _LONG_CHAPTER or any(map(is_addenda, path[-1:]))
        if path and is_long and (share > 1 / 3 if is_preface(path[-1]) else role_of(path[-1]) and share > 3 / 5):
            yield f"{share:.0%} of it stands under “{_spelled(path)}”, so the work's own heading may be missing."


def _outsize(body: Sequence[Chapter], sizes: Counter[_Path]) -> Iterator[str]:
    """A heading that holds far more than its peers has most likely taken in those that follow it."""
    parents = {path[:-1] for path in sizes}
    works = {each.work for each in body}
    rows = defaultdict[_Path, list[_Path]](list)
    for path in sizes:
        if path and sizes[path] > _SCRAP:
            rows[path[:-1]].append(path)
    for row in rows.values():
        path = max(row, key=sizes.__getitem__)
        label, share = label_of(path[-1]), sizes[path] / sizes[()]
        peers = [each for each in row if each != path and _series(each[-1]) == _series(path[-1])]
        others = [sizes[each] for each in peers]
        is_outsize = bool(others) and sizes[path] > max(_OUTSIZE * median(others), 2 * max(others))
        if role_of(path[-1]) or sizes[path] < _LONG_CHAPTER:
            continue
        if path not in parents:
            if is_outsize and share > (1 / 3 if label else 1 / 2):
                yield f"One chapter, “{path[-1]}”, holds {share:.0%} of it, so others may have been missed."
            continue
        is_last = len(peers) > 1 and row.index(path) > row.index(peers[-1])
        is_alone = path[-1] not in works and parents.isdisjoint(peers)
        if (is_last and is_outsize and share > 1 / 3) if label else (is_alone and share > 2 / 3):
            yield f"{share:.0%} of it stands under “{_spelled(path)}”, which may not be where it belongs."


def _series(title: str) -> object:
    """Equal for titles that are numbered alike. Letters and chapters are counted apart."""
    label = label_of(title)
    return label and (label.kind, title[:2].casefold() if label.kind == "chapter" and title[:2].isalpha() else "")


def _spelled(path: _Path) -> str:
    return " › ".join(path)
