"""Characters that act on a terminal, or reorder the text around them, instead of being read."""

import re

# Not the left-to-right and right-to-left marks, which Hebrew and Arabic need and which reach no further than a letter.
# Half of a surrogate pair cannot be written at all.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """No tokenizer or store accepts a lone one."""
    return _LONE_SURROGATE.sub("\ufffd", text)


def without_controls(text: str) -> str:
    """The text without them. Tabs and newlines stay."""
    return _CONTROLS.sub("", text)


def escape_controls(json_text: str) -> str:
    """The same JSON value, with each of them written as an escape."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)
