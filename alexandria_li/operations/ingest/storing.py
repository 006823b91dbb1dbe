"""Putting a built book in the store, and changing a stored book's metadata without embedding it again."""

from alexandria_li import metrics
from alexandria_li.nodes import Level, Payload
from alexandria_li.operations.ingest.building import BuiltBook
from alexandria_li.operations.ingest.planning import Plan
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import Filter, all_of, at_level
from alexandria_li.stores.header import prepare
from alexandria_li.stores.keywords import analyser_name
from alexandria_li.stores.points import keyword_vectors
from alexandria_li.stores.texts import with_full_text

_DESCRIPTIVE = ("book_title", "author", "domain", "language", "tags", "severity", "service_owner", "metadata")
_NESTED = ("source", "domain", "calibre_id")  # A node has these under `metadata`.
_ONLY_NESTED = ("source", "calibre_id")


def store_book(store: PointStore, built: BuiltBook, model: str, replaces: Filter | None = None) -> Payload:
    """Commit the book in place of its older version and of the points that `replaces` matches."""
    dense = built.points[0].dense
    assert dense is not None
    with store.writing():
        prepare(store, len(dense), model, [built.entry["language"]])
        manifest.commit_book(store, built.entry | _keep_pyramid(store, built.entry), built.points, replaces)
        entry = manifest.entry_of(store, built.entry["book_id"]) or built.entry
    metrics.PARENTS_CREATED.inc(entry["parent_count"])
    metrics.CHILDREN_CREATED.inc(entry["child_count"])
    metrics.DETECTION_METHODS.labels(entry["detection_method"]).inc()
    return entry


def edit_book(store: PointStore, plan: Plan) -> tuple[Payload, bool]:
    """Bring a stored book's metadata up to date. Returns its entry, and whether more than its place changed."""
    assert plan.stored is not None
    changes = {key: value for key, value in plan.metadata.items() if plan.stored.get(key) != value}
    entry = plan.stored | plan.metadata | plan.provenance
    if entry == plan.stored:
        return entry, False
    nodes, nested = manifest.nodes_of(plan.book_id), {key: entry.get(key) for key in _NESTED}
    with store.writing():
        if analyser_name(entry["language"]) != analyser_name(plan.stored["language"]):
            _index_again(store, nodes, entry["language"])
        if on_top := {key: value for key, value in changes.items() if key not in _ONLY_NESTED}:
            store.set_payload(nodes, on_top)
        if changes.keys() & _NESTED:
            store.set_payload(nodes, nested, under="metadata")
        # The entry goes last, so that after a crash the edit is still seen to be due.
        updated = manifest.update_entry(store, plan.book_id, changes | plan.provenance | {"metadata": nested})
    return updated or entry, bool(changes.keys() - {"source"})


def _keep_pyramid(store: PointStore, entry: Payload) -> Payload:
    """If a book is rebuilt with the same text and cuts, its summaries stand. Returns what records them."""
    stored = manifest.entry_of(store, entry["book_id"]) or {}
    if stored.get("revision") != entry["revision"] or not stored.get("summary_model"):
        return {}
    summaries = all_of(manifest.nodes_of(entry["book_id"]), at_level(Level.SUMMARY))
    store.set_payload(summaries, {key: entry.get(key) for key in _DESCRIPTIVE if key in stored | entry})
    return {key: stored[key] for key in ("summary_model", "summary_levels")}


def _index_again(store: PointStore, nodes: Filter, language: str) -> None:
    prepare(store, store.dimension or 0, None, [language])
    points = list(store.scroll(nodes, vectors=True))
    for point, whole in zip(points, with_full_text(store, [point.payload for point in points]), strict=True):
        point.sparse = keyword_vectors({**whole, "text": whole.get("full_text", whole["text"]), "language": language})
    store.upsert(points)
