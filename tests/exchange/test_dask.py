"""map_kernel under Dask's own schedulers, and on a cluster of processes on loopback."""

import os
import pickle
import time

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from isolation import no_driver, output_of
from twin_devices import two_devices

import kompute_c as kc
from kompute_c import lang as kl
from kompute_c.dask import DevicePlugin, _best_devices, map_kernel

SAXPY = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform P { float a; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < y.length()) y[i] += a * x[i]; }"""

LOOK_UP = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer T { float table[]; };
layout(binding = 1) readonly buffer K { int keys[]; };
layout(binding = 2) writeonly buffer F { float found[]; };
layout(binding = 3) writeonly buffer S { uint squares[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < keys.length()) { found[i] = table[keys[i]]; squares[i] = keys[i] * keys[i]; }
}"""

COORDINATES = """#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0) buffer X { int x[]; };
layout(push_constant) uniform P { ivec2 shape; ivec2 over; };
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.yx);
    if (all(lessThan(at, shape))) x[at.x * shape.y + at.y] += 100 * (over.x + at.x) + over.y + at.y;
}"""

X = np.arange(70, dtype=np.float32).reshape(7, 10)
Y = np.arange(70, dtype=np.float32)[::-1].reshape(7, 10) ** 2
MEMORY_LIMIT = 32 << 20


@pytest.fixture
def saxpy(mgr):
    return mgr.kernel(SAXPY, name="saxpy")


def test_result_is_what_the_kernel_writes_and_inputs_are_kept(saxpy):
    x, y = da.from_array(X, chunks=(3, 4)), da.from_array(Y, chunks=(5, 5)).persist()
    result = map_kernel(saxpy, x, y, a=2)
    assert (result.chunks, result.dtype) == (x.chunks, np.float32)
    np.testing.assert_array_equal(result.compute(), Y + 2 * X)
    np.testing.assert_array_equal(y.compute(), Y)


def test_calls_that_differ_do_not_share_results(mgr, saxpy):
    x = da.from_array(X, chunks=4)
    minus = mgr.kernel(SAXPY.replace("+=", "-="), name="saxpy")
    calls = [map_kernel(saxpy, x, a=2), map_kernel(saxpy, x, a=3), map_kernel(minus, x, a=3)]
    np.testing.assert_array_equal(da.stack(calls).compute(), [2 * X, 3 * X, -3 * X])


def test_whole_table_and_several_new_outputs(mgr):
    table, keys = np.linspace(1, 2, 9, dtype=np.float32), np.arange(50, dtype=np.int32) * 7 % 9
    kernel = mgr.kernel(LOOK_UP)
    chunked = da.from_array(keys, chunks=((20, 0, 27, 3),))
    found, squares = map_kernel(kernel, table, chunked, groups=lambda chunk: (chunk.size // 8 + 1,))
    assert (found.dtype, squares.dtype) == (np.float32, np.uint32)
    np.testing.assert_array_equal(found.compute(), table[keys], strict=True)
    np.testing.assert_array_equal(squares.compute(), (keys**2).astype(np.uint32), strict=True)


def test_grid_and_constants_can_depend_on_the_chunk(mgr):
    result = map_kernel(
        mgr.kernel(COORDINATES),
        da.zeros((11, 13), dtype=np.int32, chunks=(5, 6)),
        over=lambda chunk: chunk.shape[::-1],
        shape=lambda chunk: chunk.shape,
        push={"over": lambda chunk: chunk.offset},
    )
    expected = np.add.outer(100 * np.arange(11), np.arange(13))
    np.testing.assert_array_equal(result.compute(), expected)
    # Slicing drops the other chunks from the graph, which must not renumber this one.
    np.testing.assert_array_equal(result[10:, 7:].compute(), expected[10:, 7:])


def test_stencil_with_halos(mgr):
    source = SAXPY.replace("i < y.length()", "i > 0 && i < y.length()").replace("x[i]", "x[i - 1]")
    padded = da.overlap.overlap(da.from_array(Y.ravel(), chunks=16), depth=1, boundary="periodic")
    shifted = da.overlap.trim_internal(
        map_kernel(mgr.kernel(source), padded, a=1), {0: 1}, "periodic"
    )
    np.testing.assert_array_equal(shifted.compute(), np.roll(Y.ravel(), 1))


def test_scalar_array(saxpy):
    assert map_kernel(saxpy, da.from_array(X).sum(), a=2).compute() == 2 * X.sum()


def test_data_larger_than_the_device_with_many_threads():
    size = 1 << 24
    with kc.Manager(memory_limit=MEMORY_LIMIT) as small:
        with pytest.raises(kc.OutOfMemoryError):
            small.empty(size, np.float32)
        x = da.arange(size, dtype=np.float32, chunks=1 << 20)
        result = map_kernel(small.kernel(SAXPY), x, a=0.5)
        assert (result == x / 2).all().compute(num_workers=16)
        assert small.stats()["bytes_uploaded"] == x.nbytes


def test_mistakes_are_refused_before_anything_runs(mgr, saxpy):
    x = da.from_array(X, chunks=4)
    idle = mgr.kernel("#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}")
    for kind, message, arguments, named in [
        (TypeError, "expected a Kernel, got str", (SAXPY, x), {}),
        (TypeError, "at most 2 arrays, got 3", (saxpy, x, x, x), {"a": 1}),
        (TypeError, "an array for 'x', got none", (saxpy,), {"a": 1}),
        (TypeError, "a Dask array for 'y', got ndarray", (saxpy, x, Y), {"a": 1}),
        (TypeError, "a Dask or numpy array for 'x', got list", (saxpy, [1], x), {"a": 1}),
        (TypeError, "at least one Dask array", (saxpy, X), {"a": 1}),
        (TypeError, r"push constants \['a'\], got \['b'\]", (saxpy, x), {"b": 1}),
        (TypeError, "both by name and in push", (saxpy, x), {"a": 1, "push": {"a": 2}}),
        (TypeError, "one of over and groups", (saxpy, x), {"a": 1, "over": 1, "groups": (1,)}),
        (ValueError, r"one shape, got \(7, 10\) and \(10, 7\)", (saxpy, x, x.T), {"a": 1}),
        (ValueError, "compute_chunk_sizes", (saxpy, x[0][x[0] > 3]), {"a": 1}),
        (ValueError, "writes to none", (idle,), {}),
    ]:
        with pytest.raises(kind, match=message):
            map_kernel(*arguments, **named)
    with pytest.raises(TypeError, match="a list of indices or names, got 'NVIDIA'"):
        DevicePlugin("NVIDIA")
    with pytest.raises(ValueError, match="at least one device"):
        DevicePlugin([])


def test_wrong_dtype_is_not_converted(saxpy):
    with pytest.raises(TypeError, match="float64"):
        map_kernel(saxpy, da.arange(5.0), a=1).compute()


def test_scheduler_needs_no_device(saxpy, tmp_path):
    path = tmp_path / "graph.pickle"
    path.write_bytes(pickle.dumps(map_kernel(saxpy, da.from_array(X, chunks=4), a=1)))
    script = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).numblocks)"
    output = output_of(script, path, **no_driver())
    assert output.strip() == "(2, 3)"


def test_workers_pass_over_devices_below_vulkan_1_2(monkeypatch):
    listed = [("discrete", "1.1.128"), ("integrated", "1.2.0"), ("integrated", "1.10.0")]
    devices = [
        {"index": index, "device_type": kind, "api_version": version}
        for index, (kind, version) in enumerate(listed)
    ]
    monkeypatch.setattr("kompute_c.dask.list_devices", lambda: devices)
    assert _best_devices() == (1, 2)
    del devices[1:]
    with pytest.raises(kc.NoDeviceError, match=r"Vulkan 1\.2"):
        _best_devices()


def test_cluster(saxpy, tmp_path):
    """One test, as starting processes is most of its cost."""

    def state():
        manager = kc.default_manager()
        index = manager.get_device_properties()["index"]
        return {"pid": os.getpid(), "device": index, "uploaded": manager.stats()["bytes_uploaded"]}

    def die_once(block, block_id=None):
        if block_id == (24,):
            try:
                with open(tmp_path / "killed", "x") as file:
                    file.write(f"{os.getpid()} {state()['uploaded']}")
            except FileExistsError:
                return block
            psutil.Process().kill()
        return block

    def workers():
        return sorted(client.run(state).values(), key=lambda worker: worker["device"])

    env = two_devices(tmp_path)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path),
    }
    with (
        # Dask gives up on a worker after 15 s, and on a busy machine its successor takes longer.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(n_workers=2, threads_per_worker=1, env=env, **options) as cluster,
        Client(cluster) as client,
    ):
        with pytest.raises(ValueError, match="abacus"):
            client.register_plugin(DevicePlugin(["abacus"]))
        client.register_plugin(DevicePlugin(memory_limit=MEMORY_LIMIT))
        before = workers()
        assert [worker["device"] for worker in before] == [0, 1]

        # Arrays and Kernels travel as arguments and as results.
        def apply(kernel, x, y):
            kernel(x, y, a=3, over=y.size)
            return y

        shifted_on_workers = map_kernel(shifted, da.from_array(X, chunks=3), Y[0], first_row=0)
        expected = 2 * X + Y[0, np.arange(7) % 3, None]
        np.testing.assert_array_equal(shifted_on_workers.compute(), expected)

        y = client.submit(apply, saxpy, saxpy.device.array(X), saxpy.device.array(Y)).result()
        np.testing.assert_array_equal(y.numpy(), Y + 3 * X)

        x = (da.arange(48 << 19, chunks=1 << 19) % 4099).astype(np.float32)
        assert x.nbytes > 2 * MEMORY_LIMIT
        with pytest.raises(kc.OutOfMemoryError):
            client.submit(lambda n: kc.default_manager().empty(n, "u1").size, x.nbytes).result()
        result = map_kernel(saxpy, x, a=2).map_blocks(die_once, meta=x._meta)
        assert (result == 2 * x).sum().compute() == x.size

        killed, uploaded = map(int, (tmp_path / "killed").read_text().split())
        assert killed in {worker["pid"] for worker in before}
        assert uploaded >= x.blocks[0].nbytes
        client.wait_for_workers(2, timeout=120)
        deadline = time.monotonic() + 60
        while [w["device"] for w in workers()] != [0, 1] and time.monotonic() < deadline:
            time.sleep(0.2)
        assert [worker["device"] for worker in workers()] == [0, 1]
        assert killed not in {worker["pid"] for worker in workers()}


@kc.jit
def shifted(x, table, out, first_row, scale=2):
    i, j = kl.index()
    out[i, j] = scale * x[i, j] + table[first_row + i]


def test_a_python_kernel_takes_chunks_whole_arrays_and_numbers(mgr):
    x, table = da.from_array(X, chunks=(3, 4)), np.arange(7, dtype=np.float32) * 100
    result = map_kernel(shifted, x, table, first_row=lambda chunk: chunk.offset[0])
    assert (result.chunks, result.dtype) == (x.chunks, np.float32)
    np.testing.assert_array_equal(result.compute(), 2 * X + table[:, None])
    wider = map_kernel(shifted, x, table, da.zeros(x.shape, dtype="i8"), 0, 3, over=(1, 2))
    expected = np.zeros(X.shape, np.int64)
    for columns in (slice(0, None, 4), slice(1, None, 4)):
        expected[::3, columns] = 3 * X[::3, columns]
    np.testing.assert_array_equal(wider.compute(), expected, strict=True)


def test_a_python_kernels_mistakes_show_before_anything_is_computed():
    x = da.from_array(X, chunks=(3, 4))
    with pytest.raises(kc.CompileError, match="'table' is 2-D and takes 2 indices"):
        map_kernel(shifted, x, X, first_row=0)
    with pytest.raises(TypeError, match="expects a Dask array for 'out'"):
        map_kernel(shifted, x, X[0], X, 0)
    with pytest.raises(TypeError, match="over, not groups"):
        map_kernel(shifted, x, X[0], first_row=0, groups=1)
