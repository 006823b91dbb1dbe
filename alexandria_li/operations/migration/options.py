"""The choices that shape a migration."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from alexandria_li.errors import UsageError
from alexandria_li.operations.migration.legacy import Order
from alexandria_li.settings import AnyCase, explain_invalid


class MigrationOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    dry_run: bool
    priority_books: Sequence[str]
    order: AnyCase[Order]
    use_counts: Mapping[str, float]
    batch_size: int = Field(ge=1)
    limit: int | None = Field(ge=0)
    min_overlap: float = Field(ge=0, le=1)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain_invalid(error) from None
        if self.order == "use" and not self.use_counts:
            raise UsageError("Alexandria keeps no log of queries, so ordering by use needs --use-counts.")
