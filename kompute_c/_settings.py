"""What the environment decides."""

import os

from ._errors import ArgumentTypeError


def cache_directory() -> bytes:
    """Where the disk cache is; empty if it is off."""
    directory = os.environ.get("KOMPUTE_C_CACHE_DIR")
    if directory is None:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        directory = os.path.join(home, "kompute_c") if os.path.isabs(home) else ""
    return os.fsencode(directory and os.path.abspath(os.path.expanduser(directory)))


def manager_settings(device: object, validation: object) -> tuple[object, bool, bytes]:
    """The device, whether to validate, and the cache directory, with defaults filled in."""
    named = os.environ.get("KOMPUTE_C_DEVICE", "").strip()
    if device is None and named:
        device = int(named) if named.isdecimal() else named
    if validation is None:
        setting = os.environ.get("KOMPUTE_C_VALIDATION", "").strip().lower()
        validation = setting not in ("", "0", "false", "no", "off")
    if not isinstance(validation, int):
        raise ArgumentTypeError(f"validation must be True, False or None, not {validation!r}")
    return device, bool(validation), cache_directory()
