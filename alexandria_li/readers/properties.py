"""The title and author that a file states, which are often left over from the tools that made it."""

import re

_JUNK_TITLE = re.compile(
    r".*\.(?:pdf|dvi|tex|ps|docx?|odt|rtf|txt|indd|qx[dp]|fm|p65|pmd|pptx?|tiff?|jpe?g|djvu|html?)"
    r"|microsoft (?:word|powerpoint) - .*|\(?(?:untitled|unknown|unspecified|anonymous"
    r"|no title|none|about:blank)\)?[\W\d]*"
    r"|(?:title|(?:word )?document|layout|slide|print|scan(?:ned document)?"
    r"|powerpoint presentation|(?:table of )?contents|cover|title page)[\W\d]*"
    r"|\S*[_\\]\S*|[\W\d]{5,}|\S*\d{6}\S*",
    re.IGNORECASE,
)
_JUNK_AUTHOR = re.compile(
    r"\(?(?:unknown|unspecified|anonymous|admin(?:istrator)?|(?:\w+ )*user|python-\w+|owner"
    r"|author|default|none|pc)\)?\d*"
    r"|[\W\d]*|\S*[_\\\d]\S*",
    re.IGNORECASE,
)
_GUTENBERG = re.compile(r"^The Project Gutenberg e(?:Book|Text)(?: #\d+:| of)? (.+?)\.?$", re.IGNORECASE)
_LONGEST_PROPERTY = 500


def storable(stated: str) -> str:
    """Every node repeats it, and one lone surrogate, from a file's name or an escape, would stop the store."""
    text = stated.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text if len(text) <= _LONGEST_PROPERTY else f"{text[: _LONGEST_PROPERTY - 1].rstrip()}…"


def real_title(stated: str) -> str | None:
    title = _GUTENBERG.sub(r"\1", " ".join(stated.split()))
    return title if title and not _JUNK_TITLE.fullmatch(title) else None


def real_author(stated: str) -> str | None:
    author = " ".join(stated.split())
    return None if _JUNK_AUTHOR.fullmatch(author) else re.sub(r" ?; ?", "; ", author)
