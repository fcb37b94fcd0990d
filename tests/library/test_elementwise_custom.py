"""kc.elementwise and @kc.fuse."""

import pickle

import numpy as np
import pytest
from library_support import assert_computed, assert_same, computed, guarded, sample

import kompute_c as kc
import kompute_c.numpy as knp


def kernels_run(mgr, call):
    with mgr.capture() as sequence:
        call()
    return len(sequence._names())


def test_a_snippet_broadcasts_casts_and_takes_scalars(mgr):
    kernel = kc.elementwise("float x, float y", "float z", "z = x * y + 1.0;")
    x, y = sample((5, 1), "i1"), sample(7, "i1", 1)
    expected = x.astype("f4") * y + np.float32(1)
    assert_same(kernel(mgr.array(x), mgr.array(y)), expected)
    assert_same(kernel(mgr.array(x), 3), x.astype("f4") * 3 + 1)
    out, check = guarded(mgr, (5, 7), "f8")
    assert kernel(mgr.array(x), y, out=out) is out
    assert_same(out, expected.astype("f8"))
    check()


def test_a_snippet_with_several_outputs_helpers_and_an_early_return(mgr):
    kernel = kc.elementwise(
        "int64 n, float64 x",
        "bool odd, double y",
        "odd = is_odd(n); if (odd) { return; } y = kc_exp(x); // even",
        preamble="bool is_odd(int64_t n) { return (n & 1) == 1; }",
    )
    n, x = sample(40, "i8"), sample(40, "f8")
    odd, y = kernel(mgr.array(n), mgr.array(x))
    assert_same(odd, n % 2 == 1)
    np.testing.assert_allclose(y.numpy(), np.where(n % 2, 0, np.exp(x)), rtol=1e-15)


def test_outputs_may_swap_their_inputs(mgr):
    swap = kc.elementwise("int a, int b", "int c, int d", "c = b; d = a")
    x, y = sample(300, "i4", 1), sample(300, "i4", 2)
    a, b = mgr.array(x), mgr.array(y)
    swap(a, b, out=(a, b))
    assert_same(a, y)
    assert_same(b, x)


def test_bad_snippets_name_the_cause(mgr):
    array = mgr.array([1.5, 2], "f4")
    double = kc.elementwise("int n", "int m", "m = 2 * n;", "double")
    for error, message, call in [
        (ValueError, "a type and a name.*got 'x'", lambda: kc.elementwise("x", "int y", "")),
        (TypeError, "got 'vec4'", lambda: kc.elementwise("vec4 x", "int y", "")),
        (ValueError, "'x' twice", lambda: kc.elementwise("int x", "int x", "")),
        (ValueError, "at least one output", lambda: kc.elementwise("int x", "", "")),
        (TypeError, "code must be a str", lambda: kc.elementwise("int x", "int y", None)),
        (TypeError, "double takes 1 inputs, got 2", lambda: double(array, array)),
        (TypeError, "input n of double from float32 to int32", lambda: double(array)),
        (ValueError, "1 arrays in out, got 2", lambda: double(1, out=(array, array))),
        (kc.CompileError, "nowhere", lambda: kc.elementwise("float x", "int y", "nowhere;")(array)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_fused_function_is_one_kernel_with_the_same_bits(mgr):
    def formula(a, b):
        return np.where(a > 0, knp.exp(-a * a) * b + 2 * a - 1, ((a + b) - b).clip(-1, 1))

    a, b = mgr.array(sample((33, 20), "f4", 1)), mgr.array(sample(20, "f4", 2) * 1000)
    fused = kc.fuse(formula)
    assert fused.__name__ == "formula"
    assert_same(fused(a, b=b), formula(a, b).numpy())
    assert kernels_run(mgr, lambda: fused(a, b)) == 1


def test_fusion_keeps_nan_and_wrap_around(mgr):
    x, n = np.array([1, np.inf, np.nan], "f4"), np.array([100, -100, 7], "i1")
    results = kc.fuse(lambda x, n: (x - x, x * 0, (n + n) // 2))(mgr.array(x), mgr.array(n))
    assert_same(results[0], np.array([0, np.nan, np.nan], "f4"))
    assert_same(results[1], np.array([0, np.nan, np.nan], "f4"))
    assert_same(results[2], (n + n) // 2)


def test_fusion_rounds_every_float16_step(mgr):
    x, y = sample(500, "f2", 1), sample(500, "f2", 2) * 50
    assert_same(kc.fuse(lambda x, y: (x * y + y - y) * x)(x, mgr.array(y)), (x * y + y - y) * x)


def test_traces_are_cached_and_new_numbers_reuse_the_kernel(mgr):
    seen = []

    @kc.fuse
    def scaled(x, factor):
        seen.append(factor)
        return x * (1 - factor)

    host = sample(10, "i2")
    array = mgr.array(host)
    scaled(array, 2)
    before = mgr.stats()["pipelines"]
    for factor in (2, 5, 2, 5):
        assert_same(scaled(array, factor), host * np.int16(1 - factor))
    assert seen == [2, 5]
    assert mgr.stats()["pipelines"] == before
    assert scaled(array, 2.0).dtype == computed(np.float64)


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: ((a - b) ** 2).sum(),
        lambda a, b: np.mean(np.exp(a) * b + 1 / len(a), axis=0, keepdims=True),
        lambda a, b: np.argmax(abs(a - b), axis=1),
        lambda a, b: (a > b + 2).any(axis=1),
    ],
)
def test_a_closing_reduction_adds_no_pass(mgr, unfused_mgr, formula):
    x, y = sample((37, 50), "f4", 1), sample(50, "f4", 2)
    a, b, fused = mgr.array(x), mgr.array(y), kc.fuse(formula)
    actual, expected = fused(a, b).numpy(), formula(x, y)
    assert (actual.shape, actual.dtype) == (expected.shape, computed(expected.dtype))
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
    c, d = unfused_mgr.array(x), unfused_mgr.array(y)
    assert kernels_run(mgr, lambda: fused(a, b)) < kernels_run(unfused_mgr, lambda: formula(c, d))


def test_results_of_different_shapes_nesting_and_unused_arguments(mgr):
    triple = kc.elementwise("int n", "int m", "m = 3 * n;")
    inner = kc.fuse(lambda x: triple(x) + 1)
    outer = kc.fuse(lambda x, y, unused: (inner(x), triple(triple(y)), x, x.max()))
    x, y = sample(4, "i4"), sample((2, 3), "i4")
    a = mgr.array(x)
    first, second, third, fourth = outer(a, y, mgr.empty(9, "f4"))
    assert_same(first, 3 * x + 1)
    assert_same(second, 9 * y)
    assert third is a
    assert_same(fourth, x.max())


def test_in_place_operators_update_the_arguments(mgr):
    def step(weight, speed, gradient, count):
        before = weight.sum()
        speed *= 3
        speed += gradient
        weight -= speed * count
        count += 1
        return before

    hosts = [sample(shape, "i8", seed) for seed, shape in enumerate([(3, 5), (3, 5), 5, 1])]
    arrays, fused = [mgr.array(host) for host in hosts], kc.fuse(step)
    for _ in range(2):
        assert_computed(fused(*arrays), step(*hosts))
        for array, host in zip(arrays, hosts, strict=True):
            assert_same(array, host)


def test_a_long_function_with_more_numbers_than_push_constants_hold(mgr):
    def mix(x):
        for step in range(150):
            x = x * 3 + step
        return x

    host = sample(64, "u4")
    array = mgr.array(host)
    with mgr.capture() as sequence:
        result = kc.fuse(mix)(array)
    sequence.eval()
    assert_same(result, mix(host))
    assert_same(kc.fuse(lambda x: mix(x).max())(array), mix(host).max())


def test_what_cannot_be_fused_is_refused_by_name(mgr):
    array = mgr.array([1.5, 2], "f4")
    for message, function in [
        ("no values yet", lambda x: x if x > 0 else -x),
        ("no values yet", lambda x: x[x > 0]),
        ("no values yet", lambda x: x[[0]]),
        ("no values yet", knp.sort),
        ("no values yet", pickle.dumps),
        ("no values yet", np.sort),
        ("no values yet", np.zeros_like),
        ("no values yet", knp.zeros_like),
        ("no values yet", lambda x: x @ x),
        ("as an argument, got Array", lambda x: array + x),
        ("computed from its arguments, got float", lambda x: 1.0),
    ]:
        with pytest.raises(TypeError, match=message):
            kc.fuse(function)(array)
    with pytest.raises(TypeError, match="got dict"):
        kc.fuse(lambda x, options: x)(array, {})
    assert kc.fuse(lambda *xs: sum(xs))(*[array] * 63).tolist() == [94.5, 126]
    with pytest.raises(ValueError, match="at most 64 arrays.*got 65"):
        kc.fuse(lambda *xs: sum(xs))(*[array] * 64)


@pytest.mark.parametrize(
    ("code", "preamble", "place", "shown"),
    [
        ("y = x;\n  y = nope;", "float f() {\nreturn 1; }", "<code of mine>:2:", "y = nope;"),
        (
            "y = x;",
            "float t = 0;\nfloat u = 0, v = nope; int w;",
            "<preamble of mine>:2:",
            "nope; int",
        ),
        ("if (x > 0) {", "", "<code of mine>:", "not closed"),
        ("y = x;", "float f() {", "<preamble of mine>:", "not closed"),
    ],
)
def test_an_error_counts_lines_from_the_snippet(mgr, code, preamble, place, shown):
    fine = kc.elementwise("float x", "float y", "y = x;\ny *= 2;", "fine")
    mine = kc.elementwise("float x", "float y", code, "mine", preamble=preamble)
    for function in (mine, kc.fuse(lambda a: mine(fine(a)).sum())):
        with pytest.raises(kc.CompileError) as raised:
            function(mgr.zeros(3, np.float32))
        cause, line = str(raised.value).splitlines()[:2]
        assert cause.startswith(place) and shown in line


def test_every_form_of_variable_in_a_preamble_restarts(mgr):
    preamble = """#define FIXED const
        FIXED float step = 1;
        struct S { float v; };
        S s = S(3); float t[2] = {1,
            2}, unset, u=-t[0];
        #if 0
        int absent = 1;
        #endif
        float twice(float q) { float r = 2; return r * q; }
        float v = twice(2.5e-1) + s.v; // float w = 1;"""
    code = "t[1] += step; s.v += step; u += step; v += step; y = x + t[1] + s.v + u + v;"
    snippet = kc.elementwise("float x", "float y", code, preamble=preamble)
    assert kc.fuse(lambda a: snippet(a).sum())(mgr.zeros(8, np.float32)).item() == 8 * 11.5
