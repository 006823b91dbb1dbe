"""The pace and the time left, on a clock that the tests move."""

import pytest

from alexandria_li.operations import pace
from alexandria_li.operations.pace import Pace
from tests.texts import prose, write_book


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(pace, "time", clock := Clock())
    return clock


@pytest.mark.parametrize(
    ("seconds", "books", "share", "outlook"),
    [
        (600, 317, 0.05, "1,900 books an hour, 3 h 10 min left"),
        (60, 0, 0.25, "3 min left"),
        (3600, 1, 0.999, "1 book an hour, 1 min left"),
        (5, 3, 0.5, ""),
        (60, 0, 0, ""),
        (60, 9, 1, ""),
    ],
)
def test_the_outlook(clock, seconds, books, share, outlook):
    going = Pace("book")
    clock.now = seconds
    assert going.outlook(books, share, 1) == outlook


@pytest.mark.slow
def test_a_resumed_run_does_not_count_the_books_that_were_done(clock, empty_library, tmp_path):
    books = [write_book(tmp_path / f"{year}.html", f"Year {year}", prose(9, year)) for year in range(10, 20)]
    empty_library.ingest(books[:6], embed=False)
    outlooks = {}

    def a_minute_for_each(progress):
        outlooks[progress.files_done] = progress.outlook
        clock.now = 60 * (len(progress.report.added) + (len(progress.report.unchanged) == 6))

    empty_library.ingest(books, embed=False, on_progress=a_minute_for_each)
    assert outlooks[10] == "" and outlooks[8].endswith("2 min left")

    def ten_minutes_for_each(progress):
        outlooks[progress.books_done] = progress.outlook
        clock.now = began + 600 * (progress.books_done + 1)

    began = clock.now
    empty_library.embed(on_progress=ten_minutes_for_each)
    assert " passages an hour, " in outlooks[5]
