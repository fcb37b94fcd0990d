"""The command line: `python -m kompute_c info`."""

import argparse
import platform
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import Error, __version__, _core, list_devices

_LABEL_WIDTH = 32
_LINE_WIDTH = 100
_VERSIONS = {"glslang": "glslang", "spirv_tools": "SPIRV-Tools", "vulkan_headers": "Vulkan headers"}
_OPTIONAL_PARTS = {
    "cooperative_matrix": "KHR cooperative matrix",
    "cooperative_matrix2": "NV cooperative matrix 2",
    "bfloat16": "bfloat16",
}


def _print_row(label: str, text: str) -> None:
    head = f"  {label} ".ljust(_LABEL_WIDTH)
    indent = " " * _LABEL_WIDTH
    print(textwrap.fill(text or "none", _LINE_WIDTH, initial_indent=head, subsequent_indent=indent))


def _describe(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, set | frozenset):
        return ", ".join(sorted(value))
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value)


def _print_build() -> None:
    print(f"kompute_c {__version__} (Python {platform.python_version()}, numpy {np.__version__})")
    build = _core.build_info()
    for key, label in _VERSIONS.items():
        _print_row(label, str(build[key]))
    for key, label in _OPTIONAL_PARTS.items():
        _print_row(label, "yes" if build[key] else "left out: needs a build with a newer glslang")


def _print_device(index: int, device: Mapping[str, Any]) -> None:
    print(f"\nDevice {index}: {device['device_name']}")
    for key, value in device.items():
        if key == "queue_families":
            for number, family in enumerate(value):
                kinds = [kind for kind in ("graphics", "compute", "transfer") if family[kind]]
                _print_row(f"queue family {number}", f"{family['count']} for {_describe(kinds)}")
        elif key != "device_name":
            _print_row(key, _describe(value))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m kompute_c")
    commands = parser.add_subparsers(dest="command", required=True)
    info = commands.add_parser("info", help="print what this build supports, and the devices")
    info.add_argument("--build", action="store_true", help="only the build; needs no driver")
    options = parser.parse_args(arguments)

    _print_build()
    if options.build:
        return 0
    try:
        devices = list_devices()
    except Error as error:
        print(f"\n{error}", file=sys.stderr)
        return 1
    for index, device in enumerate(devices):
        _print_device(index, device)
    return 0


if __name__ == "__main__":
    sys.exit(main())
