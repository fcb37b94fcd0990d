"""Any byte but 0 is True. Pillow's masks, for one, hold 255."""

import numpy as np
import pytest
from library_support import assert_computed, assert_same, computed

import kompute_c as kc
import kompute_c.numpy as knp

# Pairs with no bit in common, that differ though both are True, and whose product or sum is 256.
FIRST = np.uint8([[2, 0, 255, 16], [0, 1, 128, 0], [128, 3, 0, 7]])
SECOND = np.uint8([[1, 0, 1, 16], [9, 255, 2, 0], [128, 0, 64, 200]])


def takes_bools(ufunc):
    """Those with a loop for bools or integers. `sqrt` stands for the rest, which cast alike."""
    return isinstance(ufunc, np.ufunc) and not {"?", "b"}.isdisjoint(t[0] for t in ufunc.types)


UFUNCS = sorted(
    {ufunc.__name__ for name in knp.__all__ if takes_bools(ufunc := getattr(np, name, None))}
    # numpy refuses these for bools.
    - {"subtract", "negative", "positive", "sign", "gcd", "lcm"}
    # The first depends on the platform at 0, and the others on numpy's version.
    - {"reciprocal", "floor", "ceil", "trunc"}
)

CALLS = [
    *[f"np.{name}(a, 1)" for name in ("sum", "prod", "min", "max", "any", "all", "mean", "var")],
    *[f"np.{name}(a, 1)" for name in ("argmin", "argmax", "cumsum", "sort")],
    *[f"np.{name}.reduce(a)" for name in ("bitwise_and", "bitwise_xor", "equal")],
    *[f"np.{name}.accumulate(a)" for name in ("bitwise_and", "logical_xor")],
    "np.argsort(a, kind='stable')",
    "np.sqrt(a)",
    "a.astype(np.uint8)",
    "a == True",
    "np.where(a, b, a)",
    "np.clip(a, b, True)",
    "np.add(ints, 1, out=ints, where=a)",
    "np.sum(ints, where=a)",
    "np.mean(ints, where=a)",
    "ints.sum(initial=a[0, 2])",
    "ints.__setitem__(a, -1) or ints",
    "ints.__setitem__(..., a) or ints",
    "ints.__setitem__(..., a[0, 2]) or ints",
    "np.concatenate([a, ints])",
    "np.take(a, [2, 0], 1) + 0",
    "np.bincount(a.ravel())",
    "np.bincount(ints.ravel(), a.ravel())",
    "np.histogram(ints, 3, weights=a * 1.0)[0]",
    "np.dot(a[0], b[0])",
    "a @ ints.T",
    "a * np.uint8(255).view(bool) + 0",
    "np.full_like(ints, a[0, 2])",
]


def compare(mgr, function):
    ints = np.arange(FIRST.size, dtype=np.int32).reshape(FIRST.shape)
    with np.errstate(all="ignore"):
        expected = np.asarray(function(FIRST != 0, SECOND != 0, ints.copy()))
    result = function(*map(mgr.array, (FIRST.view(bool), SECOND.view(bool), ints)))
    result = knp.stack(result) if isinstance(result, tuple) else result
    assert (result.shape, result.dtype) == (expected.shape, computed(expected.dtype))
    tolerance = 1e-12 if result.dtype == expected.dtype else 1e-6
    np.testing.assert_allclose(result.numpy().astype(float), expected, rtol=tolerance)


@pytest.mark.parametrize("name", UFUNCS)
def test_ufuncs(mgr, name):
    ufunc = getattr(np, name)
    turns = name in ("matmul", "vecmat")
    compare(mgr, lambda a, b, _: ufunc(a, b.T) if turns else ufunc(*(a, b)[: ufunc.nin]))


@pytest.mark.parametrize("call", CALLS)
def test_other_functions(mgr, call):
    compare(mgr, lambda a, b, ints: eval(call, {"np": np, "a": a, "b": b, "ints": ints}))


def test_vector_loads_and_long_rows(mgr):
    stored = np.resize(FIRST, (1 << 18) + 4)
    a, truth = mgr.array(stored.view(bool)), stored != 0
    assert_same(a + np.uint8(0), truth + np.uint8(0))
    assert_computed(a.sum(), truth.sum())
    assert_computed(a.cumsum(), truth.cumsum())
    assert_computed(a.reshape(-1, 4).sum(0), truth.reshape(-1, 4).sum(0))
    assert_computed(knp.argsort(a[:9000]), np.argsort(truth[:9000], kind="stable"))


def test_snippets_and_fused_functions(mgr):
    a, b = mgr.array(FIRST.view(bool)), mgr.array(SECOND.view(bool))
    count = kc.elementwise("bool p, int n", "int y", "y = int(p) + n;")
    assert_same(count(a, b), np.int32(FIRST != 0) + (SECOND != 0))
    assert_computed(
        kc.fuse(lambda a, b: (a == b).sum())(a, b), np.sum((FIRST != 0) == (SECOND != 0))
    )


def test_op_mult(mgr):
    tensors = [mgr.tensor_t(stored.ravel().view(bool)) for stored in (FIRST, SECOND, 0 * FIRST)]
    product = kc.OpMult(tensors, mgr.algorithm([], b""))
    mgr.sequence().eval(kc.OpSyncDevice(tensors)).eval(product).eval(kc.OpSyncLocal(tensors))
    assert (
        tensors[2].data().view(np.uint8).tolist() == ((FIRST != 0) & (SECOND != 0)).ravel().tolist()
    )
