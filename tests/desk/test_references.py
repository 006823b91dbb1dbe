import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alexandria_li.operations.references import reference, work_of
from alexandria_li.text.phrases import STYLES

LIBERTY = work_of("On Liberty", "John Stuart Mill", {"published": "1859-02-01", "publisher": "Parker & Son"})


@pytest.mark.parametrize(
    ("style", "entry"),
    [
        ("apa", "Mill, J. S. (1859). *On Liberty*. Parker & Son."),
        ("MLA", "Mill, John Stuart. *On Liberty*. Parker & Son, 1859."),
        ("chicago", "Mill, John Stuart. *On Liberty*. Parker & Son, 1859."),
    ],
)
def test_each_style(style, entry):
    assert reference(LIBERTY, style, italic="*") == entry


@pytest.mark.parametrize(
    ("author", "filed", "written"),
    [
        ("Plato", None, "Plato"),
        ("Carroll, Lewis", None, "Carroll, L"),
        ("Martin Luther King, Jr. & Ann Elder", None, "King, M. L., Jr., & Elder, A"),
        ("Gabriel García Márquez", "García Márquez, Gabriel", "García Márquez, G"),
        ("Wendle Estuary Conservation Society", "Society, Wendle Estuary Conservation", None),
        ("Thessaly of Ombria", "Ombria, Thessaly of", None),
        ("Maren Van der Stroop", "Stroop, Maren Van der", "Van der Stroop, M"),
        ("Maren van der Stroop", None, "Stroop, M. van der"),
        ("Maren van der Stroop", "van der Stroop, Maren", "van der Stroop, M"),
        ("Corwin Ashgrove IV", "IV, Corwin Ashgrove", "Ashgrove, C., IV"),
        ("Ilsa Thornquist, PhD", "Ilsa Thornquist, PhD", "Thornquist, I"),
        ("Dr. Ilsa Thornquist, M.D., F.R.S.", None, "Thornquist, I"),
        ("García Márquez, G. J.", None, "García Márquez, G. J"),
        ("Wells, H. G. (Herbert George), 1866-1946", None, "Wells, H. G"),
        ("graf Leo Tolstoy", None, "Tolstoy, L"),
        ("Sir Thomas Malory", "Malory, Thomas, Sir", "Malory, T"),
        ("Emperor of Rome Marcus Aurelius", None, "Marcus Aurelius"),
        ("of Norwich Julian", "Julian, of Norwich", "Julian of Norwich"),
        ("Stephen King & Walter Lord", None, "King, S., & Lord, W"),
        ("Ursula K. Le Guin", "Guin, Ursula K. Le", "Le Guin, U. K"),
        ("José Ortega y Gasset", None, "Ortega y Gasset, J"),
        ("Dante Alighieri", "Dante Alighieri", None),
        ("Mao Zedong", "Mao, Zedong", "Mao, Z"),
        ("夏目 漱石", "なつめ そうせき", None),
        ("Ann Elder", "Orme, Basil", "Elder, A"),
        ("Elder, Ann; Orme, Basil", None, "Elder, A., & Orme, B"),
        ("Ann Elder, Bo Ash and Cy Orme", None, "Elder, A., Ash, B., & Orme, C"),
        ("Health & Safety Executive", None, None),
        ("Department of Health, Education, and Welfare", None, None),
    ],
)
def test_names_are_filed_by_a_sort_form_that_somebody_chose_or_else_by_rule(author, filed, written):
    entry = reference(work_of("Essays", author, {"author_sort": filed}), "apa")
    assert entry == f"{written or author}. (n.d.). Essays."


@pytest.mark.parametrize(
    ("author", "field"),
    [("Wendle Ferry Society", "{Wendle Ferry Society}"), ("Corwin Ashgrove IV", "Ashgrove, IV, Corwin")],
)
def test_bibtex_is_told_the_parts_of_a_name(author, field):
    assert f"author = {{{field}}}," in reference(work_of("Essays", author, {}), "bibtex")


@given(st.text(alphabet="aB. ,&;(){}\\1-", max_size=14) | st.text(max_size=20), st.sampled_from(list(STYLES)))
@settings(max_examples=150, deadline=None)
def test_any_text_will_do_for_a_name(name, style):
    assert "Essays" in reference(work_of("Essays", name, {"author_sort": name[::-1], "editor": name}), style)


FABLES = work_of(
    "Fables",
    "Ivan Orlov",
    {"translator": "Ann van Elder", "editor": "Bo Ash", "year": 1809, "published": "1991", "publisher": "Quay"},
)
TALES = work_of("Tales", "Unknown", {"editor": "Bo Ash & Cy Orme", "published": "1900"})
SAGA = work_of("The Saga", "Anonymous", {"translator": "Bo Ash", "published": "1900", "publisher": "Quay"})
CRITO = work_of("Dialogues", "Plato", {"editor": "Bo Ash", "published": "1892", "publisher": "Quay"}).part("CRITO.")


@pytest.mark.parametrize(
    ("work", "style", "entry"),
    [
        (
            FABLES,
            "apa",
            "Orlov, I. (1991). *Fables* (B. Ash, Ed.; A. van Elder, Trans.). Quay. (Original work published 1809)",
        ),
        (FABLES, "mla", "Orlov, Ivan. *Fables*. 1809. Edited by Bo Ash, translated by Ann van Elder, Quay, 1991."),
        (FABLES, "chicago", "Orlov, Ivan. *Fables*. Edited by Bo Ash. Translated by Ann van Elder. 1809; Quay, 1991."),
        (TALES, "apa", "Ash, B., & Orme, C. (Eds.). (1900). *Tales*."),
        (TALES, "mla", "Ash, Bo, and Cy Orme, editors. *Tales*. 1900."),
        (TALES, "chicago", "Ash, Bo, and Cy Orme, eds. *Tales*. 1900."),
        (SAGA, "apa", "*The Saga* (B. Ash, Trans.). (1900). Quay."),
        (SAGA, "mla", "*The Saga*. Translated by Bo Ash, Quay, 1900."),
        (work_of("Essays", "Unknown", {"author_sort": "Unknown"}), "apa", "*Essays*. (n.d.)."),
        (CRITO, "apa", "Plato. (1892). Crito. In B. Ash (Ed.), *Dialogues*. Quay."),
        (CRITO, "mla", "Plato. “Crito.” *Dialogues*, edited by Bo Ash, Quay, 1892."),
        (CRITO, "chicago", "Plato. “Crito.” In *Dialogues*, edited by Bo Ash. Quay, 1892."),
    ],
)
def test_translators_editors_years_and_volumes(work, style, entry):
    assert reference(work, style, italic="*") == entry


def test_bibtex_has_them_too():
    fables, crito = reference(FABLES, "bibtex"), reference(CRITO, "bibtex")
    for field in ("translator = {Elder, Ann van}", "editor = {Ash, Bo}", "year = {1991}", "origdate = {1809}"):
        assert field in fables
    assert crito.startswith("@incollection{") and "booktitle = {{Dialogues}}" in crito


def test_bibtex_keeps_text_as_text():
    entry = reference(work_of(r"50% of R&D} \input", "Ann Elder & Plato", {"isbn": "9780140432077"}), "bibtex")
    assert re.fullmatch(r"@book\{elderinput-[0-9a-f]{6},", entry.splitlines()[0])
    assert entry.splitlines()[1:] == [
        "  author = {Elder, Ann and {Plato}},",
        r"  title = {{50\% of R\&D\textbraceright{} \textbackslash{}input}},",
        "  isbn = {9780140432077},",
        "}",
    ]


def test_books_by_one_author_in_one_year_have_distinct_bibtex_keys():
    books = [
        ("Dissertations, Volume 1", "John Stuart Mill", "Parker"),
        ("Dissertations, Volume 2", "John Stuart Mill", "Parker"),
        ("Dissertations, Volume 2", "John Stuart Mill", "Longmans"),
        ("Детство", "Лев Толстой", None),
        ("Юность", "Лев Толстой", None),
    ]
    works = [work_of(title, author, {"published": "1859", "publisher": house}) for title, author, house in books]
    assert len({reference(work, "bibtex").splitlines()[0] for work in works}) == len(books)
