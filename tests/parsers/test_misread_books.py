"""The ways in which real books mislead a reader of their structure, and the doubts about those that still do."""

import pytest

from alexandria_li.book import Book, Heading, Layout
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.parsers.quality import assess
from tests.readers.epubs import prose

INDEX = "\n\n".join(f"Anchors of the year {year}, {year % 90}, {year % 70}, {year % 50}." for year in range(1800, 1990))


def book_of(*lines, title="Tides", author="Ann Pilot"):
    """A line is a heading with a dot for each level below the top, or "~" and plain text.

    A heading has 1,000 tokens under it, or the number after its "=".
    """
    text, toc = "", []
    for line in lines:
        name, _, size = line.lstrip(".~").partition("=")
        if not line.startswith("~"):
            toc.append(Heading(len(text), name, 1 + len(line) - len(line.lstrip("."))))
        text += "\n\n".join([name, *(prose(int(size or 1000)) if size != "0" else []), ""])
    return Book(title, text, author, layout=Layout(toc=toc, headings=toc))


def paths(book, matter="body"):
    return [" > ".join(each.breadcrumbs) for each in detect_chapters(book).chapters if each.matter == matter]


def works(book):
    return list(dict.fromkeys(each.work for each in detect_chapters(book).chapters if each.work))


def doubts(book):
    outline = detect_chapters(book)
    return assess(book, outline, [each for each in outline.chapters if each.matter in ("body", "notes")])


def chapters(*numbers, word="Chapter", dots="", size=1000):
    return [f"{dots}{word} {number}={size}" for number in numbers]


@pytest.mark.parametrize("line", ["Ann Pilot", "A Story of the Estuary", "Translated by Bo Lee", "Tides"])
def test_a_line_of_the_title_page_holds_no_chapter(line):
    book = book_of("TIDES=0", f"{line}=0", ".Preface", *chapters(1, 2, 3, dots="."))
    assert paths(book)[-4:] == ["Preface", "Chapter 1", "Chapter 2", "Chapter 3"]


def test_a_running_title_gives_way_to_the_number_under_it():
    lines = [line for number in ["I", "II", "III"] for line in ("PUBLI MARONIS=0", f".LIBER {number}")]
    assert paths(book_of(*lines)) == ["LIBER I", "LIBER II", "LIBER III"]


def test_a_single_text_is_not_named_after_its_translator():
    book = book_of("Introduction=3000", "TIDES=0", "Translated by Bo Lee=5000")
    assert paths(book) == ["Introduction", "Tides"]


@pytest.mark.parametrize("dots", ["", "."])
def test_each_act_stands_under_its_own_play(dots):
    plays = ["THE MILLER", "QUEEN ORSOLA", "A WAGER"]
    opening = [f"{dots}Contents=0", f"{dots}Dramatis Personae=100"]
    book = book_of(*(line for play in plays for line in (f"{play}=0", *opening, "ACT I", "ACT II")))
    assert [each for each in paths(book) if "ACT" in each] == [f"{a} > ACT {b}" for a in plays for b in ("I", "II")]
    assert works(book) == plays


def test_a_play_in_one_act_is_not_part_of_the_one_before_it():
    book = book_of("The Verge=0", "ACT I", "ACT II", "Trifles", "Heirs=0", "Prologue", "ACT I", "ACT II", title="Plays")
    assert paths(book)[2:5] == ["Trifles", "Heirs > Prologue", "Heirs > ACT I"]
    assert works(book) == ["The Verge", "Trifles", "Heirs"]


@pytest.mark.parametrize(
    ("title", "are_works"),
    [
        ("Ebb, and Other Stories", True),
        ("Estuary Tales", True),
        ("The Complete Works of Ann Pilot", True),
        ("How the Sea Works", False),
        ("The Science of Stories", False),
        ("Tides / Complete Works, Volume 3", False),
    ],
)
def test_a_title_says_whether_its_pieces_are_works(title, are_works):
    assert works(book_of("Preface", "Ebb", "Flood", title=title)) == ["Ebb", "Flood"] * are_works


def test_parts_may_be_worded_unevenly_and_a_commentary_is_not_more_parts():
    parts = ["FIRST PART.", "TIDES. SECOND PART.", "THIRD AND LAST PART."]
    lines = [
        line for part, number in zip(parts, ["I", "II", "III"], strict=True) for line in (f"{part}=0", f"{number}. Oar")
    ]
    book = book_of(*lines, "APPENDIX=0", "PART I.=0", "Chapter I", "PART II.=0", "Chapter II")
    assert paths(book)[:3] == ["FIRST PART. > I. Oar", "SECOND PART. > II. Oar", "THIRD AND LAST PART. > III. Oar"]
    assert all(each.startswith("APPENDIX") for each in paths(book)[3:]) and len(paths(book)) > 3


@pytest.mark.parametrize("ending", [[".Notes=100"], []])
def test_the_work_of_the_title_is_not_filed_under_the_addenda(ending):
    lines = ["Introduction", "Songs Left Out=0", ".XI. Heron", *ending, ".THE FERRY TALES", ".The Pilot", ".The Widow"]
    assert paths(book_of(*lines, title="Works, Volume 4: The Ferry Tales"))[-2:] == ["The Pilot", "The Widow"]


def test_a_part_is_not_inside_the_one_that_it_counts_on_from():
    book = book_of("BOOK ONE=0", *chapters(1, 2, dots="."), ".BOOK TWO=0", *chapters(1, 2, dots=".."))
    assert paths(book)[2:] == ["BOOK TWO > Chapter 1", "BOOK TWO > Chapter 2"]


def test_a_book_does_not_stand_under_the_notes_to_its_preface():
    book = book_of("Preface", "Footnotes=100", ".BOOK I=0", *chapters(1, 2, dots="."), ".BOOK II=0", ".Chapter 1")
    assert paths(book) == ["Preface", "BOOK I > Chapter 1", "BOOK I > Chapter 2", "BOOK II > Chapter 1"]


def test_the_books_notes_do_not_hang_from_its_last_chapter():
    assert paths(book_of(*chapters(1, 2), ".Footnotes"), "notes") == ["Footnotes"]


def test_a_chapter_that_is_a_plain_line_is_found_by_the_gap_in_the_count():
    lines = ["~Chapter 1", "Chapter 2", "~Chapter 3 - In which the tide turns, and much else is told.", "Chapter 4"]
    assert [each[:9] for each in paths(book_of(*lines, "~Chapter 5"))] == [f"Chapter {each}" for each in range(1, 6)]


def test_volumes_that_are_plain_lines_part_the_counts():
    book = book_of("~VOL. I.=0", *chapters(1, 2), "~VOL. II.=0", *chapters(1, 2))
    assert paths(book) == [f"VOL. {volume}. > Chapter {number}" for volume in ("I", "II") for number in (1, 2)]


def test_a_chapter_with_no_number_is_a_peer_of_those_that_have_one():
    book = book_of("Part One=0", *chapters(1, 2), "Interlude", *chapters(3), "Part Two=0", *chapters(4, 5))
    assert paths(book)[2:4] == ["Part One > Interlude", "Part One > Chapter 3"]


def test_a_numeral_with_no_stop_is_one_only_in_a_count():
    book = book_of("I The Oar=0", ".One=5000", ".Two=5000", "II The Mist=0", ".Three=5000", ".Four=5000")
    assert paths(book) == ["I The Oar", "II The Mist"]
    assert paths(book_of("HENRY IV", "HENRY V", "I Am Born")) == ["HENRY IV", "HENRY V", "I Am Born"]


@pytest.mark.parametrize("title", ["INDEX.", "Index (all the headwords)", "Pronouncing Index."])
def test_an_index_and_its_letters_are_matter(title):
    letters = [line for letter in "ABCDEFGH" for line in (f"{letter}=0", f"~{INDEX}=0")]
    book = book_of(*chapters(1, 2, size=12_000), f"{title}=0", *letters)
    assert paths(book) == ["Chapter 1", "Chapter 2"]
    assert doubts(book).reading_warnings == []


def test_the_letters_of_a_dictionary_are_its_chapters():
    assert paths(book_of("Preface", *"ABCDEFGH")) == ["Preface", *"ABCDEFGH"]


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        (chapters(1, 2, 3) * 3, "3 of its chapters are each cited as “Chapter 1”"),
        (["1. Oar", "2. Mist", "1. Eel", "2. Lamp"], "counted from 1 more than once"),
        ([*chapters(1, 2, 3, 4, size=3000), "Chapter 5=30000"], "One chapter, “Chapter 5”, holds 71%"),
        (["Preface=20000", "Ebb=9000", "Flood=9000"], "53% of it stands under “Preface”"),
        (["Ebb=5000", "Flood=5000", "Storm=5000", *chapters("I", "II", "III", word="ACT")], "“ACT I” and those after"),
        (["~Once=50000"], "No chapters were found"),
    ],
)
def test_a_doubt_names_what_looks_wrong_and_what_to_do(lines, doubt):
    quality = doubts(book_of(*lines))
    (warning,) = quality.reading_warnings
    assert doubt in warning and "table of contents" in warning and quality.structure_confidence <= 0.5


@pytest.mark.parametrize(
    "lines",
    [
        [*chapters(1, 2, word="Letter"), *chapters(1, 2, 3)],
        ["Chapter 1=20000", "Chapter 2=24000"],
        ["Introduction=20000", *chapters(1, 2, 3, size=6000)],
        ["~Once=8000"],
    ],
)
def test_an_unusual_book_that_was_read_rightly_is_not_doubted(lines):
    assert doubts(book_of(*lines)).reading_warnings == []


def test_a_long_book_with_no_author_is_doubted():
    (warning,) = doubts(book_of(*chapters(1, 2, 3, size=9000), author="Unknown")).reading_warnings
    assert "names no author" in warning


@pytest.mark.parametrize("cast", ["Cast of Characters", "The Persons", "Personnages"])
@pytest.mark.parametrize(("setting", "dots"), [(0, ""), (0, "."), (400, "")])
def test_acts_stand_under_their_play_whatever_its_cast_is_called(cast, setting, dots):
    plays = ["The Glover", "Michaelmas"]
    acts = chapters("I", "II", word="ACT", dots=dots)
    book = book_of(*(line for play in plays for line in (f"{play}={setting}", f"{cast}=100", *acts)), title="Stage")
    assert [each for each in paths(book) if "ACT" in each] == [f"{a} > ACT {b}" for a in plays for b in ("I", "II")]


@pytest.mark.parametrize(("title", "are_works"), [("The Fen Trilogy", True), ("The Fen", False)])
def test_the_numbered_novels_of_a_collection_are_works(title, are_works):
    novels = ["Book One: The Glover", "Book Two: Michaelmas"]
    book = book_of(*(line for novel in novels for line in (f"{novel}=0", *chapters(1, 2, dots="."))), title=title)
    assert works(book) == novels * are_works


@pytest.mark.parametrize(
    "parts",
    [
        ["Part I", "The Second Part of the Voyage", "Part the Third, and Last"],
        ["Here Begins the First Book", "BOOK II", "THIRD AND FINAL BOOK"],
    ],
)
def test_a_part_is_known_by_its_place_in_the_count_however_it_is_worded(parts):
    book = book_of(
        *(line for at, part in enumerate(parts) for line in (f"{part}=0", *chapters(2 * at + 1, 2 * at + 2)))
    )
    assert paths(book)[::2] == [f"{part} > Chapter {2 * at + 1}" for at, part in enumerate(parts)]


def test_plays_that_are_named_as_parts_stay_works():
    plays = ["The First Part of King Orsolo", "The Second Part of King Orsolo"]
    assert (
        works(book_of(*(line for play in plays for line in (f"{play}=0", "ACT I", "ACT II")), title="Plays")) == plays
    )


def test_the_work_of_the_title_leaves_the_errata_and_other_pieces_there_are_doubted():
    tales = [".The Drover", ".The Hare", ".The Ford"]
    book = book_of("Introduction", "Errata=100", ".MOOR SKETCHES=0", *tales, title="Moor Sketches")
    assert paths(book)[-3:] == ["The Drover", "The Hare", "The Ford"]
    (warning,) = doubts(book_of("Introduction", "Addenda and Corrigenda=100", *tales, ".The Inn")).reading_warnings
    assert "stands under “Addenda and Corrigenda”" in warning


@pytest.mark.parametrize("title", ["Index", "Alphabetical Index of Words", "Register"])
@pytest.mark.parametrize("entries", [INDEX, "Anchor: see Boats\n\n" * 60])
def test_an_index_may_be_divided_by_ranges_of_letters(title, entries):
    letters = [line for each in ("A–C", "D", "I, J", "M–R", "X Y Z") for line in (f"{each}=0", f"~{entries}=0")]
    assert paths(book_of(*chapters(1, 2, size=12_000), f"{title}=0", *letters)) == ["Chapter 1", "Chapter 2"]


def test_a_book_that_stands_under_its_address_to_the_reader_is_doubted():
    book = book_of("Account=9000", "The Pilot to the Reader", ".Ebb=9000", ".Flood=9000")
    assert any("The Pilot to the Reader" in each for each in doubts(book).reading_warnings)
