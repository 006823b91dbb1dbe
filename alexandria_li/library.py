"""`Library`: opens a store and composes the LlamaIndex components around it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.llms import LLM

from alexandria_li.answers.chat import AlexandriaChatEngine
from alexandria_li.answers.engine import AlexandriaQueryEngine
from alexandria_li.answers.prompts import History
from alexandria_li.answers.quotes import find_quote
from alexandria_li.answers.result import RAGResult
from alexandria_li.answers.searching import calls_llm
from alexandria_li.arguments import listed, named
from alexandria_li.models.embedders import load_embedder
from alexandria_li.nodes import Payload
from alexandria_li.operations import catalog
from alexandria_li.operations.health import check_health
from alexandria_li.operations.ingest.report import IngestReport, OnProgress
from alexandria_li.operations.ingest.sources import CalibreSelection
from alexandria_li.operations.migration.options import MigrationOptions
from alexandria_li.operations.migration.report import MigrationReport, OnMigrated
from alexandria_li.operations.removal import remove
from alexandria_li.operations.transfer import OnPoints, export_library, import_library
from alexandria_li.operations.workshop import Workshop
from alexandria_li.options import Scope
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.pyramid.browsing import retrieve_context, summaries_of
from alexandria_li.pyramid.building import SummaryReport, summarize
from alexandria_li.retrieval.retriever import HierarchicalRetriever
from alexandria_li.settings import DEFAULT_COLLECTION, AlexandriaSettings
from alexandria_li.stores.header import check_model, read_header
from alexandria_li.stores.names import find_book
from alexandria_li.stores.opening import as_library_store, open_store
from alexandria_li.stores.texts import list_chapters

Paths = str | Path | Iterable[str | Path]


class Library:
    """A collection of books. Threads may share one, and processes may open the same one."""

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
        """`location` is a folder or a Qdrant URL, by default the configured one. The first ingest creates it."""
        settings = settings or AlexandriaSettings()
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
        name = self.settings.parent_embedding_model
        check_model(self.store, read_header(self.store), name)  # Before a download that would be in vain.
        return load_embedder(name)

    @cached_property
    def llm(self) -> LLM | None:
        """The model that was given, else the one that the settings describe, else None."""
        return self._given_llm or self.load_llm()

    def load_llm(self, model: str | None = None, temperature: float | None = None) -> LLM | None:
        """Another model, or another temperature, on the configured server."""
        if not self.settings.has_llm:
            return None
        from alexandria_li.models.llm import load_llm  # The client is slow to import.

        return load_llm(self.settings, model=model, temperature=temperature)

    @property
    def _workshop(self) -> Workshop:
        return Workshop(self.store, self.settings, lambda: self.embed_model)

    # Adding and removing books

    def ingest(
        self,
        paths: Paths,
        *,
        domain: str | None = None,
        tag_domains: Mapping[str, str] | None = None,
        tags: Sequence[str] = (),
        authors: Sequence[str] = (),
        calibre_ids: Sequence[int] = (),
        prune: bool = False,
        force: bool = False,
        scheduler: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> IngestReport:
        """Add or update the books in these files, folders and Calibre libraries.

        `tags`, `authors` and `calibre_ids` select Calibre books, and `tag_domains` gives those with a tag
        its domain. `prune` removes books that have gone from these folders. `force` rebuilds unchanged ones.
        `scheduler` is the address of a Dask cluster on which to build the books.
        """
        selection = CalibreSelection(listed(tags), listed(authors), listed(calibre_ids))
        return self._workshop.ingest(
            listed(paths), selection, domain, tag_domains, scheduler, on_progress, prune=prune, force=force
        )

    def remove(self, book: str) -> Payload:
        """Remove the book with this id or whole title, and return its manifest entry."""
        return remove(self.store, named(book))

    def summarize(
        self, book: str, *, llm: LLM | None = None, extractive: bool = False, **options: Any
    ) -> SummaryReport:
        """Build the book's pyramid: written by the language model if there is one, and otherwise extracted."""
        writer = None if extractive else llm or self.llm
        return summarize(self.store, self.book(book), self.embed_model, writer, **options)

    # Moving and migrating

    def export_to(
        self, file: str | Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
    ) -> dict[str, Any]:
        """Write every point, with its vectors, to one engine-neutral file."""
        return export_library(self.store, Path(file).expanduser(), overwrite=overwrite, on_progress=on_progress)

    def import_from(
        self, file: str | Path, *, overwrite: bool = False, on_progress: OnPoints | None = None
    ) -> dict[str, Any]:
        """Add an export's books. One that the library has in another version needs `overwrite`."""
        return import_library(self.store, Path(file).expanduser(), overwrite=overwrite, on_progress=on_progress)

    def migrate(
        self,
        sources: Paths | None = None,
        *,
        dry_run: bool = True,
        priority_books: Sequence[str] = (),
        order: str = "domain",
        use_counts: Mapping[str, float] | None = None,
        batch_size: int = 10,
        limit: int | None = None,
        min_overlap: float = 0.6,
        scheduler: str | None = None,
        on_progress: OnMigrated | None = None,
    ) -> MigrationReport:
        """Replace legacy chunks with trees, built from the files in these folders and Calibre libraries.

        `priority_books` go first, and the others by "domain", "title" or "use", which takes `use_counts`
        by title. A file must hold the share `min_overlap` of a book's legacy text.
        """
        options = MigrationOptions(
            dry_run=dry_run,
            priority_books=listed(priority_books),
            order=order,
            use_counts=use_counts or {},
            batch_size=batch_size,
            limit=limit,
            min_overlap=min_overlap,
        )
        return self._workshop.migrate(None if sources is None else listed(sources), options, scheduler, on_progress)

    def rollback(self, books: str | Iterable[str] | None, *, dry_run: bool = False) -> list[Payload]:
        """Put back the legacy chunks of the migrated books with these titles or ids, or with None, of all."""
        return self._workshop.rollback(None if books is None else listed(books), dry_run=dry_run)

    def migrated_ids(self) -> Iterator[tuple[str, list[str]]]:
        """Each migrated chunk's id, and the ids of the passages that hold its text, by how much of it."""
        return self._workshop.migrated_ids()

    # Asking

    def search(self, question: str, *, llm: LLM | None = None, **options: Any) -> RAGResult:
        """The best context for the question. docs/python.md lists the options."""
        return self._engine(llm or (self.llm if calls_llm(options) else None), options).search(question)

    def ask(self, question: str, *, history: History = (), **options: Any) -> RAGResult:
        """`search`, and an answer if there is a language model."""
        return self.as_query_engine(**options).ask(question, history)

    async def aask(self, question: str, *, history: History = (), **options: Any) -> RAGResult:
        return await self.as_query_engine(**options).aask(question, history)

    def quote(self, text: str, *, limit: int | None = 20, **scope: Any) -> list[Payload]:
        """The places where these exact words occur, each with its citation."""
        return find_quote(self.store, text, Scope(**scope), limit)

    def retrieve_context(self, node_id: str, query: str, token_budget: int = 2000) -> list[Payload]:
        """Summaries and text from all levels under a book or a summary, in reading order."""
        return retrieve_context(self.store, self.embed_model, named(node_id), query, token_budget)

    # Looking inside

    def books(self) -> list[Payload]:
        """The manifest entries, and a like description of each book that a pipeline stored, by title."""
        return catalog.books(self.store)

    def legacy_books(self) -> list[Payload]:
        """The `book_title` and the number of `legacy_chunks` of each book that is stored as those."""
        return catalog.legacy_books(self.store)

    def book(self, book: str) -> Payload:
        """The manifest entry of the one book with this id, this title or these words in its title."""
        return find_book(self.store, named(book))

    def chapters(self, book: str) -> list[Payload]:
        """A stored book's chapters in reading order, without their text."""
        return list_chapters(self.store, self.book(book)["book_id"])

    def summaries(self, book: str) -> list[Payload]:
        """The book's pyramid, if it has one: the apex, then each lower level in reading order."""
        return summaries_of(self.store, self.book(book)["book_id"])

    def node(self, node_id: str) -> Payload:
        """The payload of any node. A chapter or a section comes with its `full_text`."""
        return catalog.node(self.store, named(node_id))

    def values(self, field: str) -> list[str]:
        """The values that a filter can take, such as `author` or `tag`."""
        return catalog.values(self.store, field)

    def health(self) -> dict[str, Any]:
        return check_health(self.store)

    # As LlamaIndex components

    def as_node_parser(self) -> HierarchyNodeParser:
        return self._workshop.node_parser()

    def as_retriever(self, **options: Any) -> HierarchicalRetriever:
        return HierarchicalRetriever(self.store, self.embed_model, **options)

    def as_query_engine(self, llm: LLM | None = None, **options: Any) -> AlexandriaQueryEngine:
        return self._engine(llm or self.llm, options)

    def as_chat_engine(
        self, llm: LLM | None = None, *, chat_history: History = (), **options: Any
    ) -> AlexandriaChatEngine:
        return AlexandriaChatEngine(self.as_query_engine(llm, **options), chat_history)

    def _engine(self, llm: LLM | None, options: Mapping[str, Any]) -> AlexandriaQueryEngine:
        return AlexandriaQueryEngine(self.store, self.embed_model, llm, **{"settings": self.settings, **options})
