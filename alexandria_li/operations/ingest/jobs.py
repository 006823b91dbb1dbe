"""Which stored book, if any, a source is, and so what has to be done about it."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from llama_index.core.schema import BaseNode

from alexandria_li.arguments import listed
from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_FILE_BYTES, MEGABYTE
from alexandria_li.models.vectors import Vectors
from alexandria_li.nodes import DEFAULT_DOMAIN, ManifestEntry, Payload, stable_id, text_digest
from alexandria_li.operations.ingest.sources import Source, content_hash, text_hash
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.readers import READER_VERSION
from alexandria_li.readers.long_paths import too_long
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import equals

LOST_RECIPE = "lost"  # Marks a book that a repair could not restore. Any ingest builds it again.


@dataclass(frozen=True)
class Policy:
    recipe: str  # The settings that shape a tree.
    domain: str | None = None
    tag_domains: Mapping[str, str] = field(default_factory=dict)
    force: bool = False
    reread: bool = True  # Build again the books that an older reader read.
    embed: bool = True
    recut: bool = False  # Build again the books that were cut by another recipe.


@dataclass(frozen=True)
class Provenance:
    """The fields of a manifest entry that say where its book came from."""

    content_hash: str
    signature: str | None
    recipe: str | None
    calibre_uuid: str | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    stored_by: str | None = None
    text_hash: str | None = None


@dataclass(frozen=True)
class Job:
    """To build the book anew, to keep its nodes with this metadata, or to skip it as another's copy."""

    action: Literal["build", "keep", "copy"]
    source: Source
    book_id: str
    metadata: Payload  # For every node, under a Document's keys. It overrules what the file says.
    provenance: Provenance
    stored: ManifestEntry | None
    embeds: bool = True  # False: its vectors are left for later.
    known_vectors: Mapping[str, Vectors] = field(default_factory=dict, repr=False, compare=False)  # From `stored`.


def recipe_of(parser: HierarchyNodeParser) -> str:
    """The settings that shape a tree. It is stored with each book, so a change to its form makes all look due."""
    return (
        f"strategy={parser.strategy} fallback_tokens={parser.fallback_tokens} "
        f"min_chapter_tokens={parser.min_chapter_tokens} all_matter={parser.all_matter} "
        f"splitter={parser.splitter} flat={parser.flat}"
    )


def job_for(store: PointStore, source: Source, policy: Policy) -> Job:
    if source.document:
        return _job_for_document(store, source, source.document, policy)
    with opening(source.name):
        _check_is_file(source.files[0])
        signature = source.signature()
        stored = _entry(store, "calibre_uuid", source.calibre_uuid) or _entry_of_file(store, source.name)
        is_untouched = stored is not None and stored.signature == signature
        of_text = stored.text_hash if stored and is_untouched else text_hash(source.files[0])
        is_same = is_untouched or bool(stored and of_text and stored.text_hash == of_text)
        digest = (stored and is_same and stored.content_hash) or content_hash(source.files[0])
    is_copy = False
    if stored is None and (stored := _entry(store, "content_hash", digest)):
        is_copy = not _takes_over(source, stored)
    # A Calibre book's file, ingested on its own, does not undo what Calibre says of it.
    given, calibre_uuid = (stored.given, stored.calibre_uuid) if stored else ({}, None)
    action, recipe = _action(stored, digest, policy)
    return Job(
        "copy" if is_copy else action,
        source,
        stored.book.id if stored else _unused_id(store, digest),
        metadata={
            **given,
            **source.metadata,
            "domain": _domain(source.metadata, policy, stored),
            "source": stored.source if stored and is_untouched else source.name,
        },
        provenance=Provenance(
            digest, signature, recipe, source.calibre_uuid or calibre_uuid, source.metadata or given, text_hash=of_text
        ),
        stored=stored,
        embeds=_embeds(stored, policy),
    )


def _job_for_document(store: PointStore, source: Source, document: BaseNode, policy: Policy) -> Job:
    """A Document is the book with its id. One with a new id and a stored book's text and metadata is a copy."""
    try:
        digest = text_digest(json.dumps([document.get_content(), document.metadata], sort_keys=True))
    except (TypeError, ValueError) as error:
        raise ReadError(source.name, f"its metadata cannot be stored ({error}). Use what JSON can hold.") from None
    stored = manifest.entry_of(store, document.node_id)
    # `BookReader` names a Document after its file, which may have been ingested by its path.
    if stored is None and (path := document.metadata.get("source")) and stable_id(path) == document.node_id:
        stored = _entry_of_file(store, path)
    twin = None if stored else _entry(store, "content_hash", digest)
    domain = _domain(
        document.metadata, replace(policy, domain=policy.domain or document.metadata.get("domain")), stored
    )
    action, recipe = _action(stored, digest, policy)
    return Job(
        "copy" if twin else action,
        source,
        stored.book.id if stored else document.node_id,
        {"domain": domain},
        Provenance(digest, None, recipe, stored_by="document"),
        stored or twin,
        _embeds(stored, policy),
    )


def job_for_file(job: Job, file: Path) -> Job:
    """What it takes to build the book from just this one of its files."""
    provenance = job.provenance
    if file != job.source.files[0]:
        with opening(file):
            _check_is_file(file)
            provenance = replace(provenance, content_hash=content_hash(file), text_hash=text_hash(file))
    return replace(job, source=replace(job.source, files=(file,)), provenance=provenance, stored=None)


def _action(stored: ManifestEntry | None, digest: str, policy: Policy) -> tuple[Literal["build", "keep"], str | None]:
    """What to do with the book, and the recipe that it will then have."""
    if stored is None or stored.content_hash != digest or stored.recipe == LOST_RECIPE or policy.force:
        is_due = True
    elif stored.recipe != policy.recipe:  # A setting may have changed for a day, and a new cut costs the summaries.
        is_due = policy.recut
    else:
        is_due = (policy.reread and stored.reader_version < READER_VERSION) or (stored.awaits_vectors and policy.embed)
    return ("keep", stored.recipe) if stored and not is_due else ("build", policy.recipe)


def _embeds(stored: ManifestEntry | None, policy: Policy) -> bool:
    """A book that has vectors never loses them, nor the summaries that rest on them. Only its new text is embedded."""
    return policy.embed or (stored is not None and not stored.awaits_vectors)


def _entry(store: PointStore, key: str, value: str | None) -> ManifestEntry | None:
    return next(iter(manifest.stored_entries(store, equals(key, value))), None) if value else None


def _entry_of_file(store: PointStore, path: str) -> ManifestEntry | None:
    """The book that is all of this file. Another reader's Documents may each be one page of it."""
    ingested = (each for each in manifest.stored_entries(store, equals("source", path)) if not each.stored_by)
    return next(ingested, None) or manifest.entry_of(store, stable_id(path))


def _takes_over(source: Source, twin: ManifestEntry) -> bool:
    """Whether a file with a stored book's content is that book, moved or now kept by Calibre, and not a copy."""
    return not os.path.exists(twin.source) or bool(source.calibre_uuid and not twin.calibre_uuid)  # noqa: PTH110


def _domain(metadata: Mapping[str, Any], policy: Policy, stored: ManifestEntry | None) -> str:
    tags = {str(tag).casefold() for tag in listed(metadata.get("tags"))}
    by_tag = next((domain for tag, domain in policy.tag_domains.items() if tag.casefold() in tags), None)
    return by_tag or policy.domain or (stored.book.domain if stored else DEFAULT_DOMAIN)


@contextmanager
def opening(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(path, f"it cannot be opened ({error.strerror}). Check its permissions.") from error


def _check_is_file(path: Path) -> None:
    """Hashing a pipe or a device would never end, and hashing a huge file is time spent on a refusal."""
    if not path.is_file():
        raise ReadError(path, too_long(path) or "there is no such file. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ReadError(path, f"it is over the limit of {MAX_FILE_BYTES // MEGABYTE:,} MB. Split it into volumes.")


def _unused_id(store: PointStore, digest: str) -> str:
    """The same file gets the same id in any library, unless a book that began as that file has it."""
    candidates = (stable_id(digest, attempt) for attempt in itertools.count())
    return next(book_id for book_id in candidates if manifest.entry_of(store, book_id) is None)
