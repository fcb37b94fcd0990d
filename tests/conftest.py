"""Every Manager here runs under validation, and any of its messages fails the test."""

import ctypes
import logging
import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings
from isolation import VALIDATION, WINE

os.environ.setdefault("KOMPUTE_C_VALIDATION", VALIDATION)

import kompute_c as kc

if WINE:
    # Wine's desktop keeps the stderr of the process that starts it. Were that a test's child, the
    # test would wait for ever for the end of its output.
    ctypes.WinDLL("user32").GetDesktopWindow()

pytest_plugins = ["pytester"]

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=25, **_COMMON)
settings.register_profile("long", max_examples=1000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


class _Collector(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.messages = []

    def emit(self, record):
        self.messages.append(record.getMessage())


@pytest.fixture(scope="session", autouse=True)
def _private_cache():
    """Tests neither read nor fill the user's own disk cache."""
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMPUTE_C_CACHE_DIR", os.environ.get("KOMPUTE_C_CACHE_DIR", directory))
        yield


@pytest.fixture(autouse=True)
def validation_messages():
    """What validation has said during this test. A test that expects messages clears them."""
    logger, collector = logging.getLogger("kompute_c.validation"), _Collector()
    logger.addHandler(collector)
    yield collector.messages
    logger.removeHandler(collector)
    assert not collector.messages, "\n\n".join(collector.messages[:3])


@pytest.fixture(scope="session")
def _shared_manager(_private_cache):
    with kc.Manager() as manager:
        yield manager


@pytest.fixture
def mgr(_shared_manager, validation_messages):
    """One Manager for the whole run, which is also the default one."""
    previous = kc.set_default_manager(_shared_manager)
    yield _shared_manager
    kc.set_default_manager(previous)
    _shared_manager.synchronize()


@pytest.fixture
def fresh_mgr(validation_messages):
    with kc.Manager() as manager:
        yield manager


@pytest.fixture
def unfused_mgr(validation_messages):
    """A Manager on which every call runs at once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMPUTE_C_DISABLE", os.environ.get("KOMPUTE_C_DISABLE", "") + ",fusion")
        manager = kc.Manager()
    with manager:
        yield manager


@pytest.fixture
def gpu_mgr(mgr):
    if mgr.get_device_properties()["device_type"] == "cpu":
        pytest.skip("needs a GPU")
    return mgr


@pytest.fixture
def replan(mgr, monkeypatch):
    """Sets an attribute of a planner, so that `mgr` takes a path that it would not otherwise."""

    def set_attribute(module, name, value):
        monkeypatch.setattr(module, name, value)
        mgr._forget()

    yield set_attribute
    mgr._forget()
