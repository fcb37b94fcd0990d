"""Memory comes from the next heap when the best one is full, where that does no harm."""

import numpy as np
import pytest
from shim import behind_shim, posing
from support import MIB, counting, distinct, same

import kompute_c as kc

# The numbers of the types in shim.c.
LOCAL, UNCACHED = 0, 1
APU_MAPPED = 2
CARD_CACHED, CARD_MAPPED = 2, 3
# Large enough for a block of its own, and for only one to fit a heap of 32 MiB.
VALUES = distinct(5 * MIB)


def types_taken(log):
    return [kind for kind, size in log.take("memory") if size >= VALUES.nbytes]


def use_an_apu():
    with posing(kind="integrated", heaps="apu") as (mgr, log):
        assert mgr.get_device_properties()["max_allocation"] == 256 * MIB
        with counting(mgr) as grown:
            arrays = [mgr.array(VALUES + n) for n in range(2)]
        assert types_taken(log) == [APU_MAPPED, UNCACHED]
        assert grown["commands"] == 0, "uploads are written in place"
        with counting(mgr) as grown:
            for n, array in enumerate(arrays):
                same(array.numpy(), VALUES + n)
        assert grown["commands"] > 0, "the host does not read memory that it does not cache"
        mgr.empty(64 * MIB, np.uint8)
        with pytest.raises(kc.OutOfMemoryError, match="cannot allocate"):
            mgr.empty(250 * MIB, np.uint8)


def use_a_card_with_a_small_bar():
    with posing(kind="discrete", heaps="small_bar") as (mgr, log):
        tensors = [mgr.tensor_t(VALUES + n, kc.deviceAndHost) for n in range(2)]
        assert types_taken(log) == [CARD_MAPPED, CARD_CACHED]
        mgr.sequence().eval(kc.OpCopy(tensors))
        same(tensors[1].data(), VALUES)
        held = mgr.empty(100 * MIB, np.uint8)
        with pytest.raises(kc.OutOfMemoryError):
            mgr.empty(held.shape, np.uint8)
        assert types_taken(log) == [LOCAL], "a card's arrays stay on the card"


def use_a_full_card_with_a_large_bar():
    with posing(kind="discrete", heaps="large_bar") as (mgr, log):
        _held = mgr.empty(310 * MIB, np.uint8)
        with pytest.raises(kc.OutOfMemoryError):
            mgr.tensor_t(VALUES, kc.deviceAndHost)
        assert types_taken(log) == [LOCAL]


@behind_shim
def test_each_kind_of_device_overflows_as_far_as_it_should():
    use_an_apu()
    use_a_card_with_a_small_bar()
    use_a_full_card_with_a_large_bar()
