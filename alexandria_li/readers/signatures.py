"""What a file is, by its first bytes, whatever its name says."""

from pathlib import Path

import filetype

from alexandria_li.errors import ReadError

_ZIP_SUFFIXES = (".epub", ".kepub", ".docx", ".pptx", ".odt", ".fbz", ".htmlz", ".txtz")
# By filetype's name for a format: what to call it, and the suffixes that suit it, the usual one first.
# Kinds with a short signature are left out, since a text may start with "BM" or "MZ".
_FORMATS: dict[str, tuple[str, tuple[str, ...]]] = {
    "pdf": ("a PDF", (".pdf",)),
    "rtf": ("an RTF document", (".rtf",)),
    "epub": ("an EPUB", (".epub", ".kepub")),
    "odt": ("an OpenDocument text", (".odt",)),
    **dict.fromkeys(("zip", "docx", "pptx", "xlsx"), ("a zip archive, such as an EPUB or DOCX", _ZIP_SUFFIXES)),
    **dict.fromkeys(("png", "jpg", "webp"), ("a picture", ())),
    **dict.fromkeys(("gz", "rar", "7z", "xz"), ("a compressed archive", ())),
}


def check_signature(path: Path) -> None:
    """Refuse a file that is plainly in another format than its suffix names."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        description, suffixes = _FORMATS.get(filetype.guess_extension(file), ("", (suffix,)))
    if suffix not in suffixes:
        remedy = f"Give it the right suffix, such as {suffixes[0]}." if suffixes else "Get the book itself."
        raise ReadError(path, f"it is named {suffix} but is {description}. {remedy}")
