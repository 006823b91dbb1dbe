"""A temporary folder for copies and conversions."""

from tempfile import TemporaryDirectory


def scratch_folder() -> TemporaryDirectory[str]:
    """Windows deletes no file that a virus scanner or a converter's child has open, and that must not cost a book."""
    return TemporaryDirectory(prefix="alexandria-", ignore_cleanup_errors=True)
