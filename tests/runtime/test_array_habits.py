"""Array operations that must give numpy's answer or raise."""

import threading

import glsl
import numpy as np
import pytest
from support import MIB, distinct, identical, raises

import kompute_c as kc

DOUBLE_BY_REFERENCE = """#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference) buffer Floats { float at[]; };
layout(push_constant) uniform P { Floats values; };
void main() { values.at[gl_GlobalInvocationID.x] *= 2.0; }"""


@pytest.mark.parametrize("other", [None, "text"])
def test_nothing_equals_what_is_not_a_number(mgr, other):
    array = mgr.array(distinct(3))
    identical((array == other).numpy(), np.array([False] * 3))
    identical((array != other).numpy(), np.array([True] * 3))


def test_membership_looks_at_every_element(mgr):
    array = mgr.array(distinct(24).reshape(2, 3, 4))
    assert 17 in array
    assert 25 not in array


def test_real_and_imag(mgr):
    values = distinct(3, np.float32)
    identical(mgr.array(values).real.numpy(), values)
    identical(mgr.array(values).imag.numpy(), values.imag)


def test_a_buffer_reference_is_checked_for_dtype(mgr):
    double = mgr.kernel(DOUBLE_BY_REFERENCE)
    floats, integers = mgr.array(distinct(4, np.float32)), mgr.array(distinct(4, np.int32))
    double(values=floats, over=4)
    with raises(TypeError, "values", "float32", "int32"):
        double(values=integers, over=4)
    identical(floats.numpy(), 2 * distinct(4, np.float32))
    identical(integers.numpy(), distinct(4, np.int32))


@pytest.mark.parametrize("memory_type", [kc.host, kc.deviceAndHost])
def test_memory_that_kernels_use_cannot_be_viewed_in_a_capture(mgr, memory_type):
    tensor = mgr.tensor([1, 2], memory_type)
    with mgr.capture(), raises(kc.Error, "capture"):
        tensor.data()
    assert tensor.data().tolist() == [1, 2]


def test_a_read_does_not_wait_for_work_that_came_after_it(mgr):
    """The writer stops only once the read has returned."""
    array, step, read = mgr.array(distinct(MIB)), mgr.kernel(glsl.STEP), threading.Event()

    def write():
        while not read.wait(0.001):
            step(array, k=1, over=MIB)
            earlier.append(mgr.flush())
            earlier[-3].wait()

    earlier = [mgr.flush()] * 2
    step(array, k=1, over=MIB)
    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert [array.numpy().shape for _ in range(3)] == [(MIB,)] * 3
    finally:
        read.set()
        writer.join()
