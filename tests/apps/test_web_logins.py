"""A name opens a desk only with its own password, and a guest can do no lasting harm."""

import os

import pytest
from alexandria_apps.web import access
from alexandria_apps.web.access import GUESTS_VARIABLE, PASSWORD_VARIABLE, Access
from alexandria_apps.web.librarian import Librarian
from alexandria_apps.web.server import create_app
from starlette.testclient import TestClient

from alexandria_li import AlexandriaSettings, Library, UsageError
from tests.texts import prose, write_book

pytestmark = pytest.mark.slow

OWNER, ANA, BO = ("me", "the owner's own"), ("Ana", "hers: and no other's"), ("bo", "his passphrase")
LOGINS = Access(password=OWNER[1], guests={"ana": ANA[1], "bo": BO[1]})


@pytest.fixture
def library(empty_library, tmp_path):
    empty_library.ingest(write_book(tmp_path / "annals.html", "Annals", prose(90)))
    return empty_library


@pytest.fixture
def client(library, tmp_path):
    return TestClient(create_app(library, LOGINS, tmp_path), "http://books.test")


def test_a_name_opens_a_desk_only_with_its_own_password(client, library):
    for person in ("", "ana", "bo"):
        library.desk(person).keep(library.quote("day 3")[0], f"Kept by {person or 'the owner'}.")

    def keepers(login):
        notes = client.get("/desk/notes", auth=login).text
        return [name for name in ("the owner", "ana", "bo") if f"Kept by {name}." in notes]

    assert [keepers(login) for login in (OWNER, ("anyone", OWNER[1]), ANA, BO)] == [["the owner"]] * 2 + [
        ["ana"],
        ["bo"],
    ]
    for login in (("ana", BO[1]), ("ana", OWNER[1]), ("", ANA[1])):
        assert client.get("/desk/notes", auth=login).status_code == 401
    assert ["share these" in client.get("/desk/welcome", auth=each).text for each in (OWNER, ANA)] == [True, False]


def test_with_no_password_a_name_chooses_nothing(library, tmp_path):
    library.desk("ana").keep(library.quote("day 3")[0], "Kept by ana.")
    alone = TestClient(create_app(library, Access(), tmp_path), "http://localhost")
    assert "Kept by ana" not in alone.get("/desk/notes", auth=("ana", "")).text


def test_a_guest_removes_no_book_and_sees_no_highlight(client, library, monkeypatch):
    (book,), chapter = library.books(), library.chapters("Annals")[0]["id"]
    here, asked = f"/desk/books/{book['book_id']}", []
    monkeypatch.setattr("alexandria_li.library.list_highlights", lambda *_: asked.append(1) or [])
    pages = ["/desk/highlights", f"{here}/highlights", f"/read/{chapter}"]
    assert [client.get(page, auth=ANA).status_code for page in pages] == [200] * 3 and not asked
    assert [client.get(page, auth=OWNER).status_code for page in pages] == [200] * len(asked)

    assert ["Remove…" in client.get(here, auth=each).text for each in (OWNER, ANA)] == [True, False]
    assert "owner" in client.post(f"{here}/removal", auth=ANA).text
    assert client.app.state.librarian.jobs.latest is None


def test_only_the_owner_can_agree_to_summaries_above_the_cap(library, llm_server, tmp_path):
    settings = {name.lower(): value for name, value in llm_server.environment.items()}
    paying = Library(
        library.store, embed_model=library.embed_model, settings=AlexandriaSettings(alexandria_max_cost=0, **settings)
    )
    librarian = Librarian(paying, LOGINS, tmp_path)
    for is_owner in (False, True):
        librarian.start_summary("Annals", extractive=False, is_owner=is_owner)
        librarian.jobs.latest.finished.wait()
        assert ("over the cap" in (librarian.jobs.latest.error or "")) != is_owner == bool(llm_server.requests)


def test_guessing_is_stopped_for_a_while_and_only_at_that_address(client, monkeypatch):
    def status(login, of=client):
        return of.get("/metrics", auth=login).status_code

    assert {status(login) for login in [None, ("me", "last year's")] * 15} == {401}
    assert [status(("me", f"guess {number}")) for number in range(10)] == [401] * 9 + [429]
    assert status(OWNER) == 429
    assert status(OWNER, TestClient(client.app, "http://books.test", client=("another", 1))) == 200
    monkeypatch.setattr(access, "_SECONDS_A_GUESS_COUNTS", -1)
    assert status(OWNER) == 200


@pytest.mark.parametrize(
    ("password", "guests", "remedy"),
    [
        ("", "ana:secret words", PASSWORD_VARIABLE),
        (OWNER[1], "secret words", "name:password"),
        (OWNER[1], ":secret words", "name:password"),
        (OWNER[1], "ana:secret words,Ana:secret others", "each name once"),
        (OWNER[1], "ana:secret", "8 characters"),
        (OWNER[1], "ana:secret words,bo:secret words", "their own"),
    ],
)
def test_bad_logins_are_refused_and_not_shown(monkeypatch, password, guests, remedy):
    monkeypatch.setenv(PASSWORD_VARIABLE, password)
    monkeypatch.setenv(GUESTS_VARIABLE, guests)
    with pytest.raises(UsageError, match=remedy) as refusal:
        Access.configured("127.0.0.1", (), 1)
    assert "secret" not in str(refusal.value)


def test_logins_are_read_from_the_settings(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, OWNER[1])
    monkeypatch.setenv(GUESTS_VARIABLE, f"{':'.join(ANA)}, {':'.join(BO)},")
    assert Access.configured("127.0.0.1", (), 200) == LOGINS


@pytest.mark.skipif(os.name == "nt", reason="Making a link needs a privilege on Windows")
@pytest.mark.parametrize("target", ["private", "private/diary.md"])
def test_a_link_under_a_root_is_not_followed_out_of_it(empty_library, tmp_path, target):
    root = write_book(tmp_path / "books/annals.md", "Annals", prose(5)).parent
    write_book(tmp_path / "private/diary.md", "Diary", prose(5, 1))
    (root / "link.md").symlink_to(tmp_path / target)
    for roots, added in (((root,), 0), ((root, tmp_path / "private"), 2)):
        librarian = Librarian(empty_library, Access(password=OWNER[1], roots=roots), tmp_path)
        librarian.start_ingest([], str(root), "")
        librarian.jobs.latest.finished.wait()
        assert len(empty_library.books()) == added
        assert added or "link.md leads outside" in librarian.jobs.latest.error
