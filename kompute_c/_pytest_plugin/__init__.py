"""The pytest plugin, installed as `pytest_kompute_c`.

pytest loads it in every project of the environment, so kompute_c and numpy are imported only once
a test asks for one of its fixtures.
"""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

import pytest

if TYPE_CHECKING:
    from kompute_c import Manager

# One fault in a loop gives thousands of messages.
_MESSAGES_SHOWN = 5


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kompute_c")
    group.addoption(
        "--kc-device",
        metavar="DEVICE",
        help="the Vulkan device for kc_manager: an index, part of a name, or 'all'",
    )
    group.addoption(
        "--kc-allow-skip",
        action="store_true",
        help="skip tests that need a Vulkan device when there is none, instead of failing",
    )
    group.addoption(
        "--kc-no-validation",
        action="store_true",
        help="run kc_manager without the Khronos validation layer",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "kc_device" not in metafunc.fixturenames or metafunc.config.getoption("kc_device") != "all":
        return
    import kompute_c as kc

    # With no device the test stays as it is, and the fixture reports why.
    with contextlib.suppress(kc.NoDeviceError):
        if indices := [device["index"] for device in kc.list_devices()]:
            ids = [f"device{index}" for index in indices]
            metafunc.parametrize("kc_device", indices, ids=ids, indirect=True, scope="session")


@pytest.fixture(scope="session")
def kc_device(request: pytest.FixtureRequest) -> int:
    """The index of the device that --kc-device chose."""
    if hasattr(request, "param"):
        return int(request.param)
    import kompute_c as kc

    choice = request.config.getoption("kc_device")
    if choice is not None and choice.isdecimal():
        choice = int(choice)
    try:
        with kc.Manager(None if choice == "all" else choice, validation=False) as manager:
            return int(manager.get_device_properties()["index"])
    except (kc.NoDeviceError, ValueError) as error:
        reason = str(error)
    if request.config.getoption("kc_allow_skip"):
        pytest.skip(reason.partition("\n")[0])
    _fail(f"{reason}\nPass --kc-allow-skip to skip the tests that need a device.")


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@pytest.fixture
def kc_validation_messages() -> Iterator[list[str]]:
    """This test's validation messages so far. Clear the list if they were expected."""
    logger, collector = logging.getLogger("kompute_c.validation"), _Collector()
    level, disabled = logger.level, logger.disabled
    # A project's own logging settings must not hide a fault.
    logger.setLevel(min(logger.getEffectiveLevel(), logging.WARNING))
    logger.disabled = False
    logger.addHandler(collector)
    yield collector.messages
    logger.removeHandler(collector)
    logger.setLevel(level)
    logger.disabled = disabled


@pytest.fixture
def kc_manager(
    request: pytest.FixtureRequest, kc_device: int, kc_validation_messages: list[str]
) -> Iterator[Manager]:
    """A new Manager, the default one during the test. Any validation message fails the test."""
    import kompute_c as kc

    manager = _open(kc_device, validation=not request.config.getoption("kc_no_validation"))
    request.node._kc_watched = manager, kc_validation_messages
    previous = kc.set_default_manager(manager)
    try:
        with manager:
            yield manager
            _finish(manager)
    finally:
        kc.set_default_manager(previous)
        del request.node._kc_watched
    _report(kc_validation_messages)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after a test has passed, so that a message is a failure and not an error in teardown."""
    if watched := getattr(item, "_kc_watched", None):
        manager, messages = watched
        _finish(manager)
        _report(messages)


def _open(device: int, validation: bool) -> Manager:
    import kompute_c as kc

    try:
        return kc.Manager(device, validation=validation)
    except kc.Error as error:
        if "validation" not in str(error):
            raise
        reason = str(error)
    _fail(f"{reason}\nPass --kc-no-validation to test without the layer.")


def _finish(manager: Manager) -> None:
    """Calls that still sit in a batch have not been validated yet."""
    if manager.is_init():
        manager.synchronize()


def _report(messages: list[str]) -> None:
    if messages:
        heading = f"Vulkan validation reported {len(messages)} message(s):"
        shown = list(dict.fromkeys(messages))[:_MESSAGES_SHOWN]
        messages.clear()
        _fail("\n\n".join([heading, *shown]))


def _fail(reason: str) -> NoReturn:
    pytest.fail(reason, pytrace=False)
