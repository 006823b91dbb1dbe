import asyncio
import random
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llama_index.core import Document

from alexandria_li import AlexandriaSettings, Library, UsageError, outline
from alexandria_li.notices import collecting
from alexandria_li.text.folding import folded, pattern_for
from tests.texts import add_legacy, prose, write_book

WORDS = ["pigeon", "Pigeons", "PIGEON", "the", "of", "café", "Cafe", "rock", "naïve", "pig", "год"]
GAPS = [" ", " ", ", ", "\n", "-", "—", "’s ", ". ", " (", "\u00a0", "_"]
DOVES = "The rock-pigeon is a Pigeon’s sire. PIGEONS fly to-morrow, and a pigeonhole won't. Cæsar's café is naïve."


def plain_scan(text, wanted):
    """The offsets of the words in the text, found word by word."""

    def bare(word):
        return "".join(each for each in unicodedata.normalize("NFD", word.lower()) if not unicodedata.combining(each))

    def agrees(word, sought):
        return bare(word).startswith(bare(sought[:-1])) if sought.endswith("*") else bare(word) == bare(sought)

    words, spans, at = list(re.finditer(r"[^\W_]+", text)), [], 0
    while at + len(wanted) <= len(words):
        if all(agrees(word[0], sought) for word, sought in zip(words[at:], wanted, strict=False)):
            spans.append((words[at].start(), words[at + len(wanted) - 1].end()))
            at += len(wanted) - 1
        at += 1
    return spans


sought = st.lists(st.sampled_from([*WORDS, "pig*", "caf*"]), min_size=1, max_size=2)


@pytest.fixture(scope="module", params=[True, False], ids=["tree", "flat"])
def scrambled(request, tmp_path_factory, embedder):
    """A library of two books in random words, and their chapters' texts by title."""
    folder, pick = tmp_path_factory.mktemp("scrambled"), random.Random(1).choice
    settings = AlexandriaSettings(hierarchy_enabled=request.param)
    for title in ("Alpha", "Beta"):
        lines = ["".join(pick(WORDS) + pick(GAPS) for _ in range(60)) + "end." for _ in range(24)]
        write_book(folder / "books" / f"{title}.html", title, *("\n\n".join(lines[at : at + 8]) for at in (0, 8, 16)))
    with Library.open(folder / "library", embed_model=embedder, settings=settings) as library:
        library.ingest(folder / "books", embed=False)
        texts = {
            each.stem: [one["text"] for one in outline(each, text=True)["chapters"]] for each in folder.glob("books/*")
        }
        yield library, texts


@given(wanted=sought, offset=st.integers(0, 40))
def test_counts_and_places_equal_a_plain_scan(scrambled, wanted, offset):
    library, texts = scrambled
    found = library.concordance(" ".join(wanted), 7, offset)
    spans = {title: [[text[a:b] for a, b in plain_scan(text, wanted)] for text in own] for title, own in texts.items()}
    counts = {title: [len(each) for each in own if each] for title, own in spans.items() if any(own)}

    assert {book["book_title"]: [each["count"] for each in book["chapters"]] for book in found.books} == counts
    assert found.total == sum(map(sum, counts.values())) == sum(sum(book["plot"]) for book in found.books)
    assert [book["count"] for book in found.books] == sorted(map(sum, counts.values()), reverse=True)
    in_order = [words for book in found.books for chapter in spans[book["book_title"]] for words in chapter]
    assert [place["text"] for place in found.places] == in_order[offset : offset + 7]
    assert found.has_more == (offset + 7 < found.total)


@pytest.mark.parametrize(
    ("words", "text", "count"),
    [
        ("pigeon", DOVES, 2),
        ("pigeon*", DOVES, 4),
        ("rock pigeon", DOVES, 1),
        ("tomorrow", DOVES, 1),
        ("to-morrow", "Tomorrow, to morrow and to-morrow.", 3),
        ("won", DOVES, 0),
        ("won’t", DOVES, 1),
        ("caesar", DOVES, 1),
        ("CAFE is naive", DOVES, 1),
        ("café", "A cafe\u0301.", 1),
        ("pigeon", "A pi-\ngeon, a pi\xadgeon and a pigeon¹.", 3),
        ("a long", "We went along.", 0),
        ("strasse", "Die Straße.", 1),
        ("東京", "私は東京に住む。京都ではない。", 1),
        ("fine* day", "A ﬁner\nday.", 1),
    ],
)
def test_nothing_hides_a_word(words, text, count):
    assert len(pattern_for(words).findall(folded(text))) == count


@pytest.mark.platform
def test_a_place_has_its_line_and_its_address_and_follows_the_book(empty_library, tmp_path):
    book = write_book(tmp_path / "doves.html", "Doves", prose(45, 1), f"{prose(45, 2)}\n\n{DOVES}")
    empty_library.ingest(book, embed=False)
    found = asyncio.run(empty_library.aconcordance("Caesar"))
    (place,), (counts,) = found.places, found.books
    assert empty_library.node(place["parent_id"])["full_text"][place["start"] : place["end"]] == "Cæsar"
    assert place["before"].endswith("won't. ") and place["after"].startswith("'s café")
    assert counts["chapters"] == [{"label": "Chapter 2", "index": 1, "count": 1}] and counts["plot"][-1] == 1
    assert 9 < counts["per_10000_words"] < 11
    assert found.to_dict()["total"] == 1

    (kept,) = (tmp_path / "library").glob("*.words/*")
    kept.write_bytes(kept.read_bytes()[:-9])
    assert empty_library.concordance("Caesar").total == 1
    empty_library.ingest(write_book(book, "Doves", DOVES, DOVES + " Again."), embed=False)
    assert empty_library.concordance("Caesar").total == 2
    empty_library.remove("Doves")
    assert not kept.exists()


def test_filters_and_a_spoiler_limit_hold(sample_library):
    everywhere = sample_library.concordance("the", None)
    assert len(everywhere.places) == everywhere.total and len(everywhere.books) == 4
    assert len(sample_library.concordance("the", exclude_book="scour").books) == 3
    assert sample_library.concordance("the", author="Nobody").notices[0]["code"] == "filter_empty"

    history = [{"role": "user", "content": "I have read up to chapter 2 of The Scour. No spoilers, please."}]
    early = sample_library.concordance("the", None, book="scour", history=history)
    assert early.books[0]["chapters"][-1]["label"].count("Chapter 2") == 1
    assert early.total == len(early.places) and early.notices[0]["code"] == "beyond_limit"


def test_legacy_books_are_not_passed_over_in_silence(empty_library):
    add_legacy(empty_library, "Bee Lore", ["Bees swarm."])
    empty_library.ingest(Document(text="Bees hum, and bees sting."))
    found = empty_library.concordance("bees")
    assert (found.total, found.notices[0]["code"]) == (2, "legacy_book")


@pytest.mark.parametrize(
    "arguments", [[" ?! "], ["*geon"], ["pi*on"], ["word " * 50], ["pigeon", -1], ["pigeon", 5, -1]]
)
def test_what_cannot_be_counted_is_refused(sample_library, arguments):
    with pytest.raises(UsageError):
        sample_library.concordance(*arguments)


def test_quote_says_when_it_has_cut_its_list(sample_library):
    total = len(sample_library.quote("it was", limit=None))
    for limit, codes in ((total, []), (total - 1, ["list_cut"])):
        with collecting() as notices:
            assert len(sample_library.quote("it was", limit=limit)) == limit
        assert [each.code for each in notices] == codes
