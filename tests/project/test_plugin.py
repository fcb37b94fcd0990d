"""The pytest plugin, driven as a user would: by running pytest on a small project."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest
from isolation import WINE, needs_layer, no_driver
from twin_devices import two_devices

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "kompute_c" / "_pytest_plugin"

USES_A_DEVICE = """
def test_device(kc_manager, kc_device):
    assert kc_manager.get_device_properties()["index"] == kc_device
    assert kc_manager.array([4, 5]).numpy().tolist() == [4, 5]

def test_plain():
    assert 1 + 1 == 2
"""

RACES = """
import logging
import pytest
import kompute_c as kc
from kompute_c import _core

logging.getLogger("kompute_c").setLevel(logging.CRITICAL)
logging.getLogger("kompute_c.validation").disabled = True
managers = []

def race(mgr):
    a, b, c = (mgr.tensor([1, 2, 3]) for _ in range(3))
    _core.inject_fault("barriers", 1)
    try:
        mgr.sequence().record(kc.OpCopy([a, b])).record(kc.OpCopy([b, c])).eval()
    finally:
        _core.inject_fault("barriers", 0)

@pytest.fixture
def races_afterwards(kc_manager):
    yield
    race(kc_manager)

def test_race(kc_manager):
    race(kc_manager)

def test_next_is_clean(kc_manager):
    assert kc.default_manager() is kc_manager
    managers.append(kc_manager)

def test_expected(kc_manager, kc_validation_messages):
    race(kc_manager)
    assert "READ_AFTER_WRITE" in kc_validation_messages[0]
    kc_validation_messages.clear()

def test_race_in_teardown(races_afterwards):
    pass

def test_destroys_it(kc_manager):
    kc_manager.destroy()

def test_afterwards():
    assert not managers[0].is_init()
    assert kc.default_manager().is_init()
"""


@pytest.fixture
def run(tmp_path):
    """Runs pytest on `source`, and gives {test: (outcome, message)}."""
    shutil.copytree(PLUGIN, tmp_path / "site" / "pytest_kompute_c")
    (tmp_path / "pytest.ini").touch()
    path = os.pathsep.join([str(tmp_path / "site"), *filter(None, sys.path)])

    def run(source, *options, validates=not WINE, **variables):
        (tmp_path / "test_user.py").write_text(textwrap.dedent(source))
        env = os.environ | {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
        env.pop("KOMPUTE_C_VALIDATION", None)
        command = [sys.executable, "-m", "pytest", "-ppytest_kompute_c", "--junitxml=report.xml"]
        command += [] if validates else ["--kc-no-validation"]
        done = subprocess.run(
            [*command, *options], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return {
            case.get("name"): (case[0].tag, case[0].text) if len(case) else ("passed", "")
            for case in ElementTree.parse(tmp_path / "report.xml").iter("testcase")
        }

    return run


def outcomes(results):
    return {name: outcome for name, (outcome, _) in results.items()}


def test_unused_plugin_imports_nothing(run):
    source = """
        import sys
        def test_modules():
            assert "pytest_kompute_c" in sys.modules
            assert not {"kompute_c", "numpy"} & sys.modules.keys()
    """
    assert outcomes(run(source, "--kc-device=all")) == {"test_modules": "passed"}


def test_the_manuals_example(run):
    page = (ROOT / "docs" / "testing.md").read_text(encoding="utf-8")
    source = page.partition("```python")[2].partition("```")[0]
    assert outcomes(run(source)) == {"test_double": "passed"}


@needs_layer
def test_validation_message_fails_the_test_that_caused_it(run):
    results = run(RACES)
    assert outcomes(results) == {
        "test_race": "failure",
        "test_next_is_clean": "passed",
        "test_expected": "passed",
        "test_race_in_teardown": "error",
        "test_destroys_it": "passed",
        "test_afterwards": "passed",
    }
    assert results["test_race"][1].startswith("Vulkan validation reported")
    assert "READ_AFTER_WRITE" in results["test_race"][1]


def test_all_runs_a_test_on_every_device(run, tmp_path):
    assert outcomes(run(USES_A_DEVICE, "--kc-device=all", **two_devices(tmp_path))) == {
        "test_device[device0]": "passed",
        "test_device[device1]": "passed",
        "test_plain": "passed",
    }


@pytest.mark.parametrize(("choice", "index"), [("1", 1), ("llvmpipe", 0)])
def test_one_device_by_index_or_name(run, tmp_path, choice, index):
    source = f"""
        def test_index(kc_manager):
            assert kc_manager.get_device_properties()["index"] == {index}
    """
    assert outcomes(run(source, f"--kc-device={choice}", **two_devices(tmp_path))) == {
        "test_index": "passed"
    }


@pytest.mark.parametrize(
    ("options", "outcome"),
    [((), "error"), (("--kc-device=all",), "error"), (("--kc-allow-skip",), "skipped")],
)
def test_no_driver(run, options, outcome):
    results = run(USES_A_DEVICE, *options, **no_driver())
    assert outcomes(results) == {"test_device": outcome, "test_plain": "passed"}
    assert ("--kc-allow-skip" in results["test_device"][1]) == (outcome == "error")


def test_unknown_device_is_an_error(run):
    outcome, message = run(USES_A_DEVICE, "--kc-device=abacus")["test_device"]
    assert outcome == "error"
    assert "abacus" in message.splitlines()[0]


def test_missing_layer_is_an_error_unless_waived(run, tmp_path):
    hidden = {"VK_LAYER_PATH": str(tmp_path / "site")}
    outcome, message = run(USES_A_DEVICE, "--kc-allow-skip", validates=True, **hidden)[
        "test_device"
    ]
    assert outcome == "error"
    assert "--kc-no-validation" in message
    assert run(USES_A_DEVICE, "--kc-no-validation", **hidden)["test_device"][0] == "passed"
