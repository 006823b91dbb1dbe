"""Where Calibre's viewer last stood in an EPUB, as the words that come before that place."""

import base64
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from lxml import etree

from alexandria_li.readers.calibre import VIEWERS_FILE
from alexandria_li.readers.epub.archive import open_archive
from alexandria_li.readers.epub.package import read_package
from alexandria_li.readers.markup.parsing import Element, parse_html

_STEP = re.compile(r"/(\d+)(?:\[(?:\^.|[^\]])*\])?(?::(\d+))?")
_HERE = "\ue000"
_ENOUGH_CHARACTERS = 5000


def viewer_positions(file: Path) -> Iterator[tuple[float, str]]:
    """Each time and EPUB CFI that the desktop viewer has kept: among its own settings, or in the book."""
    own = _settings_folder() / "viewer" / "annots" / f"{hashlib.sha256(os.fsencode(file)).hexdigest()}.json"
    with suppress(OSError):
        yield from _last_read(own.read_bytes())
    with open_archive(file) as archive, suppress(ValueError):
        yield from _last_read(base64.b64decode((archive.read(VIEWERS_FILE) or b"").partition(b"\n")[2]))


def text_before(file: Path, cfi: str) -> str:
    """The last page or two before a place, as the file has them."""
    (item, _), *steps = [(int(step), int(offset or 0)) for step, offset in _STEP.findall(cfi)] or [(0, 0)]
    text = ""
    with open_archive(file) as archive:
        for index, name in reversed(list(enumerate(read_package(archive).spine[: item // 2], 1))):
            if data := archive.read(name):
                root = parse_html(data, file)
                if index == item // 2:
                    _mark(root, steps[1:])  # The first step leads to the root.
                text = (
                    " ".join(each for body in root.iter("body") for each in body.itertext()).partition(_HERE)[0] + text
                )
            if len(text) > _ENOUGH_CHARACTERS:
                break
    return text[-_ENOUGH_CHARACTERS:]


def _mark(element: Element, steps: list[tuple[int, int]]) -> None:
    """Put `_HERE` at the place. An even step is a child, and an odd one the text between children."""
    for step, offset in steps:
        children = list(element.iterchildren(etree.Element))
        if step % 2 and step // 2 <= len(children):
            owner, part = (children[step // 2 - 1], "tail") if step > 1 else (element, "text")
            setattr(owner, part, (getattr(owner, part) or "")[:offset] + _HERE)
            return
        if not 0 < step // 2 <= len(children):  # It was read differently here, so less is safer.
            break
        element = children[step // 2 - 1]
    next(element.iter("body"), element).text = _HERE


def _last_read(saved: bytes) -> Iterator[tuple[float, str]]:
    with suppress(ValueError, KeyError, TypeError):
        for each in (each for each in json.loads(saved) if each["type"] == "last-read"):
            yield datetime.fromisoformat(each["timestamp"]).timestamp(), str(each["pos"])


def _settings_folder() -> Path:
    usual = {"win32": os.environ.get("APPDATA"), "darwin": "~/Library/Preferences"}.get(sys.platform)
    parent = Path(usual or os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
    return Path(os.environ.get("CALIBRE_CONFIG_DIRECTORY") or parent / "calibre")
