"""`python -m kompute_c check` tells a sound driver from one that is wrong, or crashes."""

import multiprocessing
import re

import numpy as np
import pytest
import shim

from kompute_c.__main__ import main
from kompute_c._check import runner
from kompute_c._check.case import Case, find_fault
from kompute_c._check.table import FAMILIES


def run_behind_shim(monkeypatch, capsys, settings, *arguments):
    """The status and the report's rows. Only the child that runs the cases is behind the shim."""
    for name, value in (shim.environment() | settings).items():
        monkeypatch.setenv(name, value)
    status = main(["check", *arguments])
    report, progress = capsys.readouterr()
    assert "[1/" in progress and "llvmpipe" in report
    return status, " ".join(report.partition("\nResults\n")[2].split())


@pytest.mark.parametrize(
    ("fault", "verdict", "detail"),
    [
        ("subtracts", "wrong", "300001 of 300001 elements differ"),
        ("crashes", "failed", "the process crashed"),
    ],
)
def test_a_faulty_driver_is_caught_and_the_rest_still_runs(
    monkeypatch, capsys, fault, verdict, detail
):
    settings = {"SHIM_FAULT": fault, "KOMPUTE_C_VALIDATION": "0"}
    status, rows = run_behind_shim(monkeypatch, capsys, settings, "--only", "shaders", "transfers")
    assert status == 1
    assert re.search(f"{verdict} uniform block[^:]*: {detail}", rows)
    assert "transfers 3 passed" in rows


def test_a_child_that_ends_between_cases_is_a_crash(mgr):
    others = set(multiprocessing.active_children())
    outcomes = runner.run(mgr.get_device_properties()["index"], ["transfers", "fft"])
    next(outcomes)
    (child,) = set(multiprocessing.active_children()) - others
    child.kill()
    child.join()
    assert any("the process crashed" in outcome.detail for outcome in outcomes)
    outcomes.close()


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--strict"], 1)])
def test_a_refusal_fails_only_a_strict_check(monkeypatch, capsys, options, status):
    refusal = runner.Outcome("fft", "long", runner.Verdict.REFUSED, "needs shaderFloat64")
    monkeypatch.setattr("kompute_c.__main__.run", lambda *_: [refusal])
    assert main(["check", *options]) == status
    assert "long: needs shaderFloat64" in capsys.readouterr().out


def test_a_missing_feature_is_a_refusal_and_another_error_is_not(fresh_mgr):
    fresh_mgr._properties["features"] -= {"shaderFloat16"}
    verdict, detail = runner.judge(fresh_mgr, FAMILIES["float16_products"][0])
    assert (verdict, detail) == ("refused", "dtype float16 needs the device feature shaderFloat16")
    verdict, detail = runner.judge(fresh_mgr, Case("bad", lambda: 1 // 0, ()))
    assert verdict == "failed" and detail.startswith("ZeroDivisionError")


@pytest.mark.parametrize(
    ("actual", "tolerance", "fault"),
    [
        ([4, np.nan, np.inf, 1], {}, None),
        ([4, 0, np.inf, 1], {"error": 9}, "1 of 4 elements differ; at [1] expected nan, got 0.0"),
        ([4, np.nan, 3e38, 1], {"ulps": 9}, "at [2] expected inf"),
        ([np.nan, np.nan, np.inf, 1], {"error": 9}, "at [0] expected 4.0, got nan"),
        ([4, np.nan, np.inf, 1 + 2**-22], {"ulps": 2}, None),
        ([4, np.nan, np.inf, 1 + 2**-22], {"ulps": 1}, "at [3]"),
        ([4, np.nan, np.inf, 1.3], {"error": 0.1}, None),
        ([4, np.nan, np.inf, 1.5], {"error": 0.1}, "at [3]"),
        ([4], {}, "expected float32 (4,), got float32 (1,)"),
    ],
)
def test_what_counts_as_wrong(mgr, actual, tolerance, fault):
    expected = np.float32([4, np.nan, np.inf, 1])
    case = Case("", lambda x: x, (lambda _: np.float32(actual),), lambda _: expected, **tolerance)
    found = find_fault(mgr, case)
    assert fault in found if fault else found is None


def test_an_unknown_device_or_family_is_named(capsys):
    assert main(["check", "--device", "abacus"]) == 1
    assert "no device has 'abacus' in its name" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(["check", "--only", "sums"])
    assert "invalid choice: 'sums'" in capsys.readouterr().err
