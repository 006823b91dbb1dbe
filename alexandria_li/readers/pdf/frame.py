"""Measuring on a page that is turned so that its text is upright."""

from typing import NamedTuple

QUARTER_TURN = 90  # Degrees.

_DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # Of writing, for each quarter turn.
_MAX_SLANT = 20  # Degrees. Text further off the square is a watermark.


class Frame(NamedTuple):
    """Turns a point in PDF space into its distance `along` the lines and `down` from the top of the page."""

    dx: int
    dy: int
    top: float
    height: float

    def along(self, x: float, y: float) -> float:
        return self.dx * x + self.dy * y

    def down(self, x: float, y: float) -> float:
        return self.top - self.dx * y + self.dy * x

    def extent(self, box: tuple[float, float, float, float]) -> tuple[float, float]:
        """Where a box begins and ends along its line."""
        left, bottom, right, top = box
        one, other = self.along(left, bottom), self.along(right, top)
        return (one, other) if one < other else (other, one)


def frames_of(bounds: tuple[float, ...]) -> list[Frame]:
    """A page's frame for each quarter turn."""
    left, bottom, right, top = bounds
    heights = [(dx, dy, (dx * bottom - dy * left, dx * top - dy * right)) for dx, dy in _DIRECTIONS]
    return [Frame(dx, dy, max(ends), max(ends) - min(ends)) for dx, dy, ends in heights]


def turn_of(degrees: float) -> int | None:
    """The quarter turns of text that is written in this direction; None if it is slanted."""
    turns, slant = divmod(degrees + _MAX_SLANT, QUARTER_TURN)
    return int(turns) % len(_DIRECTIONS) if slant <= 2 * _MAX_SLANT else None
