import textwrap
from pathlib import Path

import pytest

from alexandria_li.errors import ReadError
from alexandria_li.parsers.chapters import detect_chapters
from alexandria_li.readers import read_book
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.text import text_layout
from alexandria_li.readers.unwrap import unwrap
from alexandria_li.text.decoding import clean, decode
from tests.readers.epubs import prose

CROATIAN = "Može li čovjek živjeti bez mora? Ne može, reče Đuro, jer će umrijeti od dosade."
RUSSIAN = "Утром корабль вышел из гавани, и матросы долго смотрели на далёкий берег."
CHINESE = "清晨，船离开了港口，水手们久久地望着远处的海岸，谁也没有说话。"
JAPANESE = "朝早く船は港を出て、水夫たちは遠い岸をいつまでも眺めていた。"
GERMAN = "Früh am Morgen verließ das Schiff den Hafen, und die Männer grüßten die Küste."
BODY = "\n\n".join(prose(600))
PATH = Path("book.txt")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CROATIAN, each) for each in ("utf-8", "utf-8-sig", "cp1250", "iso-8859-2")),
        *((CROATIAN, f"utf-{each}") for each in ("16", "16-le", "16-be", "32", "32-le", "32-be")),
        *((RUSSIAN, each) for each in ("cp1251", "koi8-r", "iso-8859-5", "cp866", "utf-16-le")),
        *((CHINESE, each) for each in ("gb2312", "utf-16")),
        *((JAPANESE, each) for each in ("shift_jis", "euc-jp", "iso2022_jp")),
        *((GERMAN, each) for each in ("latin-1", "mac-roman", "cp850")),
        ("café", "cp1252"),
        ("Un café, s’il vous plaît. Je suis très pressé, et le train va partir.", "cp1252"),
        pytest.param("Plain words. " * 20_000 + "Then a café.", "cp1252", id="late accent"),
    ],
)
def test_common_encodings_are_read(text, encoding):
    assert decode(text.encode(encoding), PATH) == text


def test_text_is_made_regular():
    assert clean("a\r\nb\rc\x0c\x1b[32md\x1b[0m e\u0301\0\0") == "a\nb\nc\n\nd é"


def test_a_windows_character_pasted_into_utf8_spoils_nothing_else():
    assert decode(CROATIAN.encode() + b" caf\xe9", PATH) == f"{CROATIAN} caf\ufffd"


def test_what_is_not_text_is_refused_by_name():
    with pytest.raises(ReadError, match=r"book\.txt"):
        decode(bytes(range(256)) * 9, PATH)


@pytest.mark.parametrize(
    ("text", "declared", "code"),
    [
        *(("", tag, "hr") for tag in ("hr", "hrv", "hr_HR")),
        ("", "ger", "de"),
        (BODY, "en-GB", "en"),
        (BODY, "no such tag!", "en"),
        ("kubectl get pods", None, "en"),
        (CROATIAN * 3, "und", "hr"),
        (GERMAN * 3, "en", "de"),
        (RUSSIAN, None, "ru"),
        (CHINESE * 2, None, "zh"),
        (JAPANESE * 2, None, "ja"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_language(text, declared, code):
    assert guess_language(text, declared) == code


@pytest.mark.parametrize("width", [45, 60, 72, 80, 120])
@pytest.mark.parametrize(("gap", "indent"), [("\n\n", ""), ("\n", "    ")])
def test_wrapped_prose_is_joined_again(width, gap, indent):
    wrapped = gap.join(textwrap.fill(each, width, initial_indent=indent) for each in prose(600))
    assert unwrap(wrapped) == BODY


def test_a_line_for_each_paragraph_gives_paragraphs():
    assert unwrap("\n".join(prose(600))) == BODY


@pytest.mark.parametrize(
    "block",
    [
        "The tide goes out,\nthe gulls come in,\nand so we wait.",
        "The long grey swell comes rolling slowly in from off the bar\n"
        "And lifts the little boats that lie asleep beside the quay\n"
        "While in the east there pales and fades the solitary star.",
        "- rope\n- two sails\n- an anchor",
        "Port     Depth\nRab      9",
    ],
)
def test_verse_lists_and_tables_keep_their_lines(block):
    wrapped = "\n\n".join(textwrap.fill(each, 66) for each in prose(600))
    assert unwrap(f"{wrapped}\n\n{block}") == f"{BODY}\n\n{block}"


def test_a_hyphen_at_a_line_end_goes_only_if_the_book_spells_the_word_without_it():
    text = "The library of the port is well-known, and at nine the lib-\n"
    text += "rary opens its doors to all who ask for it, being well-\nknown."
    assert unwrap(text).endswith("the library opens its doors to all who ask for it, being well-known.")


def test_wrapped_chinese_is_joined_without_spaces():
    assert unwrap(textwrap.fill(CHINESE * 5, 28)) == CHINESE * 5


def titles(tmp_path, text):
    path = tmp_path / "book.txt"
    path.write_text(text, encoding="utf-8")
    return [each.title for each in detect_chapters(read_book(path)).chapters if each.matter == "body"]


@pytest.mark.parametrize(
    "headings",
    [
        ["CHAPTER I", "CHAPTER II", "CHAPTER III"],
        ["Preface", "Chapter One: Ebb", "Chapter Twenty-Two: Flood", "Epilogue"],
        ["第一回 出港", "第二回 风暴", "第一百回 归来"],
        ["Erstes Kapitel", "Zweites Kapitel"],
        ["Prvo poglavlje", "Drugo poglavlje"],
        ["Глава 1", "Глава 2"],
        ["Kapitel drei", "Kapitel vier", "Kapitel einundzwanzig"],
        ["Chapitre trois", "Chapitre quatre", "Chapitre vingt-et-un"],
        ["Capítulo tres", "Capítulo cuatro", "Capitolo cinque", "Capitolo undicesimo"],
        ["Hoofdstuk twee", "Rozdział trzeci", "Fjärde kapitlet"],
        ["Ch. 1 - Ebb", "Chapter2"],
        ["I.", "II.", "III."],
        ["1. Ebb", "2. Flood"],
    ],
)
@pytest.mark.parametrize("gap", ["\n\n", "\n"])
def test_line_headings_name_the_chapters(tmp_path, headings, gap):
    assert titles(tmp_path, gap.join(gap.join([each, *prose(600)]) for each in headings)) == headings


def test_underlined_and_capital_headings_name_the_chapters(tmp_path):
    assert titles(tmp_path, f"Ebb\n===\n\n{BODY}\n\nFlood\n=====\n\n{BODY}") == ["Ebb", "Flood"]
    assert titles(tmp_path, f"THE EBB\n\n{BODY}\n\n\n\nTHE FLOOD\n\n{BODY}") == ["THE EBB", "THE FLOOD"]


NAMES = ["Ebb", "A Letter from Home", "The Flood", "Slack Water", "Winter", "Landfall"]


@pytest.mark.parametrize(
    ("form", "title"),
    [
        ("{rule}\nCHAPTER {n}: {name}\n{rule}", "CHAPTER {n}: {name}"),
        ("{stars}\n{name}\n{stars}", "{name}"),
        ("{name}\n{rule}", "{name}"),
        ("*** Chapter {n} ***", "Chapter {n}"),
        ("- {n} -", "{n}"),
        ("{n}\n{name}", "{n} {name}"),
        ("{n}.\n\n{name}", "{n}. {name}"),
        ("{name}", "{name}"),
        ("== {name} ==", "{name}"),
        ("# {name}", "{name}"),
        ("Day {n}", "Day {n}"),
    ],
)
def test_other_conventions_name_the_chapters(tmp_path, form, title):
    fields = [{"n": n, "name": name, "rule": "=" * 70, "stars": "*" * 70} for n, name in enumerate(NAMES, 1)]
    wrapped = "\n\n".join(textwrap.fill(each, 70) for each in prose(600))
    text = "\n\n".join(f"{form.format(**each)}\n\n{wrapped}" for each in fields)
    assert titles(tmp_path, text) == [title.format(**each) for each in fields]


@pytest.mark.parametrize(
    "lines",
    [["Mate", "Pilot"] * 3, [f"Figure {n}" for n in range(6)], [f"Was it {name}?" for name in NAMES], NAMES[:2]],
    ids=["speakers", "captions", "speech", "strays"],
)
def test_other_lone_lines_are_no_titles(tmp_path, lines):
    text = "".join(f"{line}\n\n{BODY}\n\n" for line in lines) + f"{BODY}\n\n" * (6 - len(lines))
    assert titles(tmp_path, text) == ["Section 1"]


@pytest.mark.parametrize("page", [BODY, BODY.removesuffix(" a careful watch.")], ids=["ended", "cut"])
def test_a_page_number_over_a_running_head_is_no_chapter(page):
    assert text_layout("".join(f"{page}\n\n{n}\nThe Long Road\n\n" for n in range(1, 9))).headings == []


def test_a_heading_right_under_a_full_line_stays_apart():
    full_line = "The pilot took the ship past the harbour, and kept a careful watch."
    wrapped = f"{textwrap.fill(prose(100)[0], 72)}\n{full_line}"
    assert "watch.\n\nChapter 2\n\n" in unwrap(f"{wrapped}\nChapter 2\n    {wrapped}")


def test_double_spaced_lines_are_joined():
    wrapped = "\n\n".join(textwrap.fill(each, 66) for each in prose(600))
    assert unwrap(wrapped.replace("\n", "\n\n")) == BODY


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("title", ["CONTENTS\n\n", ""])
def test_a_contents_list_is_not_more_chapters(tmp_path, gap, title):
    headings = [f"CHAPTER {number}" for number in range(1, 6)]
    text = title + gap.join(headings) + "".join(f"\n\n{each}\n\n{BODY}" for each in headings)
    assert titles(tmp_path, text) == headings


@pytest.mark.parametrize(
    "line",
    ["Chapter 3 shows why.", "Part of it", "I did", "1. rope\n\n2. sail", "12 men went to sea.", "Book it"],
)
def test_ordinary_lines_are_no_headings(tmp_path, line):
    assert titles(tmp_path, "\n\n".join([BODY, line, BODY, line, BODY])) == ["Section 1"]


def test_the_end_mark_of_one_book_does_not_hide_the_next():
    text = f"{BODY}\n\n*** END OF THE PROJECT GUTENBERG EBOOK TIDES ***\n\n{BODY * 30}"
    assert text_layout(text).matter == []


def test_gutenberg_header_and_licence_are_set_apart(tmp_path):
    path = tmp_path / "1.txt"
    marker = "*** {} OF THE PROJECT GUTENBERG EBOOK TIDES ***".format
    path.write_text(f"Title: Tides\n\nAuthor: A. Pilot\n\n{marker('START')}\n\n{BODY}\n\n{marker('END')}\n\nTerms.")
    book = read_book(path)
    front, body, back = detect_chapters(book).chapters
    assert (book.title, book.author, front.matter, back.matter) == ("Tides", "A. Pilot", "front", "back")
    assert book.text[body.start : body.end].strip() == BODY
