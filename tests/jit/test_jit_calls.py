"""A kernel in Python is called, ordered, captured, profiled, cached and pickled as any other."""

import copy
import gc
import inspect
import pickle
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from isolation import output_of
from kernel_sources import defined
from support import counting, identical, on_device, python_calls

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import lang as kl
from kompute_c._planners import device

PICKLE = Path(__file__).with_name("kernel_version_1.pickle")


@kc.jit
def axpy(y, x, a=2, *, b=0):
    """y += a x + b"""
    at = kl.index()
    y[at] += a * x[at] + b


def test_arguments_go_by_position_or_name(mgr):
    x, y = mgr.array(np.arange(3, dtype=np.float32)), mgr.zeros(3, np.float32)
    axpy(y, x)
    axpy(x=x, y=y, b=np.float32(100), a=True, over=2)
    axpy(y, x, x.sum(), over=y[:1], b=x.max())
    assert y.numpy().tolist() == [102, 103, 4]
    assert str(inspect.signature(axpy)) == "(y, x, a=2, *, b=0, over=None)"
    assert (axpy.__name__, axpy.__doc__, repr(axpy)) == (
        "axpy",
        "y += a x + b",
        "<JitKernel axpy(y, x, a, b)>",
    )


def test_views_of_any_strides_and_alignment(mgr):
    values = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
    y, x, expected = mgr.array(values), mgr.array(values), values.copy()
    with counting(mgr) as grown:
        axpy(y[::-1, 1::2].T, knp.broadcast_to(x[0, :2, :1], (6, 2, 4)))
    expected[::-1, 1::2].T[...] += 2 * values[0, :2, :1]
    identical(y.numpy(), expected)
    assert grown["commands"] == 1
    packed = mgr.array(np.array([(7, 0.5)] * 3, "u1, f8"))
    axpy(packed["f1"], x[0, 0, 1:])
    assert packed.numpy().tolist() == [(7, 2.5), (7, 4.5), (7, 6.5)]


def test_a_tensor_is_its_device_copy(mgr):
    tensor = on_device(mgr, np.arange(3, dtype=np.float32))
    tensor.data()[:] = -1
    axpy(tensor, tensor)
    assert tensor.as_array().numpy().tolist() == [0, 3, 6]


@kc.jit
def number(out):
    at = kl.index()
    flat = at[0]
    for axis in range(1, out.ndim):
        flat = flat * kl.grid()[axis] + at[axis]
    out[at] += flat + 1


@pytest.mark.parametrize("is_wide", [False, True])
def test_each_point_of_the_grid_runs_once(mgr, replan, is_wide):
    if is_wide:
        replan(device, "_NARROW_LIMIT", 1)
    shapes = [(1, 1, 2), (3, 257, 7), (255, 1, 256), (2, 3, 65537), (641, 5, 1), (4, 0, 2)]
    for shape in shapes:
        out = mgr.zeros(shape, np.int32)
        number(out)
        identical(out.numpy().ravel(), np.arange(1, out.size + 1, dtype=np.int32))


def test_a_grid_of_more_groups_than_one_axis_holds(mgr):
    @kc.jit(group=1)
    def mark(out):
        out[kl.index()] += 1

    out = mgr.zeros(70003, np.int32)
    mark(out, over=70001)
    assert out.numpy().tolist() == [1] * 70001 + [0, 0]


def test_shapes_and_numbers_build_one_pipeline(fresh_mgr):
    random = np.random.default_rng(0)
    x, y = fresh_mgr.array(np.ones((40, 40), np.float32)), fresh_mgr.zeros((40, 40), np.float32)
    expected = np.zeros((40, 40), np.float32)
    with counting(fresh_mgr) as grown:
        for call in range(1000):
            rows, columns, step = random.integers(1, [41, 41, 4]).tolist()
            part = slice(call % 3, rows), slice(columns, None, -step)
            axpy(y[part], x.T, call / 8, b=call - 500)
            expected[part] += call / 8 + (call - 500)
    assert grown["pipelines"] == 1
    identical(y.numpy(), expected)


def test_a_repeated_call_runs_no_python(mgr):
    @kc.jit(group=2, check=True)
    def mixed(p, tensor, image, n):
        p[0].a = tensor[0] + kl.sample(image, 0, 0) + n

    names = {"axpy": axpy, "mixed": mixed, "a": mgr.zeros((4, 4), np.float32)}
    names["rest"] = mgr.zeros(2, [("a", "f4")]), mgr.tensor([1]), mgr.texture(np.ones((1, 1), "f4"))
    code = compile("axpy(a[1:], a[0, 0] + a, b=0.5, over=(2, 2)); mixed(*rest, 3)", "", "exec")
    for _ in range(4):
        exec(code, names)
    assert python_calls(code, names) == []


def test_order_follows_what_is_really_read_and_written(mgr):
    @kc.jit
    def first_only(out, x, unused):
        out[0] = x[0] + unused.size

    a, b, x = (mgr.zeros(4, np.float32) for _ in range(3))
    with counting(mgr) as apart:
        with mgr.capture() as steps:
            first_only(a, x, b)
            first_only(b, x, a)
        steps.eval()
    with counting(mgr) as chained:
        with mgr.capture() as steps:
            first_only(a, x, x)
            first_only(b, a, x)
        steps.eval()
    assert chained["barriers"] == apart["barriers"] + 1
    assert b.numpy()[0] == 8


def test_pending_results_are_computed_first(mgr):
    x = mgr.array(np.ones(3, np.float32))
    before, y = x * 10, x + 1
    axpy(x, y)
    assert (x.numpy().tolist(), before.numpy().tolist()) == ([5] * 3, [10] * 3)


def test_capture_and_profile(mgr):
    x, y = mgr.array(np.ones(3, np.float32)), mgr.tensor([0, 0, 0])
    with mgr.capture() as steps:
        axpy(y, x, 1)
        axpy(y, x + 1, 10)
    with mgr.profile() as profile:
        steps.eval().eval()
    assert y.as_array().numpy().tolist() == [42] * 3
    assert [record.name for record in profile.records].count("axpy") == 4
    y.destroy()
    with pytest.raises(kc.Error, match="destroyed"):
        steps.eval()


def test_parameters_beyond_the_push_constants(mgr):
    names = [f"a{k}" for k in range(40)]
    body = " + ".join(f"{name}[0, 0, 0, i]" for name in names)
    cell = defined(f"def f(out, {', '.join(names)}):\n    i = kl.index()\n    out[i] = {body}")
    out = mgr.zeros(2, np.int32)
    kc.jit(cell["f"])(out, *[mgr.array(np.array([[[[k, 1]]]], np.int32)) for k in range(40)])
    assert out.numpy().tolist() == [780, 40]


def test_bad_calls_change_nothing(mgr, fresh_mgr):
    x, y = mgr.array(np.ones(3, np.float32)), mgr.zeros(3, np.float32)
    gone, small = mgr.tensor([1]), mgr.zeros(3, np.uint8)
    gone.destroy()
    grouped = kc.jit(axpy, group=(2, 2))
    for call, kind, cause in [
        (lambda: axpy(y), TypeError, r"missing.*'x'; the kernel is axpy\(y, x"),
        (lambda: axpy(y, x, 1, 2), TypeError, "too many"),
        (lambda: axpy(y, x, y=y), TypeError, "multiple values"),
        (lambda: axpy(y, x, groups=1), TypeError, "unexpected keyword argument 'groups'"),
        (lambda: axpy(y, np.ones(3)), TypeError, "'x' must be an Array.*not ndarray; upload it"),
        (lambda: axpy(y, x, "2"), TypeError, "'a' must be .*not str"),
        (lambda: axpy(y, x, np.str_("2")), TypeError, "'a' must be .*not str_"),
        (lambda: axpy(y, x, over=-1), ValueError, "must not be negative"),
        (lambda: axpy(y, x, over=1.5), TypeError, "over"),
        (lambda: axpy(y, x, over=np.ones(3, int)), TypeError, "not an ndarray"),
        (lambda: axpy(y, x, over=2**62), ValueError, "more than a grid holds"),
        (lambda: axpy(y, x, over=(2**40, 2**40)), ValueError, "more points"),
        (lambda: axpy(1, 2), TypeError, "no array to take its grid from"),
        (lambda: grouped(y, x), ValueError, "group is 2-D, but the grid is 1-D"),
        (lambda: axpy(knp.broadcast_to(y, (2, 3))[0], x), ValueError, "writes to 'y'.*read-only"),
        (lambda: axpy(y, fresh_mgr.zeros(3)), ValueError, "another Manager"),
        (lambda: axpy(y, gone), kc.Error, "Tensor was destroyed"),
        (lambda: axpy(small, small, 256), OverflowError, "256 out of bounds for uint8"),
        (lambda: kc.jit(len), TypeError, "takes a Python function"),
        (lambda: kc.jit(256), TypeError, "takes a Python function"),
        (lambda: kc.jit(group=0), ValueError, "at least 1"),
        (lambda: kc.jit(group=1.5), TypeError, "group must be an int"),
    ]:
        with pytest.raises(kind, match=cause):
            call()
    assert not y.numpy().any()


def test_one_kernel_serves_many_managers_and_keeps_none_alive():
    manager = kc.Manager()
    y = manager.array(np.ones(2, np.float32))
    axpy(y, y)
    assert y.numpy().tolist() == [3, 3]
    gc.disable()
    try:
        alive = weakref.ref(manager)
        del manager, y
        assert alive() is None
    finally:
        gc.enable()


def test_threads_share_a_kernel_from_its_first_call(mgr):
    kernel = kc.jit(axpy)
    arrays = [mgr.array(np.ones(5, dtype)) for dtype in ["f4", "i4"] * 2]
    threads = [
        threading.Thread(target=lambda a=a: [kernel(a, a, 1) for _ in range(9)]) for a in arrays
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [a.numpy().tolist() for a in arrays] == [[512] * 5] * 4


CELL = """
    TABLE, offset = np.array([10, 20, 30]), lambda k: k + 1
    def make(scale):
        def look(k, step=offset):
            return TABLE[step(k)] * scale + math.floor(np.pi)
        @kc.jit(group=2)
        def f(out, extra=100):
            out[kl.index()] = look(kl.local_index()) + extra + knp.square(kl.group_index())
        return f
    kernel = make(2)
"""
LOAD = """
import pickle, sys, kompute_c as kc
from kompute_c._shader.compiler import compile_count
out = kc.default_manager().array([0] * 4)
pickle.loads(bytes.fromhex(sys.argv[1]))(out)
print(out.numpy().tolist(), min(compile_count(), 1))
"""


def test_a_pickle_carries_its_functions_and_the_disk_cache_its_shader(tmp_path):
    kernel = defined(CELL)["kernel"]
    assert copy.deepcopy(kernel) is kernel
    payload = pickle.dumps(pickle.loads(pickle.dumps(kernel)))
    assert b"kompute_c._" not in payload
    runs = [output_of(LOAD, payload.hex(), KOMPUTE_C_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert runs == [f"[143, 163, 144, 164] {compiles}\n" for compiles in (1, 0)]


def test_a_pickle_of_version_1_loads(mgr):
    out = mgr.zeros(4, np.int64)
    pickle.loads(PICKLE.read_bytes())(out)
    assert out.numpy().tolist() == [143, 163, 144, 164]
    with pytest.raises(ValueError, match="pickled in format 2"):
        kc.JitKernel.from_pickle(2, [], {})
