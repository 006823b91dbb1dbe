import pytest


@pytest.fixture
def library(empty_library, sample_files):
    """The sample books and their summaries, for a test to change."""
    empty_library.ingest(sample_files)
    empty_library.summarize("scour")
    return empty_library
