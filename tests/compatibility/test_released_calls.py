"""Every library call of release 0.1.0 still works, by keyword and by position."""

import asyncio
import copy
import inspect
import operator

import numpy as np
import pytest
import released
from numpy.testing import assert_allclose, assert_array_equal
from released_arguments import DEVICE, F4, FUNCTIONS, I4, OUT, A, V
from specimens import AFFINE
from spelling import call_both_ways, spellings, without_first

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="the reference has numpy 2.1's keywords"
)

METHODS = released.callables("kompute_c:Array.")
# These passed their arguments on to the function of the same name.
FORWARDING = [
    m for m in METHODS if released.API[f"kompute_c:Array.{m}"] == "(self, *args, **kwargs)"
]
BINARY = [m for m in METHODS if released.API[f"kompute_c:Array.{m}"] == "(self, other)"]
REFERENCES = {"astype": np.ndarray.astype}


@pytest.fixture(scope="module")
def spare_mgr():
    with kc.Manager() as manager:
        yield manager


def reference(name, signature, arguments):
    """numpy's result. It names some required parameters otherwise, so those go by position."""
    given = {k: copy.deepcopy(v) for k, v in arguments.items() if v is not OUT and v is not DEVICE}
    required = {k: given.pop(k) for k, p in signature.parameters.items() if p.default is p.empty}
    args = inspect.BoundArguments(signature, required).args
    result = REFERENCES.get(name, getattr(np, name))(*args, **given)
    return args[0] if name == "copyto" else result


def to_device(mgr, value, expected):
    if value is OUT:
        if isinstance(expected, tuple):
            return tuple(to_device(mgr, OUT, each) for each in expected)
        return mgr.array(np.full_like(expected, 99))
    if isinstance(value, tuple):
        return tuple(to_device(mgr, each, expected) for each in value)
    return mgr if value is DEVICE else mgr.array(value) if isinstance(value, np.ndarray) else value


def assert_matches(mgr, got, expected, values=True):
    if isinstance(expected, tuple | list):
        for one, other in zip(got, expected, strict=True):
            assert_matches(mgr, one, other)
    elif isinstance(expected, np.ndarray):
        assert type(got) is kc.Array and got.device is mgr
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        if values:
            assert_allclose(got.numpy().astype(float), expected.astype(float), rtol=1e-5)
    else:
        assert got == expected


def check_calls(mgr, name, call):
    signature = released.signature(f"kompute_c.numpy:{name}")
    assert set().union(*FUNCTIONS[name]) == set(signature.parameters)
    for arguments in FUNCTIONS[name]:
        expected = reference(name, signature, arguments)
        for spelling in range(2):
            given = {key: to_device(mgr, value, expected) for key, value in arguments.items()}
            got = call(signature, given, spelling)
            got = given["dst"] if name == "copyto" else got
            assert_matches(mgr, got, expected, values=not name.startswith("empty"))
            if isinstance(given.get("out"), tuple):
                assert all(map(operator.is_, got, given["out"]))
            elif "out" in given:
                assert got is given["out"]


@pytest.mark.parametrize("name", released.callables("kompute_c.numpy:"))
def test_function(mgr, spare_mgr, name):
    def call(signature, arguments, spelling):
        args, kwargs = list(spellings(signature, arguments))[spelling]
        return getattr(knp, name)(*args, **kwargs)

    # So that a `device` that is ignored shows. The fixture restores the default.
    kc.set_default_manager(spare_mgr)
    check_calls(mgr, name, call)


@pytest.mark.parametrize("name", FORWARDING)
def test_method_with_the_parameters_of_a_function(mgr, name):
    def call(signature, arguments, spelling):
        rest = dict(arguments)
        array = rest.pop(next(iter(signature.parameters)))
        args, kwargs = list(spellings(without_first(signature), rest))[spelling]
        return getattr(array, name)(*args, **kwargs)

    check_calls(mgr, name, call)


def read_mapped(array, *args, **kwargs):
    with array.map(*args, **kwargs) as host:
        return host.copy()


# Each runs on an Array and on an ndarray, and both its result and the array are compared.
OTHER_METHODS = {
    "fill": [lambda a: a.fill(7)],
    "flatten": [lambda a: a.flatten()],
    "item": [lambda a: a.item(4), lambda a: a.item(1, 2), lambda a: a.item((1, 2))],
    "reshape": [
        lambda a: a.reshape(3, 2),
        lambda a: a.reshape((3, 2), order="F"),
        lambda a: a.reshape(-1, copy=True),
    ],
    "sort": [
        lambda a: a.sort(0),
        lambda a: a.sort(axis=0, kind="stable", order=None),
        lambda a: a.sort(axis=0, stable=True),
    ],
    "tolist": [lambda a: a.tolist()],
    "transpose": [
        lambda a: a.transpose(),
        lambda a: a.transpose(0, 1),
        lambda a: a.transpose((1, 0)),
    ],
    "view": [lambda a: a.view(), lambda a: a.view(I4), lambda a: a.view(dtype=I4)],
    "properties": [operator.attrgetter("T", "mT", "real", "imag", "shape", "strides", "dtype")],
    "sizes": [operator.attrgetter("ndim", "size", "itemsize", "nbytes"), len],
    "unary operators": [operator.neg, operator.pos, abs, lambda a: ~a.astype(I4)],
    "indexing": [lambda a: a[1:, ::-1], lambda a: a.__setitem__(0, 9), list, lambda a: 5 in a],
    "copies": [copy.copy, copy.deepcopy],
    "conversions": [
        lambda a: [convert(a[1, 1, ...]) for convert in (bool, int, float, "{:.2f}".format)],
        lambda a: operator.index(a.astype(I4)[1, 1, ...]),
    ],
    "numpy's protocols": [lambda a: np.negative(a), lambda a: np.flip(a, axis=1)],
}


@pytest.mark.parametrize("name", OTHER_METHODS)
def test_other_method(mgr, name):
    for call in OTHER_METHODS[name]:
        array, host = mgr.array(A), A.copy()
        assert_matches(mgr, call(array), call(host))
        assert_matches(mgr, array, host)


def test_methods_that_numpy_spells_otherwise(mgr):
    array = mgr.array(A)
    array.fill(value=7)
    assert array.tolist() == [[7] * 3] * 2
    array = mgr.array(A)
    for call in (lambda out: array.numpy(out), lambda out: array.numpy(out=out)):
        out = np.zeros_like(A)
        assert call(out) is out
        assert_array_equal(out, A)
    mapped = call_both_ways(
        "kompute_c:Array.map", lambda *a, **k: read_mapped(array, *a, **k), mode="read", after=()
    )
    converted = call_both_ways("kompute_c:Array.__array__", array.__array__, dtype=I4, copy=True)

    async def read():
        return await array.numpy_async()

    for host in (*mapped, *converted, asyncio.run(read())):
        assert_array_equal(host, A)
    assert [host.dtype for host in converted] == [I4, I4]


def test_every_method_has_a_call():
    called = {*FORWARDING, *OTHER_METHODS, "map", "numpy", "numpy_async"}
    assert {name for name in METHODS if not name.startswith("__")} <= called


@pytest.mark.parametrize("name", BINARY)
def test_operator(mgr, name):
    dtype = F4 if name.endswith(("truediv__", "matmul__")) else I4
    host, other = np.array([[7, 2], [3, 1]], dtype), np.array([[1, 2], [4, 3]], dtype)
    array = mgr.array(host)
    got, expected = getattr(array, name)(mgr.array(other)), getattr(host, name)(other)
    assert_matches(mgr, got, expected)
    assert_matches(mgr, array, host)
    assert (got is array) == (expected is host)


def test_manager_makes_arrays(mgr):
    for name, arguments, expected in [
        ("array", {"data": A}, A.astype(I4)),
        ("zeros", {"shape": (2, 3)}, np.zeros((2, 3), I4)),
        ("full", {"shape": (2, 3), "fill_value": 7}, np.full((2, 3), 7, I4)),
        ("empty", {"shape": (2, 3), "shareable": False}, np.empty((2, 3), I4)),
    ]:
        path = f"kompute_c:Manager.{name}"
        for got in call_both_ways(path, getattr(mgr, name), **arguments, dtype=I4):
            assert_matches(mgr, got, expected, values=name != "empty")


def test_shader_functions(mgr, tmp_path):
    (tmp_path / "factor.glsl").write_text("#define FACTOR (TWO + 1)\n")
    source = AFFINE.replace("\n", '\n#include "factor.glsl"\n', 1).replace(
        "* gain", "* gain * FACTOR"
    )
    options = {"defines": {"TWO": 2}, "include_dirs": [tmp_path], "name": "scaled"}
    spec = {0: 8, "SHIFT": 1}
    kernels = call_both_ways(
        "kompute_c:Manager.kernel",
        mgr.kernel,
        shader=source,
        spec=spec,
        entry_point="main",
        **options,
    )
    for spirv in call_both_ways("kompute_c:compile", kc.compile, source=source, **options):
        for found in call_both_ways(
            "kompute_c:reflect", kc.reflect, shader=spirv, entry_point="main"
        ):
            assert [binding.name for binding in found.bindings] == ["x"]
        kernels.append(mgr.kernel(spirv, spec=spec))
    for kernel in kernels:
        array = mgr.array(V)
        kernel(x=array, gain=2, over=V.size)
        assert_matches(mgr, array, V * 6 + 1)


def test_functions_beyond_numpy(mgr, spare_mgr):
    array = mgr.array(V)
    texts = {"inputs": "float x", "outputs": "float y", "code": "y = K * x;", "name": "triple"}
    path = "kompute_c:elementwise"
    for kernel in call_both_ways(path, kc.elementwise, **texts, preamble="#define K 3"):
        out = mgr.zeros(4, F4)
        assert kernel(array, out=out) is out and kernel.name == "triple"
        assert_matches(mgr, out, 3 * V)
    for fused in call_both_ways("kompute_c:fuse", kc.fuse, function=lambda x: x * x + 1):
        assert_matches(mgr, fused(x=array), V * V + 1)
    for got in call_both_ways("kompute_c:from_dlpack", kc.from_dlpack, x=V, device=spare_mgr):
        assert_matches(spare_mgr, got, V)
    operands = {"x": mgr.array(A[None]), "weight": F4([[[[2]]]]), "bias": F4([1])}
    for got in call_both_ways("kompute_c:conv2d", kc.conv2d, **operands, stride=2, padding=1):
        assert_matches(mgr, got, 2 * np.pad(A, 1)[None, ::2, ::2] + 1)


def test_random(mgr, spare_mgr):
    def draw(name):
        return lambda *args, **kwargs: getattr(knp.random.default_rng(5), name)(*args, **kwargs)

    prefix = "kompute_c.numpy.random:"
    for name in ("random", "standard_normal"):
        out, expected = mgr.zeros(4, F4), draw(name)(4, F4).numpy()
        for got in call_both_ways(
            f"{prefix}Generator.{name}", draw(name), size=4, dtype=F4, out=out
        ):
            assert got is out
            assert_matches(mgr, got, expected)
    bounds = {"low": 3, "high": 4, "size": 64, "dtype": np.uint8, "endpoint": True}
    for got in call_both_ways(f"{prefix}Generator.integers", draw("integers"), **bounds):
        assert (got.shape, got.dtype, set(got.tolist())) == ((64,), np.uint8, {3, 4})
    makers = {"default_rng": knp.random.default_rng, "Generator.__init__": knp.random.Generator}
    for name, make in makers.items():
        for rng in call_both_ways(prefix + name, make, seed=5, device=spare_mgr):
            assert_matches(spare_mgr, rng.random(4, F4), draw("random")(4, F4).numpy())
