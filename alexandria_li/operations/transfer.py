"""Export and import."""

from pathlib import Path
from typing import Any

from alexandria_li.stores.base import PointStore


def export_library(store: PointStore, file: Path, **options: Any) -> dict[str, Any]:
    raise NotImplementedError


def import_library(store: PointStore, file: Path, **options: Any) -> dict[str, Any]:
    raise NotImplementedError
