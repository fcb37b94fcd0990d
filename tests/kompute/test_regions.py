"""Region copies and partial syncs."""

import numpy as np
import pytest
from support import (
    BAD_ARGUMENT,
    MEMORY_TYPES,
    PARTICLE,
    REFUSAL,
    counting,
    device_values,
    distinct,
    identical,
    on_device,
    raises,
    run,
    same,
    step_op,
    stepped,
)

import kompute_c as kc

Region = kc.TensorRegion
SYNCS = [kc.OpTensorSyncRegionDevice, kc.OpTensorSyncRegionLocal]
SOURCE, TARGET = distinct(10), distinct(10, start=100)


@pytest.fixture(params=["copy", "upload", "download"])
def make_op(request, mgr):
    """Makes each kind of op from its regions alone."""
    if request.param == "copy":
        source = mgr.tensor_t(SOURCE)
        return lambda regions: kc.OpTensorCopyRegion(source, regions)
    return SYNCS[request.param == "download"]


def test_a_region_shows_its_fields(mgr):
    tensor = mgr.tensor_t(SOURCE)
    region = Region(tensor=tensor, src_index=1, dst_index=2, count=3)
    assert (region.tensor, region.src_index, region.dst_index, region.count) == (tensor, 1, 2, 3)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64, PARTICLE], ids=str)
def test_copies_count_in_elements_and_stay_on_the_device(mgr, dtype):
    values, old = distinct(10, dtype), distinct(7, dtype, start=50)
    first, second = on_device(mgr, old), on_device(mgr, old)
    regions = [Region(first, 1, 4, 3), Region(second, 9, 0, 1), Region(first, 2, 1, 3)]
    run(mgr, kc.OpTensorCopyRegion(on_device(mgr, values), regions))
    identical(device_values(first), np.concatenate([old[:1], values[2:5], values[1:4]]))
    identical(device_values(second), np.concatenate([values[9:], old[1:]]))
    identical(first.data(), old)


@pytest.mark.parametrize("memory_type", MEMORY_TYPES)
def test_copy_within_one_tensor(mgr, memory_type):
    tensor = on_device(mgr, SOURCE, getattr(kc, memory_type))
    run(mgr, kc.OpTensorCopyRegion(tensor, [Region(tensor, 0, 5, 5)]), step_op(mgr, tensor, 1))
    same(device_values(tensor), stepped(np.tile(SOURCE[:5], 2), 1))


def test_src_index_is_in_the_copy_that_is_read(mgr):
    tensor = on_device(mgr, TARGET)
    tensor.data()[:] = SOURCE
    run(mgr, kc.OpTensorSyncRegionDevice([Region(tensor, 1, 2, 3)]))
    same(device_values(tensor), [100, 101, 2, 3, 4, 105, 106, 107, 108, 109])
    run(mgr, kc.OpTensorSyncRegionLocal([Region(tensor, 8, 0, 2), Region(tensor, 0, 9, 1)]))
    same(tensor, [108, 109, 3, 4, 5, 6, 7, 8, 9, 100])


@pytest.mark.parametrize("sync", SYNCS)
def test_a_region_in_place_on_one_shared_copy_moves_nothing(mgr, sync):
    tensor = mgr.tensor_t(SOURCE, kc.host)
    with counting(mgr) as growth:
        run(mgr, sync([Region(tensor, 2, 2, 5)]))
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 0
    same(tensor, SOURCE)


def test_no_regions(make_op):
    with raises(ValueError, "region"):
        make_op([])


@pytest.mark.parametrize(
    "indices",
    [
        (0, 0, 0),
        (8, 0, 3),
        (0, 8, 3),
        (10, 0, 1),
        (-1, 0, 1),
        (0, -1, 1),
        (0, 0, -1),
        (2**32 - 1, 0, 2),
        (0, 2**32, 1),
        (2**62, 0, 1),
        (2**63 - 1, 0, 2),
        (0, 2**64 - 1, 2),
        (1, 1, 2**64 - 1),
        (0, 0, 2**70),
    ],
    ids=str,
)
def test_empty_or_out_of_bounds_ranges(mgr, make_op, indices):
    with raises(ValueError):
        make_op([Region(mgr.tensor_t(TARGET), *indices)])


def test_writes_that_overlap_each_other(mgr, make_op):
    tensor, other = mgr.tensor_t(TARGET), mgr.tensor_t(TARGET)
    with raises(ValueError, "overlap"):
        make_op([Region(tensor, 0, 4, 3), Region(other, 0, 0, 9), Region(tensor, 5, 2, 3)])
    make_op([Region(tensor, 0, 4, 3), Region(other, 0, 0, 9), Region(tensor, 0, 1, 3)])


@pytest.mark.parametrize("ranges", [[(0, 2, 3)], [(3, 3, 1)], [(0, 4, 2), (5, 8, 2)]], ids=str)
def test_writes_that_overlap_the_source(mgr, ranges):
    tensor = mgr.tensor_t(SOURCE)
    with raises(ValueError, "overlap"):
        kc.OpTensorCopyRegion(tensor, [Region(tensor, *indices) for indices in ranges])


def test_differing_dtypes_are_both_named(mgr):
    with raises(BAD_ARGUMENT, "uint32", "float32"):
        kc.OpTensorCopyRegion(mgr.tensor_t(SOURCE), [Region(mgr.tensor(TARGET), 0, 0, 1)])


def test_regions_are_of_live_tensors(mgr, make_op):
    tensor = mgr.tensor_t(TARGET)
    region = Region(tensor, 0, 0, 1)
    with raises(TypeError, "TensorRegion"):
        make_op([tensor])
    with raises(TypeError, "Tensor"):
        Region(mgr.image(SOURCE, 5, 2, 1), 0, 0, 1)
    tensor.destroy()
    with raises(REFUSAL, "destroyed"):
        make_op([region])


@pytest.mark.parametrize("sync", SYNCS)
def test_syncing_a_region_of_storage_warns(mgr, sync, caplog):
    tensor = on_device(mgr, SOURCE, kc.storage)
    run(mgr, sync([Region(tensor, 0, 5, 2)]))
    assert "storage" in caplog.text
    same(device_values(tensor), SOURCE)


def test_a_thousand_regions_are_a_handful_of_commands(mgr):
    values = distinct(1000)
    source, targets = mgr.tensor_t(values), [on_device(mgr, values * 0) for _ in range(2)]
    ops = [
        kc.OpTensorSyncRegionDevice([Region(source, n, 999 - n, 1) for n in range(1000)]),
        kc.OpTensorCopyRegion(source, [Region(targets[n % 2], n, n, 1) for n in range(1000)]),
        kc.OpTensorSyncRegionLocal([Region(targets[n % 2], n, n, 1) for n in range(1000)]),
    ]
    with counting(mgr) as growth:
        run(mgr, *ops)
    assert growth["commands"] <= 8
    same(targets[0].data() + targets[1].data(), values[::-1])


def test_syncing_a_kibibyte_of_a_gibibyte_moves_a_kibibyte(fresh_mgr):
    tensor = fresh_mgr.empty_tensor(2**28, np.uint32)
    tensor.data()[:256] = distinct(256)
    with counting(fresh_mgr) as growth:
        run(
            fresh_mgr,
            kc.OpTensorSyncRegionDevice([Region(tensor, 0, 2**28 - 256, 256)]),
            kc.OpTensorSyncRegionLocal([Region(tensor, 2**28 - 256, 2**27, 256)]),
        )
    assert growth["bytes_uploaded"] == growth["bytes_downloaded"] == 1024
    same(tensor.data()[2**27 :][:256], distinct(256))
