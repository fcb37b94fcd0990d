"""Memory past the 4 GiB mark, where 32-bit offsets wrap. These need a large GPU."""

import numpy as np
import pytest
from support import MIB, distinct, run, same

import kompute_c as kc

MARK = 2**32
SIZE = MARK + MIB
PATTERN = distinct(2000, np.uint8)


@pytest.fixture
def huge(gpu_mgr):
    try:
        tensor = gpu_mgr.empty_tensor(SIZE, np.uint8)
    except kc.OutOfMemoryError as error:
        pytest.skip(str(error))
    yield tensor
    tensor.destroy()


def test_a_whole_sync_reaches_past_the_mark(gpu_mgr, huge):
    places = [0, 2**31 - 1000, MARK - 1000, SIZE - 2000]
    for n, place in enumerate(places):
        huge.data()[place : place + 2000] = PATTERN + n
    run(gpu_mgr, kc.OpSyncDevice([huge]))
    for place in places:
        huge.data()[place : place + 2000] = 0
    run(gpu_mgr, kc.OpSyncLocal([huge]))
    assert huge.size() == len(huge) == memoryview(huge).nbytes == SIZE
    for n, place in enumerate(places):
        same(huge.data()[place : place + 2000], PATTERN + n)
        same(huge.as_array()[place : place + 2000], PATTERN + n)


def test_regions_cross_and_pass_the_mark(gpu_mgr, huge):
    small = gpu_mgr.tensor_t(PATTERN * 0)
    huge.data()[MARK + 5 : MARK + 2005] = PATTERN
    run(
        gpu_mgr,
        kc.OpTensorSyncRegionDevice([kc.TensorRegion(huge, MARK + 5, MARK - 1000, 2000)]),
        kc.OpTensorCopyRegion(huge, [kc.TensorRegion(huge, MARK - 1000, MARK + 7001, 2000)]),
        kc.OpTensorCopyRegion(huge, [kc.TensorRegion(small, MARK + 7001, 0, 2000)]),
        kc.OpTensorSyncRegionLocal([kc.TensorRegion(huge, MARK + 7001, SIZE - 2000, 2000)]),
        kc.OpSyncLocal([small]),
    )
    same(small, PATTERN)
    same(huge.data()[-2000:], PATTERN)
