"""Less common GLSL, which must mean here what it means to any compiler."""

import numpy as np
import pytest
from support import distinct, raises, same

WRITE = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Out {{ float result; }};
{macros}
void main() {{ result = float(VALUE); }}"""

COUNTED = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer List { uint count; float items[]; };
void main() { items[count] = 9.0; }"""

PAIRS = """#version 450
layout(local_size_x = 1) in;
struct Pair { float low; float high; };
layout(binding = 0) buffer Pairs { Pair pairs[]; };
void main() { pairs[0].high = 5.0; }"""


def value_of(mgr, macros="", **defines):
    result = mgr.zeros(1, np.float32)
    mgr.kernel(WRITE.format(macros=macros), defines=defines)(result, over=1)
    return result.item()


@pytest.mark.parametrize("start", ["#define VALUE 12", "#define VALUE \\\n 12"])
def test_a_comment_over_several_lines_does_not_end_a_macro(mgr, start):
    assert value_of(mgr, start + " /* one\n two */ + 10") == 22


@pytest.mark.parametrize("value", [2**31, 3 * 2**30, -(2**31)])
def test_a_large_define_keeps_its_value(mgr, value):
    assert value_of(mgr, VALUE=value) == value


def test_a_block_that_ends_in_a_runtime_array(mgr):
    mark = mgr.kernel(COUNTED)
    plain = mgr.array(np.float32([0, 1, 2]))
    record = mgr.array(np.array([(1, (3, 4))], [("count", "u4"), ("items", "f4", 2)]))
    mark(plain, over=1)
    mark(record, over=1)
    same(plain, [0, 9, 2])
    same(record.numpy()["items"], [[3, 9]])
    with raises(TypeError, r"float\[\]", "int16"):
        mark(mgr.array(distinct(6, np.int16)), over=1)


def test_the_same_fields_in_another_order_are_refused(mgr):
    swapped = mgr.array(np.array([(1, 2)], [("high", "f4"), ("low", "f4")]))
    with raises(TypeError, "low", "offset 0", "4"):
        mgr.kernel(PAIRS)(swapped, over=1)
