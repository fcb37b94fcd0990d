"""Runs every script in docs/examples. Each checks its own result."""

import os
import runpy
from pathlib import Path
from unittest import mock

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [str(script)])
    with mock.patch.dict(os.environ):
        runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out, "an example reports what it checked"
