"""The ways in which publishers' and converters' files hide their text or their chapters, from file to outline."""

import pytest

from alexandria_li import outline
from tests.pdf_files import BOLD, HEIGHT, Text, lines, paragraph, write_pdf
from tests.readers.epubs import nav, page, prose, write_epub

NAMES = ["Ebb", "Flood", "Slack Water", "Landfall"]
VERSE = "<p>The tide goes out beyond the bar<br/>And leaves the little boats asleep</p>" * 6


def text(tokens=700):
    return "".join(f"<p>{each}</p>" for each in prose(tokens))


def headed(title, body=None, tag="h2"):
    return title, f"<{tag}>{title}</{tag}>{text() if body is None else body}"


def paths(found, matter="body"):
    return [" > ".join(each["breadcrumbs"]) for each in found["chapters"] if each["matter"] == matter]


def searched(found):
    return "\n".join(each["text"] for each in found["chapters"] if each["matter"] in ("body", "notes"))


@pytest.fixture
def epub(tmp_path):
    def read(*parts, extra=None):
        """A part is its title in the contents, or None, and its markup."""
        files = {f"{number}.xhtml": page(body) for number, (_, body) in enumerate(parts)}
        listed = [(title, file) for (title, _), file in zip(parts, files, strict=True) if title]
        return outline(write_epub(tmp_path, files | {"nav.xhtml": nav(*listed)} | (extra or {})), text=True)

    return read


@pytest.fixture
def pdf(tmp_path):
    return lambda pages, **options: outline(write_pdf(tmp_path / "Sea Handbook.pdf", pages, **options), text=True)


def printed(title=None, seed=0):
    return [*([Text(title, 80, size=18, font=BOLD)] if title else []), *paragraph(seed, 130, words=300)]


# Hidden text


@pytest.mark.parametrize("place", [0, 100, 200])
def test_poems_are_body_wherever_the_contents_page_stands(epub, place):
    titles = [f"{name} on Day {day}" for day in range(50) for name in NAMES]
    parts = [headed(title, VERSE) for title in titles]
    parts.insert(place, headed("Contents", "".join(f"<p>{title}</p>" for title in titles)))
    found = epub(*parts)
    assert (paths(found), found["warnings"]) == (titles, [])


@pytest.mark.parametrize("title", ["References", "Dedication", "Index", "The Price Index", "Acknowledgments", "Cover"])
@pytest.mark.parametrize("place", [0, 1, 8])
def test_no_title_hides_running_prose(epub, title, place):
    titles = [f"{name} {when}" for when in ("Today", "Tomorrow") for name in NAMES]
    titles.insert(place, title)
    assert paths(epub(*(headed(each, text(400 if each == title else 900)) for each in titles))) == titles


def test_a_list_of_references_is_matter_and_a_chapter_on_licences_is_not(epub):
    entry = "<p>Elder, A. ({}). The tides of the northern sea and their causes. Harbour Press.</p>".format
    titles = ["Ebb", "License", *(f"{name} Again" for name in NAMES * 2)]
    found = epub(*map(headed, titles), headed("References", "".join(map(entry, range(1950, 1990)))))
    assert (paths(found), paths(found, "back")) == (titles, ["References"])


# Junk


def test_a_contents_list_without_a_heading_is_matter(epub):
    listing = "".join(f"<tr><td>{name}</td><td>{number * 9}</td></tr>" for number, name in enumerate(NAMES))
    found = epub((None, f"<h1>Tides</h1><table>{listing}</table>{text(300)}"), *map(headed, NAMES))
    assert searched(found).count("Slack Water") == 1
    assert searched(found).count(prose(100)[0]) == 3 + 4 * 7


def test_the_letters_of_an_index_are_no_chapters(epub):
    titles = [f"Chapter {number}. {name}" for number, name in enumerate(NAMES, 1)]
    index = "".join(f"<p>{letter}</p>" + f"<p>{letter.lower()}ane, Ebb, Flood</p>" * 9 for letter in "ACILVX")
    found = epub(*((None, f"<p>{title}</p>{text()}") for title in titles), (None, f"<p>Index</p>{index}"))
    assert (paths(found), paths(found, "back")) == (titles, ["Index"])


@pytest.mark.parametrize("title", ["Index", "Concept index"])
def test_an_index_without_a_bookmark_is_matter(pdf, title):
    index = [Text(title, 80, size=18, font=BOLD), *lines([f"lamp, {n}, {n + 4}" for n in range(30)], 130)]
    found = pdf([printed("Ebb"), printed("Flood"), index], bookmarks=[("Ebb", 0, 1, None), ("Flood", 0, 2, None)])
    assert (paths(found), paths(found, "back")) == (["Ebb", "Flood"], [title])


def test_text_outside_the_crop_box_is_not_read(pdf):
    def cropped(left):
        def crop(canvas):
            canvas.setCropBox([left, 0, left + 306, HEIGHT])

        return [crop, Text("The left half.", 300), Text("The right half.", 300, x=380)]

    assert searched(pdf([cropped(0), cropped(306)])).split("\n\n") == ["The left half.", "The right half."]


def test_a_stylesheet_hides_text_and_parts_words(epub):
    link = '<link rel="stylesheet" href="a.css"/>'
    body = '<h2><span class="line">ONE</span>EBB</h2><p class="key">Answer.</p><p class="tab">Shown.</p>'
    css = ".line {display: block} p.key, .tab {display: none} .tab.open {display: block}"
    assert searched(epub((None, link + body + text()), extra={"a.css": css})).startswith("ONE\nEBB\n\nShown.\n\n")


# Chapters


@pytest.mark.parametrize("bar", ["<nav>{}</nav>", '<div class="navheader">{}</div>', '<p role="navigation">{}</p>'])
def test_navigation_bars_are_left_out(epub, bar):
    links = bar.format('Next: <a href="0.xhtml">Onwards</a>')
    found = epub(*((title, links + body + links) for title, body in map(headed, NAMES)))
    assert (paths(found), "Onwards" in searched(found)) == (NAMES, False)


def test_lettered_sections_stay_under_their_chapter_and_an_appendix_does_not(epub):
    sections = [f"{letter}. Tide {letter}" for letter in "ABCDEFGHIJ"]
    titles = ["1. Ebb", *sections, "2. Flood", *sections, "Appendix A Tables"]
    assert paths(epub(*(headed(title, text(200)) for title in titles))) == ["1. Ebb", "2. Flood", "Appendix A Tables"]


def test_lettered_appendices_are_chapters(epub):
    titles = ["1. Ebb", "2. Flood", "A. Tables", "B. Proofs", "C. Charts", "D. Lights"]
    assert paths(epub(*map(headed, titles))) == titles


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (
            ["PART ONE I", "II", "PART TWO I", "II"],
            ["PART ONE > I", "PART ONE > II", "PART TWO > I", "PART TWO > II"],
        ),
        (
            ["Book 1: Chapter 1", "Chapter 2", "Book 2: Chapter 1", "Chapter 2"],
            ["Book 1 > Chapter 1", "Book 1 > Chapter 2", "Book 2 > Chapter 1", "Book 2 > Chapter 2"],
        ),
        (
            ["BOOK I", "Ebb", "Song", "BOOK II", "Song"],
            ["BOOK I", "BOOK I > Ebb", "BOOK I > Song", "BOOK II", "BOOK II > Song"],
        ),
    ],
)
def test_every_path_holds_its_part(epub, titles, expected):
    assert paths(epub(*map(headed, titles))) == expected


@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_chapter_that_the_contents_omit_is_found_by_its_heading(epub, place):
    parts = [headed(f"Chapter {number}") for number in range(1, 5)]
    parts.insert(place, (None, headed("A Letter from Home")[1]))
    assert paths(epub(*parts))[place] == "A Letter from Home"


@pytest.mark.parametrize("entries", [["Start reading", None, None, None], [f"Section000{n}" for n in range(4)]])
def test_styled_titles_stand_in_for_junk_contents(epub, entries):
    bodies = (f'<div class="title">{name}</div>{text()}' for name in NAMES)
    assert paths(epub(*zip(entries, bodies, strict=True))) == NAMES


def test_sibling_parts_open_to_one_depth_however_their_chapters_are_worded(pdf):
    marks = [("Sea", 0), ("Chapter 1: Ebb", 1), ("2: Flood", 1), ("Land", 0), ("3: Quay", 1), ("4: Inn", 1)]
    pages = [printed(title, seed) if level else printed(title)[:1] for seed, (title, level) in enumerate(marks)]
    bookmarks = [(title, level, page, None) for page, (title, level) in enumerate(marks, 1)]
    found = pdf(pages, bookmarks=bookmarks, title="Tides")
    assert paths(found) == ["Sea > Chapter 1: Ebb", "Sea > 2: Flood", "Land > 3: Quay", "Land > 4: Inn"]


@pytest.mark.parametrize("error", [-2, 1])
def test_a_bookmark_that_misses_its_page_moves_to_its_heading(pdf, error):
    pages = [printed(None if number % 3 else NAMES[number // 3], number) for number in range(12)]
    marks = [(name, 0, max(3 * index + 1 + error, 1), None) for index, name in enumerate(NAMES)]
    chapters = pdf(pages, bookmarks=marks)["chapters"]
    assert [(each["title"], each["page"]) for each in chapters] == list(zip(NAMES, [1, 4, 7, 10], strict=True))


def test_an_entry_that_misses_its_heading_moves_to_it(tmp_path):
    files = {"a.xhtml": page("".join(headed(name)[1] for name in NAMES))}
    files["nav.xhtml"] = nav(*((name, "a.xhtml") for name in NAMES))
    assert paths(outline(write_epub(tmp_path, files))) == NAMES


def test_a_heading_may_run_to_six_lines(pdf):
    long = ["CHAPTER II. IN WHICH", "THE KEEPER", "GOES TO SEA", "AND IS", "NOT SEEN", "AGAIN"]
    second = [*lines(long, 80, leading=22, size=18, font=BOLD), *paragraph(1, 240, words=300)]
    found = pdf([printed("CHAPTER I. EBB"), second, printed("CHAPTER III. FLOOD", 2)])
    assert paths(found) == ["CHAPTER I. EBB", " ".join(long), "CHAPTER III. FLOOD"]


def test_neither_a_tools_root_bookmark_nor_the_contents_heading_names_anything(pdf):
    contents = [Text("Contents", 80, size=24), *lines([f"{name} . . . . . . {n}" for n, name in enumerate(NAMES, 2)])]
    marks = [("Structure Bookmarks", 0, 2, None), *((name, 1, n, None) for n, name in enumerate(NAMES, 2))]
    found = pdf([contents, *(printed(name, seed) for seed, name in enumerate(NAMES))], bookmarks=marks)
    assert (found["title"], paths(found)) == ("Sea Handbook", NAMES)


def test_words_tag_tree_gives_way_to_real_bookmarks(pdf):
    marks = [("Ebb", 0, 1, None), ("Flood", 0, 2, None), ("Structure Bookmarks", 0, 2, 140), ("Figure", 1, 2, 200)]
    assert paths(pdf([printed("Ebb"), printed("Flood", 1)], bookmarks=marks)) == ["Ebb", "Flood"]


# Doubts


def test_a_sound_book_has_no_warning_and_full_confidence(epub):
    found = epub(*map(headed, NAMES))
    assert (found["warnings"], found["structure_confidence"]) == ([], 1)
    assert found["searchable_share"] > 0.99


def test_prose_that_the_markup_hides_is_owned_up_to(epub):
    found = epub(("Ebb", f'<section epub:type="titlepage">{headed("Ebb", text(2000))[1]}</section>'), headed("Flood"))
    assert found["searchable_share"] < 0.3
    assert "is not searched" in found["warnings"][0]


def test_a_chapter_that_swallows_the_rest_is_owned_up_to(epub):
    found = epub(*(headed(name, text(20_000 if name == "Flood" else 2000)) for name in NAMES))
    assert found["structure_confidence"] <= 0.5
    assert "One chapter, “Flood”" in found["warnings"][0]


@pytest.mark.parametrize(
    "garble",
    [
        lambda words: words.replace("e", "é").encode().decode("latin-1"),
        lambda words: words.replace("k", "\ufffd"),
        lambda words: words.replace(" ", "").replace(".", ". "),
        lambda words: " ".join(words),
    ],
    ids=["encoding", "lost letters", "no spaces", "spaced out"],
)
def test_garbled_text_is_owned_up_to(epub, garble):
    (warning,) = epub(*(headed(name, f"<p>{garble(prose(100)[0])}</p>") for name in NAMES))["warnings"]
    assert "looks garbled" in warning
