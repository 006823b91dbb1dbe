"""The function API, for programs written against Alexandria's earlier calls."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from alexandria_li.answers.result import RAGResult
from alexandria_li.arguments import listed, named
from alexandria_li.codec import decode, node_fields
from alexandria_li.errors import ModelError, StoreError
from alexandria_li.library import Library, Paths
from alexandria_li.nodes import Node
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.budget import Budget, assemble
from alexandria_li.retrieval.matches import Match
from alexandria_li.retrieval.runs import chapter_maps, located
from alexandria_li.retrieval.search import empty_library
from alexandria_li.settings import (
    DEFAULT_COLLECTION,
    DEFAULT_MAX_CONTEXT_TOKENS,
    DEFAULT_SIBLING_WINDOW,
    AlexandriaSettings,
)
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.texts import fetch_chapters, fetch_siblings
from alexandria_li.types import HealthReport, NodeFields, ScoredNode, SearchArguments

NO_LLM = "No language model is set up. Set OPENROUTER_API_KEY, or ALEXANDRIA_LLM_BASE_URL for a local server."

_open_libraries: dict[tuple[str | None, str, Path], Library] = {}


def perform_rag_query(
    query: str,
    collection_name: str = DEFAULT_COLLECTION,
    limit: int | None = 5,
    domain_filter: str | None = None,
    threshold: float = 0.5,
    context_mode: str | None = "contextual",
    include_parent_text: bool = True,
    sibling_window: int | None = DEFAULT_SIBLING_WINDOW,
    max_context_tokens: int | None = DEFAULT_MAX_CONTEXT_TOKENS,
    enable_reranking: bool = False,
    rerank_model: str | None = None,
    generate_llm_answer: bool = False,
    answer_model: str | None = None,
    openrouter_api_key: str | None = None,
    host: str | None = None,
    port: int = 6333,
    fetch_multiplier: int = 3,
    temperature: float = 0.7,
) -> RAGResult:
    """Search the configured library or a Qdrant server, and answer if asked to.

    Args:
        query: The question.
        collection_name: The collection to search.
        limit: The most matches. None lets them fill their share of the budget.
        domain_filter: Only books in this domain.
        threshold: The least score of a match.
        context_mode: "precise", "contextual" or "comprehensive". None follows the settings.
        include_parent_text: False leaves chapters' text out of the results.
        sibling_window: Passages either side of the top matches, in comprehensive mode.
        max_context_tokens: The ceiling on the context.
        enable_reranking: Have a language model order the matches.
        rerank_model: That model, if not the configured one.
        generate_llm_answer: Have a language model answer.
        answer_model: That model, if not the configured one.
        openrouter_api_key: In place of OPENROUTER_API_KEY.
        host: A Qdrant server. None means the configured library.
        port: Its port.
        fetch_multiplier: With reranking, this many times `limit` matches are reranked.
        temperature: Of the answer.

    Returns:
        The result. If the store or a model fails, its `error` says why.
    """
    settings = AlexandriaSettings(openrouter_api_key=openrouter_api_key) if openrouter_api_key else AlexandriaSettings()
    options: SearchArguments = {
        "limit": limit,
        "domain": domain_filter,
        "threshold": threshold,
        "context_mode": context_mode,
        "include_parent_text": include_parent_text,
        "sibling_window": sibling_window,
        "max_context_tokens": max_context_tokens,
        "enable_reranking": enable_reranking,
        "rerank_model": rerank_model,
        "fetch_multiplier": fetch_multiplier,
    }
    mode = SearchOptions.resolve(settings, **options).context_mode
    try:
        library = _kept_open(_server_url(host, port), collection_name, settings)
        llm = library.load_llm(answer_model, temperature) if generate_llm_answer else None
        result = library.ask(query, llm=llm, **options) if llm else library.search(query, **options)
    except (StoreError, ModelError) as error:
        return RAGResult(query, error=str(error), context_mode=mode)
    if generate_llm_answer and llm is None and result.results:
        result.error = NO_LLM
    return result


def fetch_parent_chunks(child_ids: Iterable[str], collection_name: str, client: Any) -> dict[str, NodeFields]:
    """The chapters of some passages.

    Args:
        child_ids: The passages' ids.
        collection_name: Their collection. A `Library` brings its own.
        client: A `QdrantClient` or a `Library`.

    Returns:
        Each chapter's payload, with its `full_text`, by its id.
    """
    store = _library(client, collection_name).store
    children = store.nodes([named(each) for each in listed(child_ids)]).values()
    parent_ids = filter(None, (Match(child, 0, 0).chapter_id for child in children))
    return {key: node_fields(chapter) for key, chapter in fetch_chapters(store, parent_ids).items()}


def fetch_sibling_chunks(
    parent_id: str | None, center_sequence: int, window: int, collection_name: str, client: Any
) -> list[NodeFields]:
    """The passages around one passage.

    Args:
        parent_id: Its chapter's id. A legacy chunk has none, and no siblings.
        center_sequence: Its `sequence_index`.
        window: How many to take on either side.
        collection_name: Its collection. A `Library` brings its own.
        client: A `QdrantClient` or a `Library`.

    Returns:
        Their payloads in reading order, without the centre itself.
    """
    if not parent_id:
        return []
    store = _library(client, collection_name).store
    return [node_fields(each) for each in fetch_siblings(store, named(parent_id), center_sequence, window)]


def assemble_hierarchical_context(
    children: Sequence[Mapping[str, Any]],
    parents: Mapping[str, Mapping[str, Any]],
    siblings: Mapping[str, Sequence[Mapping[str, Any]]],
    max_tokens: int,
    mode: str,
) -> tuple[str, int]:
    """Put a context together from payloads alone.

    Args:
        children: The matches, best first.
        parents: Their chapters, by id.
        siblings: The passages around a match, by its id.
        max_tokens: The ceiling on the context.
        mode: "precise", "contextual" or "comprehensive".

    Returns:
        The context and its token count.
    """
    options = SearchOptions(context_mode=mode, max_context_tokens=max_tokens)
    given = {} if options.context_mode == "precise" else parents or {}
    chapters = {key: decode(key, payload) for key, payload in given.items()}

    def placed(payload: Mapping[str, Any]) -> Node:
        return located(decode(str(payload.get("id", "")), payload), chapters)

    passages = [placed(child) for child in children]
    around = (siblings or {}) if options.context_mode == "comprehensive" else {}
    neighbours = [placed(each) for child in children for each in around.get(child.get("id", ""), ())]
    matches, budget = [Match(each, 0, 0) for each in passages], Budget(options.max_context_tokens, len(passages))
    context = assemble(matches, chapter_maps(chapters, [*passages, *neighbours]), neighbours, budget)
    return context.text, context.token_count


def health_check_hierarchical(collection_name: str = DEFAULT_COLLECTION, client: Any = None) -> HealthReport:
    """Check that every passage has its chapter.

    Args:
        collection_name: The collection to check.
        client: A `QdrantClient` or a `Library`. By default, the configured library.

    Returns:
        The report that `Library.health` gives.
    """
    library = _library(client, collection_name)
    report = library.health()
    if not library.exists:  # A mistyped name must not pass for a collection without faults.
        report["warnings"].append(empty_library(library.location))
    return report


def migrate_collection(
    collection_name: str,
    priority_books: Sequence[str] | None = None,
    batch_size: int = 10,
    dry_run: bool = True,
    *,
    sources: Paths | None = None,
    client: Any = None,
) -> dict[str, Any]:
    """Replace a collection's legacy chunks with trees.

    Args:
        collection_name: The collection.
        priority_books: Titles that go first.
        batch_size: Books between two rounds of index upkeep.
        dry_run: Only say what would be done.
        sources: The folders that hold the books' files. By default ALEXANDRIA_MIGRATION_SOURCES.
        client: A `QdrantClient` or a `Library`. By default, the configured library.

    Returns:
        The fields of a `MigrationReport`.
    """
    library = _library(client, collection_name)
    return library.migrate(
        sources, priority_books=priority_books or (), batch_size=batch_size, dry_run=dry_run
    ).to_dict()


def retrieve_context(
    node_id: str,
    query: str,
    token_budget: int = 2000,
    collection_name: str = DEFAULT_COLLECTION,
    client: Any = None,
) -> list[ScoredNode]:
    """Summaries and text from all levels under a book or a summary.

    Args:
        node_id: The id of a book or of a summary.
        query: What the text should bear on.
        token_budget: The most tokens in all.
        collection_name: The collection that holds it.
        client: A `QdrantClient` or a `Library`. By default, the configured library.

    Returns:
        Payloads in reading order, each with its `score`.
    """
    return _library(client, collection_name).retrieve_context(node_id, query, token_budget)


def _kept_open(url: str | None, collection: str, settings: AlexandriaSettings) -> Library:
    """The last call's library, with its connection and its catalogue. Another process can still take its turn."""
    key = (url, collection, Path.cwd())
    if (library := _open_libraries.get(key)) is None or library.settings != settings:
        library = _open_libraries[key] = Library.open(url, collection, settings=settings)
    return library


def _library(client: Any, collection: str) -> Library:
    """A `Library` brings its own collection."""
    if client is None:
        return Library.open(collection=collection)
    return client if isinstance(client, Library) else Library(as_library_store(client, collection))


def _server_url(host: str | None, port: int) -> str | None:
    if not host or "://" in host:
        return host
    return f"http://[{host}]:{port}" if host.count(":") > 1 else f"http://{host}:{port}"
