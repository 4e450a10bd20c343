"""The docs' `python` blocks run as written; `py` marks one that needs the reader's own data."""

import re
import textwrap
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    return "\n".join(map(textwrap.dedent, blocks))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(examples(page), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_tables_are_filled(page):
    text = page.read_text()
    targets = re.findall(r"\]\(([^)#:]+)[)#]", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert re.findall(r"<!-- (\S+) -->\s*<!-- /", text) == []


def test_the_extra_all_installs_every_other():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert extras.pop("all") == [f"fastsc[{','.join(sorted(extras))}]"]
