"""The objects, streams and shader that the fixtures hold, made through public names only."""

from unittest import mock

import numpy as np
import released

import kompute_c as kc
import kompute_c.numpy as knp

HOST = np.arange(12, dtype=np.float32).reshape(3, 4)
ARRAYS = {
    "float32": HOST,
    "int64": HOST.astype(np.int64) - 2**40,
    "bool": HOST > 4,
    "complex64": HOST * np.complex64(1 + 2j),
    "structured": HOST.astype("i2,f8"),
    "empty": HOST[:0],
    "scalar": HOST[1, 2, ...],
}
AFFINE = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float SHIFT = 0;
layout(binding = 0) buffer X { float x[]; };
layout(push_constant) uniform P { float gain; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < x.length()) x[i] = x[i] * gain + SHIFT;
}"""
CACHED = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer V { uint v; };
void main() { v = 20251 + OFFSET; }"""
CACHED_DEFINES = {"OFFSET": 7}

ERRORS = ["Error", "CompileError", "NoDeviceError", "DeviceLostError", "OutOfMemoryError"]
# Errors whose classes have no public name: how to cause each, and what catches it.
RAISED = {
    "wrong type": (lambda: kc.compile(1), (kc.Error, TypeError)),
    "wrong value": (lambda: kc.default_manager().empty(-1), (kc.Error, ValueError)),
    "bad SPIR-V": (lambda: kc.reflect(bytes(20)), (kc.CompileError, ValueError)),
    "no such device": (lambda: kc.Manager(999), (kc.NoDeviceError, ValueError)),
}

SEEDS = {"0": 0, "large": 2**70 + 5, "list": [1, 2, 3]}
# Drawn in this order from one Generator, so the count of draws is covered too.
DRAWS = {
    "random float64": lambda rng: rng.random(9),
    "random float32": lambda rng: rng.random((3, 5), np.float32),
    "random scalar": lambda rng: rng.random(),
    "random long": lambda rng: rng.random(40_000, np.float32)[::1999],
    "normal float64": lambda rng: rng.standard_normal(9),
    "normal float32": lambda rng: rng.standard_normal(9, np.float32),
    "integers": lambda rng: rng.integers(-5, 1000, 9),
    "integers wide": lambda rng: rng.integers(2**62, size=9),
    "integers uint8": lambda rng: rng.integers(0, 255, 9, np.uint8, endpoint=True),
    "integers bool": lambda rng: rng.integers(2, size=33, dtype=bool),
}


def stream(seed):
    rng = knp.random.default_rng(SEEDS[seed])
    return {f"{seed}, {name}": draw(rng).numpy() for name, draw in DRAWS.items()}


def affine_kernel():
    return kc.default_manager().kernel(AFFINE, name="affine", spec={0: 16, "SHIFT": 0.5})


def raised(cause):
    try:
        cause()
    except kc.Error as error:
        # A copy, since Dask makes a pickle hold the traceback too, with its files' paths.
        return type(error)(*error.args)
    raise AssertionError("expected an error")


def values():
    """Instances, by name."""
    mgr = kc.default_manager()
    array, kernel = mgr.array(HOST), affine_kernel()
    with mgr.profile() as profile:
        kernel(mgr.array(HOST), gain=1, over=HOST.size)
    record = next(record for record in profile.records if record.kind == "kernel")
    total = next(total for total in profile.totals() if total.kind == "kernel")
    preamble = "float twice(float v) { return 2 * v; }"
    code = "y = twice(x) + n; big = x > 4;"
    return {
        **{f"Array {name}": mgr.array(host) for name, host in ARRAYS.items()},
        "Array view": array[::-1, 1::2],
        **{f"bound {name}": getattr(array, name) for name in ("sum", "reshape", "numpy")},
        "Kernel": kernel,
        "ElementwiseKernel": kc.elementwise(
            "float x, int n", "float y, bool big", code, "doubler", preamble=preamble
        ),
        "Reflection": kernel.reflection,
        "Record": record._replace(start=0.25, seconds=0.5),
        "Total": total._replace(seconds=0.5),
        **{f"error {name}": getattr(kc, name)("the reason") for name in ERRORS},
        **{f"raised {name}": raised(cause) for name, (cause, _) in RAISED.items()},
    }


def dask_values():
    import dask.array as da

    from kompute_c import dask as kcd

    # Dask's own classes change between its versions, so only our part of the graph is kept.
    with mock.patch.object(da.Array, "map_blocks", autospec=True) as map_blocks:
        kcd.map_kernel(affine_kernel(), da.from_array(HOST, (2, 4)), gain=3)
    return {
        "dask task": map_blocks.call_args_list[0].args[1],
        "dask Chunk": kcd.Chunk((2, 3), (4, 0)),
        "dask DevicePlugin": kcd.DevicePlugin([0], memory_limit=2**30),
    }


def named():
    """The functions, classes, methods and enum members, by their paths in the released API."""
    found = {path: released.resolve(path) for path in released.API}
    return {
        path: thing
        for path, thing in found.items()
        if isinstance(thing, kc.DataTypes | kc.MemoryTypes)
        or (callable(thing) and not path.endswith("__"))
    }
