"""`Library`: opens a store, and offers everything that can be done with it."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, Unpack, cast

from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM
from llama_index.core.schema import Document
from llama_index.core.tools import FunctionTool

from alexandria_li.answers.chat import AlexandriaChatEngine
from alexandria_li.answers.engine import AlexandriaQueryEngine
from alexandria_li.answers.essays import CheckReport, Gathered, OnSentences, gather, judge, read_draft
from alexandria_li.answers.prompts import History, turns_of
from alexandria_li.answers.result import RAGResult
from alexandria_li.answers.study_tools import StudyTools
from alexandria_li.answers.survey_table import Survey
from alexandria_li.answers.tools import Tools
from alexandria_li.arguments import listed, named
from alexandria_li.book import Span
from alexandria_li.codec import chapter_entry, node_fields
from alexandria_li.desk.desk import Desk
from alexandria_li.desk.tools import DeskTools
from alexandria_li.errors import UsageError
from alexandria_li.models.batch import Batch, OnEstimate
from alexandria_li.models.spending import Allowance, capped
from alexandria_li.models.usage import Usage
from alexandria_li.operations import catalog, embedding
from alexandria_li.operations.embedding import EmbedReport, OnEmbedding
from alexandria_li.operations.health import check_health
from alexandria_li.operations.ingest.builders import builder_for, configured_parser
from alexandria_li.operations.ingest.ingesting import Ingest
from alexandria_li.operations.ingest.jobs import Policy, recipe_of
from alexandria_li.operations.ingest.report import IngestReport, OnProgress
from alexandria_li.operations.ingest.sources import CalibreSelection, survey
from alexandria_li.operations.legacy.backups import Backups
from alexandria_li.operations.legacy.replacing import MIN_OVERLAP, Replacer
from alexandria_li.operations.migration.migrating import MigrationOptions, migrate
from alexandria_li.operations.migration.report import MigrationReport, OnMigrated
from alexandria_li.operations.migration.rollback import rollback
from alexandria_li.operations.references import named_work, reference
from alexandria_li.operations.removal import remove
from alexandria_li.operations.repair import Repair, RepairReport
from alexandria_li.operations.transfer import OnPoints, export_library, import_library
from alexandria_li.operations.watching import CalibreWatch
from alexandria_li.options import Scope, SearchOptions
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.pyramid.building import SummaryReport, summarize
from alexandria_li.pyramid.carrying import carried_over
from alexandria_li.quotes.concordance import Concordance, concordance
from alexandria_li.quotes.places import describe_place, find_near_quote, find_quote, place_of
from alexandria_li.retrieval.bounds import Bounds
from alexandria_li.retrieval.browsing import retrieve_context
from alexandria_li.retrieval.retriever import HierarchicalRetriever
from alexandria_li.retrieval.search import Searcher
from alexandria_li.retrieval.similar import passage_at, similar_passages
from alexandria_li.settings import DEFAULT_COLLECTION, AlexandriaSettings
from alexandria_li.stores.catalogue import catalogue_of
from alexandria_li.stores.embedder_checks import check_embedder, embedder_for
from alexandria_li.stores.in_calibre import calibre_folders, last_read, list_highlights
from alexandria_li.stores.lookup import find_book
from alexandria_li.stores.opening import as_library_store, open_store
from alexandria_li.stores.texts import fetch_node, fetch_summaries, list_chapters
from alexandria_li.types import (
    SURVEYED_BOOKS,
    BookEntry,
    ChapterEntry,
    EngineArguments,
    Filters,
    HealthReport,
    Highlight,
    LegacyBookEntry,
    MigratedBook,
    NodeFields,
    QuotePlace,
    RetrieverArguments,
    ScoredNode,
    SearchArguments,
    SimilarPassage,
    SummaryArguments,
    SurveyRow,
    TransferReport,
)

Paths = str | Path | Iterable[str | Path]


class Library:
    """A collection of books. Threads may share one, and processes may open the same one.

    Args:
        vector_store: One of our stores, a QdrantVectorStore or a QdrantClient. `Library.open` makes one.
        embed_model: Any LlamaIndex embedder, in place of the configured one.
        llm: Any LlamaIndex LLM, in place of the configured one.
        settings: In place of those from the environment.
    """

    def __init__(
        self,
        vector_store: Any,
        *,
        embed_model: BaseEmbedding | None = None,
        llm: LLM | None = None,
        settings: AlexandriaSettings | None = None,
    ) -> None:
        self.store = as_library_store(vector_store)
        self.settings = settings or AlexandriaSettings()
        self._given_embed_model, self._given_llm = embed_model, llm

    @classmethod
    def open(
        cls,
        location: str | Path | None = None,
        collection: str = DEFAULT_COLLECTION,
        *,
        embed_model: BaseEmbedding | None = None,
        llm: LLM | None = None,
        settings: AlexandriaSettings | None = None,
    ) -> Self:
        """The library at a location. The first ingest creates it.

        Args:
            location: A folder or a Qdrant URL. By default ALEXANDRIA_LIBRARY.
            collection: The collection there.
            embed_model: Any LlamaIndex embedder, in place of the configured one.
            llm: Any LlamaIndex LLM, in place of the configured one.
            settings: In place of those from the environment.
        """
        if settings is None:  # They must know that the caller chose this server, or it might get no key.
            settings = AlexandriaSettings(**{"alexandria_library": location} if "://" in str(location) else {})
        store = open_store(location or settings.alexandria_library, collection, settings)
        return cls(store, embed_model=embed_model, llm=llm, settings=settings)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Library({self.location!r})"

    @property
    def location(self) -> str:
        return self.store.location

    @property
    def exists(self) -> bool:
        return self.store.dimension is not None

    @cached_property
    def embed_model(self) -> BaseEmbedding:
        if self._given_embed_model is not None:
            return self._given_embed_model
        return embedder_for(self.store, self.settings.parent_embedding_model)

    @cached_property
    def llm(self) -> LLM | None:
        """The model that was given, else the one that the settings describe, else None."""
        return self._given_llm or self.load_llm()

    def load_llm(self, model: str | None = None, temperature: float | None = None) -> LLM | None:
        """Another model, or another temperature, on the configured server. None if there is no server."""
        if not self.settings.has_llm:
            return None
        from alexandria_li.models.llm import load_llm  # The client is slow to import.

        return load_llm(self.settings, model=model, temperature=temperature)

    def spending(self) -> AbstractContextManager[Allowance]:
        """The calls that are made inside it share one cap of ALEXANDRIA_MAX_COST, which its `consent_to` can raise."""
        return capped(self.settings.alexandria_max_cost)

    def _replacer(self) -> Replacer:
        return Replacer(self.store, Backups(self.settings.alexandria_migration_backups, self.store))

    # Adding and removing books

    def ingest(
        self,
        paths: Paths | Document | Iterable[str | Path | Document],
        *,
        domain: str | None = None,
        tag_domains: Mapping[str, str] | None = None,
        tags: Sequence[str] = (),
        authors: Sequence[str] = (),
        calibre_ids: Sequence[int] = (),
        prune: bool = False,
        prune_all: bool = False,
        force: bool = False,
        reread: bool = True,
        recut: bool = False,
        embed: bool = True,
        scheduler: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> IngestReport:
        """Add books, or bring stored ones up to date.

        Args:
            paths: Files, folders, Calibre libraries and LlamaIndex Documents. Each Document is one book.
            domain: The books' domain.
            tag_domains: The domain for the Calibre books that have a tag.
            tags: Of Calibre's books, only those with one of these tags.
            authors: Only those by one of these authors.
            calibre_ids: Only those with these ids.
            prune: Remove the books that have gone from these folders, but for those whose drive may only be away.
            prune_all: Remove those too. A named folder that gives no books still loses none.
            force: Build unchanged books again.
            reread: Whether to read again those that an older version read. They keep their summaries, and only
                passages that change are embedded.
            recut: Build again those that were cut under other settings.
            embed: With False, new books are searchable by keywords at once, and `embed` adds their vectors.
            scheduler: The address of a Dask cluster on which to build the books.
            on_progress: Is called with an `IngestProgress` as the work goes on.

        Returns:
            The books that were added, updated, unchanged and removed, and the files that could not be read.
        """
        found = survey(listed(paths), CalibreSelection(listed(tags), listed(authors), listed(calibre_ids)))
        parser = self.as_node_parser()
        check_embedder(catalogue_of(self.store), self.embed_model)
        policy = Policy(recipe_of(parser), domain, tag_domains or {}, force, reread, embed, recut)
        with closing(builder_for(scheduler, parser, self.settings, found.sources)) as builder:
            ingest = Ingest(self.store, builder, self._replacer(), self.embed_model, carried_over, on_progress)
            return ingest.run(found, policy, prune=prune, prune_all=prune_all)

    def embed(
        self, books: str | Iterable[str] | None = None, *, muvera: bool = False, on_progress: OnEmbedding | None = None
    ) -> EmbedReport:
        """Add the vectors that `ingest(embed=False)` left for later. Questions can go on, and it can be resumed.

        Args:
            books: Only these, by id or title. By default all, starting with those that have been asked about.
            muvera: Also store each passage's encoding for `late_interaction`, in embedded books too.
            on_progress: Is called with an `EmbedProgress` as the work goes on.

        Returns:
            The books that were embedded, and how many are left.
        """
        chosen = None if books is None else [find_book(self.store, named(book)) for book in listed(books)]
        return embedding.embed(self._replacer(), self.embed_model, chosen, on_progress, muvera=muvera)

    def watch_calibre(self) -> CalibreWatch:
        """What follows the Calibre libraries that books have come from. Call its `catch_up` now and then."""
        return CalibreWatch(self.store, self.ingest)

    def remove(self, book: str) -> BookEntry:
        """Remove the book with this id or whole title, and return its manifest entry. Its file is not touched."""
        return remove(self._replacer(), named(book))

    def summarize(
        self, book: str, *, llm: LLM | None = None, extractive: bool = False, **options: Unpack[SummaryArguments]
    ) -> SummaryReport:
        """Build a book's pyramid of summaries.

        Args:
            book: Its id, its title or words from its title.
            llm: The model that writes them, if not the library's. With none at all, they are extracts.
            extractive: Make extracts even if there is a model.
            **options: `dry_run` only estimates the cost, `abstracts` also has each section's abstract
                written, and `force` starts from nothing.

        Returns:
            The sizes of its levels, its apex, and what the calls cost. Above ALEXANDRIA_MAX_COST, it raises `LLMError`.
        """
        writer = None if extractive else llm or self.llm
        entry = find_book(self.store, named(book))
        if entry.awaits_vectors and not options.get("dry_run"):  # A summary's vector draws on its sections'.
            embedding.embed(self._replacer(), self.embed_model, [entry])
        with self.spending() as allowance:
            return summarize(self.store, entry, self.embed_model, writer, allowance, **options)

    # Moving and migrating

    def export_to(
        self, file: str | Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
    ) -> TransferReport:
        """Write every point, with its vectors, to one engine-neutral file.

        Args:
            file: The file to write.
            overwrite: Replace it if it exists.
            on_progress: Is told how many more points are done.

        Returns:
            The numbers of books, points and bytes, and the books that were left out.
        """
        return export_library(self.store, Path(file).expanduser(), overwrite=overwrite, on_progress=on_progress)

    def import_from(
        self, file: str | Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
    ) -> TransferReport:
        """Add the books of an export.

        Args:
            file: What `export_to` wrote.
            overwrite: Where the two differ, keep the newer, with the vectors and summaries of both.
            on_progress: Is told how many more points are done.

        Returns:
            The numbers of books and points.
        """

        def embedder(name: str) -> BaseEmbedding:
            return self._given_embed_model or embedder_for(self.store, name)

        return import_library(
            self._replacer(), embedder, Path(file).expanduser(), overwrite=overwrite, on_progress=on_progress
        )

    def migrate(
        self,
        sources: Paths | None = None,
        *,
        dry_run: bool = True,
        priority_books: Sequence[str] = (),
        domains: Sequence[str] = (),
        tags: Sequence[str] = (),
        order: str = "domain",
        use_counts: Mapping[str, float] | None = None,
        batch_size: int = 10,
        limit: int | None = None,
        min_overlap: float = MIN_OVERLAP,
        scheduler: str | None = None,
        on_progress: OnMigrated | None = None,
    ) -> MigrationReport:
        """Replace legacy chunks with trees that are built from their books' files.

        Args:
            sources: The folders and Calibre libraries that hold them. By default ALEXANDRIA_MIGRATION_SOURCES.
            dry_run: Only say what would be done.
            priority_books: Titles that go first.
            domains: Only the books in one of these domains.
            tags: Only those that have one of these tags in Calibre.
            order: The others go by "domain", "title" or "use".
            use_counts: For "use", a number for each title.
            batch_size: Books between two rounds of index upkeep.
            limit: Stop after this many books.
            min_overlap: The share of a book's legacy text that its file must hold.
            scheduler: The address of a Dask cluster on which to build the books.
            on_progress: Is called with the report so far, after each book.

        Returns:
            The books that were migrated, are pending, have no file, or failed.
        """
        options = MigrationOptions(
            dry_run=dry_run,
            priority_books=listed(priority_books),
            domains=listed(domains),
            tags=listed(tags),
            order=order,
            use_counts=use_counts or {},
            batch_size=batch_size,
            limit=limit,
            min_overlap=min_overlap,
            scheduler=scheduler,
        )
        if sources is None:
            sources = [each for each in self.settings.alexandria_migration_sources.split(os.pathsep) if each]
        return migrate(self.store, self.settings, listed(sources), options, lambda: self.embed_model, on_progress)

    def rollback(self, books: str | Iterable[str] | None, *, dry_run: bool = False) -> list[MigratedBook]:
        """Put back the legacy chunks of migrated books.

        Args:
            books: Whole titles or ids. None means all that were migrated.
            dry_run: Only say what would be done.

        Returns:
            Each book, with the number of its chunks.
        """
        return rollback(self.store, self._replacer().backups, None if books is None else listed(books), dry_run=dry_run)

    def migrated_ids(self) -> Iterator[tuple[str, list[str]]]:
        """Each migrated chunk's id, and the ids of the passages that hold its text, by how much of it."""
        return (pair for _, record in self._replacer().backups.records() for pair in record.ids.items())

    # Asking

    def search(
        self, question: str, *, history: History = (), llm: LLM | None = None, **options: Unpack[SearchArguments]
    ) -> RAGResult:
        """Find the best context for a question.

        Args:
            question: In the reader's own words.
            history: The conversation so far, as in `ask`.
            llm: For the options that need a model, if not the library's. No answer is written.
            **options: The mode, the budget, filters and stages.

        Returns:
            The context, with its citations and matches.
        """
        return self._engine_for_search(llm, options).search(question, history)

    async def asearch(
        self, question: str, *, history: History = (), llm: LLM | None = None, **options: Unpack[SearchArguments]
    ) -> RAGResult:
        """`search`, without blocking the event loop."""
        return await (await asyncio.to_thread(self._engine_for_search, llm, options)).asearch(question, history)

    def ask(
        self, question: str, *, history: History = (), llm: LLM | None = None, **options: Unpack[SearchArguments]
    ) -> RAGResult:
        """Search, and answer from what was found.

        Args:
            question: In the reader's own words.
            history: The conversation so far: `ChatMessage`s, or dicts of `role` and `content`.
            llm: The model that answers, if not the library's. With none at all, `answer` is None.
            **options: Those of `search`.

        Returns:
            The answer, its sources, and the verdicts on its quotations. If the model fails, `error` says why.
        """
        return self.as_query_engine(llm, **options).ask(question, history)

    async def aask(
        self, question: str, *, history: History = (), llm: LLM | None = None, **options: Unpack[SearchArguments]
    ) -> RAGResult:
        """`ask`, without blocking the event loop."""
        return await self.as_query_engine(llm, **options).aask(question, history)

    def quote(
        self, text: str, *, limit: int | None = 20, near: bool = False, history: History = (), **scope: Unpack[Filters]
    ) -> list[QuotePlace]:
        """Find where exact words occur, whatever their case and punctuation.

        Args:
            text: The words. An ellipsis stands for some that are left out.
            limit: The most places. None means all.
            near: If they occur nowhere, give the closest wordings, best first, with `exact` false.
            history: A conversation, as in `ask`, whose spoiler limit is to hold.
            **scope: Which books to search.

        Returns:
            The places by book and in reading order, each with its citation.
        """
        if near:
            return find_near_quote(self.store, self.embed_model, text, Scope(**scope), limit, self._bounds(history))
        return find_quote(self.store, lambda: self.embed_model, text, Scope(**scope), limit, self._bounds(history))

    def similar(
        self, node_id: str | QuotePlace, limit: int = 5, *, history: History = (), **scope: Unpack[Filters]
    ) -> list[SimilarPassage]:
        """Find where else the library says what a passage says.

        Args:
            node_id: The id of a passage, a section, a chapter or a summary, or a place.
            limit: The most passages.
            history: A conversation, as in `ask`, whose spoiler limit is to hold.
            **scope: Which books to search. Unless `book` is given, the node's own is left out.

        Returns:
            The passages nearest in meaning, best first, each with its `similarity` and its citation.
        """
        if isinstance(node_id, dict):
            if not node_id["parent_id"]:
                raise UsageError(f"{node_id['label']} has no chapters. Give the id of one of a search's results.")
            node_id = passage_at(fetch_node(self.store, node_id["parent_id"]), node_id["start"] or 0)
        return similar_passages(self.store, named(node_id), Scope(**scope), limit, self._bounds(history))

    def survey(
        self,
        question: str,
        books: int = SURVEYED_BOOKS,
        *,
        history: History = (),
        llm: LLM | None = None,
        dry_run: bool = False,
        on_row: Callable[[SurveyRow], None] | None = None,
        on_estimate: OnEstimate | None = None,
        **options: Unpack[SearchArguments],
    ) -> Survey:
        """Find which works treat a question, and what each says.

        Args:
            question: A question or a topic.
            books: The most rows.
            history: The conversation so far, as in `ask`.
            llm: The model that writes the stances and the closing answer, if not the library's.
            dry_run: Only find the rows, and the `estimate` of what those would cost.
            on_row: Is given each row as its stance arrives.
            on_estimate: Is given the estimate before any call. True agrees to it even above ALEXANDRIA_MAX_COST.
            **options: Those of `search`.

        Returns:
            A row for each work, best first. A call that fails costs its row the stance, and nothing else.
        """
        engine = self._engine(llm or self.llm, {**options, "survey_books": books})
        draft = replace(engine.draft(question, history), on_row=on_row, on_estimate=on_estimate)
        return Survey.of((draft if dry_run else engine.answer(draft)).result)

    async def asurvey(
        self,
        question: str,
        books: int = SURVEYED_BOOKS,
        *,
        history: History = (),
        llm: LLM | None = None,
        dry_run: bool = False,
        on_row: Callable[[SurveyRow], None] | None = None,
        on_estimate: OnEstimate | None = None,
        **options: Unpack[SearchArguments],
    ) -> Survey:
        """`survey`, without blocking the event loop."""
        engine = await asyncio.to_thread(lambda: self._engine(llm or self.llm, {**options, "survey_books": books}))
        draft = replace(await engine.adraft(question, history), on_row=on_row, on_estimate=on_estimate)
        return Survey.of((draft if dry_run else await engine.aanswer(draft)).result)

    def concordance(
        self, words: str, limit: int | None = 50, offset: int = 0, *, history: History = (), **scope: Unpack[Filters]
    ) -> Concordance:
        """Count every place where a word or a phrase stands, whatever its case, accents, hyphens and line breaks.

        Args:
            words: Whole words. One that ends in * takes any ending.
            limit: The most places to list. None means all. The counts are of all in any case.
            offset: How many places to pass over first.
            history: A conversation, as in `ask`, whose spoiler limit is to hold.
            **scope: Which books to search.

        Returns:
            The total, the counts by book and by chapter, and the places, each in its line.
        """
        return concordance(self.store, words, Scope(**scope), limit, offset, self._bounds(history))

    async def aconcordance(
        self, words: str, limit: int | None = 50, offset: int = 0, *, history: History = (), **scope: Unpack[Filters]
    ) -> Concordance:
        """`concordance`, without blocking the event loop."""
        return await asyncio.to_thread(lambda: self.concordance(words, limit, offset, history=history, **scope))

    def check(
        self,
        text: str | Path,
        *,
        history: History = (),
        llm: LLM | None = None,
        dry_run: bool = False,
        on_progress: OnSentences | None = None,
        on_estimate: OnEstimate | None = None,
        **scope: Unpack[Filters],
    ) -> CheckReport:
        """Check a draft's quotations and claims against the books.

        Args:
            text: The draft itself, or as a `Path` a file of any kind that Alexandria reads.
            history: A conversation, as in `ask`, whose spoiler limit is to hold.
            llm: The model that judges the claims, if not the library's. With none at all, they stay "unchecked".
            dry_run: Only find their passages, and the `estimate` of what judging them would cost.
            on_progress: Is told how many sentences have been looked up, and of how many.
            on_estimate: As in `survey`.
            **scope: Which books to search.

        Returns:
            Each quotation, found or corrected, and each claim with its passages and its status.
        """
        gathered = self._gathered(text, history, on_progress, scope)
        return cast(CheckReport, asyncio_run(judge(gathered, self._batch(llm, on_estimate), dry_run=dry_run)))

    async def acheck(
        self,
        text: str | Path,
        *,
        history: History = (),
        llm: LLM | None = None,
        dry_run: bool = False,
        on_progress: OnSentences | None = None,
        on_estimate: OnEstimate | None = None,
        **scope: Unpack[Filters],
    ) -> CheckReport:
        """`check`, without blocking the event loop."""
        gathered = await asyncio.to_thread(self._gathered, text, history, on_progress, scope)
        return await judge(gathered, await asyncio.to_thread(self._batch, llm, on_estimate), dry_run=dry_run)

    def desk(self, person: str = "") -> Desk:
        """The kept conversations and notes of the library's owner, or of one of the web app's logins."""
        return Desk(self.store, self.ask, person)

    def retrieve_context(self, node_id: str, query: str, token_budget: int = 2000) -> list[ScoredNode]:
        """Summaries and text from all levels under a book or a summary.

        Args:
            node_id: The id of a book or of a summary, or a book's title.
            query: What the text should bear on.
            token_budget: The most tokens in all.

        Returns:
            Payloads in reading order, each with its `score`.
        """
        matches = retrieve_context(self.store, self.embed_model, named(node_id), query, token_budget)
        return [
            cast(ScoredNode, {**node_fields(each.node), "score": each.score, "similarity": each.similarity})
            for each in matches
        ]

    # Looking inside

    def books(self, words: str = "", **scope: Unpack[Filters]) -> list[BookEntry]:
        """The manifest entries in scope, by title. `words` are looked for in titles, authors, series and tags."""
        return catalog.books(self.store, words, Scope(**scope))

    def legacy_books(self, words: str = "", **scope: Unpack[Filters]) -> list[LegacyBookEntry]:
        """The same for books that are stored as legacy chunks: each one's title, author, domain and their number."""
        return catalog.legacy_books(self.store, words, Scope(**scope))

    def book(self, book: str) -> BookEntry:
        """The manifest entry of the one book with this id, this title or these words in its title."""
        return catalog.described(catalogue_of(self.store), [find_book(self.store, named(book))])[0]

    def chapters(self, book: str) -> list[ChapterEntry]:
        """A book's chapters in reading order, without their text."""
        return [chapter_entry(each) for each in list_chapters(self.store, find_book(self.store, named(book)).book)]

    def summaries(self, book: str) -> list[NodeFields]:
        """A book's pyramid, if it has one: the apex, then each lower level in reading order."""
        return [node_fields(each) for each in fetch_summaries(self.store, find_book(self.store, named(book)).book)]

    def reference(self, book: str, style: str = "apa") -> str:
        """The bibliography entry of a book or of a volume's work, in the style "apa", "mla", "chicago" or "bibtex"."""
        return reference(named_work(self.store, named(book)), style)

    def highlights(self, book: str | None = None, *, words: str = "") -> list[Highlight]:
        """The user's highlights, as Calibre has them now.

        Args:
            book: Only those in this book.
            words: Only those whose text, note or label holds all of these.

        Returns:
            The highlights by book and in reading order, each with its note and a link to Calibre's viewer.
        """
        books = catalogue_of(self.store).entries.values() if book is None else [find_book(self.store, named(book))]
        return list_highlights(calibre_folders(sorted(books, key=lambda each: each.book.title.casefold())), words)

    def reading_place(self, book: str) -> QuotePlace | None:
        """The words at which Calibre's viewer last stood in a book's EPUB, or None. `up_to` takes it."""
        found = last_read(self.store, find_book(self.store, named(book)))
        return found and describe_place(*found)

    def place(self, node_id: str, start: int = 0, end: int | None = None) -> QuotePlace:
        """A node, or a range of its text, as a place with its citation and its link."""
        return place_of(self.store, named(node_id), None if end is None else Span(start, end))

    def node(self, node_id: str) -> NodeFields:
        """The payload of the node with this id. A chapter or a section comes with its `full_text`."""
        return node_fields(fetch_node(self.store, named(node_id)))

    def values(self, field: str) -> list[str]:
        """The values that a filter, such as `author` or `tag`, can take."""
        return catalog.values(self.store, field)

    def health(self, *, deep: bool = False) -> HealthReport:
        """Whether every passage has its chapter and every book all of its passages, with counts and sizes.

        Args:
            deep: Also check every byte, point and vector.

        Returns:
            The counts, and the books that are incomplete. Damaged files raise a `StoreError`.
        """
        return check_health(self.store, deep=deep)

    def repair(self, export: str | Path | None = None) -> RepairReport:
        """Mend a damaged library and its desk, restore the books that are lost, and add any missing keywords.

        Args:
            export: A file of `export_to`, from which to take what is lost, besides the books' own files.

        Returns:
            What was wrong, the books that were restored, those that could not be, and where the damaged files are.
        """
        file = Path(export).expanduser() if export else None
        return Repair(self.store, lambda: self.embed_model, partial(self.ingest, force=True), file).run()

    # As LlamaIndex components

    def as_node_parser(self) -> HierarchyNodeParser:
        """The parser that `ingest` uses."""
        return configured_parser(self.settings, self.embed_model)

    def as_retriever(self, **options: Unpack[RetrieverArguments]) -> HierarchicalRetriever:
        """A retriever of this library's passages, with these filters and options."""
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        return HierarchicalRetriever(self.store, self.embed_model, **given)

    def as_query_engine(self, llm: LLM | None = None, **options: Unpack[EngineArguments]) -> AlexandriaQueryEngine:
        """An engine that does what `ask` does, with this model or else the library's."""
        return self._engine(llm or self.llm, options)

    def as_chat_engine(
        self, llm: LLM | None = None, *, chat_history: History = (), **options: Unpack[EngineArguments]
    ) -> AlexandriaChatEngine:
        """The query engine with a memory, which starts as `chat_history`."""
        return AlexandriaChatEngine(self.as_query_engine(llm, **options), chat_history)

    def as_tools(self, **scope: Unpack[Filters]) -> list[FunctionTool]:
        """Tools with which an agent can search and read these books. They are those of the MCP server."""

        def searcher() -> Searcher:  # It may load the embedder, which listing books does not need.
            return Searcher(self.store, self.embed_model, parent_max_tokens=self.settings.hierarchy_parent_max_tokens)

        options = SearchOptions.resolve(self.settings, **scope)
        desk_tools = DeskTools(self.store, lambda: self.embed_model, self.desk(), options).all()
        return [
            *Tools(self.store, searcher, options).all(),
            *StudyTools(self.store, searcher, options).all(),
            *desk_tools,
        ]

    def _bounds(self, history: History) -> Bounds:
        return Searcher(self.store, self.embed_model).bounds_after(turns) if (turns := turns_of(history)) else ()

    def _gathered(
        self, draft: str | Path, history: History, on_progress: OnSentences | None, scope: Filters
    ) -> Gathered:
        text, searcher = read_draft(draft), Searcher(self.store, self.embed_model, bounds=self._bounds(history))
        return gather(searcher, Scope(**scope), text, on_progress)

    def _batch(self, llm: LLM | None, on_estimate: OnEstimate | None) -> Batch | None:
        llm = llm or self.llm
        return Batch(llm, self.settings.alexandria_max_cost, Usage(), on_estimate) if llm else None

    def _engine_for_search(self, llm: LLM | None, options: Mapping[str, Any]) -> AlexandriaQueryEngine:
        """The library's model is loaded only if the search itself will call it."""
        engine = self._engine(llm, options)
        engine.llm = llm or (self.llm if engine.options.needs_llm else None)
        return engine

    def _engine(self, llm: LLM | None, options: Mapping[str, Any]) -> AlexandriaQueryEngine:
        return AlexandriaQueryEngine(self.store, self.embed_model, llm, **{"settings": self.settings, **options})
