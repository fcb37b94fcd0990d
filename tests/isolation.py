"""Runs a test in an interpreter of its own, where a crash or a hang fails that test alone."""

import ast
import ctypes
import faulthandler
import functools
import importlib
import inspect
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Far above any test's need: it only turns a deadlock into a failure with stack traces.
HANG_SECONDS = 240
SKIPPED = 77
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
VALIDATION = "0" if WINE else "1"

needs_fork = pytest.mark.skipif(WINDOWS, reason="Windows has no fork")
needs_layer = pytest.mark.skipif(WINE, reason="Wine's Vulkan has no validation layer")

DRIVER_HINT = "graphics driver" if WINDOWS else "mesa-vulkan-drivers"


def import_path(*first):
    return os.pathsep.join([*first, str(Path(__file__).parent), *filter(None, sys.path)])


def no_driver():
    """The environment of a child that finds no driver, and so is given DRIVER_HINT."""
    if WINDOWS:
        return {"PYTHONPATH": import_path(str(Path(__file__).with_name("no_loader")))}
    return dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], "/nonexistent/driver.json")


def run_python(code, *arguments, **environment):
    """Runs the code with the test modules importable; returns the finished process."""
    path = import_path()
    return subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", code, *arguments],
        env={**os.environ, "PYTHONPATH": path, "KOMPUTE_C_VALIDATION": VALIDATION, **environment},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS + 30,
        check=False,
    )


def output_of(code, *arguments, **environment):
    """What the code prints, given that it exits with status 0 and an empty stderr."""
    process = run_python(code, *arguments, **environment)
    if process.returncode == SKIPPED:
        pytest.skip(process.stdout.strip())
    if process.returncode or process.stderr:
        pytest.fail(f"status {process.returncode}\n{process.stderr[-6000:]}", pytrace=False)
    return process.stdout


def isolated(test=None, **environment):
    """Moves a test into a child, which must end with status 0 and an empty stderr.

    Validation messages go to stderr, so they fail it. A parameter `mgr` gets a new Manager; the
    others must be literals. Keywords are environment variables for the child.
    """
    if test is None:
        return functools.partial(isolated, **environment)

    @functools.wraps(test)
    def in_child(**parameters):
        code = "import isolation; isolation.main()"
        output_of(code, test.__module__, test.__name__, repr(parameters), **environment)

    signature = inspect.signature(test)
    kept = [parameter for parameter in signature.parameters.values() if parameter.name != "mgr"]
    in_child.__signature__ = signature.replace(parameters=kept)
    return in_child


def is_loaded(linux_library, windows_library):
    if WINDOWS:
        return bool(ctypes.WinDLL("kernel32").GetModuleHandleW(windows_library))
    return linux_library in Path("/proc/self/maps").read_text()


def main():
    import kompute_c as kc

    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    logging.basicConfig(level=logging.WARNING)
    module, name, literal = sys.argv[1:]
    test = getattr(importlib.import_module(module), name).__wrapped__
    parameters = ast.literal_eval(literal)
    if "mgr" in inspect.signature(test).parameters:
        parameters["mgr"] = kc.Manager()
    try:
        test(**parameters)
    except pytest.skip.Exception as skip:
        print(skip.msg)
        sys.exit(SKIPPED)
