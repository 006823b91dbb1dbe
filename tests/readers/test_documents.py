import asyncio

from llama_index.core import SimpleDirectoryReader
from llama_index.core.schema import Document, MetadataMode

from alexandria_li.readers import read_book
from alexandria_li.readers.documents import BookReader, to_book

PAGE = "---\nseverity: page\n---\n# Disk\n\n## Fix\n\n```\nrm core\n```\n"


def page_in(folder):
    (folder / "disk.md").write_text(PAGE)
    return folder / "disk.md"


def test_a_book_survives_the_trip_through_a_saved_document(tmp_path):
    [document] = BookReader().load_data(page_in(tmp_path))
    book, original = to_book(Document.from_json(document.to_json())), read_book(page_in(tmp_path))
    assert (book.title, book.text, book.layout) == (original.title, original.text, original.layout)
    assert document.metadata["severity"] == "page"
    assert document.get_content(MetadataMode.EMBED) == book.text
    assert "headings" not in document.get_content(MetadataMode.LLM)


def test_async_reading_gives_the_same_documents(tmp_path):
    path = page_in(tmp_path)
    assert asyncio.run(BookReader().aload_data([path])) == BookReader().load_data(path)


def test_it_serves_simple_directory_reader(tmp_path):
    page_in(tmp_path)
    [document] = SimpleDirectoryReader(tmp_path, file_extractor={".md": BookReader()}).load_data()
    assert document.metadata["file_name"] == "disk.md"
    assert [heading.title for heading in to_book(document).layout.headings] == ["Disk", "Fix"]


def test_a_layout_is_not_applied_to_text_that_has_changed(tmp_path):
    [document] = BookReader().load_data(page_in(tmp_path))
    document.set_content("A new opening.\n\n" + document.text)
    book = to_book(document)
    assert [book.text[heading.offset :].split("\n")[0] for heading in book.layout.headings] == [
        "# Disk",
        "## Fix",
    ]


def test_another_readers_markdown_keeps_its_offsets():
    text = PAGE.replace("\n", "\r\n")
    book = to_book(Document(text=text, metadata={"file_name": "disk.md", "layout": "post", "language": "de-AT"}))
    assert (book.text, book.title, book.language) == (text, "disk", "de")
    assert [heading.offset for heading in book.layout.headings] == [
        text.index("# Disk"),
        text.index("## Fix"),
    ]
