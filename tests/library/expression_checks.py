"""Compares an expression on Arrays with the same one on ndarrays. In it, `xp` is the library."""

import functools

import numpy as np
import pytest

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


def lines(table):
    """Parametrizes `expression` by the lines of `table`. Only numpy 2 can be the reference."""
    is_old = np.lib.NumpyVersion(np.__version__) < "2.1.0"
    marks = pytest.mark.skipif(is_old, reason="the reference is numpy 2.1")
    cases = [pytest.param(line.strip(), marks=marks) for line in table.strip().splitlines()]
    return pytest.mark.parametrize("expression", cases)


@functools.cache
def _destroyed_manager():
    with kc.Manager() as manager:
        return manager


def _evaluate(expression, library, operands):
    return eval(expression, {"xp": library, "np": np, **operands})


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
    _assert_matches(mgr, result, expected, strides)
    # It may have written to its operands.
    _assert_matches(mgr, list(arrays.values()), list(theirs.values()), False)


def _assert_matches(mgr, result, expected, strides):
    if isinstance(expected, list | tuple):
        assert type(result).__name__ == type(expected).__name__
        for pair in zip(result, expected, strict=True):
            _assert_matches(mgr, *pair, strides)
    elif isinstance(expected, np.ndarray | np.generic):
        assert type(result) is kc.Array and result.device is mgr
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        assert not strides or result.strides == expected.strides
        if expected.dtype.kind in "fc":
            tolerance = 100 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(result.numpy(), expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(result.numpy(), expected)
    else:
        assert result == expected


def check_error(mgr, case):
    """`case` is `expression # words of the message`, and the error's class is numpy's."""
    expression, message = case.split(" # ")
    with pytest.raises((ValueError, TypeError, IndexError, ArithmeticError)) as theirs:
        _evaluate(expression, np, {name: host.copy() for name, host in OPERANDS.items()})
    with pytest.raises(theirs.type, match=message):
        _evaluate(expression, knp, {name: mgr.array(host) for name, host in OPERANDS.items()})
