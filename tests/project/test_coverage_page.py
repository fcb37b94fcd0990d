"""Holds docs/library/coverage.md to the library. Run this file as a script to write it anew."""

import inspect
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

import kompute_c.numpy as knp

PAGE = Path(__file__).parents[2] / "docs/library/coverage.md"
INTRODUCTION = """\
# What exists beside numpy

This page is generated from numpy {version} by `tests/project/test_coverage_page.py`. It lists
numpy's public functions, classes and attributes, and whether `kompute_c.numpy` has each. For one
that is left out, call numpy's on `a.numpy()`. [Differences from numpy](differences.md) covers
those that exist but behave otherwise.
"""
SECTIONS = {
    "numpy": (np, knp),
    "numpy.ndarray": (np.ndarray, knp.ndarray),
    "numpy.ufunc": (np.ufunc, knp.add),
    "numpy.random": (np.random, knp.random),
    "numpy.random.Generator": (np.random.Generator, knp.random.Generator),
    "numpy.lib.stride_tricks": (np.lib.stride_tricks, knp.lib.stride_tricks),
    "numpy.linalg": (np.linalg, getattr(knp, "linalg", None)),
    "numpy.fft": (np.fft, getattr(knp, "fft", None)),
}


def public_names(owner):
    names = [name for name in getattr(owner, "__all__", dir(owner)) if name[0] != "_"]
    return sorted((n for n in names if not inspect.ismodule(getattr(owner, n))), key=str.lower)


def paragraph(label, names):
    text = f"**{label} ({len(names)}):** " + ", ".join(f"`{name}`" for name in names)
    return f"\n{textwrap.fill(text, 120)}\n" if names else ""


def section(title):
    theirs, ours = SECTIONS[title]
    names = public_names(theirs)
    return (
        f"\n## `{title}`\n"
        + paragraph("Here", [name for name in names if hasattr(ours, name)])
        + paragraph("Left out", [name for name in names if not hasattr(ours, name)])
    )


@pytest.mark.parametrize("title", SECTIONS)
def test_the_page_says_what_exists(title):
    """It goes by the page's names, so that it holds with any version of numpy."""
    text = PAGE.read_text().split(f"## `{title}`\n")[1].split("\n## ")[0]
    here, left_out = (re.findall(r"`(\w+)`", part) for part in text.partition("Left out")[::2])
    ours = SECTIONS[title][1]
    assert here or left_out
    assert [name for name in here + left_out if hasattr(ours, name)] == here


if __name__ == "__main__":
    version = ".".join(np.__version__.split(".")[:2])
    PAGE.write_text(INTRODUCTION.format(version=version) + "".join(map(section, SECTIONS)))
