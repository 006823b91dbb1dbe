from contextlib import closing

import pytest

from tests.mock_llm import MockLLM


@pytest.fixture(scope="module")
def model():
    """A language model's server that lasts as long as the app that a module starts with it."""
    with closing(MockLLM()) as server:
        yield server
