"""For programs that show results: the wordings and the handling of text that Alexandria's own apps share.

It is public, and imports nothing that is slow.
"""

from alexandria_li.notices import command_line, with_command
from alexandria_li.text import markdown
from alexandria_li.text.controls import escape_controls, without_controls
from alexandria_li.text.names import holds_words, names_exactly, same_name, title_forms
from alexandria_li.text.phrases import (
    ENDINGS,
    STYLES,
    VERDICTS,
    describe_invalid,
    footnotes_of,
    in_words,
    with_table_header,
)
from alexandria_li.text.words import counted, local_time

__all__ = [
    "ENDINGS",
    "STYLES",
    "VERDICTS",
    "command_line",
    "counted",
    "describe_invalid",
    "escape_controls",
    "footnotes_of",
    "holds_words",
    "in_words",
    "local_time",
    "markdown",
    "names_exactly",
    "same_name",
    "title_forms",
    "with_command",
    "with_table_header",
    "without_controls",
]
