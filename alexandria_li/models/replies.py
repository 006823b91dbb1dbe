"""Reading the JSON that a model was asked for, which seldom comes bare."""

import json
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel

from alexandria_li.errors import LLMError

_M = TypeVar("_M", bound=BaseModel)


def read_json(reply: str, form: type[_M]) -> _M:
    """The first object in the reply, whatever prose or code fence surrounds it, in this form."""
    with suppress(ValueError, RecursionError):
        return form.model_validate(json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))[0])
    raise LLMError("The model's reply was not the JSON that it was asked for.")
