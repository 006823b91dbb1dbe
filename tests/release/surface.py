"""What Alexandria offers to programs, as plain data in the form of `promised.json`."""

import asyncio
import dataclasses
import inspect
import json

import typer
from alexandria_apps.cli import app
from pydantic import BaseModel
from typer.testing import CliRunner

import alexandria_li as al
from alexandria_li.options import SearchOptions
from tests.texts import OYSTERS, add_legacy, prose, write_book


def exports():
    """Each export's signature, and those of its public members."""
    found = {}
    for name in al.__all__:
        value = getattr(al, name)
        if inspect.isfunction(value):
            found[name] = {"parameters": _parameters(value)}
        elif inspect.isclass(value):
            found[name] = _class(value)
    return found | {"METRICS_REGISTRY": {"names": dict.fromkeys(each.name for each in al.METRICS_REGISTRY.collect())}}


def _class(cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("alexandria_li")]
    members = {}
    for name in {name for base in own for name in vars(base) if not name.startswith(("_", "model_"))}:
        member = getattr(cls, name, None)
        members[name] = _parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else {}
    described = {"members": members, "bases": dict.fromkeys(base.__name__ for base in cls.__mro__)}
    if dataclasses.is_dataclass(cls) or any("__init__" in vars(base) for base in own):
        described["parameters"] = _parameters(cls.__init__)
    if issubclass(cls, BaseModel):
        described["fields"] = _fields(cls)
    if hasattr(cls, "class_name"):
        described["class_name"] = cls.class_name()
    return described


def _parameters(function):
    described = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            described[each.kind.name] = {}
            continue
        described[each.name] = {"position": position} if each.kind is each.POSITIONAL_OR_KEYWORD else {}
        described[each.name] |= _default(each.default)
    return described


def _fields(model):
    return {name: _default(field.default) for name, field in model.model_fields.items()}


def _default(value):
    return {"default": repr(value)} if isinstance(value, str | int | float | tuple | None) else {}


def settings():
    return {"settings": _fields(al.AlexandriaSettings), "search options": _fields(SearchOptions)}


def commands():
    return {
        name: {flag: _default(each.default) for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        for name, command in typer.main.get_command(app).commands.items()
    }


def mcp_tools(library):
    from alexandria_apps.mcp_server import build_server

    return {tool.name: {} for tool in asyncio.run(build_server(library).list_tools())}


def routes(library, home):
    from alexandria_apps.web.access import Access
    from alexandria_apps.web.server import create_app
    from starlette.testclient import TestClient

    client = TestClient(create_app(library, Access(), home), base_url="http://localhost")
    return {path: client.get(path).status_code for path in ("/", "/metrics")}


def shape(value):
    """The keys of a result at every depth. The items of a list are merged."""
    if isinstance(value, dict):
        return {key: shape(each) for key, each in value.items()}
    merged = {}
    for item in map(shape, value) if isinstance(value, list | tuple) else ():
        for key, inner in item.items():
            merged[key] = merged.get(key, {}) | inner
    return merged


def results(library, llm_server, folder):
    """`library` holds the sample books and their summaries, and is changed."""
    llm_server.reply = lambda prompt: 'It says "the oysters" [1] and "no such words at all" [99].'
    notes = write_book(folder / "notes" / "annals.html", "Annals", prose(45, 1), prose(45, 2))
    add_legacy(library, "Annals", [prose(5, 1), "Bees swarm when the hive is crowded."])
    found = library.search(OYSTERS, context_mode="comprehensive")
    passage, book = found.results[0], library.book("scour")
    returned = {
        "search": found.to_dict(),
        "search for a summary": library.search("What is The Scour about?").to_dict(),
        "search for a legacy chunk": library.search("Why do bees swarm?").to_dict(),
        "ask": library.ask(OYSTERS, llm=llm_server.llm()).to_dict(),
        "expanded node": library.as_query_engine().query(OYSTERS).source_nodes[0].metadata,
        "quote": library.quote("the oysters"),
        "retrieve_context": library.retrieve_context(book["book_id"], "silt"),
        "books": library.books(),
        "legacy_books": library.legacy_books(),
        "chapters": library.chapters("scour"),
        "summaries": library.summaries("scour"),
        "summarize": library.summarize("scour").to_dict(),
        **{f"node {key}": library.node(passage[key]) for key in ("id", "section_id", "parent_id")},
        "health": library.health(),
        "outline": al.outline(notes, text=True),
        "fetch_parent_chunks": list(al.fetch_parent_chunks([passage["id"]], "alexandria", library).values()),
        "fetch_sibling_chunks": al.fetch_sibling_chunks(passage["parent_id"], 2, 1, "alexandria", library),
        "ingest": library.ingest([notes, folder / "absent.epub"]).to_dict(),
        "remove": library.remove("Annals"),
    }
    # Which shares a budget is spent on depends on the ranking.
    return {name: shape(_without(value, "budget")) for name, value in returned.items()}


def _without(value, key):
    return {**value, key: {}} if isinstance(value, dict) and key in value else value


def json_outputs(library, folder):
    notes = write_book(folder / "ledger.html", "Ledger", prose(45, 3), prose(45, 4))
    calls = [
        ["ingest", notes],
        ["ask", OYSTERS],
        ["quote", "the oysters"],
        ["summarize", "Ledger"],
        ["books"],
        ["health"],
        ["remove", "Ledger"],
    ]
    calls = [*([*call, "--library", library.location] for call in calls), ["outline", notes, "--text"]]
    printed = {call[0]: CliRunner().invoke(app, [*map(str, call), "--json"]).stdout for call in calls}
    return {name: shape(_without(json.loads(text), "budget")) for name, text in printed.items()}
