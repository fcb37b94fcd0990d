"""A forked child cannot use the parent's device, and cannot harm it."""

import gc
import os
import signal
import threading
import traceback
import warnings

import pytest
from isolation import SANITIZED, isolated, needs_fork, output_of
from scene import DEVICE_CALLS, VALUES, Scene, touch_everything
from support import REFUSAL, Gate, assert_usable, raises, same, stepped

import kompute_c as kc
from kompute_c import _core

pytestmark = [
    needs_fork,
    pytest.mark.skipif(
        SANITIZED,
        reason="ASan's allocator deadlocks in a child forked while a driver thread holds it",
    ),
]


def in_forked_child(action):
    with warnings.catch_warnings():
        # Python 3.12 warns of forking with threads, which is the case under test.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        signal.alarm(60)
        try:
            action()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


@isolated
def test_inherited_objects_raise_and_clean_up_makes_no_driver_call():
    scenes = [Scene(kc.Manager())]
    view = scenes[0].tensor.data()

    def child():
        _core.inject_fault("vulkan", 1)
        scene = scenes.pop()
        for call in (*DEVICE_CALLS.values(), lambda s: s.tensor.data(), lambda s: kc.Manager()):
            with raises(kc.Error, "fork", "spawn"):
                call(scene)
        for thing in scene.objects()[::-1]:
            touch_everything(thing, (*REFUSAL, BufferError))
        del scene, thing
        gc.collect()
        assert not _core.inject_fault("vulkan", 0)

    with Gate(scenes[0].mgr) as gate:
        scenes[0].mgr.sequence().eval_async(gate.op)
        waiter = threading.Thread(target=scenes[0].mgr.synchronize)
        waiter.start()
        in_forked_child(child)
    waiter.join()
    same(view, VALUES)
    scenes[0].sequence.eval()
    same(scenes[0].tensor.as_array(), stepped(VALUES, 1, 1))
    assert_usable(scenes[0].mgr)


@isolated
def test_a_fork_before_first_use_leaves_both_sides_free():
    in_forked_child(lambda: assert_usable(kc.Manager()))
    assert_usable(kc.Manager())


@pytest.mark.parametrize("validation", ["0", "1"])
def test_a_child_may_exit_normally(monkeypatch, validation):
    monkeypatch.setenv("KOMPUTE_C_VALIDATION", validation)
    code = """
import os, signal, warnings, kompute_c as kc, scene, support
warnings.simplefilter("ignore", DeprecationWarning)
s = scene.Scene(kc.default_manager())
s.kernel(s.array, k=1, over=12)
if child := os.fork():
    print(os.waitpid(child, 0)[1])
    support.same(s.array, support.stepped(scene.VALUES, 1))
else:
    signal.alarm(20)
"""
    assert output_of(code) == "0\n"
