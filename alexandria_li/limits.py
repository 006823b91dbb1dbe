"""Limits on input. Each is far above any real book, and turns a hang or a full memory into a refusal."""

MEGABYTE = 1024 * 1024

MAX_FILE_BYTES = 2048 * MEGABYTE  # Scans and picture books are large, but are never loaded whole.
MAX_TEXT_BYTES = 128 * MEGABYTE  # A text file, or an archive's pages unpacked. War and Peace takes 4 MB.
MAX_ARCHIVE_ENTRIES = 100_000
MAX_NESTING = 1000  # Of elements in a page. Old pages that never close a tag reach a few hundred.
MAX_QUESTION_CHARACTERS = 10_000
MAX_HINTS = 20
MAX_DRAFT_CHARACTERS = 200_000  # Some 35,000 words. Each sentence takes a search, and a call.
MAX_SURVEYED_BOOKS = 100

MAX_WINDOWS_PATH = 259  # Characters, unless long paths are enabled.
