"""Writes that fail for one book, and say nothing against the store or the other books."""

from alexandria_li.errors import StoreError


class RefusedError(StoreError):
    pass


class OvertakenError(RefusedError):
    """Another writer claimed the book before this one's commit was seen to take."""


class TooLargeError(RefusedError):
    """One point is more than the server takes in a request."""
