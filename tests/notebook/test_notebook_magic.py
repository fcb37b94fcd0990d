"""%%glsl, in a real IPython shell."""

import sys

import numpy as np
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import kompute_c as kc

BODY = """#version 450
#ifndef GAIN
#define GAIN 2
#endif
layout(local_size_x = 8) in;
layout(constant_id = 5) const int SHIFT = 0;
layout(binding = 0) buffer X { int x[]; };
void main() { x[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x] * GAIN + SHIFT; }
"""


@pytest.fixture
def shell(mgr, tmp_path, monkeypatch):
    # A shell replaces these and never puts them back.
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))
    previous = kc.set_default_manager(mgr)
    shell.run_cell("%load_ext kompute_c").raise_error()
    yield shell
    kc.set_default_manager(previous)
    InteractiveShell.clear_instance()


def apply(kernel):
    values = kernel.device.array(np.arange(8, dtype=np.int32))
    kernel(values, over=8)
    return values.numpy().tolist()


@pytest.mark.parametrize(
    ("options", "gain", "shift"),
    [
        ("", 2, 0),
        ("-D GAIN=5  # a comment", 5, 0),
        ("-DGAIN --spec SHIFT=-3", 1, -3),
        ("-D 'GAIN=(1 + 2)' -s 5=4", 3, 4),
        ("-D GAIN={seven}", 7, 0),
    ],
)
def test_cell_becomes_a_kernel(shell, mgr, options, gain, shift):
    shell.user_ns["seven"] = 7
    shell.run_cell(f"%%glsl scale {options}\n{BODY}").raise_error()
    kernel = shell.user_ns["scale"]
    assert kernel.device is mgr
    assert kernel.reflection.name == "scale"
    assert apply(kernel) == [i * gain + shift for i in range(8)]


def test_options_do_not_leak_into_the_next_cell(shell):
    shell.run_cell(f"%%glsl scale -D GAIN=5\n{BODY}").raise_error()
    shell.run_cell(f"%%glsl scale\n{BODY}").raise_error()
    assert apply(shell.user_ns["scale"]) == list(range(0, 16, 2))


def test_manager_and_include_folder(shell, fresh_mgr, tmp_path):
    (tmp_path / "gain.glsl").write_text("#define GAIN 6\n")
    shell.user_ns["other"] = fresh_mgr
    body = BODY.replace("#ifndef", '#include "gain.glsl"\n#ifndef')
    shell.run_cell(f"%%glsl scale -m other -I '{tmp_path}'\n{body}").raise_error()
    assert shell.user_ns["scale"].device is fresh_mgr
    assert apply(shell.user_ns["scale"]) == list(range(0, 48, 6))


@pytest.mark.parametrize(("above", "below"), [("", ""), ("\n \n", ""), ("", "\n\n\n")])
def test_error_is_at_the_line_of_the_cell(shell, capsys, above, below):
    shell.user_ns["scale"] = "the kernel from before"
    cell = f"{above}%%glsl scale\n{below}{BODY.replace('+ SHIFT', '+ typo')}"
    line = next(n for n, text in enumerate(cell.split("\n"), 1) if "typo" in text)
    assert isinstance(shell.run_cell(cell).error_in_exec, kc.CompileError)
    shown = capsys.readouterr().out
    assert shown.startswith(f"CompileError: scale:{line}: ")
    assert "GAIN + typo; }" in shown
    assert ".py" not in shown
    assert shell.user_ns["scale"] == "the kernel from before"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: NAME"),
        ("2fast", "expected a Python variable name, got '2fast'"),
        ("lambda", "expected a Python variable name"),
        ("k --fast", "unrecognized arguments: --fast"),
        ("k -D 'open", "No closing quotation"),
        ("k -s SHIFT", "expected NAME=NUMBER, got 'SHIFT'"),
        ("k -m missing", "'missing' is not defined"),
        ("k -m In", "expected a Manager, got list"),
    ],
)
def test_bad_magic_line(shell, line, message):
    with pytest.raises(UsageError, match=message) as caught:
        shell.run_cell_magic("glsl", line, BODY)
    assert "usage: %glsl" not in str(caught.value)


def test_help_names_the_magic_and_its_options(shell):
    help_text = shell.find_cell_magic("glsl").__doc__
    assert help_text.startswith("usage: %%glsl")
    assert "--manager" in help_text
