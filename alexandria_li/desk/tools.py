"""The desk as tools for an agent and for the MCP server. None writes or calls a language model."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.tools import FunctionTool
from pydantic import Field

from alexandria_li import notices
from alexandria_li.answers.tools import Book, as_tool, changed, picked
from alexandria_li.desk.desk import Desk
from alexandria_li.desk.records import Note, Turn
from alexandria_li.nodes import Payload
from alexandria_li.operations.references import named_work, reference
from alexandria_li.options import SearchOptions
from alexandria_li.quotes.places import find_near_quote
from alexandria_li.retrieval.similar import passage_at, similar_passages
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.in_calibre import calibre_folders, list_highlights
from alexandria_li.stores.lookup import scope_filter
from alexandria_li.stores.texts import fetch_node

_Words = Annotated[str, Field(description="Only those that hold all of these words.")]
_Limit = Annotated[int, Field(ge=1, le=100)]


class DeskTools:
    """Each method's docstring is what a model is told of it."""

    def __init__(
        self, store: PointStore, embed_model: Callable[[], BaseEmbedding], desk: Desk, scope: SearchOptions
    ) -> None:
        self._store, self._embed_model, self._desk, self._scope = store, embed_model, desk, scope

    def all(self) -> list[FunctionTool]:
        """Notes and conversations range over all books, so a set of tools that keeps to some does without them."""
        methods: list[Callable[..., Payload]] = [
            self.find_wording,
            self.similar_passages,
            self.reference,
            self.highlights,
        ]
        if not (self._scope.named_filters() or self._scope.filters or self._scope.highlighted):
            methods += [self.notes, self.conversations]
        return list(map(as_tool, methods))

    def find_wording(self, text: str, **scope: Any) -> Payload:
        """Find the real wording of a half-remembered line. Quote a place's `text`, and never the line as given."""
        places = find_near_quote(self._store, self._embed_model(), text, changed(self._scope, **scope), 5)
        keys = ("label", "author", "text", "exact", "link")
        return {
            "places": [picked(each, *keys) | {"node_id": each["parent_id"], "offset": each["start"]} for each in places]
        }

    def similar_passages(
        self,
        node_id: Annotated[str, Field(description="A chapter or a passage, from another tool.")],
        offset: Annotated[int, Field(ge=0, description="In a chapter: where the passage is.")] = 0,
        limit: _Limit = 5,
        **scope: Any,
    ) -> Payload:
        """Find where other books say what a passage says."""
        found = similar_passages(
            self._store, passage_at(fetch_node(self._store, node_id), offset), changed(self._scope, **scope), limit
        )
        keys = ("label", "author", "text", "similarity", "link")
        return {"passages": [picked(each, *keys) | {"node_id": each["id"]} for each in found]}

    def reference(
        self, book: Book, style: Annotated[str, Field(description="apa, mla, chicago or bibtex.")] = "apa"
    ) -> Payload:
        """Write a book's entry for a bibliography."""
        return {"reference": reference(named_work(self._store, book), style)}

    def highlights(self, words: _Words = "", limit: _Limit = 30, **scope: Any) -> Payload:
        """List what the user has highlighted in their books, with their own notes on it."""
        catalogue = catalogue_of(self._store)
        books = catalogue.matching(scope_filter(catalogue, changed(self._scope, **scope)))
        with notices.collecting() as warnings:
            found = list_highlights(
                calibre_folders(catalogue.entries[each.id] for each in books if each.revision), words
            )
        listed = [picked(each, "label", "text", "note", "link") for each in found[:limit]]
        return {"total": len(found), "highlights": listed, "warnings": warnings}

    def notes(self, words: _Words = "", limit: _Limit = 20) -> Payload:
        """List the passages and answers that the user has kept, with their remarks, the latest first."""
        found = self._desk.notes(words)[::-1]
        return {"total": len(found), "notes": list(map(_described_note, found[:limit]))}

    def conversations(self, words: _Words = "", conversation_id: str | None = None, limit: _Limit = 20) -> Payload:
        """List the user's earlier conversations with this library or, given an id, read the last turns of one."""
        if conversation_id:
            return {"turns": list(map(_described_turn, self._desk.turns(conversation_id)[-limit:]))}
        found = self._desk.conversations(words)
        return {"total": len(found), "conversations": list(map(asdict, found[:limit]))}


def _described_note(note: Note) -> Payload:
    if note.question is None:
        return {"label": note.title, "text": note.excerpts[0].text, "remark": note.remark}
    sources = [picked(vars(each), "number", "label") for each in note.excerpts]
    return {"question": note.question, "answer": note.answer, "sources": sources, "remark": note.remark}


def _described_turn(turn: Turn) -> Payload:
    result = turn.result
    return {
        "question": turn.question,
        "answer": turn.answer,
        "sources": [picked(each, "number", "label") for each in (result.cited or result.citations if result else ())],
        "quotations": [picked(each, "text", "status") for each in (result.quotations if result else ())],
    }
