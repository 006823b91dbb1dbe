"""Which stored book, if any, a source is, and so what has to be done about it."""

import itertools
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from alexandria_li.errors import ReadError
from alexandria_li.limits import MAX_FILE_BYTES, MEGABYTE
from alexandria_li.nodes import DEFAULT_DOMAIN, Payload, stable_id
from alexandria_li.operations.ingest.sources import Source, content_hash
from alexandria_li.parsers.node_parsers import HierarchyNodeParser
from alexandria_li.stores import manifest
from alexandria_li.stores.base import PointStore
from alexandria_li.stores.filters import equals


@dataclass(frozen=True)
class Policy:
    recipe: str  # The settings that shape a tree. A book stored under others is cut again.
    domain: str | None = None
    tag_domains: Mapping[str, str] = field(default_factory=dict)
    force: bool = False


@dataclass(frozen=True)
class Plan:
    """To build the book anew, to keep its nodes with this metadata, or to skip it as another's copy."""

    action: Literal["build", "keep", "copy"]
    source: Source
    book_id: str
    metadata: Payload  # For every node.
    provenance: Payload  # For the manifest entry alone.
    stored: Payload | None


def recipe_of(parser: HierarchyNodeParser) -> str:
    shaping = ("strategy", "fallback_tokens", "min_chapter_tokens", "all_matter", "splitter", "flat")
    return " ".join(f"{name}={getattr(parser, name)}" for name in shaping)


def plan(store: PointStore, source: Source, policy: Policy) -> Plan:
    with opening(source.name):
        _check_is_file(source.files[0])
        signature = source.signature()
        stored = _entry(store, "calibre_uuid", source.calibre_uuid) or _entry(store, "source", source.name)
        is_untouched = stored is not None and stored["signature"] == signature
        digest = stored["content_hash"] if stored and is_untouched else content_hash(source.files[0])

    if stored is None and (stored := _entry(store, "content_hash", digest)) and not _takes_over(source, stored):
        return Plan("copy", source, stored["book_id"], {}, {}, stored)
    is_current = stored is not None and (stored["content_hash"], stored["recipe"]) == (digest, policy.recipe)
    return Plan(
        "keep" if is_current and not policy.force else "build",
        source,
        stored["book_id"] if stored else _unused_id(store, digest),
        metadata={
            # A Calibre book's file, ingested on its own, does not undo what Calibre says of it.
            **(stored or {}).get("given", {}),
            **source.metadata,
            "domain": _domain(source, policy, stored),
            "source": stored["source"] if stored and is_untouched else source.name,
        },
        provenance={
            "content_hash": digest,
            "signature": signature,
            "recipe": policy.recipe,
            "calibre_uuid": source.calibre_uuid or (stored or {}).get("calibre_uuid"),
            "given": source.metadata or (stored or {}).get("given", {}),
        },
        stored=stored,
    )


def plan_for_file(plan: Plan, file: Path) -> Plan:
    """What it takes to build the book from just this one of its files."""
    provenance = plan.provenance
    if file != plan.source.files[0]:
        with opening(file):
            _check_is_file(file)
            provenance = {**provenance, "content_hash": content_hash(file)}
    return replace(plan, source=replace(plan.source, files=(file,)), provenance=provenance, stored=None)


@contextmanager
def opening(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(path, f"it cannot be opened ({error.strerror}). Check its permissions.") from error


def _check_is_file(path: Path) -> None:
    """Hashing a pipe or a device would never end, and hashing a huge file is time spent on a refusal."""
    if not path.is_file():
        raise ReadError(path, "there is no such file. Check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ReadError(path, f"it is over the limit of {MAX_FILE_BYTES // MEGABYTE:,} MB. Split it into volumes.")


def _entry(store: PointStore, key: str, value: str | None) -> Payload | None:
    return next(iter(manifest.entries(store, equals(key, value))), None) if value else None


def _takes_over(source: Source, twin: Payload) -> bool:
    """A file with a stored book's content is that book moved, or now kept by Calibre, or else a copy."""
    return not os.path.exists(twin["source"]) or bool(source.calibre_uuid and not twin.get("calibre_uuid"))  # noqa: PTH110


def _unused_id(store: PointStore, digest: str) -> str:
    """The same file gets the same id in any library, unless a book that began as that file has it."""
    candidates = (stable_id(digest, attempt) for attempt in itertools.count())
    return next(book_id for book_id in candidates if manifest.entry_of(store, book_id) is None)


def _domain(source: Source, policy: Policy, stored: Payload | None) -> str:
    tags = {tag.casefold() for tag in source.metadata.get("tags", ())}
    by_tag = next((domain for tag, domain in policy.tag_domains.items() if tag.casefold() in tags), None)
    return by_tag or policy.domain or (stored["domain"] if stored else DEFAULT_DOMAIN)
