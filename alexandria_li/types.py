"""The keyword arguments that the public API takes and the dicts that it returns, for editors and type checkers."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, Required

from typing_extensions import TypedDict  # Before Python 3.12, pydantic can describe no other.

from alexandria_li.book import Matter, PageLabel

if TYPE_CHECKING:
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.postprocessor.types import BaseNodePostprocessor
    from llama_index.core.vector_stores import MetadataFilters

    from alexandria_li.settings import AlexandriaSettings

Names = str | Sequence[str] | None  # Several mean any of them.
QuotationStatus = Literal["verified", "found_elsewhere", "not_found"]
ClaimStatus = Literal["supported", "contradicted", "not_found", "unchecked"]
SurveyOrder = Literal["score", "year"]
SURVEYED_BOOKS = 12  # The rows of a survey, unless it is asked for another number.
CitationKind = Literal["passages", "summary", "legacy", "catalogue", "note"]
Voice = Literal["author", "editor"]


class NamedFilters(TypedDict, total=False):
    """Which books to search. Case and accents do not matter."""

    book: Names
    author: Names
    domain: Names
    language: Names
    tag: Names
    severity: Names
    service_owner: Names
    series: Names
    exclude_book: Names
    exclude_author: Names
    virtual_library: Names
    highlighted: bool | None


class Filters(NamedFilters, total=False):
    filters: "MetadataFilters | None"


class QuestionScope(NamedFilters, total=False):
    """What a question is to be answered from."""

    chapter: int | str | Sequence[int | str] | None
    up_to: "int | str | QuotePlace | None"
    selection: str | None
    highlights: bool | None
    voice: str | None
    hints: Names
    summaries: bool | None


class _Ranking(Filters, QuestionScope, total=False):
    limit: int | None
    threshold: float | None
    keyword_search: bool | None


class RetrieverArguments(_Ranking, total=False):
    """How passages are found. None leaves an option at its setting or default."""

    similarity_top_k: int | None
    callback_manager: "CallbackManager | None"


class SearchChoices(_Ranking, total=False):
    """How passages are found, reranked and expanded. docs/python.md has the defaults."""

    context_mode: str | None
    max_context_tokens: int | None
    sibling_window: int | None
    include_parent_text: bool | None
    effort: str | None
    multi_query: bool | None
    hyde: bool | None
    late_interaction: bool | None
    cross_encoder: bool | None
    enable_reranking: bool | None
    rerank_model: str | None
    fetch_multiplier: int | None
    survey_books: int | None
    check: bool | None


class SearchArguments(SearchChoices, RetrieverArguments, total=False):
    """The choices, and the parts that a search can be given."""

    node_postprocessors: "Sequence[BaseNodePostprocessor]"
    tokenizer: Callable[[str], Sequence[Any]] | None
    settings: "AlexandriaSettings | None"


class EngineArguments(SearchArguments, total=False):
    streaming: bool
    text_qa_template: Any
    response_mode: Any
    response_synthesizer: Any
    output_cls: Any
    refine_template: Any
    summary_template: Any
    simple_template: Any
    structured_answer_filtering: bool
    use_async: bool
    verbose: bool


class ExpanderArguments(TypedDict, total=False):
    context_mode: str
    max_context_tokens: int
    sibling_window: int
    limit: int | None
    parent_max_tokens: int
    tokenizer: Callable[[str], Sequence[Any]] | None
    callback_manager: "CallbackManager"


class SummaryArguments(TypedDict, total=False):
    dry_run: bool
    abstracts: bool
    force: bool
    concurrency: int
    on_progress: Callable[[int, int], None] | None


class _OfABook(TypedDict, total=False):
    id: Required[str]
    chunk_level: str
    strategy: str
    book_id: str
    revision: str
    book_title: str
    author: str
    domain: str
    language: str
    ingested_at: str
    token_count: int
    metadata: dict[str, Any]
    tags: list[str]
    series: str | None
    series_index: float | None
    publisher: str | None
    published: str | None
    isbn: str | None
    author_sort: str | None
    severity: str
    service_owner: str


class NodeFields(_OfABook, total=False):
    """A node's payload. Which keys it has depends on its `chunk_level`: see docs/architecture.md."""

    text: str
    full_text: str
    section_name: str
    section_index: int
    breadcrumbs: list[str]
    matter: Matter
    page: PageLabel
    chapter_start: int
    sibling_count: int
    parent_id: str
    section_id: str
    sequence_index: int
    start: int
    end: int
    sentence_range: list[int]
    child_count: int
    passage_ends: list[int]
    section_ends: list[int]
    places: list[Any]
    pages: list[Any]
    is_runbook: bool
    child_range: list[int]
    parent_section_id: str | None
    abstract: str
    abstract_model: str
    position: str
    chunk_type: str
    level: int
    model: str
    is_apex: bool
    state: str
    covers: list[str]
    covered_by: str | None
    first_passage: list[int]
    last_passage: list[int]


class ScoredNode(NodeFields):
    score: float
    similarity: float


class Result(ScoredNode):
    """A match that is in the context."""

    citation: int
    parent_context: str | None
    siblings: list[NodeFields]
    section_complete: bool | None
    reranked_by: NotRequired[str]


class _Located(TypedDict):
    label: str
    book_id: str | None
    book_title: str | None
    author: str | None
    work: str | None  # In a volume of several works, the title of the one that it stands in.
    section_name: str | None
    breadcrumbs: list[str]
    page: PageLabel | None
    parent_id: str | None
    start: int | None
    end: int | None
    text: str


class Citation(_Located):
    """One numbered run of a context."""

    number: int
    kind: CitationKind
    domain: str | None
    sequence_range: list[int] | None
    match_ids: list[str]
    score: float | None
    truncated: bool
    link: str | None  # Opens Calibre's viewer at its words.
    voice: Voice
    lead: str
    notes: list[str]  # The footnotes that its text calls. One that is not the author's says so.
    table_header: str  # If its text begins in the middle of a table.
    metadata: dict[str, Any]


class QuotePlace(_Located):
    """A place where some words stand."""

    section_index: int | None
    before: str
    after: str
    link: str | None
    exact: bool
    closeness: float  # From 0 to 1: how like the words that were looked for it is.


class SimilarPassage(ScoredNode):
    label: str
    link: str | None


class Highlight(TypedDict):
    """Words that the user marked in Calibre's viewer."""

    text: str
    note: str
    label: str
    link: str | None
    book_id: str
    book_title: str
    breadcrumbs: list[str]
    made_at: str


class QuotationCheck(TypedDict):
    """The verdict on one quotation in an answer."""

    text: str
    status: QuotationStatus
    citation: int | None
    label: str | None
    book_id: str | None
    parent_id: str | None
    start: int | None
    end: int | None
    nearest: NotRequired[QuotePlace | None]  # If it was not found: the real wording that is most like it.
    span: NotRequired[list[int]]  # In a draft: where it starts and ends.


class Claim(TypedDict):
    """A sentence of a draft or an answer that says something of a book."""

    text: str
    start: int
    end: int
    citations: list[Citation]  # The passages that bear on it. The one that decides it comes first.
    status: ClaimStatus
    evidence: str | None  # The words of that passage on which the verdict rests.
    reason: str | None  # In the model's words.


class SurveyRow(TypedDict):
    """One work that treats a question."""

    book_id: str | None
    book_title: str | None
    author: str | None
    year: int | None
    score: float
    citations: list[Citation]  # The first holds the quotation.
    quotation: str  # The book's exact words.
    stance: str | None  # A sentence by the model.


class ChapterCount(TypedDict):
    label: str
    index: int
    count: int


class BookCount(TypedDict):
    """How often some words stand in one book."""

    book_id: str
    book_title: str
    author: str
    count: int
    per_10000_words: float
    chapters: list[ChapterCount]  # Those that have any, in reading order.
    plot: list[int]  # The count in each of 40 equal stretches of the book.


class SearchReport(TypedDict):
    """One search of a plan. With no `books`, it ranged over all that were in scope."""

    text: str
    books: list[str]
    book_ids: list[str]
    place: str | None
    hints: list[str]


class PlanReport(TypedDict):
    """What a question was understood to ask, and what was done about it."""

    searches: list[SearchReport]
    corrections: dict[str, str]
    limit: str | None
    excluded: list[str]
    steps: list[str]


class UsageReport(TypedDict):
    """What an answer's calls to language models came to. `cost` is in dollars, or None if no price is known."""

    calls: int
    tokens: int
    cost: float | None


class HierarchyStats(TypedDict):
    parents_fetched: int
    siblings_fetched: int
    fallback_used: bool


class BookEntry(_OfABook, total=False):
    """A book's manifest entry."""

    source: str
    path: str  # In an ingest's report: the one that was read.
    told_apart_by: str  # In `books`, if others have its title: its author, a part of its path, or its date.
    link: str | None  # In `books` and `book`: opens it in Calibre's viewer.
    hierarchy_enabled: bool
    parent_count: int
    section_count: int
    child_count: int
    section_sizes: list[int]
    is_runbook: bool
    detection_method: str
    merges: int
    splits: int
    reader_version: int
    searchable_share: float
    structure_confidence: float
    reading_warnings: list[str]
    subjects: list[str]
    translator: str | None  # Several are joined by " & ", as authors are.
    editor: str | None
    year: int | None  # Of first publication.
    stated_credits: dict[str, Any]
    content_hash: str
    text_hash: str
    signature: str
    recipe: str
    calibre_id: int
    awaits_vectors: bool
    calibre_uuid: str | None
    given: dict[str, Any]
    stored_by: str
    summary_model: str | None
    summary_levels: list[int] | None


class ChapterEntry(TypedDict):
    """A stored chapter without its text."""

    id: str
    section_name: str
    section_index: int
    breadcrumbs: list[str]
    matter: Matter
    page: NotRequired[PageLabel]
    token_count: int
    child_count: int


class LegacyBookEntry(TypedDict):
    book_title: str
    author: str
    domain: str
    legacy_chunks: int


class Failure(TypedDict):
    path: str
    reason: str


class OutlineChapter(TypedDict):
    title: str
    breadcrumbs: list[str]
    matter: Matter
    page: PageLabel | None
    token_count: int
    text: NotRequired[str]


class Outline(TypedDict):
    title: str
    author: str
    translator: str | None
    editor: str | None
    year: int | None
    language: str
    method: str
    chapters: list[OutlineChapter]
    searchable_share: float
    structure_confidence: float
    warnings: list[str]


class TransferReport(TypedDict):
    """What an export wrote or an import read."""

    file: str
    books: int
    points: int
    warnings: list[str]  # Such as what the library kept, since the file's was older.
    left_out: list[Failure]  # Of an export: the books that are not whole.
    bytes: NotRequired[int]


class MigratedBook(TypedDict, total=False):
    """A legacy book in a migration's report. What else it has depends on the list that it is in."""

    book_title: Required[str]
    legacy_chunks: Required[int]
    author: str | None
    domain: str
    path: str
    reason: str
    book_id: str
    parent_count: int
    child_count: int
    unmapped_chunks: int
    book_removed: bool
    replies_kept: bool  # A model wrote summaries of the tree that a rollback removed. They need not be paid for again.


class HealthReport(TypedDict):
    """docs/operations.md describes each field."""

    total_parents: int
    total_children: int
    orphan_children: int
    empty_parents: int
    avg_children_per_parent: float
    hierarchy_coverage: float
    total_books: int
    total_sections: int
    total_summaries: int
    legacy_chunks: int
    books_awaiting_vectors: int
    unfinished_points: int
    incomplete_books: list[dict[str, str]]
    doubted_books: list[dict[str, Any]]
    mean_passage_tokens: int
    detection_methods: dict[str, int]
    section_sizes: dict[str, Any]
    warnings: list[str]
