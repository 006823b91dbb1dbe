"""`BookReader`, and the passage of a `Book` into a LlamaIndex `Document` and back."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from llama_index.core.readers.base import BaseReader
from llama_index.core.schema import BaseNode, Document
from pydantic import TypeAdapter

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Layout
from alexandria_li.nodes import DEFAULT_DOMAIN, stable_id
from alexandria_li.readers import read_book
from alexandria_li.readers.markdown import markdown_layout

LAYOUT_KEY = "layout"
_layouts = TypeAdapter(Layout)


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
    optional = {"tags": book.tags, "severity": book.severity, "service_owner": book.service_owner}
    metadata = {
        "book_title": book.title,
        "author": book.author,
        "language": book.language,
        "domain": DEFAULT_DOMAIN,
        **{key: value for key, value in optional.items() if value},
        **metadata,
        LAYOUT_KEY: _layouts.dump_json(book.layout).decode(),
    }
    return Document(
        id_=book_id,
        text=book.text,
        metadata=metadata,
        excluded_embed_metadata_keys=list(metadata),
        excluded_llm_metadata_keys=[key for key in metadata if key not in ("book_title", "author")],
    )


def to_book(document: BaseNode) -> Book:
    """The book in a Document, ours or any other reader's."""
    text, metadata = document.get_content(), document.metadata
    stored = metadata.get(LAYOUT_KEY)
    file_title = Path(str(metadata.get("file_name") or "Untitled")).stem
    return Book(
        title=str(metadata.get("book_title") or metadata.get("title") or file_title),
        text=text,
        author=str(metadata.get("author") or UNKNOWN_AUTHOR),
        language=str(metadata.get("language") or "en"),
        layout=_layouts.validate_python(json.loads(stored)) if stored else _guess_layout(text),
    )


def _guess_layout(text: str) -> Layout:
    layout = markdown_layout(text)
    return layout if layout.headings else Layout()
