"""The first eval of a long recording is submitted in parts; later ones are one submit."""

import re

import numpy as np
import pytest
from support import counting, device_values, distinct, on_device, recorded, same, step_op, stepped

import kompute_c as kc
from kompute_c import _core

OPS = 300


def test_first_and_later_evals_agree(mgr):
    tensor = on_device(mgr, distinct(9))
    sequence = recorded(mgr, *(step_op(mgr, tensor, k) for k in range(OPS)))
    with counting(mgr) as first:
        sequence.eval()
    with counting(mgr) as second:
        sequence.eval()
    assert first["submits"] > second["submits"] == 1
    assert first["commands"] == second["commands"] == OPS
    with np.errstate(over="ignore"):
        same(device_values(tensor), stepped(distinct(9), *range(OPS), *range(OPS)))


@pytest.mark.parametrize("countdown", [3, 6, 9, 12])
def test_a_failure_on_the_way_says_how_much_ran(mgr, countdown):
    tensor = on_device(mgr, distinct(9))
    sequence = recorded(mgr, *(step_op(mgr, tensor, k) for k in range(OPS)))
    _core.inject_fault("vulkan", countdown)
    try:
        with pytest.raises(kc.OutOfMemoryError) as caught:
            sequence.eval_async()
    finally:
        _core.inject_fault("vulkan", 0)
    ran = int(re.search(r"first (\d+) commands", str(caught.value))[1])
    same(device_values(tensor), stepped(distinct(9), *range(ran)))
