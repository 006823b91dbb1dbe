import pytest

from alexandria_li import Library
from tests.answers.shelf import shelve


@pytest.fixture(scope="session")
def shelf(tmp_path_factory, embedder):
    with Library.open(tmp_path_factory.mktemp("shelf"), embed_model=embedder) as library:
        yield shelve(library)
