"""What a store says of damage, and of what it has done about it."""

from dataclasses import dataclass, field

from alexandria_li.errors import StoreError
from alexandria_li.notices import upkeep

REPAIR = "alexandria repair"


class DamageError(StoreError):
    """Something that was stored is gone or unreadable, and `repair` is the remedy."""

    cause = ""

    @classmethod
    def at(cls, location: object, cause: str) -> "DamageError":
        return cls.saying(f"The library at {location} is damaged: {cause}. It needs a repair.", cause)

    @classmethod
    def saying(cls, message: str, cause: str) -> "DamageError":
        error = cls(upkeep(message, REPAIR))
        error.cause = cause
        return error


@dataclass
class Mended:
    damage: str | None = None  # What was wrong. None: nothing.
    set_aside: str | None = None  # Where the damaged files are.
    points_before: int = 0  # How many the store had before the damage, if that is known.
    is_lossy: bool = False  # Whether anything may not have been saved.
    warnings: list[str] = field(default_factory=list)
