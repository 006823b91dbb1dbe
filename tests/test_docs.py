"""The manual keeps up with the product."""

import re
from pathlib import Path

import pytest
from alexandria_apps.cli import app

import alexandria_li
from alexandria_li.options import SearchOptions

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_setting_option_export_and_command_is_mentioned():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = [
        *(name.upper() for name in alexandria_li.AlexandriaSettings.model_fields),
        *(f"`{name}`" for name in SearchOptions.model_fields),
        *(f"`{command.name}" for command in app.registered_commands),
        *alexandria_li.__all__,
    ]
    assert [name for name in names if name not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
