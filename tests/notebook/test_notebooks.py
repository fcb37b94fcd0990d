"""Executes the tutorial notebooks in a Jupyter kernel. Their own cells check the numbers.

With KOMPUTE_C_TEST_WHEEL naming a wheel, the first one also runs in an environment that has only
ipykernel, and installs that wheel itself.
"""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest
from isolation import needs_layer
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def execute(name, folder, monkeypatch, python=sys.executable, skip="install"):
    """The notebook's outputs, run by `python` whichever kernels the user has installed."""
    spec = folder / "kernels" / "under-test"
    spec.mkdir(parents=True)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (spec / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "under test"}))
    monkeypatch.setenv("JUPYTER_PATH", str(folder))
    monkeypatch.setenv("IPYTHONDIR", str(folder / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)

    notebook = nbformat.read(EXAMPLES / name, as_version=4)
    nbformat.validate(notebook)
    client = NotebookClient(notebook, kernel_name="under-test", skip_cells_with_tag=skip)
    client.execute(cwd=str(folder))
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def of_type(outputs, mime):
    return [output.data[mime] for output in outputs if mime in output.get("data", ())]


def check_first_steps(outputs):
    assert len(of_type(outputs, "image/png")) == 2
    pages = "".join(of_type(outputs, "text/html"))
    assert all(f"<strong>{title}" in pages for title in ("Manager", "Array", "Kernel mandelbrot"))


def test_first_steps(tmp_path, monkeypatch):
    outputs = execute("first_steps.ipynb", tmp_path, monkeypatch)
    check_first_steps(outputs)
    assert [output for output in outputs if output.get("name") == "stderr"] == []


@needs_layer
def test_profiling_and_debugging(tmp_path, monkeypatch):
    outputs = execute("profiling_and_debugging.ipynb", tmp_path, monkeypatch)
    pages = "".join(of_type(outputs, "text/html"))
    assert all(part in pages for part in ("<svg", "<img", "<strong>Sequence"))
    (error,) = (output for output in outputs if output.output_type == "error")
    assert error.traceback[0].startswith("CompileError: broken:6: ")
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert "cell 5 is negative: -0.25" in printed
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


def test_python_kernels(tmp_path, monkeypatch):
    outputs = execute("python_kernels.ipynb", tmp_path, monkeypatch)
    assert len(of_type(outputs, "image/png")) == 1
    assert "product" in "".join(of_type(outputs, "text/html"))
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert ":6: variable 'value' may be unset" in printed
    assert ":4: index 6 is out of bounds for axis 0 with size 6, in 'a'" in printed


@pytest.mark.skipif("KOMPUTE_C_TEST_WHEEL" not in os.environ, reason="needs KOMPUTE_C_TEST_WHEEL")
def test_first_steps_from_the_wheel_alone(tmp_path, monkeypatch):
    shutil.copy(os.environ["KOMPUTE_C_TEST_WHEEL"], tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "venv", with_pip=True)
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "ipykernel"], check=True)
    check_first_steps(execute("first_steps.ipynb", tmp_path, monkeypatch, python, skip="nothing"))
