"""Errors that a user can act on. Each message is one line: what, why, and the remedy."""

from pathlib import Path


class AlexandriaError(Exception):
    """The base of every error that Alexandria raises on purpose."""


class UsageError(AlexandriaError, ValueError):
    """A setting, option or question that cannot be used as given."""


class UnknownBookError(AlexandriaError, LookupError):
    """No book, or more than one, answers to a name."""


class ReadError(AlexandriaError):
    """A file that cannot be read as a book."""

    def __init__(self, path: str | Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = str(path)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class StoreError(AlexandriaError):
    """The library cannot be opened, read or written."""


class ModelError(AlexandriaError):
    """An embedding or reranking model cannot be loaded, or does not suit the library."""


class LLMError(AlexandriaError):
    """The language model gave no usable reply."""

    def __init__(self, message: str, *, retryable: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
