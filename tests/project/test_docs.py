"""Runs the manual: a page's ```python blocks in order, in one namespace.

A fence marked ```python notest is left out.
"""

import re
import textwrap
from pathlib import Path

import pytest
from isolation import needs_layer

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^( *)```([^\n`]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]+)[^)]*\)")


def python_blocks(page):
    """Each block behind blank lines, so that a traceback shows the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, fence.start(3)) + textwrap.dedent(fence[3])
        for fence in FENCE.finditer(text)
        if fence[2].strip() == "python"
    ]


def run_page(page):
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, str(page), "exec"), namespace)


def name(page):
    return str(page.relative_to(ROOT))


def case(page):
    prints = any("printf=True" in block for block in python_blocks(page))
    return pytest.param(page, marks=[needs_layer] * prints)


@pytest.mark.parametrize("page", list(map(case, filter(python_blocks, PAGES))), ids=name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    links = LINK.findall(prose) + re.findall(r'<img src="(.+?)"', prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_example_is_in_the_index_with_a_picture():
    folder = ROOT / "docs" / "examples"
    rows = (folder / "README.md").read_text(encoding="utf-8").splitlines()
    for example in [*folder.glob("*.py"), *folder.glob("*.ipynb")]:
        assert any(f"]({example.name})" in row and "<img " in row for row in rows), example.name


def test_a_wrong_block_fails_at_its_line_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nx = 2\n```\n"
        "```python notest\nx = 3\n```\n"
        "- In a list:\n  ```python\n  raise KeyError(x)\n  ```\n"
    )
    with pytest.raises(KeyError, match="2") as caught:
        run_page(page)
    assert caught.traceback[-1].lineno + 1 == 9
