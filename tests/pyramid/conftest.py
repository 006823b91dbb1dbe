import hashlib
import shutil
from pathlib import Path

import pytest

from alexandria_li import Library

CHAPTERS = [
    path.read_text(encoding="utf-8").split("\n", 1)[1]
    for path in sorted((Path(__file__).parents[2] / "examples" / "book").glob("*.md"))
    if path.read_text(encoding="utf-8").startswith("## ")
]


class Annals:
    """The sample book's chapters as a text file that a test can edit, in a library of its own."""

    def __init__(self, library, path):
        self.library, self.path, self.chapters = library, path, list(CHAPTERS)

    def ingest(self, **options):
        text = "\n\n".join(f"CHAPTER {number}\n\n{text}" for number, text in enumerate(self.chapters, 1))
        self.path.write_text(text, encoding="utf-8")
        assert not self.library.ingest(self.path, **options).failed
        return self

    def summarize(self, **options):
        return self.library.summarize("annals", **options)

    def summaries(self):
        return self.library.summaries("annals")


@pytest.fixture
def annals(empty_library, tmp_path):
    return Annals(empty_library, tmp_path / "Annals.txt").ingest()


@pytest.fixture
def writer(llm_server):
    """A paid model, whose reply depends on its prompt."""
    llm_server.reply = lambda prompt: f"The harbour silts up, as {hashlib.md5(prompt.encode()).hexdigest()} tells."
    return llm_server


@pytest.fixture(scope="module")
def summarised(tmp_path_factory, sample_files, embedder):
    """The sample library with an extractive pyramid for its book alone. Tests only read it."""
    folder = tmp_path_factory.mktemp("summarised")
    with Library.open(folder, embed_model=embedder) as library:
        library.ingest(sample_files, domain="harbours")
        library.summarize("scour")
        yield library
    shutil.rmtree(folder)
