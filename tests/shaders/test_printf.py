"""debugPrintfEXT output reaches sys.stdout."""

import numpy as np
import pytest
from isolation import needs_layer, output_of

import kompute_c as kc

pytestmark = needs_layer

REPORT = """#version 450
#extension GL_EXT_debug_printf : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer X { float x[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (x[i] < 0) debugPrintfEXT("x[%u] | %.2f", i, x[i]);
    x[i] *= 2;
}"""
VALUES = np.array([1, -2.5, 3, -4.25], np.float32)
LINES = ["x[1] | -2.50", "x[3] | -4.25"]


def printed(capsys):
    return sorted(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("validation", [False, True])
def test_each_line_is_printed_once_by_the_wait(capsys, caplog, validation):
    with kc.Manager(printf=True, validation=validation) as mgr:
        array = mgr.array(VALUES)
        mgr.kernel(REPORT)(array, over=4)
        mgr.synchronize()
        assert printed(capsys) == LINES
        np.testing.assert_array_equal(array.numpy(), VALUES * 2)
    assert printed(capsys) == []
    assert caplog.messages == []


def test_reading_a_result_prints(capsys):
    with kc.Manager(printf=True) as mgr:
        array = mgr.array(VALUES)
        mgr.kernel(REPORT)(array, over=4)
        array.numpy()
        assert printed(capsys) == LINES


def test_every_eval_of_a_sequence_prints(capsys):
    with kc.Manager(printf=True) as mgr:
        tensor = mgr.tensor(VALUES)
        dispatch = kc.OpAlgoDispatch(mgr.algorithm([tensor], REPORT, (1, 1, 1)))
        sequence = mgr.sequence().record(kc.OpSyncDevice([tensor])).record(dispatch)
        for _ in range(2):
            sequence.eval()
            assert printed(capsys) == LINES


@pytest.mark.parametrize("count", [15, 1000, 60_000])
def test_no_line_is_lost_in_silence(capsys, validation_messages, count):
    with kc.Manager(printf=True) as mgr:
        mgr.kernel(REPORT)(mgr.array(-np.arange(1, count + 1, dtype=np.float32)), over=count)
        mgr.synchronize()
    output = printed(capsys)
    lines = [line for line in output if line.startswith("x[")]
    assert len(lines) >= 15
    assert set(lines) <= {f"x[{i}] | {-i - 1}.00" for i in range(count)}
    # The size of the layer's buffer, and where it reports an overflow, depend on its version.
    assert ("truncated" in "".join(output + validation_messages)) == (len(lines) < count)
    validation_messages.clear()


def test_library_kernels_run_under_printf():
    with kc.Manager(printf=True) as mgr:
        assert (mgr.array(VALUES) * 2).sum().item() == -5.5


def test_other_managers_run_the_shader_silently(mgr, capsys):
    with kc.Manager(printf=True):
        array = mgr.array(VALUES)
        mgr.kernel(REPORT)(array, over=4)
        np.testing.assert_array_equal(array.numpy(), VALUES * 2)
    assert printed(capsys) == []


def test_the_layer_prints_nothing_of_its_own():
    assert output_of("import kompute_c as kc; kc.Manager(printf=True, validation=False)") == ""
