import os
import subprocess
import sys

import pytest
from isolation import DRIVER_HINT, no_driver

import kompute_c as kc
from kompute_c import _core
from kompute_c.__main__ import main


def run_without_a_driver(*arguments):
    environment = os.environ | no_driver()
    command = [sys.executable, "-m", "kompute_c", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_info_shows_every_device_with_its_limits(capsys):
    assert main(["info"]) == 0
    sections = capsys.readouterr().out.split("\nDevice ")[1:]
    for index, (section, device) in enumerate(zip(sections, kc.list_devices(), strict=True)):
        assert section.startswith(f"{index}: {device['device_name']}\n")
        rows = [line.split() for line in section.splitlines()]
        assert ["max_work_group_invocations", str(device["max_work_group_invocations"])] in rows
        assert all(feature in section for feature in device["features"])
        assert section.count("queue family") == len(device["queue_families"])


@pytest.mark.parametrize("present", [True, False])
def test_info_says_what_the_build_leaves_out(capsys, monkeypatch, present):
    build = {**_core.build_info(), "cooperative_matrix": present}
    monkeypatch.setattr(_core, "build_info", lambda: build)
    assert main(["info", "--build"]) == 0
    output = capsys.readouterr().out
    (line,) = (line for line in output.splitlines() if "KHR cooperative matrix" in line)
    assert ("left out" in line) != present
    assert str(build["glslang"]) in output
    assert "Device" not in output


def test_info_without_a_driver_shows_the_build_and_what_to_install():
    result = run_without_a_driver("info")
    assert result.returncode == 1
    assert result.stdout.startswith(f"kompute_c {kc.__version__}")
    assert DRIVER_HINT in result.stderr
    assert "Traceback" not in result.stderr


def test_build_information_needs_no_driver():
    result = run_without_a_driver("info", "--build")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("arguments", [[], ["inof"]])
def test_a_wrong_command_shows_the_usage(capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert "{info,check}" in capsys.readouterr().err
