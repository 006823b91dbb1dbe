"""Fixtures that every test may use."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus():
    """A folder of real books, PDFs and runbooks."""
    if not os.environ.get("ALEXANDRIA_CORPUS"):
        pytest.skip("ALEXANDRIA_CORPUS is not set")
    return Path(os.environ["ALEXANDRIA_CORPUS"]).resolve()
