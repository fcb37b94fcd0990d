"""No submit holds more work than a slow GPU finishes before its watchdog stops it."""

import itertools

import glsl
import numpy as np
import pytest
from isolation import isolated
from shim import AMD, NVIDIA, behind_shim, posing
from support import counting, distinct, recorded, same, step_op, stepped

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import _core

DISPATCH_BASE_FLAG = 0x10


def limited(monkeypatch, limit):
    monkeypatch.setenv("KOMPUTE_C_SUBMIT_LIMIT", limit)
    return kc.Manager()


def groups_by_submit(mgr, log, count, side):
    """When a capture of so many products is run."""
    a, out = mgr.empty((side, side), "f4"), mgr.empty((side, side), "f4")
    with mgr.capture() as products:
        for _ in range(count):
            knp.matmul(a, a, out=out)
    log.take("submit")
    products.eval()
    return [groups for (groups,) in log.take("submit") if groups]


@behind_shim
def test_limits_follow_the_device():
    with posing(dry=1, kind="integrated", vendor=AMD, units=2) as (mgr, log):
        # 5e10 multiply-adds a second is a slow GPU of today.
        for count, side in (200, 1024), (1, 4096):
            groups = groups_by_submit(mgr, log, count, side)
            seconds = np.divide(groups, sum(groups)) * count * side**3 / 5e10
            assert seconds.mean() > 0.05 and seconds.max() < 0.25
    with posing(dry=1, kind="discrete", vendor=NVIDIA, units=132) as (mgr, log):
        assert len(groups_by_submit(mgr, log, 64, 4096)) == 1
        assert len(groups_by_submit(mgr, log, 200, 4096)) == 2
    with posing(dry=1, kind="discrete", vendor=NVIDIA, units=3) as (mgr, log):
        mgr.empty(5, "f4").sum().item()
        assert log.take("pipeline") == [(0,)], "its pipelines are not built to be split"
        assert len(groups_by_submit(mgr, log, 64, 4096)) == 32


@behind_shim
def test_the_parts_of_a_grid_cover_each_group_once():
    with posing(dry=1, kind="integrated") as (mgr, log):
        rows = knp.broadcast_to(mgr.empty(1 << 14, "f4"), (100_003, 1 << 14))
        rows.sum(axis=1).numpy()
        x, y, _, width, _, _ = np.transpose(log.take("part"))
        first = y * width + x
        assert len(first) > 2 and first[-1] + width[-1] > 65535
        same(first, np.cumsum(width) - width)
        assert max(x + width) <= 65535 and max(y) < 65535


def test_a_split_call_gives_the_same_values(monkeypatch):
    host = np.random.default_rng(0).integers(-9, 9, (130, 130)).astype("f4")
    calls = lambda x: x @ x, lambda x: x + 1
    # This leaves the driver's caches with code that cannot be split.
    with limited(monkeypatch, "0") as mgr:
        for call in calls:
            same(call(mgr.array(host)).numpy(), call(host))
    with limited(monkeypatch, "1e5") as mgr:
        a = mgr.array(host)
        for call in calls:
            with counting(mgr) as grown:
                same(call(a).numpy(), call(host))
            assert grown["dispatches"] == 1 and grown["submits"] > 10


def test_a_cut_recording_keeps_its_order_and_its_timestamps(monkeypatch):
    with limited(monkeypatch, "1") as mgr:
        tensor = mgr.tensor_t(distinct(5))
        steps = [step_op(mgr, tensor, k) for k in range(6)]
        ops = kc.OpSyncDevice([tensor]), *steps, kc.OpSyncLocal([tensor])
        sequence = recorded(mgr, *ops, total_timestamps=len(ops)).eval()
        with counting(mgr) as grown:
            sequence.eval()
        same(tensor, stepped(distinct(5), *range(6), *range(6)))
        assert grown["submits"] == len(ops)
        ticks = list(sequence.get_timestamps())
        assert len(ticks) == len(ops) + 1 and ticks == sorted(ticks)


@isolated(KOMPUTE_C_SUBMIT_LIMIT="1")
def test_a_cut_recording_that_fails_runs_whole_or_not_at_all_or_loses_the_device():
    kc.reflect(glsl.STEP)
    outcomes, baseline = set(), _core.host_allocations()
    for countdown in itertools.count(1):
        with kc.Manager() as mgr:
            tensor = mgr.tensor_t(distinct(5), kc.host)
            sequence = recorded(mgr, step_op(mgr, tensor, 1), step_op(mgr, tensor, 2))
            _core.inject_fault("vulkan", countdown)
            try:
                sequence.eval_async()
            except kc.DeviceLostError as error:
                outcomes.add("lost")
                assert "half submitted" in str(error)
                continue
            except kc.OutOfMemoryError:
                outcomes.add("retried")
                sequence.eval_async()
            has_fired = _core.inject_fault("vulkan", 0)
            sequence.eval_await()
            same(tensor, stepped(distinct(5), 1, 2))
        if not has_fired:
            break
    assert outcomes == {"lost", "retried"}
    del tensor, sequence
    assert _core.host_allocations() == baseline


@pytest.mark.parametrize("limit", ["fast", "-1", "0.5", "1e30", "nan", "10 s"])
def test_a_bad_limit_is_named(monkeypatch, limit):
    with pytest.raises(ValueError, match=f"KOMPUTE_C_SUBMIT_LIMIT must be .* but is '{limit}'"):
        limited(monkeypatch, limit)
