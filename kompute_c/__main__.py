"""The command line: `python -m kompute_c info` and `python -m kompute_c check`."""

import argparse
import collections
import os
import platform
import sys
import textwrap
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import Error, Manager, __version__, _core, list_devices
from ._check.runner import Outcome, Verdict, run
from ._check.table import FAMILIES

_LABEL_WIDTH = 32
_LINE_WIDTH = 100
# What a shell reports for a command that Ctrl-C ended.
_INTERRUPTED = 130
_VERSIONS = {"glslang": "glslang", "spirv_tools": "SPIRV-Tools", "vulkan_headers": "Vulkan headers"}
# Those that change which code runs. The others hold paths, which a report should not give away.
_SETTINGS = ("KOMPUTE_C_DISABLE", "KOMPUTE_C_SUBMIT_LIMIT", "KOMPUTE_C_VALIDATION")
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


def _info(options: argparse.Namespace) -> int:
    _print_build()
    for index, device in enumerate([] if options.build else list_devices()):
        _print_device(index, device)
    return 0


def _tally(outcomes: Sequence[Outcome]) -> str:
    counts = collections.Counter(outcome.verdict for outcome in outcomes)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


def _print_outcomes(outcomes: Sequence[Outcome]) -> None:
    print("\nResults")
    for family in dict.fromkeys(outcome.family for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.family == family]
        _print_row(family, _tally(own))
        # One missing feature refuses many cases, which share a row.
        names = collections.defaultdict(list)
        for outcome in own:
            names[outcome.verdict, outcome.detail].append(outcome.case)
        for (verdict, detail), cases in names.items():
            if verdict != Verdict.PASSED:
                _print_row(f"  {verdict}", f"{'; '.join(cases)}: {detail}")


def _check(options: argparse.Namespace) -> int:
    named = options.device
    with Manager(int(named) if named and named.isdecimal() else named) as manager:
        device = manager.get_device_properties()
    families = list(dict.fromkeys(options.only or FAMILIES))
    total, start = sum(len(FAMILIES[family]) for family in families), time.monotonic()
    print(f"Checking {device['device_name']} against numpy", file=sys.stderr)
    outcomes: list[Outcome] = []
    for one in run(device["index"], families):
        outcomes.append(one)
        print(f"[{len(outcomes)}/{total}] {one.family}, {one.case}: {one.verdict}", file=sys.stderr)

    print("\nThe report follows. Paste all of it into a bug report.\n", file=sys.stderr)
    _print_build()
    _print_row("system", platform.platform())
    settings = [f"{name}={os.environ[name]}" for name in os.environ if name in _SETTINGS]
    _print_row("settings", " ".join(sorted(settings)))
    _print_device(device["index"], device)
    _print_outcomes(outcomes)
    print(f"\n{_tally(outcomes)} in {time.monotonic() - start:.0f} s")
    accepted = {Verdict.PASSED} if options.strict else {Verdict.PASSED, Verdict.REFUSED}
    return int(any(outcome.verdict not in accepted for outcome in outcomes))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m kompute_c")
    commands = parser.add_subparsers(dest="command", required=True)
    info = commands.add_parser("info", help="print what this build supports, and the devices")
    info.add_argument("--build", action="store_true", help="only the build; needs no driver")
    check = commands.add_parser("check", help="test each family of kernels against numpy")
    check.add_argument("--device", help="an index or part of a name; by default as for Manager()")
    check.add_argument(
        "--only",
        nargs="+",
        choices=FAMILIES,
        metavar="FAMILY",
        help=f"any of {', '.join(FAMILIES)}",
    )
    check.add_argument(
        "--strict", action="store_true", help="also fail if the device refuses a case"
    )
    options = parser.parse_args(arguments)
    try:
        return _info(options) if options.command == "info" else _check(options)
    except Error as error:
        print(f"\n{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
