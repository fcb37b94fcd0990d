"""A call whose kernel exists runs in C from end to end, whatever its shape."""

import numpy as np
import pytest
from support import python_calls

import kompute_c.numpy as knp

DOUBLE = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer In { float x[]; };
layout(binding = 1) buffer Out { float y[]; };
void main() { y[gl_GlobalInvocationID.x] = 2 * x[gl_GlobalInvocationID.x]; }
"""

STATEMENTS = [
    "a[1:, ::-2]; a[None, ..., 0]; a[1]; a[1, 2]",
    "a.T; a.reshape(-1); a.transpose(1, 0); a.swapaxes(0, 1); a[:1].squeeze(); a.ravel()",
    "a.view(np.uint32); knp.broadcast_to(a[0], a.shape); knp.expand_dims(a, 0)",
    "a.T.reshape(-1); a.copy(); a.astype(np.int32)",
    "a[...] = b; a[1:] = a[:-1]; a[:, 0] = b[:, 1]; a[:] = b[0]; knp.copyto(a, b)",
    "a[1:] = 0; a[:, 1] = 2.5; a[0, 0] = 1; a[...] = host",
    "a[a < b] = 0; a[b > 0] = np.float32(2)",
    "a[1:] + 2.0; 2.0 * a; a - b[0]; -a; a < b; a**2",
    "a + host; host + a; a * np.float32(2)",
    "a += b; a[1:] *= 2.0; a[1:] += a[:-1]",
    "knp.add(a, b); np.add(a, b); np.add(a, b, out=a); knp.sqrt(a); knp.add(a, b, dtype='f4')",
    "knp.add(a, b, out=a, where=a < b); knp.where(a < b, a, b)",
    "a.sum(); knp.sum(a, axis=1, keepdims=True); np.add.reduce(a, 1); a.sum(1, out=b[:, 0])",
    "a.max(); a.mean(); a.argmax(); a.var(); a.sum(where=a < b, initial=1.0)",
    "z.real; z.imag; a.real; a.diagonal()",
    "knp.dot(a, b.T); a.dot(b[0]); knp.dot(a, 2.0)",
    "knp.concatenate([a, b]); knp.concatenate((a, host), 1); knp.stack([a, b], -1)",
    "a @ b.T; knp.matmul(a, b.T); np.matmul(a, b.T); a @ b[0]",
    "kernel(a[:, 0], b[:, 1], over=len(a)); kernel(a[::2].T, b, over=1)",
]


def operands(mgr, shape):
    host = np.ones(shape, np.float32)
    arrays = {"a": mgr.array(host), "b": mgr.array(host), "z": mgr.array(host, np.complex64)}
    return {"np": np, "knp": knp, "host": host, **arrays}


@pytest.mark.parametrize("statements", STATEMENTS)
def test_a_repeated_call_enters_no_python_function(mgr, statements):
    code, kernel = compile(statements, "<statements>", "exec"), {"kernel": mgr.kernel(DOUBLE)}
    # When there have been enough of them, calls fuse, and copies change from commands to a kernel.
    for _ in range(5 if mgr.get_device_properties()["device_type"] == "cpu" else 300):
        exec(code, operands(mgr, (11, 13)) | kernel)
    # Odd lengths, since vectors and wider units are other kernels.
    for shape in [(11, 13), (7, 15), (15, 9)]:
        assert python_calls(code, operands(mgr, shape) | kernel) == [], shape


@pytest.mark.parametrize("key", ["i", "h", ":, i", "1, h", "..., i[:, None]", "None, i, 1:"])
def test_a_repeated_read_through_one_index_array_enters_no_python_function(mgr, key):
    code, host = compile(f"a[{key}]", "<statements>", "exec"), np.array([2, -1, 0])
    exec(code, operands(mgr, (11, 13)) | {"h": host, "i": mgr.array(host)})
    assert python_calls(code, operands(mgr, (11, 13)) | {"h": host, "i": mgr.array(host)}) == []


def test_a_first_call_is_seen_to_enter_python(fresh_mgr):
    code = compile("(a + b).numpy()", "<statements>", "exec")
    assert any("_planners" in name for name in python_calls(code, operands(fresh_mgr, (2, 2))))
