"""Importing the package has no side effects, and using it prints nothing."""

from isolation import needs_layer, output_of, run_python

IMPORT = """
import logging, os, signal, sys
import numpy, psutil
from isolation import is_loaded

def state():
    root = logging.getLogger()
    return (root.level, root.handlers[:], logging.getLoggerClass(), dict(os.environ),
            signal.getsignal(signal.SIGINT), psutil.Process().num_threads())

before = state()
import kompute_c
assert state() == before
logger = logging.getLogger("kompute_c")
assert (logger.level, logger.propagate) == (logging.NOTSET, True)
assert all(isinstance(handler, logging.NullHandler) for handler in logger.handlers)
assert "kompute_c.numpy" not in sys.modules

def driver_is_loaded():
    return is_loaded("libvulkan", "vulkan-1.dll")

assert not driver_is_loaded()
kompute_c.list_devices()
assert driver_is_loaded()
"""


def test_import_prints_nothing_and_leaves_logging_and_the_driver_alone(tmp_path):
    assert output_of(IMPORT, KOMPUTE_C_CACHE_DIR=str(tmp_path / "cache")) == ""
    assert not (tmp_path / "cache").exists()


def test_ordinary_use_prints_nothing():
    code = "import kompute_c, support; support.assert_usable(kompute_c.Manager())"
    assert output_of(code, KOMPUTE_C_VALIDATION="0") == ""


@needs_layer
def test_the_validation_setting_reaches_stderr_in_isolated_tests():
    code = """
import kompute_c as kc, scene
s = scene.Scene(kc.Manager())
kc._core.inject_fault("barriers", 1)
s.mgr.sequence().record(kc.OpSyncDevice([s.tensor])).record(s.op).eval()
s.mgr.synchronize()
"""
    assert "hazard" in run_python(code).stderr.lower()
