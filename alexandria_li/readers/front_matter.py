"""The YAML, TOML, JSON or plain header that site generators put above a Markdown page."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

_HEADER = re.compile(
    r"\s*(?:<!--[^\n]*-->\s*)?"  # A linter's directive, or a licence.
    r"(---|\+\+\+)[ \t\r]*\n(.*?)^(?:\1|\.\.\.)[ \t\r]*(?:\n|\Z)",
    re.DOTALL | re.MULTILINE,
)
_JSON_HEADER = re.compile(r"\{[ \t\r]*\n.*?^\}[ \t\r]*\n", re.DOTALL | re.MULTILINE)
_PLAIN_HEADER = re.compile(r"(?:[^\W\d][\w-]*: .*\n)+(?=\s*\n)")
_PLAIN_FIELD = re.compile(r"^([^\W\d][\w-]*)[ \t]*[:=](.*)$", re.MULTILINE)
_GROUPS = ("params", "extra", "labels", "metadata")  # Where Hugo, Zola and alert rules keep a page's own keys.


@dataclass(frozen=True)
class FrontMatter:
    end: int = 0  # Where the page starts.
    fields: Mapping[str, Any] = field(default_factory=dict)
    is_broken: bool = False

    def values(self, *keys: str) -> list[str]:
        """What the first of these keys that is set holds: one value, or a list of them."""
        for key in keys:
            value = self.fields.get(key)
            items = value if isinstance(value, list) else [value]
            named = [item.get("name") if isinstance(item, dict) else item for item in items]
            texts = [" ".join(str(item).split()) for item in named if isinstance(item, str | int | float)]
            if found := [text for text in texts if text not in ("", "~", "null")]:
                return found
        return []

    def value(self, *keys: str) -> str | None:
        return ", ".join(self.values(*keys)) or None


def parse_front_matter(text: str) -> FrontMatter:
    header = _HEADER.match(text)
    if not header:
        return _unfenced(text)
    fence, source = header.groups()
    try:
        # BaseLoader leaves values as written: `language: no` is Norwegian, and `title: 1.10` no number.
        fields = tomllib.loads(source) if fence == "+++" else yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        fields = None
    if isinstance(fields, dict) and not all(" " in key for key in fields):
        return FrontMatter(header.end(), _flattened(fields))
    if not source.strip():
        return FrontMatter(header.end())
    if _PLAIN_FIELD.match(source):  # One unquoted colon in a title should not cost a runbook its severity.
        plain = {key: value.strip().strip("\"'[]") for key, value in _PLAIN_FIELD.findall(source)}
        return FrontMatter(header.end(), _flattened(plain), is_broken=True)
    return FrontMatter()  # Text between two horizontal rules.


def _unfenced(text: str) -> FrontMatter:
    """Hugo's JSON, or MultiMarkdown's "Title: ..." lines. Either could be text, so it is read but left in place."""
    fields: dict[str, Any] = {}
    if header := _JSON_HEADER.match(text):
        with suppress(ValueError, RecursionError):
            fields = json.loads(header[0])
    elif header := _PLAIN_HEADER.match(text):
        fields = dict(_PLAIN_FIELD.findall(header[0]))
    return FrontMatter(fields=_flattened(fields))


def _flattened(fields: Mapping[str, Any]) -> dict[str, Any]:
    """`serviceOwner`, `Service-Owner` and `params.service_owner` all become `serviceowner`."""
    groups = [fields[name] for name in _GROUPS if isinstance(fields.get(name), dict)]
    return {re.sub(r"[\W_]", "", key).lower(): value for each in (*groups, fields) for key, value in each.items()}
