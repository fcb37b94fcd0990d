"""reduce, accumulate, outer, where=, initial= and casting=, against numpy."""

import functools

import numpy as np
import pytest
from library_support import assert_same, narrowed

import kompute_c as kc
import kompute_c.numpy as knp

INTEGERS = np.int32([[3, -2, 7, 1, 5], [-4, 6, 0, 2, 9], [8, 1, -3, 5, 2]])
FLOATS = np.float32([[-3, 2, np.nan, 1, 5], [4, -6, 0.5, 2, 9], [8, 1, -3, np.nan, 2]])
MASK = np.array([[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [1, 1, 0, 1, 1]], bool)

MONOIDS = {
    **dict.fromkeys(["add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"], INTEGERS),
    "gcd": 6 * INTEGERS,
    **dict.fromkeys(["logical_and", "logical_or", "logical_xor"], INTEGERS),
    **dict.fromkeys(["maximum", "minimum", "fmax", "fmin"], FLOATS),
    **dict.fromkeys(["hypot", "logaddexp", "logaddexp2"], INTEGERS.astype(np.float32)),
}
ORDERED = {
    "subtract": INTEGERS,
    "divide": 2 ** abs(INTEGERS),
    "left_shift": abs(INTEGERS),
    "copysign": INTEGERS.astype(np.float32),
    "not_equal": MASK,
}


def compare(mgr, function, *hosts, keeps_dtype=False):
    """Through numpy's own functions, which hand Arrays to the library."""
    with np.errstate(all="ignore"):
        expected = np.asarray(function(*[host.copy() for host in hosts]))
    result = function(*map(mgr.array, hosts))
    expected = expected if keeps_dtype else narrowed(expected)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(result.numpy(), expected, rtol=1e-5)
    else:
        assert_same(result, expected)


def test_every_monoid_is_listed():
    ufuncs = [one for one in vars(knp).values() if isinstance(one, type(knp.add))]
    assert {ufunc.__name__ for ufunc in ufuncs if ufunc._reduction} == set(MONOIDS)


@pytest.mark.parametrize("name", MONOIDS)
def test_a_monoid_reduces_and_accumulates(mgr, name):
    ufunc, host = getattr(np, name), MONOIDS[name]
    compare(mgr, ufunc.reduce, host)
    compare(mgr, lambda a: ufunc.reduce(a[:1], keepdims=True), host)
    compare(mgr, lambda a: ufunc.reduce(a, axis=None), host)
    compare(mgr, lambda a, m: ufunc.reduce(a, 1, initial=3, where=m), host, MASK)
    compare(mgr, ufunc.accumulate, host)
    if ufunc.identity is None:
        with pytest.raises(ValueError, match="empty"):
            ufunc.reduce(mgr.array(host[:0]))
        with pytest.raises(ValueError, match="initial"):
            ufunc.reduce(mgr.array(host), where=MASK)
    else:
        compare(mgr, lambda a: ufunc.reduce(a[:0]), host)


@pytest.mark.parametrize("name", ORDERED)
def test_other_functions_fold_from_the_left(mgr, name):
    ufunc, host = getattr(np, name), ORDERED[name]
    compare(mgr, ufunc.reduce, host)
    compare(mgr, lambda a: ufunc.reduce(a, -1, keepdims=True, initial=1), host)
    compare(mgr, lambda a: ufunc.reduce(a[:0], initial=1), host)
    compare(mgr, lambda a, m: ufunc.reduce(a, initial=1, where=m), host, MASK)
    compare(mgr, lambda a: ufunc.accumulate(a, 1), host)


CALLS = [
    "np.add.reduce(i, (0, 1), np.int8)",
    "np.add.reduce(i, ())",
    "np.add.reduce(i[0, 0])",
    "np.add.reduce(i, out=i[1])",
    "np.add.reduce(i, 1, out=f[:, 0])",
    "np.subtract.reduce(i, out=i[1])",
    "np.subtract.reduce(i, dtype=np.float32)",
    "np.add.accumulate(i, 1, out=i[::-1])",
    "np.add.accumulate(i[:0])",
    "np.add.accumulate(m, 1)",
    "np.maximum.accumulate(i.ravel())",
    "np.subtract.accumulate(i, out=i[::-1])",
    "np.subtract.outer(i, i[0])",
    "np.less.outer(i[0], 2)",
    "np.divmod.outer(i[0], i[2])[1]",
    "np.subtract.outer(i[:, 0], i[0], out=i, where=m)",
    # where=
    "np.add(i, 1, out=i[::-1], where=m)",
    "np.add(i[0], 1, out=i, where=m[:, :1])",
    "np.add(i, 1, out=f, where=m)",
    "np.add(i, 1, out=i, where=False)",
    "np.add(i, 1, out=i, where=MASK)",
    "np.add(i[0], 1, out=None, where=m)[2, :2]",
    "np.logical_not(m, out=m, where=m[::-1])",
    "np.stack(np.divmod(i, 3, out=(i, -i), where=m))",
    "np.power(i, i, out=i, where=i > 0)",
    # What the mask leaves must not pass through the loop's dtype.
    "np.add(f[1], 1, out=np.full_like(f, 0.1, np.float64), where=m)",
    "np.less(i, 2, out=i + 100, where=m)",
    # casting=
    "np.add(i, 1.5, out=i, casting='unsafe')",
    "np.add(f[1], f[1], dtype=np.int32, casting='unsafe')",
    "np.add(i, i, casting='no')",
    "np.add(i, m, casting='safe')",
    # Reductions
    "np.sum(f, where=f == f)",
    "np.sum(i, 0, where=m[0], initial=-7)",
    "np.sum(i, where=False)",
    "np.sum(i, initial=i[0, 0])",
    "np.prod(i, 1, where=m)",
    "np.max(i, 1, where=m, initial=-100)",
    "np.min(i[:, :0], 1, initial=4)",
    "np.any(i, 1, where=m)",
    "np.all(i, 1, where=MASK)",
    "np.mean(i, 0, where=m)",
    "np.var(f, 0, where=f == f, ddof=1)",
    "np.std(i, where=m, keepdims=True)",
]


def evaluate(call, i, f, m):
    return eval(call, {"np": np, "MASK": MASK, "i": i, "f": f, "m": m})


@pytest.mark.parametrize("call", CALLS)
def test_a_call_matches_numpy(mgr, call):
    function = functools.partial(evaluate, call)
    compare(mgr, function, INTEGERS, FLOATS, MASK, keeps_dtype="out=" in call)


ERRORS = [
    ("np.negative.reduce(i)", ValueError),
    ("np.divmod.reduce(i)", (TypeError, ValueError)),
    ("np.negative.accumulate(i)", ValueError),
    ("np.negative.outer(i, i)", ValueError),
    ("np.subtract.reduce(i, axis=None)", ValueError),
    ("np.subtract.reduce(i[:0])", ValueError),
    ("np.subtract.reduce(i, where=m)", ValueError),
    ("np.subtract.reduce(m)", TypeError),
    ("np.less.reduce(i)", TypeError),
    ("np.bitwise_or.reduce(f)", TypeError),
    ("np.bitwise_or.accumulate(f)", TypeError),
    ("np.add.reduce(i, 2)", np.exceptions.AxisError),
    ("np.add.reduce(i, (0, -2))", ValueError),
    ("np.add.reduce(i, out=i[:, 0])", ValueError),
    ("np.add.accumulate(i, 2)", np.exceptions.AxisError),
    ("np.add.accumulate(i[0, 0])", TypeError),
    ("np.add.accumulate(i, out=i[:2])", ValueError),
    ("np.add(i, 1, out=i, where=i)", TypeError),
    ("np.add(i, 1, out=i, where=m.T)", ValueError),
    ("np.add(i[0], 1, out=i[0], where=m)", ValueError),
    ("np.add(i, f, out=i)", TypeError),
    ("np.add(f, f, dtype=np.int32)", TypeError),
    ("np.add(i, m, casting='no')", TypeError),
    ("np.add(i, m, casting='equiv')", TypeError),
    ("np.add(i, i, out=f, casting='safe')", TypeError),
    ("np.add(i, i, casting='sometimes')", ValueError),
    ("np.sum(i, where=i)", TypeError),
    ("np.sum(i[0], where=m)", ValueError),
    ("np.sum(i, initial=[1, 2])", (TypeError, ValueError)),
    ("np.max(i, where=m)", ValueError),
    ("np.max(f[:0], 0)", ValueError),
]


@pytest.mark.parametrize(("call", "error"), ERRORS)
def test_what_numpy_refuses_is_refused_and_writes_nothing(mgr, call, error):
    hosts = INTEGERS, FLOATS, MASK
    with pytest.raises(error):
        evaluate(call, *map(np.copy, hosts))
    arrays = [mgr.array(host) for host in hosts]
    with pytest.raises(error):
        evaluate(call, *arrays)
    for array, host in zip(arrays, hosts, strict=True):
        assert_same(array, host)


def test_methods_take_host_data_and_return_their_out(mgr):
    out = mgr.zeros(5, np.int32)
    assert knp.add.reduce(INTEGERS, out=out) is out
    assert knp.subtract.accumulate(out, out=(out,)) is out
    assert_same(out, np.subtract.accumulate(INTEGERS.sum(0, np.int32)))
    assert isinstance(knp.subtract.outer([1, 2], [3]), kc.Array)


def test_masks_and_initial_values_last_through_several_passes(mgr):
    host = (np.arange(70_001, dtype=np.int32) * 7919) % 1001
    compare(mgr, lambda a: np.sum(a, where=a > 500, initial=9), host)
    compare(mgr, lambda a: np.mean(a, where=a > 500), host)
    compare(mgr, np.bitwise_xor.accumulate, host)


@pytest.mark.parametrize("name", ["maximum", "minimum", "fmax"])
@pytest.mark.parametrize("number", [2**33, 2**62 + 3, -(2**40) - 1, 5])
def test_at_with_a_large_python_integer_is_exact(mgr, name, number):
    host = np.int64([2**62 + 1, -(2**62) - 1, 7])
    a = mgr.array(host)
    for array in (a, host):
        getattr(np, name).at(array, [0, 1, 1], number)
    assert a.tolist() == host.tolist()
