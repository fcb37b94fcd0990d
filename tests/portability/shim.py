"""Runs a test behind shim.c, a stand-in for Vulkan's loader that makes lavapipe look like a GPU.

Its settings, each of which is the environment variable SHIM_ and the name in capitals:

    kind                    integrated or discrete
    vendor, units           the vendor's number, and the number of compute units
    loses_nan               a float width whose special values the device cannot be asked to keep
    uncontrolled_subgroups  subgroups may be up to this large, and no size can be asked for
    max_subgroups           maxComputeWorkgroupSubgroups
    fewer_formats           some formats cannot be filtered, sampled or stored
    heaps                   apu, small_bar or large_bar
    fault                   the driver's compiler `subtracts` for, or `crashes` on, a float addition
    dry                     shaders are compiled, and nothing is executed
    statistics              the log also gets what the driver says of each pipeline
    log                     a file for a line on each module, pipeline, allocation and dry submit
"""

import contextlib
import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from isolation import isolated

import kompute_c as kc

NVIDIA, AMD = 0x10DE, 0x1002


def build(folder):
    """The environment that puts a new process behind the shim."""
    prefix = os.environ.get("VULKAN_SDK") or os.environ.get("CONDA_PREFIX") or "/usr"
    source, library = Path(__file__).with_suffix(".c"), Path(folder, "libvulkan.so.1")
    command = ["cc", "-shared", "-fPIC", f"-I{prefix}/include", source, "-ldl", "-o", library]
    # The sanitizers' runtime must not be loaded into the compiler.
    subprocess.run(command, check=True, env={**os.environ, "LD_PRELOAD": ""})
    kc.list_devices()
    loader = re.search(r"/\S*/libvulkan\.so\S*", Path("/proc/self/maps").read_text())[0]
    folders = filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])
    return {"LD_LIBRARY_PATH": os.pathsep.join(folders), "SHIM_LOADER": loader}


@functools.cache
def _built():
    folder = tempfile.TemporaryDirectory()
    return folder, build(folder.name)


def environment():
    """As `build`, for lavapipe. Skips the test if there is none."""
    names = [device["device_name"] for device in kc.list_devices()]
    if sys.platform != "linux" or not any("llvmpipe" in name for name in names):
        pytest.skip("needs lavapipe on Linux")
    return _built()[1] | {"KOMPUTE_C_DEVICE": "llvmpipe"}


def behind_shim(test):
    """Moves a test into a child process, in which it can call `posing`."""

    @functools.wraps(test)
    def in_child(**parameters):
        isolated(test, **environment())(**parameters)

    return in_child


class Log:
    def __init__(self, file):
        self._file = file

    def take(self, kind):
        """The rest of each line of that kind since the last call, as a tuple."""
        lines = [line.split() for line in self._file.readlines()]
        rows = [words for first, *words in lines if first == kind]
        return [tuple(int(word) if word.isdecimal() else word for word in row) for row in rows]


@contextlib.contextmanager
def posing(**settings):
    """Gives a Manager of such a device, and the Log of what its driver is given."""
    with tempfile.NamedTemporaryFile("r") as file:
        settings["log"] = file.name
        variables = {f"SHIM_{name.upper()}": str(value) for name, value in settings.items()}
        # The validation layer would be handed the made-up objects of a dry run.
        validation = False if "dry" in settings else None
        with mock.patch.dict(os.environ, variables), kc.Manager(validation=validation) as manager:
            yield manager, Log(file)


if __name__ == "__main__":
    print(*[f"{name}={value}" for name, value in build(sys.argv[1]).items()], sep="\n")
