"""`BookReader`, and the passage of a `Book` into a LlamaIndex `Document` and back."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from llama_index.core.readers.base import BaseReader
from llama_index.core.schema import BaseNode, Document
from pydantic import TypeAdapter

from alexandria_li.book import LAYOUT_KEY, UNKNOWN_AUTHOR, Book, Credits, Layout
from alexandria_li.nodes import DEFAULT_DOMAIN, stable_id, text_digest
from alexandria_li.readers import read_book
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.markdown import markdown_layout
from alexandria_li.readers.text import text_layout
from alexandria_li.text.controls import without_surrogates

# With the digest of the text that they describe. An earlier release stored no credits.
_stored_layouts = TypeAdapter[tuple[Any, ...]](tuple[str, Layout, Credits] | tuple[str, Layout])
_HASH_HEADING = re.compile(r"^#{1,6} \S", re.MULTILINE)


class BookReader(BaseReader):
    """Reads each file as one Document, whose metadata carries the outline that our parsers use.

    It also serves as a `file_extractor` for `SimpleDirectoryReader`.
    """

    def lazy_load_data(
        self, file: str | Path | Iterable[str | Path], extra_info: dict[str, Any] | None = None, **_: Any
    ) -> Iterator[Document]:
        for each in [file] if isinstance(file, str | Path) else file:
            source = str(Path(each).expanduser().resolve())
            yield to_document(read_book(each), stable_id(source), {"source": source, **(extra_info or {})})


def to_document(book: Book, book_id: str, metadata: dict[str, Any]) -> Document:
    """`metadata` adds to, and overrides, what the book says of itself."""
    metadata = {
        "book_title": book.title,
        "author": book.author,
        "language": book.language,
        "domain": DEFAULT_DOMAIN,
        **book.stated_metadata,
        **metadata,
        LAYOUT_KEY: _stored_layouts.dump_json((text_digest(book.text), book.layout, book.credits)).decode(),
    }
    return Document(
        id_=book_id,
        text=book.text,
        metadata=metadata,
        excluded_embed_metadata_keys=list(metadata),
        excluded_llm_metadata_keys=[key for key in metadata if key not in ("book_title", "author")],
    )


def to_book(document: BaseNode) -> Book:
    """The book in a Document, ours or any other reader's. Offsets in it are offsets in the Document."""
    metadata = document.metadata
    text = without_surrogates(document.get_content())
    file = PurePath(str(metadata.get("file_name") or metadata.get("file_path") or "Untitled"))
    layout, credits = _as_read(document)
    language = str(metadata.get("language") or "") or None
    return Book(
        title=str(metadata.get("book_title") or metadata.get("title") or file.stem),
        text=text,
        author=str(metadata.get("author") or UNKNOWN_AUTHOR),
        language=language if language and LAYOUT_KEY in metadata else guess_language(text, language),
        layout=layout or _guess_layout(text, file.suffix.lower()),
        credits=credits,
    )


def _as_read(document: BaseNode) -> tuple[Layout | None, Credits]:
    """The reader's layout, unless some transformation has changed the text since, and its credits."""
    if LAYOUT_KEY not in document.metadata:
        return None, Credits()
    digest, layout, *credits = _stored_layouts.validate_json(document.metadata[LAYOUT_KEY])
    return layout if digest == text_digest(document.get_content()) else None, next(iter(credits), Credits())


def _guess_layout(text: str, suffix: str) -> Layout:
    is_markdown = suffix in (".md", ".markdown", ".mdx") or (suffix != ".txt" and _HASH_HEADING.search(text))
    return markdown_layout(text) if is_markdown else text_layout(text)
