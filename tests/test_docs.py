"""The manual's examples run, its links lead somewhere, and its command reference is current."""

import os
import re
from pathlib import Path

import pytest
import typer

from farsighted.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = ROOT / "docs/commands.md"
MARKER = "<!-- The rest is generated: UPDATE_DOCS=1 pytest tests/test_docs.py -->\n"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_command_reference_is_current():
    group = typer.main.get_command(app)
    sections = []
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"farsighted {name}", terminal_width=96)
        sections.append(f"\n## {name}\n\n```text\n{command.get_help(context)}\n```\n")
        assert f"  farsighted {name}" in sections[-1], f"{name} shows no example"
    written = REFERENCE.read_text(encoding="utf-8")
    current = written.partition(MARKER)[0] + MARKER + "".join(sections)
    if os.environ.get("UPDATE_DOCS"):
        REFERENCE.write_text(current, encoding="utf-8")
    # Typer's versions differ in spacing and in how they show defaults, but not in these.
    outline = re.compile(r"^## \S+|(?<=  )--?[\w-]+|^  \w.*", re.M)
    assert outline.findall(REFERENCE.read_text(encoding="utf-8")) == outline.findall(current)
