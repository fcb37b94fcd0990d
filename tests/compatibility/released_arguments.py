"""Arguments for every function of the released library, by parameter name.

A function's calls together give each of its parameters, where possible with a value that changes
the result. Few dtypes and shapes are used, because each combination builds a pipeline.
"""

import numpy as np
import released

# These stand for an Array that fits the result, and for a Manager that is not the default one.
OUT, DEVICE = object(), object()

F4, I4 = np.float32, np.int32
A = F4([[3, 1, 2], [0, 5, 4]])
V = F4([3, 1, 2, 1])
FRACTIONS = np.float64([0.25, 0.5, 0.75])
WHOLE = np.int16([6, 3, 1])


def with_out(**arguments):
    return [arguments, {**arguments, "out": OUT}]


def ufunc(name):
    """`dtype` differs from what the operands would give, wherever it can."""
    x, dtype = FRACTIONS, F4
    if name.startswith("bitwise") or name.endswith(("shift", "invert")):
        x, dtype = WHOLE, I4
    elif name.startswith(("is", "logical", "less", "greater", "signbit")) or name.endswith("equal"):
        x, dtype = F4([0, 2, -np.inf]), np.bool_
    elif name.endswith(("acosh", "arccosh")):
        x = x + 1
    if "x" in released.signature(f"kompute_c.numpy:{name}").parameters:
        return with_out(x=x, dtype=dtype)
    return with_out(x1=x, x2=np.roll(x, 1), dtype=dtype)


def each(names, *calls):
    return dict.fromkeys(names.split(), calls)


NEW = {"dtype": I4, "device": DEVICE}
JOIN = {"dtype": I4, "casting": "unsafe"}
SPREAD = {"a": A, "axis": 1, "dtype": np.float64, "keepdims": True}

# What numpy 2 makes a ufunc. They are told by their released signatures, to suit numpy 1 too.
UFUNCS = [
    name
    for name in released.callables("kompute_c.numpy:")
    if released.API[f"kompute_c.numpy:{name}"].endswith("/, out=None, *, dtype=None)")
]

FUNCTIONS = {
    **{name: ufunc(name) for name in UFUNCS},
    **each("all any amax amin max min argmax argmin", *with_out(a=A, axis=1, keepdims=True)),
    **each("sum prod mean", *with_out(**SPREAD)),
    **each("std var", *with_out(**SPREAD, ddof=1), {**SPREAD, "correction": 1}),
    **each(
        "sort argsort",
        {"a": A, "axis": 0, "kind": "stable", "order": None},
        {"a": A, "axis": 0, "stable": True},
    ),
    **each("around round", *with_out(a=A / 8, decimals=1)),
    **each("concat concatenate stack", {"arrays": (A, A + 1), "axis": 1, **JOIN},
           {"arrays": (A, A + 1), "out": OUT}),
    **each("hstack vstack", {"tup": (A, A + 1), **JOIN}),
    **each("empty ones zeros", {"shape": (2, 3), "order": "C", **NEW}),
    **each("empty_like ones_like zeros_like", {"a": A, "shape": (4,), **NEW}),
    **each("imag real", {"val": A}),
    **each("ndim shape", {"a": A}),
    **each("permute_dims transpose", {"a": A[None], "axes": (1, 0, 2)}),
    **each("dot matmul", *with_out(a=A, b=A.T.copy())),
    "arange": [{"start": 2, "stop": 11, "step": 3, **NEW}],
    "array": [{"object": [1.5, 2.5], "copy": True, **NEW}],
    "asarray": [{"a": [1.5, 2.5], "copy": True, **NEW}],
    "ascontiguousarray": [{"a": A, "dtype": I4}],
    "astype": [{"x": A, "dtype": I4, "copy": False, "casting": "unsafe"}],
    "bincount": [{"x": I4([1, 0, 1, 3]), "weights": V, "minlength": 6}],
    "broadcast_arrays": [{"args": (A, A[0])}],
    "broadcast_to": [{"array": V, "shape": (2, 4)}],
    "clip": [*with_out(a=A, a_min=1, a_max=4), {"a": A, "min": 1, "max": 4}],
    "copy": [{"a": A, "order": "C"}],
    "copyto": [{"dst": A.astype(I4), "src": A + 1, "casting": "unsafe"}],
    "cumsum": with_out(a=A, axis=1, dtype=np.float64),
    "cumulative_sum": with_out(x=A, axis=1, dtype=np.float64, include_initial=True),
    "diagonal": [{"a": A, "offset": -1, "axis1": 1, "axis2": 0}],
    "divmod": with_out(x1=A, x2=A * 0 + 2),
    "expand_dims": [{"a": A, "axis": 1}],
    "eye": [{"N": 2, "M": 3, "k": 1, **NEW}],
    "flip": [{"m": A, "axis": 1}],
    "full": [{"shape": (2, 3), "fill_value": 7, "order": "C", **NEW}],
    "full_like": [{"a": A, "fill_value": 7, "shape": (4,), **NEW}],
    "histogram": [{"a": V, "bins": 4, "range": (0, 8), "density": True, "weights": V + 1}],
    "identity": [{"n": 3, **NEW}],
    "linspace": [
        {"start": 0, "stop": 8, "num": 4, "endpoint": False, "retstep": True, **NEW, "dtype": F4}
    ],
    "matrix_transpose": [{"x": A}],
    "moveaxis": [{"a": A[None], "source": 0, "destination": 2}],
    "ravel": [{"a": A, "order": "F"}],
    "repeat": [{"a": A, "repeats": 2, "axis": 1}],
    "reshape": [{"a": A, "shape": (3, 2), "order": "F", "copy": True}],
    "roll": [{"a": A, "shift": 1, "axis": 1}],
    "size": [{"a": A, "axis": 1}],
    "squeeze": [{"a": A[None, :, None], "axis": 2}],
    "swapaxes": [{"a": A[None], "axis1": 0, "axis2": 1}],
    "take": with_out(a=A, indices=I4([4, 0]), axis=1, mode="wrap"),
    "take_along_axis": [{"arr": A, "indices": I4([[1, 0, 1]]), "axis": 0}],
    "tile": [{"A": A, "reps": (2, 1)}],
    "unstack": [{"x": A, "axis": 1}],
    "where": [{"condition": A > 2, "x": A, "y": -A}],
}  # fmt: skip
