"""Each construct of the language gives what Python and numpy give."""

import cmath
import collections
import dataclasses
import enum
import math

import numpy as np
import pytest
import scipy.special
from kernel_sources import defined
from support import identical, require_features

import kompute_c as kc
from kompute_c import lang as kl

X = np.array([0.3, -1.75, 2.5, 0.0, 7.0, -0.5], np.float32)
N = np.array([5, -7, 0, 12, -1, 3], np.int32)


def on_device(mgr, expressions, dtype, **arrays):
    """A row for each expression of `x`, `n` and so on, which are the elements of `arrays`."""
    lines = [f"def f(out, {', '.join(name.upper() for name in arrays)}):", "    i = kl.index()"]
    lines += [f"    {name} = {name.upper()}[i]" for name in arrays]
    lines += [f"    out[{row}, i] = {text}" for row, text in enumerate(expressions)]
    out = mgr.zeros((len(expressions), 6), dtype)
    function = defined("\n".join(lines), cmath=cmath, scipy=scipy)["f"]
    kc.jit(function)(out, *map(mgr.array, arrays.values()), over=6)
    return out.numpy()


def in_python(expressions, dtype, **arrays):
    names = {"np": np, "knp": np, "math": math, "cmath": cmath, "scipy": scipy}
    points = [{"i": i} | {name: a[i] for name, a in arrays.items()} for i in range(6)]
    with np.errstate(all="ignore"):
        return np.array([[eval(text, names, at) for at in points] for text in expressions], dtype)


def agree(mgr, text, dtype, rtol=0, **arrays):
    expressions = [line.strip() for line in text.replace("\n", ";").split(";") if line.strip()]
    actual = on_device(mgr, expressions, dtype, **arrays)
    expected = in_python(expressions, dtype, **arrays)
    for expression, ours, theirs in zip(expressions, actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=rtol / 100, err_msg=expression)


def test_integer_arithmetic_is_pythons(mgr):
    text = """n // 3; n % 3; n // -3; n % -3; -n // 2; n ** 2; n ** 3; 2 ** i; n << i; n >> 1; ~n
        (i - 3) // 2; (i - 3) % 4; i // 2; i % 4; divmod(n, 4)[0]; pow(i, 2); abs(i - 4); +n
        (i > 1) + (i > 2); -(i > 1); (i > 1) & (i < 4); (n > 0) + (n > 4)
        int(x); round(x); math.floor(x); math.ceil(x); math.trunc(float(x)); bool(x); not n
        min(n, i, 2); max((n, -3)); sum((n, i, 1)); math.prod((n, 2)); math.gcd(n, 18); n or i
        n and 7; n in (5, 12); i not in (1, 2); all((n, x)); any((n > 9, x < -1)); (i, n) == (3, 12)
        1 < i <= 4 != n; (4, 9, 2)[i % 3]; (n, i, 3)[i % 3 - 3]; ((1, 2), (3, n))[i % 2][1]
        (1, n, 3, 4)[1:][0]; len((n, i) + (1,)); np.uint8(n + 260); np.int8(n * 50); n.astype("u2")
        np.where(n > 0, i, -i); np.clip(n, -2, 4); np.clip(np.uint8(n), -i, 300 + i); np.sign(n)
        min(np.uint8(n), 299 + i); max(i - 3, np.uint32(n)); min(300, np.uint8(n), np.int8(i))
        n in range(i, 9); n in range(12, -8, -3); x in range(8); math.gcd(n, 18, i); math.lcm(n, 4)
        round(np.float64(x) * 1e12); math.isclose(x, 2.5); math.isclose(x, i, abs_tol=1)
        np.uint8(n) < i - 2; np.uint32(n) > -1; np.uint64(n) > i - 3; np.int8(n) == 300; n.real"""
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("needs numpy's present rules for Python's numbers")
    agree(mgr, text, np.int64, x=X, n=N)


def test_float_arithmetic_is_numpys_to_the_bit(mgr):
    text = """x / 3; x // 0.7; x % 0.7; x % -2; x ** 2; abs(x) ** 0.5; x * 0.1 + 0.7; 1 / x; x * 0.0
        x * np.float32(0.1); x + 1e-3 * 7; np.float16(x) / 3; -x; min(x, 1); max(x, np.nan)
        max(np.nan, x); np.maximum(x, np.nan); np.round(x, 1); round(x, 1); x if x > 1 else i
        np.nan_to_num(1 / x); np.nan_to_num(x / x, nan=9); x or 4.5; float(n); np.copysign(2, x)
        np.float32(i) / 7; x * 1e30 * 1e30; x + math.inf; np.finfo(x.dtype).eps * x; np.modf(x)[0]
        np.isclose(x, 2.5); np.ldexp(x, n); np.frexp(x)[1]; math.ldexp(x, i); math.frexp(x)[0]
        np.add(x, 1, dtype=np.float16); math.copysign(1.0, x * -0.0); np.floor_divide(x, 2)"""
    agree(mgr, text, np.float32, x=X, n=N)


def test_functions_of_math_numpy_and_scipy(mgr):
    text = """math.sin(x); math.exp(x); math.log(abs(x) + 1); math.log(abs(x) + 1, 3); 2 ** x
        math.hypot(x, n, 1); math.erf(x); math.pow(2, x); math.sqrt(i); np.tanh(x); np.sqrt(i)
        np.sinc(x); scipy.special.expit(x); math.dist((x, 1), (n, 2)); (i + 1) ** -1; 2 ** -i
        math.degrees(x); math.isnan(x); np.sqrt(2.0) * x; math.tau / math.factorial(3)
        math.atan2(x, n); knp.log1p(abs(x))"""
    agree(mgr, text, np.float32, 2e-6, x=X, n=N)


def test_complex_numbers(mgr):
    text = """z * z + 1j; z / (2 - 1j); abs(z); z.real - z.imag; z.conjugate(); np.exp(z); z ** 2
        complex(x, i); x * 1j; cmath.exp(1j * i); np.angle(z); np.imag(z); cmath.phase(z); -z
        z == 0; z if x > 0 else 2; np.complex64(x); bool(z)"""
    agree(mgr, text, np.complex64, 2e-6, x=X, z=(X + 1j * X[::-1]).astype(np.complex64))


def dtypes_of(mgr, expressions, *arguments):
    """The dtype of each expression, found by comparing it with every dtype while compiling."""
    names = [
        "bool",
        "int8",
        "uint8",
        "int32",
        "int64",
        "float16",
        "float32",
        "float64",
        "complex64",
    ]
    lines = ["def f(out, a, b, s):", "    i = kl.index()"]
    for row, text in enumerate(expressions):
        lines += [f"    {line}" for line in text.replace("v", f"v{row}").split("; ")]
        lines += [
            f"    out[{row}] = {k} if v{row}.dtype == '{name}' else out[{row}]"
            for k, name in enumerate(names)
        ]
    out = mgr.zeros(len(expressions), np.int32)
    kc.jit(defined("\n".join(lines))["f"])(out, *arguments, over=1)
    return [names[k] for k in out.numpy()]


TYPES = {
    "v = i + 1": "int32",
    "v = i / 2": "float32",
    "v = i * s": "float32",
    "v = math.sqrt(i)": "float32",
    "v = a[i] * s": "float16",
    "v = a[i] * math.sqrt(i) + a.size": "float16",
    "v = b[i] + i": "uint8",
    "v = b[i] / 2": "float64",
    "v = a[i] + b[i]": "float16",
    "v = 0; v += b[i]": "uint8",
    "v = 0.5; v = i": "float32",
    "v = b[i]; v = a[i]": "float16",
    "v = np.int8(i); v = np.float32(i)": "float32",
    "v = a[i] > 0": "bool",
    "v = 1j * i": "complex64",
    "v = 0; v += a[i] > 0": "int64",
}


def test_types(mgr):
    require_features(mgr, "shaderFloat16", "shaderFloat64")
    found = dtypes_of(mgr, TYPES, mgr.zeros(1, np.float16), mgr.zeros(1, np.uint8), 0.5)
    assert dict(zip(TYPES, found, strict=True)) == TYPES


def test_weak_numbers_widen_with_the_arrays_and_the_values(mgr):
    single, double = mgr.zeros(1, np.float32), mgr.zeros(1, np.float64)
    assert dtypes_of(mgr, ["v = i * s", "v = i"], single, double, 0.5) == ["float64", "int32"]
    assert dtypes_of(mgr, ["v = i / 2", "v = i"], single, single, 2**31) == ["float32", "int64"]
    assert dtypes_of(mgr, ["v = i", "v = i + 2**40"], single, single, 0) == ["int64", "int64"]


def test_a_python_float_keeps_all_its_digits_for_what_it_meets(mgr):
    @kc.jit
    def f(out, rate):
        tenth = 0.1
        out[0] = np.float64(1) * rate == np.float64(1) / 3
        out[1] = np.float64(1) * tenth == np.float64(1) / 10

    out = mgr.zeros(2, np.int32)
    f(out, 1 / 3)
    assert out.numpy().tolist() == [1, 1]


def test_a_type_that_settles_late_leaves_no_trace_of_the_first_guess(mgr):
    @kc.jit
    def f(out, small, x):
        weight, total, byte = 0.0, 0.0, small[0]
        for k in range(3):
            total += weight * small[k]
            weight = x[k]
            out[1] = byte + 300
            byte = k + np.int16(1)
        out[0] = total.dtype == np.float32

    out = mgr.zeros(2, np.int32)
    f(out, mgr.array(np.ones(3, np.uint8)), mgr.array(X), over=1)
    assert out.numpy().tolist() == [1, 302]


def collatz(n):
    steps = 0
    while True:
        if n == 1:
            return steps, True
        if steps > 100:
            return -1, False
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1


def control(out, i):
    a, (b, c), *rest = i, (1, 2), 3, 4
    for k in range(i, -1, -1):
        if k == 3:
            continue
        a, b, c = b, c, a + k
        if a > 9:
            break
    x = y = a + rest[1]
    for k in range(2):
        k += 5
        x: int = x + k
    stop = 3
    for _ in range(stop):
        stop += 1
    for last in range(2**31 - 4 + i % 3, 2**31 - 1, 2 + i):
        y += last % 7
    for k in reversed(range(1, i + 4, 3)):
        stop = 2 * stop + k
    for k in reversed(range(i)):
        stop = 2 * stop + k
    for k, sign in ((a, 1), (b, -1), (7, 1)):
        a += sign * k
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a * b * c, x + k, stop, y
    out[i, 4], out[i, 5] = collatz(i * 9 + 1)


def test_control_flow_and_tuples(mgr):
    expected, out = np.zeros((8, 6), np.int32), mgr.zeros((8, 6), np.int32)
    for i in range(8):
        control(expected, i)
    kc.jit(lambda out: control(out, kl.index()))(out, over=8)
    identical(out.numpy(), expected)


def take(log, value):
    log[0] += 1
    log[log[0]] = value
    return value


def effects(log):
    log[10] = log[0] + take(log, 1) + log[0]
    if take(log, 0) and take(log, 2):
        take(log, 3)
    log[11] = take(log, 4) or take(log, 5)
    log[12] = 0 < take(log, 6) < 3 < take(log, 7)
    log[take(log, 13)] += take(log, 8) if log[1] else take(log, 9)


def test_effects_happen_once_and_in_pythons_order(mgr):
    expected, log = np.zeros(14, np.int32), mgr.zeros(14, np.int32)
    effects(expected)
    kc.jit(effects)(log, over=1)
    identical(log.numpy(), expected)


class Mode(enum.IntEnum):
    PLAIN = 1
    DOUBLE = 2


@dataclasses.dataclass
class Model:
    gain: float

    def apply(self, x):
        return self.gain * x


Point = collections.namedtuple("Point", "x y")
ORIGIN, MODEL, WEIGHTS = Point(1.5, 2), Model(4.0), np.array([[1, 2, 3], [4, 5, 6]], np.int16)


@kc.jit
def scaled(x, by=2, *, shift=0):
    return x * by + shift


def test_globals_closures_and_functions_as_values(mgr):
    def twice(function, x):
        return function(function(x))

    def make(function, mode):
        @kc.jit
        def f(out, x, bias=None):
            i = kl.index()
            value = (
                twice(function, x[i]) + MODEL.apply(ORIGIN.x) + WEIGHTS[i % 2, i] + WEIGHTS[1, 0]
            )
            if mode == Mode.DOUBLE:
                value = scaled(value, shift=ORIGIN.y)
            if bias is not None:
                value += bias[i]
            out[i] = value

        return f

    out, x = mgr.zeros(6, np.float32), mgr.array(X)
    plain, double = make(lambda v: v + 1, Mode.PLAIN), make(lambda v: -3 * v, Mode.DOUBLE)
    weights = np.array([1, 5, 3, 0, 0, 0], np.float32)
    plain(out, x)
    identical(out.numpy(), X + 1 + 1 + 6.0 + weights + 4)
    double(out, x, x)
    identical(out.numpy(), (-3 * (-3 * X) + 6.0 + weights + 4) * 2 + 2 + X)


def test_a_global_is_read_when_the_kernel_is_compiled(fresh_mgr):
    cell = defined("@kc.jit\ndef f(out):\n    out[0] = LEVEL")
    ints, floats = fresh_mgr.zeros(1, np.int32), fresh_mgr.zeros(1, np.float32)
    cell["LEVEL"] = 1
    cell["f"](ints)
    cell["LEVEL"] = 2
    fresh_mgr._forget()
    cell["f"](ints)
    cell["f"](floats)
    assert (ints.item(), floats.item()) == (1, 2)


def test_one_function_serves_every_rank(mgr):
    @kc.jit
    def measure(a):
        at = kl.index()
        if a.ndim == 1:
            a[at] = at + 100 * len(a)
        else:
            a[at] = sum(at) + 100 * a.size + (a.shape == kl.grid())

    for shape in [(), (5,), (3, 7), (2, 1, 3, 2, 5)]:
        a = mgr.zeros(shape, np.int32)
        measure(a)
        expected = np.indices(shape).sum(axis=0) + 100 * a.size + (len(shape) != 1)
        np.testing.assert_array_equal(a.numpy(), expected)


FIELDS = [
    ("alive", "?"),
    ("position", "f8", 3),
    ("size", "i2"),
    ("spin", [("axis", "f2", (2, 2)), ("phase", "c8")]),
    ("mass", "f4"),
]


def advance(p, q, i):
    me = p[i]
    x, y, z = me["position"]
    if me["alive"]:
        me["position"][i % 3] += x * y - z
        me["spin"]["axis"][1, i % 2] *= 2
    p["mass"][i] -= me["size"]
    me["position"] *= 2
    me["position"] -= q[i]["position"]
    p[i]["spin"]["phase"] *= 1j
    q[i] = p[i]
    q[i]["position"] = z, 1, x
    q[i]["spin"]["axis"] = 3


@pytest.mark.parametrize("align", [False, True])
def test_structured_dtypes(mgr, align):
    require_features(mgr, "shaderFloat16", "shaderFloat64")
    p = np.zeros(6, np.dtype(FIELDS, align=align))
    p["alive"], p["position"], p["size"], p["mass"] = N > 0, np.outer(X, [1, 2, 3]), N, X
    p["spin"]["axis"], p["spin"]["phase"] = X[:, None, None], X + 2j
    q = np.zeros_like(p)
    arrays = mgr.array(p), mgr.array(q)
    kc.jit(lambda p, q: advance(p, q, kl.index()))(*arrays)
    for i in range(6):
        advance(p, q, i)
    assert [repr(array.numpy().tolist()) for array in arrays] == [repr(x.tolist()) for x in (p, q)]


def test_fields_as_attributes_and_local_arrays_of_records(mgr):
    dtype = np.dtype([("mass", "f4"), ("size", "i4", 2)])

    def heavier(a, b):
        return a if a.mass > b.mass else b

    @kc.jit
    def f(p):
        i = kl.index()
        own = kl.local(3, p.dtype)
        own[1], own[2] = p[i], (1.0, (7, 8))
        best = heavier(own[1], own[2])
        best.size[0] += own[0].size[1] + 1
        p[i].size = best.size
        p.mass[i] = best.mass

    p = mgr.array(np.array([(0.5, (1, 2)), (3.0, (3, 4))], dtype))
    f(p)
    assert (p.numpy()["mass"].tolist(), p.numpy()["size"].tolist()) == ([1, 3], [[8, 8], [4, 4]])


def test_each_local_array_is_new_and_apart(mgr):
    def counts(k):
        made = kl.local((2, 3), np.int8)
        made[1, k] += k + 1
        return made

    @kc.jit
    def f(out):
        for k in range(3):
            first, second = counts(k), counts(0)
            out[k] = 100 * second[1, 0] + first[1, 0] + first[1, 1] + first[-1, -1]

    out = mgr.zeros(3, np.int32)
    f(out, over=1)
    assert out.numpy().tolist() == [101, 102, 103]


def test_what_is_known_while_compiling_stays_known(mgr):
    def side(rank):
        if rank == 1:
            return 4
        return 8

    def scale(x, by):
        return x * by

    @kc.jit
    def f(out, total, small, mask=None):
        i = kl.index()
        assert out.ndim == 1
        x, y = small[0], total
        for _ in range(2):
            x = scale(x, 300) + out[i]
        if i < 2 and mask is not None and mask[i]:
            return
        if i:
            y *= 2
        out[i] = x + y + (total if i else 0) + kl.local(side(out.ndim), int).size

    out = mgr.zeros(2, np.int32)
    f(out, mgr.array(np.ones(5, np.int32)).sum(), mgr.array(np.ones(1, np.int8)))
    assert out.numpy().tolist() == [90009, 90019]


def test_names_and_text_cannot_reach_glsl(mgr):
    cell = defined(r"""
        def main(float, gl_Position, kc_load, P, _, __x__, größe, gr_e, t1, INDEX, 名):
            '''*/ \
            #error no'''
            rest = kc_place0 = kl.index()  # ??/ " \
            in_ = float[rest] + gl_Position + kc_load + P + _ + __x__
            in_ += größe * gr_e + t1 + INDEX + 名
            float[kc_place0] = in_ + len("/* \\")
    """)
    a = mgr.zeros(2, np.int32)
    kc.jit(cell["main"])(a, *range(1, 11))
    assert a.numpy().tolist() == [15 + 42 + 27 + 4] * 2


def test_a_long_expression(mgr):
    out = mgr.array(np.ones(1, np.int32))
    kc.jit(defined(f"def f(a):\n    x = a[0]\n    a[0] = {' + '.join(['x'] * 1200)}")["f"])(out)
    assert out.item() == 1200


def pull(out, x):
    i = kl.index()
    out[i] = math.sqrt(x[i] + 2) / 3 * (x[i] * x[i] + 1) ** -0.5 - math.exp(-abs(x[i]))


def test_arithmetic_is_never_contracted_unless_fastmath_allows_it(mgr):
    @kc.jit
    def contractible(out, x):
        i = kl.index()
        a = x[i]
        if a * a + 1 > 2 and scaled(a * a - 1) > 0:
            out[i] = np.int32(a * 3 + 1) + (abs(a * a + 2) if i else a * 5 - 1)

    out, x = mgr.zeros(6, np.int32), mgr.array(X)

    def counts(kernel):
        words, found = np.frombuffer(kc.compile(kernel.glsl(out, x)), np.uint32)[5:], []
        while words.size:
            found.append((words[0] & 0xFFFF, *words[1 : words[0] >> 16]))
            words = words[words[0] >> 16 :]
        # OpDecorate with NoContraction; OpFAdd, OpFSub and OpFMul.
        marked = {op[1] for op in found if op[0] == 71 and op[2] == 42}
        return collections.Counter(op[2] in marked for op in found if op[0] in (129, 131, 133))

    assert counts(contractible) == {True: 13}
    assert counts(kc.jit(contractible, fastmath=True)) == {False: 13}


def test_fastmath_is_close(mgr):
    exact, fast, x = mgr.zeros(6, np.float32), mgr.zeros(6, np.float32), mgr.array(X)
    kc.jit(pull)(exact, x)
    kc.jit(pull, fastmath=True)(fast, x)
    np.testing.assert_allclose(fast.numpy(), exact.numpy(), atol=1e-5)
    assert "inversesqrt(" in kc.jit(pull, fastmath=True).glsl(fast, x).rpartition("void main")[2]


def test_fastmath_divides_by_a_root_in_one_instruction(mgr):
    def unit(out, x):
        i = kl.index()
        a = x[i]
        out[i] = a / math.sqrt(a * a + 1) + 1 / (math.sqrt(a * a + 2) + 1) + math.sqrt(a * a) / 2

    fast, x, kernel = mgr.zeros(6, np.float32), mgr.array(X), kc.jit(unit, fastmath=True)
    kernel(fast, x)
    expected = X / np.sqrt(X * X + 1) + 1 / (np.sqrt(X * X + 2) + 1) + abs(X) / 2
    np.testing.assert_allclose(fast.numpy(), expected, atol=1e-5)
    assert kernel.glsl(fast, x).rpartition("void main")[2].count("inversesqrt(") == 1
    assert "inversesqrt(" not in kc.jit(unit).glsl(fast, x).rpartition("void main")[2]


def test_the_glsl_stands_alone_and_shows_the_python(mgr):
    x = mgr.array(X)
    text = kc.jit(pull).glsl(x, x)
    assert "// i = kl.index()" in text
    assert kc.reflect(text).local_size[0] > 1


@pytest.mark.parametrize("name", kl.__all__)
def test_the_language_refuses_to_run_on_the_host(name):
    function = getattr(kl, name)
    with pytest.raises(kc.Error, match=rf"lang\.{name}\(\) works only within"):
        function(*[0] * function.__code__.co_argcount)
    assert function.__doc__
