import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alexandria_li.quotes.verbatim import MAX_OMITTED_WORDS, Phrase


def found(words, text):
    return [text[start:end] for start, end in Phrase(words).find_in(text)]


@pytest.mark.parametrize(
    ("words", "text", "printed"),
    [
        ('it\'s "given"', "Oh, it’s “given.” Yes", "it’s “given"),
        ("the long bridge", "The  long\n\nbridge fell.", "The  long\n\nbridge"),
        ("the tide ... a little mud", "So the tide brings a little mud.", "the tide brings a little mud"),
        ("the tide […] mud", "the tide, the tide brings mud", "the tide brings mud"),
        ("…well . . . no…", "Well… no.", "Well… no"),
        ("[T]he teh [sic] end", "At the teh end.", "the teh end"),
        ("fine café", unicodedata.normalize("NFD", "a ﬁne café."), unicodedata.normalize("NFD", "ﬁne café")),
        ("harbour wall", "the har\xadbour wall", "har\xadbour wall"),
        ("run pg_ctl promote now", "Run `pg_ctl promote` **now**.", "Run `pg_ctl promote` **now"),
        ("one two", "> one\n> two", "one\n> two"),
        ("lag > 30%", "if lag > 30% then", "lag > 30%"),
        ("man—a rope", "is man--a rope", "man--a rope"),
        ("分久必合,合久必分", "話說天下大勢，分久必合，合\n久必分。", "分久必合，合\n久必分"),
        ("は猫である", "吾輩は猫である。", "は猫である"),
        ("Linux系统", "在Linux系统中", "Linux系统"),
        ("ВСЕ СЕМЬИ", "Все семьи похожи", "Все семьи"),
    ],
)
def test_words_are_found_however_they_are_set(words, text, printed):
    assert found(words, text) == [printed]


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("moral act", "an immoral act"),
        ("the harb", "the harbour"),
        ("you can", "you can’t"),
        ("blocking call", "a non-blocking call"),
        ("a self", "a self-made man"),
        ("in to", "into"),
        ("wait 3", "wait 3.5 hours"),
        ("at 5 degrees", "at -5 degrees"),
        ("lag > 30", "lag < 30"),
        ("it was [not] true", "it was true"),
        ("mud ... tide", "tide and mud"),
        ("mud ... mud", "mud"),
        ("tide ... mud", "tide " + "and " * (MAX_OMITTED_WORDS + 1) + "mud"),
        ("कम", "कमी"),
        ("合久必合", "分久必合，合久必分"),
        ("...", "Well..."),
    ],
)
def test_other_words_and_parts_of_words_are_not(words, text):
    assert found(words, text) == []


@pytest.mark.parametrize(
    ("words", "is_found"),
    [
        ("they wish[ed] to giv[ing] a basis", True),
        ("they wish[] to give a basis", True),
        ("they refuse[d] to give a basis", False),
        ("they wish[ed] to give a basis to mor[e]", False),
        ("[Philosophers] wish to give", True),
        ("they [the philosophers] wish to give [it a] basis [emphasis added]", True),
        ("they [never] wish to give", False),
        ("they [don't] give a basis", False),
        ("they [un]wish to give", False),
        ("they [are quite sure to fail to] give a basis", False),
        ("they [seek] morality", False),
    ],
)
def test_brackets_may_edit_a_few_words_but_not_their_sense(words, is_found):
    assert bool(Phrase(words, edited=True).find_in("So they wish to give a basis to morality.")) == is_found


def test_places_do_not_overlap():
    assert found("no no", "No, no, no, NO, no") == ["No, no", "no, NO"]


@given(st.lists(st.text(st.characters(categories=["Ll", "Lu", "Lo"]), min_size=1), min_size=1), st.data())
def test_any_run_of_words_is_found_in_its_text(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    wanted = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))])
    places = found(wanted, ",\n".join(words))
    assert places
    assert all(Phrase(place).words == Phrase(wanted).words for place in places)
