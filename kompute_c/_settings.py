"""What the environment decides."""

import os
import sys

from ._errors import ArgumentTypeError

if sys.platform == "win32":
    _CACHE_HOME = "LOCALAPPDATA", "~/AppData/Local"
else:
    _CACHE_HOME = "XDG_CACHE_HOME", "~/.cache"


def cache_directory() -> bytes:
    """Where the disk cache is; empty if it is off."""
    directory = os.environ.get("KOMPUTE_C_CACHE_DIR")
    if directory is None:
        variable, usual = _CACHE_HOME
        home = os.environ.get(variable) or os.path.expanduser(usual)
        directory = os.path.join(home, "kompute_c") if os.path.isabs(home) else ""
    return os.fsencode(directory and os.path.abspath(os.path.expanduser(directory)))


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")


def manager_settings(
    device: object, validation: object, boost: int
) -> tuple[object, bool, bool, bytes]:
    """The device, whether to validate and to boost, and the cache directory, with defaults."""
    named = os.environ.get("KOMPUTE_C_DEVICE", "").strip()
    if device is None and named:
        device = int(named) if named.isdecimal() else named
    if validation is None:
        validation = _is_on("KOMPUTE_C_VALIDATION")
    if not isinstance(validation, int):
        raise ArgumentTypeError(f"validation must be True, False or None, not {validation!r}")
    return device, bool(validation), bool(boost) or _is_on("KOMPUTE_C_BOOST"), cache_directory()
