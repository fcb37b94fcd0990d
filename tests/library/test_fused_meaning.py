"""A function or a snippet means the same alone, fused, beside another, and after a change."""

import copy
import functools
import pickle
import re
from pathlib import Path

import glsl
import numpy as np
import pytest
from library_support import assert_computed, assert_same

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._shader.files import LIBRARY_DIR

HOST = np.float32([1, 2, 3, 4])
RESERVED = {"main", "struct", "cast", "common", "input"}


class Scaler:
    def __init__(self):
        self.scale = 1.0

    def __call__(self, a):
        return a * self.scale

    @kc.fuse
    def fused(self, a):
        return a * self.scale


def changeable(kind):
    """A callable that multiplies by 1, and what makes it multiply by 5."""
    scale, scaler, table = 1.0, Scaler(), {"scale": 1.0}

    def closure(a):
        return a * scale

    def default(a, scale=1.0):
        return a * scale

    def attribute(a):
        return a * attribute.scale

    class Holder:
        scale = 1.0

        def __new__(cls, a):
            return a * cls.scale

    def change():
        nonlocal scale
        scale = scaler.scale = table["scale"] = attribute.scale = Holder.scale = 5.0
        default.__defaults__ = (5.0,)

    attribute.scale = 1.0
    callables = {
        "object": scaler,
        "method": scaler.__call__,
        "fused method": scaler.fused,
        "partial": functools.partial(Scaler.__call__, scaler),
        "closure": closure,
        "fused closure": kc.fuse(closure),
        "closure of a closure": lambda a: closure(a),
        "closure of a dict": lambda a: a * table["scale"],
        "default": default,
        "attribute": attribute,
        "class": Holder,
    }
    return callables[kind], change


@pytest.mark.parametrize(
    "kind",
    [
        *["object", "method", "fused method", "partial", "default", "attribute", "class"],
        *["closure", "fused closure", "closure of a closure", "closure of a dict"],
    ],
)
def test_an_arguments_current_state_counts(mgr, kind):
    (function, change), a = changeable(kind), mgr.array(HOST)
    apply, apply_first = kc.fuse(lambda f, a: f(a)), kc.fuse(lambda a, fs: fs[0](a))
    for scale in (1, 5):
        assert_same(apply(function, a), scale * HOST)
        assert_same(apply_first(a, fs=(function,)), scale * HOST)
        change()


@pytest.mark.parametrize("kind", ["object", "method", "fused method", "partial", "class"])
def test_the_current_state_of_a_bound_object_counts(mgr, kind):
    (function, change), a = changeable(kind), mgr.array(HOST)
    fused, by_default = kc.fuse(function), kc.fuse(lambda a, f=function: f(a))
    for scale in (1, 5):
        assert_same(fused(a), scale * HOST)
        assert_same(by_default(a), scale * HOST)
        change()


@kc.jit
def _increment(w):
    w[0] += 1


@pytest.mark.parametrize(
    "write",
    [
        "w += 1",
        "w[:1] = w + 1",
        "w[w > 0] += 1",
        "knp.add.at(w, [0], 1)",
        "(w + 1).sum(keepdims=True, out=w)",
        "with w.map('readwrite') as host: host += 1",
        "_increment(w)",
        "kernel(w, over=1)",
        "kc.fuse(lambda v: v.__iadd__(1))(w)",
        "kc.fuse(lambda v: (w.__iadd__(1), v)[1])(knp.ones(1))",
    ],
)
def test_a_write_to_an_array_from_elsewhere_lands_on_every_call(mgr, write):
    names = globals() | {"w": mgr.array(np.uint32([1])), "kernel": mgr.kernel(glsl.INCREMENT)}
    fused = kc.fuse(lambda a: exec(write, names) or a * 2)
    for _ in range(3):
        assert_same(fused(mgr.array(HOST)), HOST * 2)
    assert names["w"].item() == 4


def test_reading_elsewhere_and_writing_new_arrays_leave_one_trace(mgr):
    weights, traces = mgr.array([3.0, 1.0]), []

    @kc.fuse
    def scale(a):
        doubled = knp.pad(weights, 1)
        doubled *= 2
        traces.append(float(doubled.sum()))
        return a * traces[-1]

    for _ in range(2):
        assert_same(scale(mgr.array(HOST)), HOST * 8)
    assert traces == [8]


@pytest.mark.parametrize("kind", ["closure", "default", "attribute"])
def test_the_current_state_of_a_bound_function_counts(mgr, kind):
    (function, change), a = changeable(kind), mgr.array(HOST)
    fused = kc.fuse(functools.partial(lambda f, a: f(a), function))
    for scale in (1, 5):
        assert_same(fused(a), scale * HOST)
        change()


@pytest.mark.parametrize(
    "default", [re.ASCII, object(), slice(2), ..., b"", range(3), frozenset([1]), lambda a: a]
)
def test_bound_constants_are_traced_once(mgr, default):
    traces = []

    def scaled(scale, a, finish=np.negative, unused=default):
        traces.append(scale)
        return finish(scale * a)

    fused = kc.fuse(functools.partial(scaled, 2))
    for _ in range(3):
        assert_same(fused(mgr.array(HOST)), -2 * HOST)
    assert traces == [2]


def test_a_deep_copy_of_a_fused_method_follows_its_own_object(mgr):
    first = Scaler()
    first.step = kc.fuse(first.__call__)
    second = copy.deepcopy(first)
    second.scale = 5.0
    assert_same(second.step(mgr.array(HOST)), 5 * HOST)
    assert_same(first.step(mgr.array(HOST)), HOST)
    assert copy.deepcopy(first.step) is first.step


def test_a_fused_method_sees_its_object_and_its_host_arrays_change(mgr):
    scaler, host = Scaler(), HOST.copy()
    assert_same(scaler.fused(host), HOST)
    scaler.scale, host[:] = 5.0, -HOST
    assert_same(scaler.fused(host), -5 * HOST)


def library_names():
    """The library's macros and whatever its GLSL may declare, but for the reserved kc_ names."""
    files = [
        path
        for folder in ("access", "map", "math", "reduce")
        for path in (LIBRARY_DIR / folder).iterdir()
    ]
    planners = [
        Path(kc.__file__).with_name("_planners") / f"{name}.py" for name in ("map", "reduce")
    ]
    generators = Path(kc.__file__).with_name("_codegen").glob("*.py")
    code = "\n".join(path.read_text() for path in [*files, *planners, *generators])
    macros = re.findall(r"\b[A-Z][A-Z0-9_]*\b", code)
    declared = re.findall(r"^(?:const |struct |shared )?\w+ (\w+) ?[({=\[]", code, re.MULTILINE)
    names = {*macros, *declared, "x0", "v0", "target", "results", "place"} - RESERVED
    return sorted(name for name in names if not re.match(r"kc_|GL_|_|\w*__", name))


@pytest.mark.parametrize(
    "declaration",
    ["#ifndef {0}\n#define {0} 1\n#endif", "const int {0} = 1;"],
    ids=["macros", "constants"],
)
def test_a_snippet_may_use_the_librarys_names(mgr, declaration):
    names = library_names()
    assert {"WIDTH", "GROUP", "INDEX", "P"} <= set(names)
    preamble = "\n".join(map(declaration.format, names))
    add = kc.elementwise("float x", "float y", f"y = x + {'+'.join(names)};", preamble=preamble)
    a, expected = mgr.array(HOST), HOST + len(names)
    assert_same(add(a), expected)
    assert_same(kc.fuse(lambda a: add(knp.hypot(a, 0)).max())(a), expected.max())


def test_variables_may_have_the_librarys_names(mgr):
    snippet = kc.elementwise(
        "float WIDTH, float P, float v0", "float INDEX, float results", "INDEX = WIDTH + P * v0;"
    )
    assert_same(kc.fuse(lambda a: snippet(a, a, 2)[0].sum())(mgr.array(HOST)), 3 * HOST.sum())


# The preamble and the code of a snippet that adds a number.
RIVALS = {
    "functions": ("float f(float v) { return v + NUMBER; }", "y = f(x);"),
    "constants": ("const float k = NUMBER;", "y = x + k;"),
    "structs": ("struct S { float v[NUMBER]; };", "S s; y = x + s.v.length();"),
    "macros": ("#ifndef K\n#define K NUMBER\n#endif", "y = x + K;"),
    "macros in code": ("", "\n#ifndef K\n#define K NUMBER\n#endif\ny = x + K;"),
    "a comment in a macro": ("", "\n#ifndef K\n#define /**/ K NUMBER\n#endif\ny = x + K;"),
    "a continued macro": ("", "\n#ifndef K\n#define \\\n K NUMBER\n#endif\ny = x + K;"),
    "names that end as types do": ("const float myvec3 = NUMBER;", "y = x + myvec3;"),
    "variables of one preamble": ("float total = 0;", "total += NUMBER; y = x + total;"),
}


@pytest.mark.parametrize("kind", RIVALS)
def test_snippets_do_not_reach_each_other(mgr, kind):
    def adding(number):
        preamble, code = (text.replace("NUMBER", str(number)) for text in RIVALS[kind])
        return kc.elementwise("float x", "float y", code, preamble=preamble)

    one, ten = adding(1), adding(10)
    assert_same(kc.fuse(lambda a: one(ten(a)) * one(a))(mgr.array(HOST)), (HOST + 11) * (HOST + 1))


def test_a_macro_changes_neither_the_library_nor_another_snippet(mgr):
    odd = kc.elementwise("float x", "float y", "y = abs(x);", preamble="#define abs(v) (v - 9.0)")
    plain = kc.elementwise("float x", "float y", "y = abs(x);")
    result = kc.fuse(lambda a: abs(odd(a)) + plain(-a))(mgr.array(HOST))
    assert_same(result, abs(HOST - 9) + HOST)


@pytest.mark.parametrize("size", [4, 1 << 18])
def test_a_preambles_variable_starts_afresh_for_each_element(mgr, size):
    count = kc.elementwise("int x", "int y", "y = x + ++calls;", preamble="int calls = 0;")
    zeros = mgr.zeros(size, np.int32)
    assert_same(count(zeros), np.ones(size, np.int32))
    assert kc.fuse(lambda a: count(a).sum())(zeros).item() == size


# The compiler cannot tell that the test always passes, so the loop stays.
COUNT = kc.elementwise(
    "int n",
    "int y",
    "uint s = 1u; for (int i = 0; i < n; i++) { s = s * 1664525u + 1013904223u; "
    "if (s != 12345u) y++; }",
)


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda count, n: count(n).sum(), 256),
        (lambda count, n: count(n).mean(0), (16, 8)),
        (lambda count, n: n.sum(where=count(n) == n), 256),
        (lambda count, n: count(count(count(n))), 8),
        (lambda count, n: count(n) + count(n + 1), 8),
        (lambda count, n: (count(n), count(n - 1))[1].max(), 256),
    ],
    ids=["sum", "columns", "mask", "nested", "side by side", "unused"],
)
def test_loops_that_fit_lavapipes_limit_alone_fit_it_fused(mgr, function, shape):
    turns = np.full(shape, 40_000, np.int32)
    assert_computed(kc.fuse(function)(COUNT, mgr.array(turns)), function(lambda n: n, turns))


def test_long_loops_stay_right_in_a_large_array(mgr):
    turns = np.zeros(1 << 18, np.int32)
    turns[:8] = turns[-3:] = 40_000
    assert_same(COUNT(mgr.array(turns)), turns)


def test_the_librarys_own_loops_stay_within_the_limit(mgr):
    """A remainder takes turns in proportion to the difference of the exponents."""
    host = np.full(1 << 14, 1.2345e300)
    result = kc.fuse(lambda a: np.fmod(a, 3e-300).max())(mgr.array(host))
    assert_same(result, np.fmod(host, 3e-300).max())


@kc.fuse
def doubled(a, *, times=2):
    return a * times


def tripled(a):
    return a * 3


def by_pickle(value):
    return pickle.loads(pickle.dumps(value))


def by_cloudpickle(value):
    return pickle.loads(pytest.importorskip("cloudpickle").dumps(value))


DUPLICATORS = [copy.copy, copy.deepcopy, by_pickle, by_cloudpickle]


@pytest.mark.parametrize("duplicate", DUPLICATORS)
def test_a_fused_function_is_copied_before_and_after_a_call(mgr, duplicate):
    scaler, a = Scaler(), mgr.array(HOST)
    scaler.scale = 4.0
    functions = {2: doubled, 3: kc.fuse(tripled), 4: kc.fuse(scaler), 4.5: Scaler().fused}
    functions[4.5].__self__.scale = 4.5
    for scale, function in functions.items():
        assert_same(duplicate(function)(a), scale * HOST)
        function(a)
        assert_same(duplicate(function)(a), scale * HOST)


def test_cloudpickle_takes_a_fused_closure_with_its_snippet(mgr):
    add, number = kc.elementwise("float x", "float y", "y = x + K;", preamble="#define K 1"), 2
    function = kc.fuse(lambda a: add(a) * number)
    assert_same(by_cloudpickle(function)(mgr.array(HOST)), (HOST + 1) * 2)


@pytest.mark.parametrize("duplicate", DUPLICATORS)
def test_a_copy_of_a_generator_goes_on_from_the_same_place_by_itself(mgr, duplicate):
    rng = knp.random.default_rng(5)
    first = rng.random(3).tolist()
    twin = duplicate(rng)
    ahead = [twin.random(3).tolist() for _ in range(2)]
    assert [rng.random(3).tolist() for _ in range(2)] == ahead and first not in ahead


def test_a_copy_of_a_generator_stays_on_its_manager(mgr, fresh_mgr):
    rng = knp.random.default_rng(5, device=fresh_mgr)
    assert copy.copy(rng).device is copy.deepcopy(rng).device is fresh_mgr
