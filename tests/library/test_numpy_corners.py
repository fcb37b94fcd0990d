"""Less usual spellings give numpy's result, or say what to write instead."""

import math
from fractions import Fraction

import numpy as np
import pytest
from expression_checks import check, lines
from library_support import assert_computed, assert_same

import kompute_c as kc
import kompute_c.numpy as knp

HOST = np.int32([[1, 2, 3], [4, 5, 6]])


def outcome(statement, a):
    """The values that `statement` leaves in `a`, or the built-in class of its error."""
    try:
        with np.errstate(invalid="ignore"):
            exec(statement, {"np": np, "a": a})
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return a.tolist()


@pytest.mark.parametrize(
    "statement",
    [
        "a[[True, False]] = 9",
        "a[[[True, False, True], [False, False, True]]] = 9",
        "a[[True]] = 9",
        "a[True] = 9",
        "a[False] = 9",
        "np.add(a, 10, out=a, where=[1, 0, 1])",
        "np.add(a, 10, out=a, where=(0.5, 0, 1))",
        "np.add(a, 10, out=a, where=0)",
        "np.add(a, 10, out=a, where=np.array([1, 0, 1]))",
        "a[:, 0] = np.subtract.reduce(a, 1, where=[1, 0, 1], initial=0)",
        "a[:, 0] = a.sum(1, where=[1, 0, 1])",
        "a[0] = np.add.accumulate(a[0], axis=None)",
        "a[0] = np.subtract.accumulate(a[0], axis=None)",
        "a[:] = np.add.accumulate(a, axis=(1,))",
        "np.add.accumulate(a, axis=None)",
        "np.add.accumulate(a, axis=(0, 1))",
        "np.copyto(a, 9, where=a > 2)",
        "np.copyto(a, a[::-1, ::-1], where=[1, 0, 1])",
        "np.copyto(a, [7, 8, 9], 'unsafe', a > 2)",
        "np.copyto(a, a * 1.5, 'unsafe', where=a > 2)",
        "np.copyto(a, 9, where=False)",
        "np.copyto(a, a * 1.5, where=a > 2)",
        "np.copyto(a, 1.5, where=a > 2)",
        "np.copyto(a, 9, where=a)",
        "np.copyto(a[0], 9, where=a > 2)",
        "a[:] = np.int64(2**40)",
        "a[0, 0] = np.uint32(2**31)",
        "a[a[:, 0].argmax()] = np.int64(2**40)",
        "a.fill(np.int64(-(2**40)))",
        "a[:] = np.float64('nan')",
        "a[:] = np.float32(1e20)",
        "a[:] = np.float32(-2.5)",
        "a[:] = np.array(2**40 + 1)",
        "a[a > 2] = np.int64(2**40 + 1)",
        "a.view('u4')[:] = np.int64(2**40 + 1)",
        "np.copyto(a, np.int64(2**40 + 1))",
        "a[:] = np.repeat(a[[0]], [2], 0)",
    ],
)
def test_a_statement_does_what_it_does_in_numpy(mgr, statement):
    assert outcome(statement, mgr.array(HOST)) == outcome(statement, HOST.copy())


@pytest.mark.parametrize("value", [np.float32(2.5), np.float64(-3.75), np.int64(2**62 + 1)])
def test_a_scalar_works_with_pythons_own_functions(mgr, value):
    scalar = mgr.array(value)
    for function in (round, math.trunc, math.floor, math.ceil, complex):
        result, expected = function(scalar), function(value.item())
        assert (type(result), result) == (type(expected), expected)
    # Rounding leaves an integer as it is.
    compare = assert_same if value.dtype.kind == "i" else assert_computed
    compare(round(scalar, 1), round(value, 1))


def test_only_a_scalar_is_rounded_by_python(mgr):
    assert complex(mgr.array(1 + 2j)) == 1 + 2j
    for function in (round, math.trunc):
        with pytest.raises(TypeError, match=f"0-d Array.*knp.{function.__name__}"):
            function(mgr.array(HOST))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: knp.add(a, a, axes=[]), r"add\(\) got an unexpected keyword argument 'axes'"),
        (lambda a: knp.sqrt(a, a, out=a), r"sqrt\(\) got multiple values"),
        (lambda a: knp.where(a, a), "where takes 3 inputs, got 2"),
        (lambda a: a == Fraction(1), "cannot compare an Array with Fraction"),
    ],
)
def test_a_refusal_names_its_cause(mgr, call, message):
    with pytest.raises(TypeError, match=message):
        call(mgr.array(HOST))


@pytest.mark.parametrize(
    "question",
    [
        "np.result_type(a), np.result_type(a, 1.5, 'u1'), np.result_type(a.sum(), np.float16(1))",
        "np.can_cast(a, 'i8'), np.can_cast(a, 'i2'), np.can_cast(a, 'i2', casting='same_kind')",
        "np.iscomplexobj(a), np.isrealobj(a), np.iscomplexobj(a[:, :2].view('c8'))",
        "np.shares_memory(a, a.T), np.shares_memory(a[:, 0], a[:, 1]), np.shares_memory(a, a + 1)",
        "np.may_share_memory(a[:, 0], a[:, 1]), np.may_share_memory(a[0], a[1])",
        "np.shares_memory(a, np.ones(3)), np.may_share_memory([1], a)",
    ],
)
def test_questions_about_dtypes_and_memory_read_no_values(mgr, question):
    a = mgr.array(HOST)
    with mgr.capture():
        answer = eval(question, {"np": np, "a": a})
    assert answer == eval(question, {"np": np, "a": HOST})


def test_xarray_can_promote_arrays(mgr):
    xarray = pytest.importorskip("xarray")
    labelled = xarray.DataArray(mgr.array(HOST), dims=("y", "x"))
    joined = xarray.concat([labelled, labelled * 0.5], "y")
    assert isinstance(joined.data, kc.Array)
    assert_same(joined.data, np.concatenate([HOST, HOST * 0.5]))


def test_a_fused_function_can_ask_about_dtypes(mgr):
    widen = kc.fuse(lambda a: a.astype(np.result_type(a, np.float32)))
    assert_same(widen(mgr.array(HOST)), HOST.astype(np.float64))


@lines("""
xp.zeros(v[:2], device=v.device), xp.ones(v[:0], device=v.device)
xp.full(v[:1], s, device=v.device)
xp.fft.fftfreq(v[4], d[0]), xp.fft.rfftfreq(v[2], d[0]), np.zeros_like(m, shape=v[:3] + 1)
""")
def test_an_array_can_be_a_shape_or_a_length(mgr, expression):
    check(mgr, expression, waits=True)


def test_an_array_can_be_a_size_or_a_seed(mgr):
    def draws(numbers):
        rng = knp.random.default_rng(numbers), knp.random.default_rng(numbers[0])
        return [rng[0].random(numbers).tolist(), rng[1].permutation(numbers[1]).tolist()]

    assert draws(mgr.array([2, 5])) == draws([2, 5])


def test_data_in_place_of_a_shape_is_refused(mgr):
    with pytest.raises(ValueError, match="shape has 1000 dimensions"):
        knp.zeros(mgr.zeros(1000, np.int32))
    with pytest.raises(TypeError, match="shape must be an integer, not float"):
        knp.zeros(mgr.array(np.float32([2, 3])))


def test_an_ellipsis_for_out_asks_for_a_new_array(mgr):
    a = mgr.array(HOST)
    assert_same(knp.add(a, 1, out=...), HOST + 1)
    assert_same(knp.maximum.reduce(a, None, out=...), HOST.max())
    assert_same(kc.fuse(lambda x: x.max(out=...))(a), HOST.max())
    assert_computed(knp.cumulative_sum(a[0], out=...), HOST[0].cumsum())
    assert_computed(knp.cumulative_prod(a[0], out=...), HOST[0].cumprod())
    assert_same(knp.maximum.accumulate(a, out=...), np.maximum.accumulate(HOST))
    assert_same(knp.subtract.reduce(a, dtype=a.dtype, out=...), HOST[0] - HOST[1])
    assert_same(knp.add.outer(a, a, out=...), np.add.outer(HOST, HOST))


def test_missing_names_say_what_to_do_and_the_version_is_numpys():
    with pytest.raises(AttributeError, match=r"kc\.jit"):
        _ = knp.vectorize
    assert knp.__version__ == np.__version__
