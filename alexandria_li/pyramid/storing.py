"""A stored pyramid. Its apex commits it: no summary is read unless the book's apex is there."""

from collections.abc import Sequence
from dataclasses import replace

from llama_index.core.base.embeddings.base import BaseEmbedding

from alexandria_li.errors import AlexandriaError, StoreError
from alexandria_li.models.tokens import count_tokens
from alexandria_li.models.vectors import DenseVector
from alexandria_li.nodes import Abstract, Level, ManifestEntry, Section, node_id
from alexandria_li.parsers.abstracts import ABSTRACT_TOKENS
from alexandria_li.pyramid.shape import Block
from alexandria_li.pyramid.summaries import body_in_order, embed_whole, summary_nodes, summary_vectors
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.changes import Change, changing
from alexandria_li.stores.filters import at_level, has_id, of_book
from alexandria_li.stores.points import to_point
from alexandria_li.stores.texts import scroll_nodes, with_whole_text
from alexandria_li.text.extracts import condense


def read_sections(store: PointStore, entry: ManifestEntry) -> tuple[list[Section], dict[str, DenseVector]]:
    """The sections that a pyramid covers, with their whole text, and their vectors by id."""
    if not entry.section_count:
        raise AlexandriaError(
            f"{entry.book.title} was ingested without sections. Ingest it with HIERARCHY_ENABLED=true first."
        )
    with store.session():
        points = list(store.scroll(of_book(entry.book, Level.SECTION), vectors=True))
        found = (node for point in points if isinstance(node := point.node(), Section))
        sections = with_whole_text(store, body_in_order(found))
    if not sections or any(section.stored_text is None for section in sections):
        raise _changed(entry)
    return sections, {point.id: point.dense for point in points if point.dense is not None}


def store_pyramid(
    store: PointStore,
    entry: ManifestEntry,
    sections: Sequence[Section],
    section_vectors: dict[str, DenseVector],
    levels: Sequence[Sequence[Block]],
    abstracts: Sequence[str],
    model: str,
    embed_model: BaseEmbedding,
) -> None:
    """Replace the book's summaries, and its sections' abstracts if any were written."""
    book_id = entry.book.id
    vectors = summary_vectors(summary_nodes(sections, levels, model), section_vectors, embed_model)
    with changing(store, book_id) as change:
        if change.entry is None or change.entry.book.revision != entry.book.revision:
            raise _changed(entry)
        # The book's title or tags may have been edited while the model wrote.
        sections = body_in_order(scroll_nodes(store, Section, of_book(entry.book, Level.SECTION)))
        for section, abstract in zip(sections, abstracts, strict=False):
            _replace_abstract(change, section, abstract, model, embed_model)
        apex, *lower = (to_point(each, vectors[each.id]) for each in summary_nodes(sections, levels, model))
        # The apex is the first to go and the last to come.
        change.update_and_go_on(summary_model=None, summary_levels=None)
        change.delete(has_id([apex.id]))
        store.flush()
        change.delete(at_level(Level.SUMMARY))
        change.upsert(lower)
        store.flush()
        change.upsert([apex])
        change.update(summary_model=model, summary_levels=list(map(len, levels)))
        store.flush()


def _replace_abstract(change: Change, section: Section, written: str, model: str, embed_model: BaseEmbedding) -> None:
    """A section is indexed by its whole text, so only a runbook's separate abstract needs new vectors."""
    language = section.book.language
    text = condense(written, language, ABSTRACT_TOKENS[1])
    change.set_payload(has_id([section.id]), {"abstract": text, "text": text, "abstract_model": model})
    twin_id = node_id(section.book.revision, Level.ABSTRACT, section.chapter_index, section.index)
    if isinstance(twin := change.store.nodes([twin_id]).get(twin_id), Abstract):
        changed = replace(twin, text=text, token_count=count_tokens(text), abstract_model=model)
        change.upsert([to_point(changed, embed_whole(text, language, embed_model))])


def _changed(entry: ManifestEntry) -> StoreError:
    return StoreError(
        f"{entry.book.title} was changed or removed while it was being summarised. "
        "Summarise it again: no finished call is repeated."
    )
