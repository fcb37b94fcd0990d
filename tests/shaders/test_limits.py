"""Requests past the device's limits, and sizes at which arithmetic wraps."""

import glsl
import numpy as np
import pytest
from isolation import isolated
from support import MIB, REFUSAL, assert_usable, distinct, raises, run, same

import kompute_c as kc

WRAPPING = [
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**32,
    2**32 + 1,
    2**61,
    2**62 + 1,
    2**63 - 1,
    2**63,
    2**64 + 3,
]


@pytest.mark.parametrize("axis", range(3))
def test_a_grid_over_the_limit_shows_the_request_and_the_limit(mgr, axis):
    limit = mgr.get_device_properties()["max_work_group_count"][axis]
    counts, kernel = mgr.tensor_t(distinct(3), kc.host), mgr.kernel(glsl.GROUP_COUNTS)
    for request in (limit + 1, 2**32 + 1):
        groups = tuple(request if n == axis else 1 for n in range(3))
        over = tuple(np.multiply(groups, kernel.local_size).tolist())
        with raises(ValueError, request, limit):
            run(mgr, kc.OpAlgoDispatch(mgr.algorithm([counts], glsl.GROUP_COUNTS, groups)))
        for grid in ({"groups": groups}, {"over": over}):
            with raises(ValueError, request, limit):
                kernel(counts, **grid)
    for over in (2**63 - 1, 2**64 - 1, 2**64 + 1):
        with raises(ValueError):
            kernel(counts, over=over)
    same(counts, distinct(3))


def test_a_grid_at_the_limit_runs(mgr):
    counts = mgr.zeros(3, np.uint32)
    mgr.kernel(glsl.GROUP_COUNTS)(counts, groups=(1, 65_535))
    same(counts, [1, 65_535, 1])


def test_the_default_grid_is_checked_too(mgr):
    limit = mgr.get_device_properties()["max_work_group_count"][0]
    if limit > MIB:
        pytest.skip("the default grid of a small tensor cannot pass this device's limit")
    with raises(ValueError, limit + 1, limit):
        run(
            mgr,
            kc.OpAlgoDispatch(mgr.algorithm([mgr.empty_tensor(limit + 1, "u4")], glsl.INCREMENT)),
        )


def test_a_binding_over_the_range_limit(fresh_mgr):
    # A shader that takes .length() has a limit of its own, which on a GPU is the lower one.
    limit = min(fresh_mgr.get_device_properties()["max_binding_range"], 2**31 - 2**16)
    array, length = fresh_mgr.empty(limit // 4 + 1, np.uint32), fresh_mgr.zeros(1, np.uint32)
    with raises(ValueError, limit, array.nbytes, r"\.length\(\)"):
        fresh_mgr.kernel(glsl.LENGTH)(array, length, over=1)
    with raises(ValueError, limit, array.nbytes):
        fresh_mgr.algorithm([array, length], glsl.LENGTH, (1, 1, 1))
    fresh_mgr.kernel(glsl.LENGTH)(array[:-1], length, over=1)
    assert length.item() == limit // 4


def test_an_image_over_the_size_limit(mgr):
    limit = mgr.get_device_properties()["max_image_size"]
    for sides in ((limit + 1, 1), (1, limit + 1)):
        with raises(ValueError, limit, limit + 1):
            mgr.image(distinct(limit + 1), *sides, 1)
    for sides in ((2**32 + 2, 2), (2**32, 2**32), (2**63 - 1, 2**63 - 1)):
        with raises(ValueError):
            mgr.image(distinct(4), *sides, 1)
    same(mgr.image(distinct(limit), limit, 1, 1), distinct(limit))


@pytest.mark.parametrize("total", [2**32, 2**63 - 1])
def test_a_huge_number_of_timestamps_does_not_wrap(mgr, total):
    upload = kc.OpSyncDevice([mgr.tensor(distinct(4))])
    assert len(mgr.sequence(total_timestamps=total).eval(upload).get_timestamps()) == 2


@isolated
def test_sizes_that_wrap_are_refused():
    mgr = kc.Manager(memory_limit=256 * MIB)
    for size in WRAPPING:
        for dtype in (np.uint8, np.float32, np.complex128):
            for make in (mgr.empty, mgr.zeros, mgr.empty_tensor):
                with raises((ValueError, kc.OutOfMemoryError)):
                    make(size, dtype)
        for attempt in (
            lambda size=size: mgr.empty((size, size, 4)),
            lambda size=size: mgr.tensor(distinct(4)).as_array((size, size, 4)),
        ):
            with raises(REFUSAL):
                attempt()
    for make in (mgr.array, mgr.tensor, mgr.tensor_t):
        with raises((ValueError, MemoryError)):
            make(np.broadcast_to(np.uint8(1), 2**50))
    assert_usable(mgr)
