"""The function API, for programs written against Alexandria's earlier calls."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from alexandria_li.answers.result import RAGResult
from alexandria_li.answers.searching import EMPTY_LIBRARY
from alexandria_li.arguments import listed, named
from alexandria_li.errors import ModelError, StoreError
from alexandria_li.library import Library, Paths
from alexandria_li.nodes import Payload
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.budget import Budget, assemble
from alexandria_li.retrieval.pieces import chapter_maps, located
from alexandria_li.settings import DEFAULT_COLLECTION, AlexandriaSettings
from alexandria_li.stores.opening import as_library_store
from alexandria_li.stores.texts import fetch_chapters, fetch_siblings

NO_LLM = "No language model is set up. Set OPENROUTER_API_KEY, or ALEXANDRIA_LLM_BASE_URL for a local server."


def perform_rag_query(
    query: str,
    collection_name: str = DEFAULT_COLLECTION,
    limit: int | None = 5,
    domain_filter: str | None = None,
    threshold: float = 0.5,
    context_mode: str = "contextual",
    include_parent_text: bool = True,
    sibling_window: int = 2,
    max_context_tokens: int = 12_000,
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
    """Search the configured library, or the Qdrant server at `host`. If that fails, `error` says why."""
    settings = AlexandriaSettings(openrouter_api_key=openrouter_api_key) if openrouter_api_key else AlexandriaSettings()
    options: dict[str, Any] = {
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
        # It is left open, since opening takes a second. Another process can still take its turn.
        library = Library.open(_server_url(host, port), collection_name, settings=settings)
        llm = library.load_llm(answer_model, temperature) if generate_llm_answer else None
        result = library.ask(query, llm=llm, **options) if llm else library.search(query, **options)
    except (StoreError, ModelError) as error:
        return RAGResult(query, error=str(error), context_mode=mode)
    if generate_llm_answer and llm is None and result.results:
        result.error = NO_LLM
    return result


def fetch_parent_chunks(child_ids: Iterable[str], collection_name: str, client: Any) -> dict[str, Payload]:
    """The chapters of these passages, by id. `client` is a `QdrantClient` or a `Library`."""
    store = _library(client, collection_name).store
    children = store.payloads([named(each) for each in listed(child_ids)], ["parent_id"])
    return fetch_chapters(store, (child["parent_id"] for child in children.values() if child.get("parent_id")))


def fetch_sibling_chunks(
    parent_id: str | None, center_sequence: int, window: int, collection_name: str, client: Any
) -> list[Payload]:
    """Up to `window` passages either side of the centre, in order, without the centre itself."""
    if not parent_id:  # A legacy chunk has no chapter.
        return []
    return fetch_siblings(_library(client, collection_name).store, named(parent_id), center_sequence, window)


def assemble_hierarchical_context(
    children: Sequence[Payload],
    parents: Mapping[str, Payload],
    siblings: Mapping[str, Sequence[Payload]],
    max_tokens: int,
    mode: str,
) -> tuple[str, int]:
    """The context and its token count. `children` are best first, and `siblings` go by their ids."""
    options = SearchOptions(context_mode=mode, max_context_tokens=max_tokens)  # type: ignore[arg-type]
    parents = {} if options.context_mode == "precise" else parents or {}
    around = [each for child in children for each in (siblings or {}).get(child.get("id", ""), ())]
    matches, neighbours = (
        [located(passage, parents.get(passage.get("parent_id", ""))) for passage in passages]
        for passages in (children, around if options.context_mode == "comprehensive" else ())
    )
    budget = Budget(options.max_context_tokens, assured_matches=len(matches))
    context = assemble(matches, chapter_maps(parents, [*matches, *neighbours]), neighbours, budget)
    return context.text, context.token_count


def health_check_hierarchical(collection_name: str = DEFAULT_COLLECTION, client: Any = None) -> dict[str, Any]:
    """The hierarchy check of a collection in the configured library, or behind `client`."""
    library = _library(client, collection_name)
    report = library.health()
    if not library.exists:  # A mistyped name must not pass for a collection without faults.
        report["warnings"].append(EMPTY_LIBRARY.format(library.location))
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
    """Migrate a collection's legacy chunks. Their files are in `sources`, or ALEXANDRIA_MIGRATION_SOURCES."""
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
) -> list[Payload]:
    """Summaries and text from all levels under a book or summary id, in reading order."""
    return _library(client, collection_name).retrieve_context(node_id, query, token_budget)


def _library(client: Any, collection: str) -> Library:
    """A `Library` brings its own collection."""
    if client is None:
        return Library.open(collection=collection)
    return client if isinstance(client, Library) else Library(as_library_store(client, collection))


def _server_url(host: str | None, port: int) -> str | None:
    if not host or "://" in host:
        return host
    return f"http://[{host}]:{port}" if host.count(":") > 1 else f"http://{host}:{port}"
