"""`alexandria conversations`, `note` and `notes`: what the reader keeps."""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.padding import Padding
from rich.table import Column, Table

import alexandria_li

from . import filters
from .common import AsJson, Collection, Location, err, open_library, out, plain, print_json
from .quote import PASSAGE_HELP, find_passage

Person = Annotated[str, typer.Option(metavar="NAME", help="A login name of the web app, if they are not the owner's.")]
Search = Annotated[str, typer.Option(metavar="WORDS", help="Only those that hold all of these words.")]
Style = Annotated[str, typer.Option(help="Of the citations and the bibliography: apa, mla, chicago or bibtex.")]
Delete = Annotated[bool, typer.Option("--delete", help="Delete the one with this ID.")]


def conversations(
    conversation: Annotated[str | None, typer.Argument(metavar="ID", help="Print this one as Markdown.")] = None,
    search: Search = "",
    rename: Annotated[str | None, typer.Option(metavar="TITLE", help="Rename the one with this ID.")] = None,
    style: Style = "apa",
    delete: Delete = False,
    person: Person = "",
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """List the conversations that were kept, or print, rename or delete one."""
    if conversation is None and (delete or rename is not None):
        raise alexandria_li.UsageError("Give the conversation's ID. `alexandria conversations` lists them.")
    with open_library(library, collection) as opened:
        desk = opened.desk(person)
        if conversation is None:
            found = desk.conversations(search)
            rows = [(each.id, each.updated_at[:10], each.title) for each in found]
            hint = "`alexandria ask --conversation new` starts one, and so does the web app."
            print_json(list(map(asdict, found))) if as_json else _print_table(rows, f"There are none. {hint}")
        elif delete or rename is not None:
            if rename is not None:
                desk.rename(conversation, rename)
            one = desk.conversation(conversation)
            if delete:
                desk.delete(conversation)
            print_json(asdict(one)) if as_json else out.print(
                plain(f"{'Deleted' if delete else 'Renamed'}: {one.title}")
            )
        elif as_json:
            print_json(list(map(asdict, desk.turns(conversation))))
        else:
            print(desk.conversation_markdown(conversation, style), end="")


def note(
    passage: Annotated[str | None, typer.Argument(metavar="PASSAGE", help=PASSAGE_HELP)] = None,
    answer: Annotated[str | None, typer.Option(metavar="ID", help="Keep this conversation's last answer.")] = None,
    remark: Annotated[str, typer.Option(help="Your own words on it.")] = "",
    book: filters.Book = None,
    person: Person = "",
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """Keep a passage or an answer as a note."""
    if (passage is None) == (answer is None):
        raise alexandria_li.UsageError("Give either a passage's words or --answer with a conversation's ID.")
    with open_library(library, collection) as opened:
        desk = opened.desk(person)
        kept = desk.keep(
            desk.turns(answer or "")[-1] if passage is None else find_passage(opened, passage, book), remark
        )
    print_json(kept.to_dict()) if as_json else out.print(plain(f"Kept as {kept.id}: {kept.title}"))


def notes(
    note: Annotated[str | None, typer.Argument(metavar="ID", help="For --remark and --delete.")] = None,
    search: Search = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Print them as Markdown, with a bibliography.")] = False,
    style: Style = "apa",
    remark: Annotated[str | None, typer.Option(help="Give the one with this ID another remark.")] = None,
    delete: Delete = False,
    person: Person = "",
    library: Location = None,
    collection: Collection = "alexandria",
    as_json: AsJson = False,
) -> None:
    """List or export the notes, or change one."""
    if note is None and (delete or remark is not None):
        raise alexandria_li.UsageError("Give the note's ID. `alexandria notes` lists them.")
    with open_library(library, collection) as opened:
        desk = opened.desk(person)
        if note is None and markdown and not as_json:
            print(desk.notes_markdown(style, search), end="")
            return
        if note is None:
            found = desk.notes(search)
        else:
            found = [desk.note(note) if remark is None else desk.edit_note(note, remark)]
            if delete:
                desk.delete_note(note)
                err.print("Deleted this note:")
    if as_json:
        print_json([each.to_dict() for each in found])
    elif not found:
        err.print('There are none. `alexandria note "some words of a book"` keeps one.')
    for each in () if as_json else found:
        out.print(plain(f"{each.id}  ", "dim") + plain(each.title, "bold not dim"))
        body = plain(each.answer or each.excerpts[0].text) + plain(each.remark and f"\n{each.remark}", "cyan")
        out.print(Padding(body, (0, 0, 1, 4), expand=False))


def _print_table(rows: list[tuple[str, str, str]], if_empty: str) -> None:
    table = Table(Column("Id", style="dim", min_width=12), Column("Last asked", min_width=10), "Title", box=None)
    for row in rows:
        table.add_row(*map(plain, row))
    out.print(table) if rows else err.print(if_empty)
