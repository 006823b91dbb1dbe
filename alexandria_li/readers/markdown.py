"""Markdown, kept as written so that commands and tables can be quoted exactly."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it.token import Token

from alexandria_li.book import UNKNOWN_AUTHOR, Book, Heading, Layout, Span
from alexandria_li.errors import ReadError
from alexandria_li.readers.front_matter import FrontMatter, parse_front_matter
from alexandria_li.readers.labels import role_of
from alexandria_li.readers.language import guess_language
from alexandria_li.readers.markdown_syntax import parse_blocks, plain_text
from alexandria_li.text.decoding import read_text

ONLY_FRONT_MATTER = "it holds front matter but no text. Leave it out, or add its text."

_DATA_URI = re.compile(r"data:[\w/+.;=-]{0,80};base64,(?:[\w+/=%-]{60,}\n(?=[\w+/=]+[\n)>\"']))*[\w+/=%-]+")
_BLOCKS = frozenset({"fence", "code_block", "table_open", "ordered_list_open", "verbatim"})
_LINE_END = re.compile(r"\r\n?|\n")
_FOLDER_PAGES = frozenset({"index", "_index", "readme"})
_FIRST_OF_A_SERIES = re.compile(r"(?:\w+ )?(?:0?1|I|[Oo]ne)(?:[.:)]\s|$)")  # "Chapter 1", "1. Symptoms".
_FIRST_SECTION = re.compile("summary|overview|description|background|purpose|meaning|symptoms?", re.IGNORECASE)
_LONGEST_TITLE = 300  # Characters. A whole paragraph above a line of dashes is no heading.
_BROKEN_HEADER = "Its front matter is not valid YAML or TOML, so it was kept as text. Check quotes and indents."


def read(path: Path) -> Book:
    source = _DATA_URI.sub("", read_text(path))
    header = parse_front_matter(source)
    text = source if header.is_broken else source[header.end :].lstrip("\n")
    if header.end and not text.strip():
        raise ReadError(path, ONLY_FRONT_MATTER)
    # What follows a header may look like one, but is text.
    layout, unclosed = _layout(text, header.end if header.is_broken else 0)
    tags = [tag.strip() for each in header.values("tags", "keywords") for tag in each.split(",")]
    warnings = [_BROKEN_HEADER] if header.is_broken else []
    if unclosed:
        line = len(_LINE_END.findall(source, 0, len(source) - len(text) + unclosed[0])) + 1
        warnings.append(f"The code fence on line {line} is never closed, so its end was guessed. Close it.")
    if header.end and not header.is_broken and (described := _described(text, header, layout)) != text:
        text, layout = described, _layout(described, 0)[0]
    return Book(
        title=next(iter(header.values("title")), None) or _own_title(layout.headings) or _title_from_path(path),
        text=text,
        author=" & ".join(header.values("author", "authors")) or UNKNOWN_AUTHOR,
        language=guess_language(_prose(text, layout.blocks), header.value("language", "lang")),
        layout=layout,
        tags=list(dict.fromkeys(filter(None, tags))),
        severity=header.value("severity"),
        service_owner=header.value("serviceowner", "owner"),
        warnings=warnings,
    )


def _described(text: str, header: FrontMatter, layout: Layout) -> str:
    """The text with its other names and its description under its title, where a search can find them."""
    names = [name for name in header.values("aliases", "alias") if not name.startswith("/")]  # Hugo's are addresses.
    fields = {"Aliases": names, "Description": header.values("description", "summary")}
    lines = [
        f"{key}: {', '.join(values)}" for key, values in fields.items() if any(each not in text for each in values)
    ]
    if not lines:
        return text
    has_title = layout.headings and layout.headings[0].offset == 0 and text.startswith("# ")
    title, _, rest = text.partition("\n") if has_title else ("", "", text)
    return "\n\n".join(filter(None, [title, *lines, rest.lstrip("\n")]))


def markdown_layout(text: str) -> Layout:
    """The headings and blocks of Markdown that may still have its front matter."""
    return _layout(text, parse_front_matter(text).end)[0]


def _layout(text: str, origin: int) -> tuple[Layout, list[int]]:
    """And where each fence opens that is never closed."""
    page = text[origin:]
    line_starts = [origin, *(origin + end.end() for end in _LINE_END.finditer(page)), len(text)]
    tokens = parse_blocks(page + "\n")

    def span(token: Token) -> Span:
        first, last = token.map or (0, 0)
        return Span(line_starts[first], line_starts[last])

    layout = Layout(headings_method="markdown_headers", markdown=True)
    for token, markup in _headings(tokens):
        if 0 < len(title := plain_text(markup)) <= _LONGEST_TITLE:
            layout.headings.append(Heading(span(token).start, title, int(token.tag[1])))
    blocks = {span(token) for token in tokens if token.type in _BLOCKS}
    blocks |= {Span(span(first).start, span(last).end) for first, last in _interrupted_procedures(tokens)}
    layout.blocks = sorted(blocks)
    return layout, [span(token).start for token in tokens if token.meta.get("is_unclosed")]


def _headings(tokens: Sequence[Token]) -> Iterator[tuple[Token, str]]:
    """The page's own headings: not those inside a quotation, a list or an admonition."""
    for index, token in enumerate(tokens):
        if token.level == 0 and token.type == "heading_open":
            markup = tokens[index + 1].content
            if not (token.markup == "-" and markup.endswith(".") and " " in markup):  # A sentence above a rule.
                yield token, markup
        elif token.level == 0 and token.type == "other_heading":
            yield token, token.content


def _interrupted_procedures(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token]]:
    """The first and last of numbered lists that count on, with unindented commands or notes between them."""
    runs: list[list[Token]] = []
    next_number = None
    for token in tokens:
        if token.level == 0 and token.type in ("heading_open", "other_heading"):
            next_number = None
        elif token.level == 0 and token.type == "ordered_list_open":
            if int(token.attrs.get("start", 1)) != next_number:
                runs.append([])
            runs[-1].append(token)
        elif token.level == 1 and token.type == "list_item_open" and token.info:
            next_number = int(token.info) + 1
    return ((run[0], run[-1]) for run in runs if len(run) > 1)


def _own_title(headings: Sequence[Heading]) -> str | None:
    if not headings or headings[0].depth != 1 or _FIRST_OF_A_SERIES.match(title := headings[0].title):
        return None
    has_peers = any(heading.depth == 1 for heading in headings[1:])
    return None if has_peers and (role_of(title) or _FIRST_SECTION.fullmatch(title)) else title


def _title_from_path(path: Path) -> str:
    is_folder_page = path.stem.partition(".")[0].lower() in _FOLDER_PAGES
    name = (path.resolve().parent.name if is_folder_page else "") or path.stem
    is_slug = name.islower() and " " not in name
    return (re.sub(r"[_-]+", " ", name).strip().capitalize() if is_slug else "") or name


def _prose(text: str, blocks: Sequence[Span]) -> str:
    """The text without its blocks: commands look English, or like no language, whatever the page is in."""
    parts, position = [], 0
    for start, end in blocks:
        parts.append(text[position:start])
        position = max(position, end)
    prose = "".join(parts) + text[position:]
    return prose if len(prose) > len(text) / 5 else text
