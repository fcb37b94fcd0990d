"""Evaluates one expression on ndarrays and on Arrays, which numpy's functions hand to knp."""

import warnings

import numpy as np
import pytest

import kompute_c as kc

needs_numpy_2_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="follows numpy 2.1"
)


def evaluate(expression, names):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        results = eval(expression, {"np": np, "nan": np.nan, "inf": np.inf, **names})
    return results if isinstance(results, tuple) else (results,)


def on_device(mgr, expression, hosts):
    return evaluate(expression, {name: mgr.array(host) for name, host in hosts.items()})


def assert_close(results, expected):
    """Floats may be 32 epsilons of the largest finite one apart."""
    for result, wanted in zip(results, map(np.asarray, expected), strict=True):
        assert isinstance(result, kc.Array)
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(result.numpy(), wanted)
            continue
        scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        tolerance = 32 * float(np.finfo(wanted.dtype).eps) * scale
        np.testing.assert_allclose(result.numpy(), wanted, rtol=0, atol=tolerance)


def assert_agrees(mgr, expression, hosts):
    copies = {name: host.copy() for name, host in hosts.items()}
    assert_close(on_device(mgr, expression, hosts), evaluate(expression, copies))


def assert_both_raise(mgr, expression, hosts, error, words):
    with pytest.raises(error):
        evaluate(expression, hosts)
    with pytest.raises(error, match=words):
        on_device(mgr, expression, hosts)


def assert_replays(mgr, expression, first, second):
    """A capture on the arrays `first` gives numpy's results for the values of `second`."""
    arrays = {name: mgr.array(host) for name, host in first.items()}
    with mgr.capture() as sequence:
        results = evaluate(expression, arrays)
    for name, host in second.items():
        arrays[name][...] = host
    sequence.eval()
    assert_close(results, evaluate(expression, second))
