"""Compares an expression on Arrays with the same one on ndarrays.

In it, `xp` is the library, and numpy's own functions hand Arrays to that. Floats may be 32 epsilons
of the largest finite one apart. A device without 64-bit types may narrow what it computes.
"""

import ast
import functools
import warnings

import numpy as np
import pytest
from library_support import computed, narrowed

import kompute_c as kc
import kompute_c.numpy as knp

# Few dtypes, because each builds kernels of its own.
OPERANDS = {
    "s": np.array(3, np.int32),
    "e": np.zeros((0, 3), np.int32),
    "v": np.int32([3, 1, 4, 0, 5]),
    "m": np.arange(12, dtype=np.int32).reshape(3, 4) * 7 % 11,
    "t": np.arange(24, dtype=np.int32).reshape(2, 3, 4) * 5 % 23,
    "d": np.float64([0.5, 2.25, 7]),
    "b": np.array([True, False, True]),
    "u": np.uint8([200, 3, 100]),
}

# These only make or move elements, so no device may narrow their results.
_MOVES = """
    append array asarray asarray_chkfinite ascontiguousarray astype atleast_1d block byteswap choose
    column_stack compress concatenate copy delete diagonal extract eye flat fromstring full
    genfromtxt insert loadtxt meshgrid ndarray ones pad partition piecewise repeat select setdiff1d
    setxor1d sort take tri tril triu union1d where zeros
"""

needs_numpy_2_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="the reference is numpy 2.1"
)


def lines(table):
    """Parametrizes `expression` by the lines of `table`."""
    cases = [
        pytest.param(line.strip(), marks=needs_numpy_2_1) for line in table.strip().splitlines()
    ]
    return pytest.mark.parametrize("expression", cases)


@functools.cache
def _destroyed_manager():
    with kc.Manager() as manager:
        return manager


def _evaluate(expression, library, operands):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return eval(expression, {"xp": library, "np": np, "nan": np.nan, "inf": np.inf, **operands})


def check(mgr, expression, *, waits=False, strides=False, **operands):
    """Unless it `waits`, it is captured before the operands have their values.

    There is no default Manager to fall back on: the results must be on that of the operands.
    """
    code = compile(expression, "<expression>", "eval")
    hosts = operands or {name: OPERANDS[name] for name in OPERANDS if name in code.co_names}
    theirs = {name: host.copy() for name, host in hosts.items()}
    expected = _evaluate(code, np, theirs)
    arrays = {name: mgr.array(h if waits else np.zeros_like(h)) for name, h in hosts.items()}
    previous = kc.set_default_manager(_destroyed_manager() if hosts else mgr)
    try:
        if waits:
            result = _evaluate(code, knp, arrays)
        else:
            with mgr.capture() as sequence:
                result = _evaluate(code, knp, arrays)
            for name, host in hosts.items():
                arrays[name][...] = host
            sequence.eval()
    finally:
        kc.set_default_manager(previous)
    whole = ast.parse(expression, mode="eval").body
    parts = [(whole, result, expected)]
    if isinstance(whole, ast.Tuple):
        parts = zip(whole.elts, result, expected, strict=True)
    # pad computes a ramp into an array of its operand's dtype.
    has_out = "out=" in expression or "linear_ramp" in expression
    for part, *pair in parts:
        _assert_matches(mgr, *pair, strides, _last_name(part) not in _MOVES.split(), has_out)
    # It may have written to its operands.
    _assert_matches(mgr, list(arrays.values()), list(theirs.values()), False, False, has_out)


def _last_name(node):
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "attr", None)


def _assert_matches(mgr, result, expected, strides, may_narrow, has_out):
    """Only an `out` may have more precision in its dtype than in its values."""
    if isinstance(expected, list | tuple):
        assert type(result).__name__ == type(expected).__name__
        for pair in zip(result, expected, strict=True):
            _assert_matches(mgr, *pair, strides, may_narrow, has_out)
    elif isinstance(expected, np.ndarray | np.generic):
        assert type(result) is kc.Array and result.device is mgr
        if may_narrow and result.dtype != expected.dtype:
            expected = narrowed(expected)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        assert not strides or result.strides == expected.strides
        if expected.dtype.kind in "fc":
            scale = float(np.abs(np.asarray(expected)[np.isfinite(expected)]).max(initial=0))
            precision = computed(expected.dtype) if has_out else expected.dtype
            tolerance = 32 * float(np.finfo(precision).eps) * scale
            np.testing.assert_allclose(result.numpy(), expected, rtol=0, atol=tolerance)
        else:
            np.testing.assert_array_equal(result.numpy(), expected)
    else:
        assert result == expected


def assert_agrees(mgr, expression, hosts):
    check(mgr, expression, waits=True, **hosts)


def assert_both_raise(mgr, expression, hosts, error, words):
    with pytest.raises(error) as theirs:
        _evaluate(expression, np, {name: host.copy() for name, host in hosts.items()})
    with pytest.raises(theirs.type if isinstance(error, tuple) else error, match=words):
        _evaluate(expression, knp, {name: mgr.array(host) for name, host in hosts.items()})


def check_error(mgr, case, hosts=OPERANDS):
    """`case` is `expression # words of the message`, and the error's class is numpy's."""
    expression, words = case.split(" # ")
    errors = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)
    assert_both_raise(mgr, expression, hosts, errors, words)
