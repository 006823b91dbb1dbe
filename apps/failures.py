"""What a visitor or a client is told when something goes wrong."""

import logging

from alexandria_li import AlexandriaError, UsageError

logger = logging.getLogger("alexandria_li")


def explain(error: Exception) -> str:
    """Our own errors are written for the reader. Any other may hold a secret, and goes to the log."""
    if isinstance(error, AlexandriaError):
        return str(error)
    logger.error("%s: %s", type(error).__name__, error, exc_info=error)
    return "Something went wrong. The server's log has the cause."


def status_of(error: Exception) -> int:
    if not isinstance(error, AlexandriaError):
        return 500
    return 404 if isinstance(error, LookupError) else 400 if isinstance(error, UsageError) else 503
