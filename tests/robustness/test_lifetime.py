"""Destroying, dropping and mixing objects, at any moment and in any order."""

import contextlib
import gc
import itertools
import weakref

import glsl
import numpy as np
import pytest
from isolation import isolated, output_of
from scene import DEVICE_CALLS, VALUES, Scene, touch_everything
from support import (
    HOST_VISIBLE,
    REFUSAL,
    Gate,
    assert_usable,
    distinct,
    on_device,
    raises,
    recorded,
    run,
    same,
    step_op,
    stepped,
)

import kompute_c as kc


@isolated
def test_views_keep_their_values_and_never_alias_a_new_tensor():
    for ending in (
        "drop the tensor",
        "destroy the tensor",
        "drop the Manager",
        "destroy the Manager",
    ):
        mgr = kc.Manager()
        tensors = [mgr.tensor_t(VALUES, getattr(kc, name)) for name in HOST_VISIBLE * 3]
        viewers = [kc.Tensor.data] * 3 + [np.asarray] * 3 + [memoryview] * 3
        views = [view(tensor) for view, tensor in zip(viewers, tensors, strict=True)]
        views += [mgr.array(VALUES).map().array, mgr.image_t(VALUES, 4, 3, 1).data()[:]]
        if ending == "destroy the tensor":
            for tensor in tensors:
                tensor.destroy()
        elif ending == "destroy the Manager":
            mgr.destroy()
        tensors.clear()
        if ending.endswith("Manager"):
            mgr = kc.Manager()
        gc.collect()
        mgr.purge()
        newer = [on_device(mgr, VALUES * 7, getattr(kc, name)) for name in HOST_VISIBLE * 8]
        same(views, [VALUES] * len(views))
        for view in views:
            view[0] = 0
        same(newer, [VALUES * 7] * len(newer))


def destroy_in_flight(mgr, order):
    tensor = mgr.tensor_t(VALUES, kc.host)
    view = tensor.data()
    algorithm = mgr.algorithm([tensor], glsl.STEP, (1, 1, 1), push_consts=[1])
    with Gate(mgr) as gate:
        sequence = recorded(mgr, gate.op, kc.OpAlgoDispatch(algorithm)).eval_async()
        event = sequence.event()
        victims = {"tensor": tensor, "algorithm": algorithm, "sequence": sequence, "mgr": mgr}
        if "mgr" in order:
            gate.open_soon()
        for name in order * 2:
            victims[name].destroy()
            assert not victims[name].is_init()
    assert event.wait()
    same(view, stepped(VALUES, 1))


@isolated
def test_destroying_in_flight_in_any_order_twice(mgr):
    orders = list(itertools.permutations(["tensor", "algorithm", "sequence"]))
    for order in orders:
        destroy_in_flight(mgr, order)
    for position, order in enumerate(orders[:4]):
        destroy_in_flight(kc.Manager(), (*order[:position], "mgr", *order[position:]))


@isolated
def test_dropping_everything_in_flight_lets_the_work_finish():
    mgr = kc.Manager()
    tensor = mgr.tensor_t(VALUES, kc.host)
    gate = Gate(mgr)
    recorded(mgr, gate.op, step_op(mgr, tensor, 1)).eval_async()
    mgr.kernel(glsl.STEP)(tensor, k=2, over=12)
    gate.open_soon()
    del mgr, gate
    gc.collect()
    same(tensor, stepped(VALUES, 1, 2))
    assert_usable(tensor.device)


@isolated
def test_a_manager_destroys_everything_it_made_and_later_use_raises():
    with kc.Manager() as mgr:
        scene = Scene(mgr)
        shared = mgr.tensor_t(VALUES, kc.host)
        view = shared.data()
        scene.kernel(shared, k=1, over=12)
    same(view, stepped(VALUES, 1))
    for thing in (mgr, scene.tensor, scene.image, scene.algorithm, scene.sequence):
        assert not thing.is_init()
    for call in (*DEVICE_CALLS.values(), lambda s: s.tensor.data()):
        with raises(kc.Error, "destroyed"):
            call(scene)
    assert all(touch_everything(thing, (*REFUSAL, BufferError)) for thing in scene.objects())


@isolated
def test_use_of_a_destroyed_object_raises(mgr):
    scene = Scene(mgr)
    replay = recorded(mgr, kc.OpCopy([scene.other, scene.tensor]), scene.op)
    with mgr.capture() as captured:
        scene.kernel(scene.tensor, k=1, over=12)
    scene.tensor.destroy()
    for use in (
        replay.eval,
        replay.eval_async,
        replay.rerecord,
        captured.eval,
        scene.tensor.data,
        scene.tensor.map,
        scene.tensor.as_array,
        lambda: run(mgr, scene.op),
        lambda: scene.kernel(scene.tensor, k=1, over=12),
        lambda: mgr.algorithm([scene.tensor], glsl.INCREMENT),
        lambda: kc.OpCopy([scene.other, scene.tensor]),
    ):
        with raises(kc.Error, "destroyed"):
            use()
    for view in (memoryview, np.asarray):
        with raises((kc.Error, BufferError), "destroyed"):
            view(scene.tensor)
    algorithm = mgr.algorithm([scene.other], glsl.INCREMENT)
    op = kc.OpAlgoDispatch(algorithm)
    for thing in (algorithm, scene.sequence, scene.image):
        thing.destroy()
        assert touch_everything(thing, (*REFUSAL, BufferError))
    for use in (lambda: run(mgr, op), scene.sequence.eval, lambda: scene.sequence.record(op)):
        with raises(kc.Error, "destroyed"):
            use()
    same(scene.other.as_array(), VALUES)
    assert_usable(mgr)


@isolated
def test_what_shares_a_destroyed_tensor_is_right_or_raises(mgr):
    tensor = on_device(mgr, VALUES)
    array, mapping = tensor.as_array(), tensor.map()
    view = mapping.array
    tensor.destroy()
    newer = [on_device(mgr, VALUES * 7) for _ in range(8)]
    same(view, VALUES)
    with contextlib.suppress(kc.Error):
        mapping.unmap()
    with contextlib.suppress(kc.Error):
        same(array, VALUES)
    same([each.as_array() for each in newer], [VALUES * 7] * 8)


def test_destroy_gives_memory_back_while_the_object_lives(fresh_mgr):
    tensor = on_device(fresh_mgr, distinct(100_000))
    fresh_mgr.synchronize()
    tensor.destroy()
    assert fresh_mgr.stats()["bytes_in_use"] == 0


def test_a_recording_keeps_what_it_uses(mgr):
    result = mgr.tensor_t(VALUES * 0)
    source = mgr.tensor_t(VALUES)
    ops = kc.OpSyncDevice([source]), step_op(mgr, source, 1), kc.OpCopy([source, result])
    sequence = recorded(mgr, *ops, kc.OpSyncLocal([result]))
    del source, ops
    gc.collect()
    mgr.purge()
    newer = [on_device(mgr, VALUES * 7) for _ in range(8)]
    sequence.eval()
    same(result, stepped(VALUES, 1))
    same([each.as_array() for each in newer], [VALUES * 7] * 8)


@isolated
def test_two_managers_do_not_mix(mgr):
    ours, theirs = Scene(mgr), Scene(kc.Manager())
    floats = [mgr.tensor(VALUES) for _ in range(3)]
    regions = [ours.region, theirs.region]
    for mix in (
        lambda: mgr.algorithm([theirs.tensor], glsl.INCREMENT),
        lambda: mgr.algorithm([theirs.array], glsl.INCREMENT),
        lambda: ours.sequence.record(theirs.op),
        lambda: run(mgr, kc.OpSyncDevice([theirs.tensor])),
        lambda: run(mgr, kc.OpSyncLocal([ours.tensor, theirs.image])),
        lambda: run(mgr, kc.OpCopy([ours.tensor, theirs.tensor])),
        lambda: run(mgr, kc.OpMemoryBarrier([ours.tensor, theirs.array])),
        lambda: run(mgr, kc.OpMult(floats, theirs.algorithm)),
        lambda: run(mgr, kc.OpTensorCopyRegion(ours.tensor, [theirs.region])),
        lambda: run(mgr, kc.OpTensorSyncRegionDevice(regions)),
        lambda: run(mgr, kc.OpTensorSyncRegionLocal(regions)),
        lambda: ours.kernel(theirs.array, k=1, over=12),
        lambda: ours.kernel(theirs.tensor, k=1, over=12),
        lambda: ours.kernel(ours.array, k=1, groups=theirs.mgr.array(np.ones(3, np.uint32))),
        lambda: ours.array.map(after=[theirs.event]),
        lambda: ours.array.__setitem__(..., theirs.array),
    ):
        with raises(ValueError, "Manager"):
            mix()
    for scene in (ours, theirs):
        same(scene.array, VALUES)
        scene.sequence.eval()
        same(scene.tensor.as_array(), stepped(VALUES, 1, 1))


@isolated
def test_reference_cycles_are_collected():
    class Owner(kc.Manager):
        pass

    mgr = Owner()
    mgr.scene = Scene(mgr)
    mgr.export = memoryview(mgr.scene.tensor)
    mgr.sum = mgr.scene.array + mgr.scene.array
    with mgr.capture() as mgr.captured:
        mgr.scene.kernel(mgr.scene.other, k=1, over=12)
    watcher = weakref.ref(mgr)
    del mgr
    gc.collect()
    assert watcher() is None


EXIT_PRELUDE = """
import atexit, sys, threading
import kompute_c as kc, glsl, scene, support
mgr = kc.Manager()
s = scene.Scene(mgr)
s.cycle = s
gate = support.Gate(mgr)
sequence = mgr.sequence().eval_async(gate.op)
s.kernel(s.array, k=1, over=12)
atexit.register(gate.open)
"""
ENDINGS = {
    "falls off the end": "",
    "sys.exit in a capture": "with mgr.capture():\n s.kernel(s.array, k=1, over=12); sys.exit(0)",
    "daemon threads still at work": """
def work():
    while True:
        s.kernel(mgr.array(scene.VALUES), k=1, over=12); mgr.synchronize()
for target in (sequence.eval_await, work, work):
    threading.Thread(target=target, daemon=True).start()
""",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_exit_with_work_in_flight_is_clean(ending):
    assert output_of(EXIT_PRELUDE + ENDINGS[ending]) == ""
