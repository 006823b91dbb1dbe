"""`Desk`: one person's conversations and notes."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import asdict, replace
from typing import Any, Unpack

from llama_index.core.llms import LLM

from alexandria_li.answers.checks import check_answer
from alexandria_li.answers.result import RAGResult
from alexandria_li.book import Span
from alexandria_li.desk.locators import verse_at
from alexandria_li.desk.markdown import conversation_markdown, notes_markdown
from alexandria_li.desk.records import Conversation, Deleted, Excerpt, Note, Turn, history, new_id
from alexandria_li.errors import AlexandriaError, UsageError
from alexandria_li.limits import MAX_QUESTION_CHARACTERS
from alexandria_li.nodes import Chapter
from alexandria_li.notices import Notice
from alexandria_li.operations.references import stored_work, work_of
from alexandria_li.options import check_question
from alexandria_li.parsers.chapters import FALLBACK
from alexandria_li.quotes.places import describe_place, place_of
from alexandria_li.retrieval.bounds import Bounds
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.desk_file import DeskFile
from alexandria_li.stores.texts import fetch_chapters
from alexandria_li.text.names import holds_words
from alexandria_li.types import Citation, QuotePlace, SearchArguments, SurveyRow

_TITLE_CHARACTERS = 120
_LIFTING = "Spoilers are fine."
_CONVERSATIONS = """
    SELECT id, title, updated_at, (SELECT count(*) FROM turns WHERE conversation_id = conversations.id) AS turn_count
    FROM conversations WHERE person = ?"""
_OUR_SECTION = re.compile(r"Section \d+")  # In a book with no chapters. No other copy of it has that number.
_OPEN_QUOTATION = re.compile(r'(?:[“„«「]|(?<![^\s(*_])")[^"“”«»」\n]*\Z')


class NotOnDeskError(AlexandriaError, LookupError):
    """There is no conversation or note with that id, or it is another person's."""


class Desk:
    """Conversations and notes, kept beside a library. `Library.desk` gives one."""

    def __init__(self, store: PointStore, ask: Callable[..., RAGResult], person: str) -> None:
        self._store, self._ask, self._person = store, ask, _storable(person).casefold()
        self._file = DeskFile.of(store)

    # Conversations

    def ask(
        self,
        question: str,
        conversation: str | None = None,
        *,
        llm: LLM | None = None,
        **options: Unpack[SearchArguments],
    ) -> Turn:
        """Ask the library, and keep the question, its answer and its sources.

        Args:
            question: In the reader's own words.
            conversation: The id of the one that it follows up. By default it starts a new one.
            llm: The model that answers, if not the library's.
            **options: Those of `Library.ask`.

        Returns:
            The turn, with its `result` and its `conversation_id`.
        """
        result = self._ask(question, history=self.history(conversation, question), llm=llm, **options)
        return self.record(question, result, conversation)

    def history(self, conversation: str | None, question: str = "") -> list[dict[str, Any]]:
        """The `history` with which an engine takes a question as the conversation's next, or `quote` its limit."""
        return list(history(self.turns(conversation), question)) if conversation else []

    def record(self, question: str, result: RAGResult, conversation: str | None = None) -> Turn:
        """Keep a result that was got elsewhere as a turn, and return that."""
        turn = Turn(question, state="finished", answer=result.answer or "", error=result.error, result=result)
        return self.add(turn, conversation)

    def add(self, turn: Turn, conversation: str | None = None) -> Turn:
        """Put a turn, finished or not, at the end of a conversation or in a new one, and return it."""
        turn.question = check_question(turn.question)
        turn.conversation_id = self.conversation(conversation).id if conversation else new_id()
        opening = {"id": turn.conversation_id, "person": self._person, "title": _title(turn.question)}
        with self._file.changing() as change:
            earlier = change.get("conversations", turn.conversation_id)
            change.put("conversations", (earlier or opening) | {"updated_at": turn.asked_at}, is_edit=not earlier)
            change.put("turns", vars(turn) | {"answer": _storable(turn.answer), "details": asdict(turn)})
        return turn

    def save(self, turn: Turn, bounds: Bounds = ()) -> None:
        """Keep what has come of a turn since it was added. An answer that broke off is checked as far as it came."""
        if turn.state != "unfinished" and turn.answer and turn.result and turn.result.answer is None:
            # Half a quotation can have no verdict, and must not be left to look as if it were sound.
            turn.answer = turn.result.answer = f"{_OPEN_QUOTATION.sub('', turn.answer).rstrip()} …"
            check_answer(turn.result, self._store, bounds)
        with self._file.changing() as change:
            change.update("turns", turn.id, answer=_storable(turn.answer), details=asdict(turn))

    def conversations(self, words: str = "") -> list[Conversation]:
        """The conversations whose title, questions and answers hold all of the words, the latest first."""
        found = [Conversation(**row) for row in self._select(f"{_CONVERSATIONS} ORDER BY updated_at DESC")]
        if not words.strip():
            return found
        said = self._select(
            "SELECT conversation_id, group_concat(question || ' ' || answer, ' ') AS text FROM turns "
            "JOIN conversations ON conversations.id = conversation_id WHERE person = ? GROUP BY conversation_id"
        )
        texts = {row["conversation_id"]: row["text"] for row in said}
        return [each for each in found if holds_words(words, each.title, texts.get(each.id, ""))]

    def conversation(self, conversation: str) -> Conversation:
        """The conversation with this id."""
        for row in self._select(f"{_CONVERSATIONS} AND id = ?", conversation):
            return Conversation(**row)
        raise NotOnDeskError(f"There is no conversation {conversation!r}. It may have been deleted.")

    def turns(self, conversation: str) -> list[Turn]:
        """A conversation's turns, in order."""
        query = "SELECT details FROM turns WHERE conversation_id = ? ORDER BY asked_at"
        return [Turn.from_dict(row["details"]) for row in self._file.select(query, self.conversation(conversation).id)]

    def rename(self, conversation: str, title: str) -> None:
        if not title.strip():
            raise UsageError("The title is empty. Give the conversation a name.")
        found = self.conversation(conversation)
        with self._file.changing() as change:
            change.update("conversations", found.id, title=_title(title))

    def delete(self, conversation: str) -> Deleted:
        """Delete a conversation. Notes that were taken from it stay."""
        found = self.conversation(conversation)
        with self._file.changing() as change:
            rows = [
                *change.delete("conversations", "id", found.id),
                *change.delete("turns", "conversation_id", found.id),
            ]
        return Deleted(found.title, rows)

    def restore(self, deleted: Deleted) -> None:
        """Undo the deletion of a conversation or a note."""
        with self._file.changing() as change:
            for table, row in deleted.rows:
                change.put(table, row)

    def lift_limits(self, conversation: str) -> Turn:
        """Add a turn that lifts every spoiler limit of a conversation."""
        results = [each.result for each in self.turns(conversation) if each.result and each.result.conversation]
        lifted: dict[str, Any] = {"bookmarks": [], "limit": None, "is_waiting": False, "is_unanswered": False}
        result = RAGResult(_LIFTING, conversation=(results[-1].conversation if results else {}) | lifted)
        result.warn(Notice("limit_changed", "The spoiler limit is lifted."))
        return self.record(_LIFTING, result, conversation)

    def conversation_markdown(self, conversation: str, style: str = "apa") -> str:
        """A conversation as a Markdown document, with its verdicts, and its sources cited in a style."""
        turns = self.turns(conversation)
        sources = ((turn.id, each) for turn in turns if turn.result for each in turn.result.citations)
        excerpts = {(turn, each["number"]): self._excerpt(each) for turn, each in sources if each["book_title"]}
        return conversation_markdown(self.conversation(conversation).title, turns, excerpts, style)

    # Notes

    def keep(self, what: Turn | RAGResult | Citation | QuotePlace | str, remark: str = "") -> Note:
        """Keep an answer, a survey or a passage as a note.

        Args:
            what: A turn, a result, one of its `citations`, a place that `Library.quote` found, or a passage's id.
            remark: The reader's own words on it.

        Returns:
            The note. What is kept a second time is the same note, which gains the remark.
        """
        if isinstance(what, str):
            what = place_of(self._store, what)
        if isinstance(what, RAGResult):
            what = Turn(what.query, answer=what.answer or "", result=what)
        if not isinstance(what, Turn):
            note = Note([replace(self._excerpt(what), number=None)], _remark(remark))
        elif (result := what.result) and (what.answer or result.rows):
            rows: list[SurveyRow] = [row | {"citations": row["citations"][:1]} for row in result.rows]
            sources = {each["number"]: each for each in (*(row["citations"][0] for row in rows), *result.cited)}
            cited = [
                *(self._excerpt(sources[number]) for number in sorted(sources)),
                *self._also_quoted(result, sources),
            ]
            checks = result.quotations, result.invalid_citations
            note = Note(cited, _remark(remark), what.question, what.answer, *checks, rows=rows)
        else:
            raise UsageError("That question has no written answer to keep. Keep one of its passages.")
        if twin := next((each for each in self.notes() if each.kept == note.kept), None):
            return self.edit_note(twin.id, "\n\n".join(dict.fromkeys(filter(None, [twin.remark, note.remark]))))
        return self._stored(note)

    def notes(self, words: str = "") -> list[Note]:
        """The notes that hold all of the words, in the order in which they were kept."""
        rows = self._select("SELECT details FROM notes WHERE person = ? ORDER BY kept_at")
        notes = (Note.from_dict(row["details"]) for row in rows)
        return [note for note in notes if holds_words(words, *note.texts)]

    def note(self, note: str) -> Note:
        """The note with this id."""
        for row in self._select("SELECT details FROM notes WHERE person = ? AND id = ?", note):
            return Note.from_dict(row["details"])
        raise NotOnDeskError(f"There is no note {note!r}. It may have been deleted.")

    def edit_note(self, note: str, remark: str) -> Note:
        """Give a note another remark, and return it."""
        return self._stored(replace(self.note(note), remark=_remark(remark)))

    def delete_note(self, note: str) -> Deleted:
        found = self.note(note)
        with self._file.changing() as change:
            return Deleted(found.title, change.delete("notes", "id", found.id))

    def notes_markdown(self, style: str = "apa", words: str = "") -> str:
        """The notes as a Markdown document, with a bibliography in a style that `Library.reference` knows."""
        return notes_markdown(self.notes(words), style)

    def _stored(self, note: Note) -> Note:
        with self._file.changing() as change:
            change.put("notes", vars(note) | {"person": self._person, "details": note.to_dict()})
        return note

    def _also_quoted(self, result: RAGResult, cited: Container[int]) -> Iterator[Excerpt]:
        """Where the answer's quotations stand that are in none of the sources that it cites."""
        for check in (each for each in result.quotations if each["label"] and each["citation"] not in cited):
            chapter = self._chapter(check["parent_id"])
            if chapter and check["start"] is not None and check["end"] is not None:
                place = describe_place(chapter, Span(check["start"], check["end"]))
                yield replace(self._excerpt(place), text=check["text"])
            elif entry := manifest.entry_of(self._store, check["book_id"] or ""):
                where = check["parent_id"], check["start"], check["end"]
                yield Excerpt(check["text"], check["label"] or "", stored_work(entry), None, None, *where)
            elif source := next((each for each in result.citations if each["number"] == check["citation"]), None):
                yield self._excerpt(source)

    def _excerpt(self, place: Citation | QuotePlace) -> Excerpt:
        known: dict[str, Any] = dict(place)
        entry = manifest.entry_of(self._store, place["book_id"]) if place["book_id"] else None
        book = stored_work(entry) if entry else work_of(place["book_title"], place["author"], known.get("metadata", {}))
        where = {key: known.get(key) for key in ("number", "link", "parent_id", "start", "end")}
        is_cut_by_us = entry and entry.detection_method in (FALLBACK, "calibre")
        headings = [each for each in place["breadcrumbs"] if not (is_cut_by_us and _OUR_SECTION.fullmatch(each))]
        chapter = self._chapter(place["parent_id"])
        verse = chapter and verse_at(chapter.text, place["start"] or 0)
        return Excerpt(
            place["text"].strip(),
            place["label"],
            book.part(known.get("work")),
            **where,
            place="" if place["page"] is None else f"p. {place['page']}",
            headings=[*headings, verse] if verse else headings,
        )

    def _chapter(self, chapter_id: str | None) -> Chapter | None:
        """The chapter with its text, unless its book has gone or changed."""
        found = fetch_chapters(self._store, [chapter_id]).get(chapter_id) if chapter_id else None
        return found if isinstance(found, Chapter) else None

    def _select(self, query: str, *values: str) -> list[dict[str, Any]]:
        """The rows of a query whose first value is the person."""
        return self._file.select(query, self._person, *map(_storable, values))


def _storable(text: str) -> str:
    return text.strip().encode(errors="replace").decode()


def _title(text: str) -> str:
    line = " ".join(_storable(text).split())
    return line if len(line) <= _TITLE_CHARACTERS else f"{line[: _TITLE_CHARACTERS - 1]}…"


def _remark(text: str) -> str:
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The remark has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    return _storable(text)
