"""Markdown as runbooks are written: CommonMark with tables, MkDocs admonitions, Hugo shortcodes and HTML."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin

_LONGEST_ELEMENT = 50_000  # Characters. Bounds the search for a closing tag that never comes.
_ENCLOSURES = (
    # The token's type, what opens it at the start of a line, and what closes it.
    ("other_heading", re.compile(r"<(h[1-6])\b[^<>]*>", re.IGNORECASE), r"</{}\s*>"),
    ("verbatim", re.compile(r"<(pre|table|ol|script|style)\b", re.IGNORECASE), r"</{}\s*>"),
    ("verbatim", re.compile(r"\{\{[<%]\s*(highlight|code|mermaid)\b"), r"\{{\{{[<%]\s*/\s*{}"),
    ("verbatim", re.compile(r"\{%\s*(highlight)\b"), r"\{{%\s*end{}"),
    ("comment", re.compile(r"<!--()"), r"-->"),
)
_TEMPLATE_MARKUP = re.compile(r"\{\{[<%][^{}]*[>%]\}\}|\{:? ?[#.][\w-][^{}]*\}\s*$")
# Markdown would take <namespace> for a tag too, but in a runbook it is a placeholder.
_HTML_TAG = re.compile(
    r"</|<!--|<\w+\s.*=|<(?:a|b|br|center|code|details|div|em|font|h\d|i|kbd|li|mark|ol|p|s|small|span|strong"
    r"|sub|summary|sup|table|tbody|td|th|thead|tr|tt|u|ul)\s*/?>",
    re.IGNORECASE | re.DOTALL,
)
_REFERENCE = re.compile(r"(?<![\w`])(\[[^\[\]]+\])\[[^\[\]]*\]")  # Its target is defined elsewhere.
_FENCE = re.compile(r"(?:```+(?!.*`)|~~~+)")
_LOOSE_HEADING = re.compile(r"(#{2,6}(?=[^\W\d_])|#(?=[A-Z][a-z]* \w[^#]*$)|#{1,6}(?=[\xa0\u3000]))(.+)")  # Not a #tag.
_SUBHEADING = re.compile(r"#{2,6} +\w")  # One # more likely starts a comment.
_MARKUP = re.compile(r"[\\`*_~\[<&{]")


def parse_blocks(text: str) -> list[Token]:
    """Block tokens, whose inline content is left as written."""
    return _parser(inline=False).parse(text)


def plain_text(markup: str) -> str:
    """The words that a reader sees in a line of Markdown."""
    if _MARKUP.search(markup):
        # Both `[text]({{< ref "page" >}})` and `[text][label]` become the plain link `[text]()`.
        markup = _REFERENCE.sub(r"\1()", _TEMPLATE_MARKUP.sub("", markup))
        [line] = _parser(inline=True).parseInline(markup)
        markup = "".join(map(_visible, line.children or ()))
    return " ".join(markup.split())


def _visible(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak") or token.content.lower().startswith("<br"):
        return " "
    is_hidden = token.type == "image" or (token.type == "html_inline" and _HTML_TAG.match(token.content))
    return "" if is_hidden else token.content


@cache
def _parser(*, inline: bool) -> MarkdownIt:
    parser = (
        MarkdownIt("commonmark", {"maxNesting": 10 if inline else 100})
        .enable(["table", "strikethrough"])
        .use(admon_plugin)
    )
    # CommonMark ends HTML at a blank line, and so misses a heading or a fence right under <summary>.
    parser.disable(["html_block"] if inline else ["html_block", "inline"])
    parser.block.ruler.before("heading", "enclosure", _enclosure, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("fence", "outdented_fence", _outdented_fence)
    parser.block.ruler.before("fence", "unclosed_fence", _unclosed_fence)
    parser.block.ruler.after("heading", "loose_heading", _loose_heading, {"alt": ["paragraph"]})
    return parser


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _outdented_fence(state: StateBlock, first_line: int, line_limit: int, silent: bool) -> bool:
    """Commands pasted at the margin, between the indented fences of a list item.

    CommonMark ends the block there, and its closing fence then opens one that swallows the page.
    """
    opening = _FENCE.match(_line(state, first_line))
    if not opening or not state.blkIndent or state.is_code_block(first_line):
        return False
    last = next((line for line in range(first_line + 1, line_limit) if _line(state, line).startswith(opening[0])), None)
    if last is None or _line(state, last).rstrip() != opening[0] or state.sCount[last] != state.sCount[first_line]:
        return False
    if not silent:
        state.line = last + 1
        state.push("fence", "code", 0).map = [first_line, state.line]
    return True


def _unclosed_fence(state: StateBlock, first_line: int, line_limit: int, silent: bool) -> bool:
    """A fence that is left open ends before the next subheading.

    CommonMark would give it the rest of the page, or all up to the end of the next block.
    """
    opening = _FENCE.match(_line(state, first_line))
    if not opening or state.level or state.is_code_block(first_line):
        return False
    heading = None
    for line in range(first_line + 1, line_limit):
        if _line(state, line).startswith(opening[0]) and not state.is_code_block(line):
            if not _line(state, line).rstrip().strip(opening[0][0]):
                return False
            if heading:  # Another block opens.
                break
        elif not heading and state.isEmpty(line - 1) and _SUBHEADING.match(state.src, state.bMarks[line]):
            heading = line
    if not silent:
        state.line = heading or line_limit
        token = state.push("fence", "code", 0)
        token.map, token.meta = [first_line, state.line], {"is_unclosed": True}
    return True


def _loose_heading(state: StateBlock, line: int, line_limit: int, silent: bool) -> bool:
    """A heading with a no-break space after its marks, or with none, as older renderers allow."""
    found = None if state.is_code_block(line) else _LOOSE_HEADING.fullmatch(_line(state, line))
    if found and not silent:
        state.line = line + 1
        token = state.push("other_heading", f"h{len(found[1])}", 0)
        token.map, token.content = [line, state.line], found[2].rstrip("# ")
    return found is not None


def _enclosure(state: StateBlock, first_line: int, line_limit: int, silent: bool) -> bool:
    """A block rule for elements whose lines are not Markdown, whatever they start with."""
    start = state.bMarks[first_line] + state.tShift[first_line]
    if state.is_code_block(first_line):
        return False
    for kind, opener, closer in _ENCLOSURES:
        if not (opening := opener.match(state.src, start)):
            continue
        stop = min(start + _LONGEST_ELEMENT, state.eMarks[line_limit - 1])
        closing = re.compile(closer.format(opening[1]), re.IGNORECASE).search(state.src, opening.end(), stop)
        if closing and not silent:
            state.line = first_line + state.src.count("\n", start, closing.end()) + 1
            token = state.push(kind, opening[1].lower(), 0)
            token.map, token.content = [first_line, state.line], state.src[opening.end() : closing.start()]
        return closing is not None
    return False
