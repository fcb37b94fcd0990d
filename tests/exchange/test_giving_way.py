"""Who computes when an Array meets another library's type."""

import operator

import numpy as np
import pytest

import kompute_c as kc
import kompute_c.numpy as knp

HOST = np.float32([1, 2, 4])
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
BITWISE = ["lshift", "rshift", "and", "or", "xor"]
MIRRORED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "gt": "lt", "ge": "le"}
# Each operator, and the method that Python tries on its right operand.
REFLECTIONS = {
    **{getattr(operator, f"__{name}__"): f"__r{name}__" for name in ARITHMETIC + BITWISE},
    **{getattr(operator, name): f"__{mirror}__" for name, mirror in MIRRORED.items()},
    divmod: "__rdivmod__",
}


def reflecting(**attributes):
    """An object whose reflected operators give their own name and their operand."""
    methods = {name: lambda self, other, name=name: (name, other) for name in REFLECTIONS.values()}
    return type("Other", (), methods | attributes)()


def as_ndarray(self, dtype=None, copy=None):
    return HOST


class Overriding:
    """It takes over numpy's functions, and can also be converted."""

    __array__ = as_ndarray

    def __init__(self, answer="theirs"):
        self.answer = answer

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return self.answer

    def __array_function__(self, function, types, args, kwargs):
        return self.answer


@pytest.fixture
def a(mgr):
    return mgr.array(HOST)


@pytest.fixture(params=["dask", "xarray", "pandas", "masked", "overriding", "priority"])
def foreign(request):
    """HOST, in a type that could claim an operation."""
    makers = {
        "dask": lambda: pytest.importorskip("dask.array").from_array(HOST, chunks=2),
        "xarray": lambda: pytest.importorskip("xarray").DataArray(HOST),
        "pandas": lambda: pytest.importorskip("pandas").Series(HOST),
        "masked": lambda: np.ma.array(HOST, mask=False),
        "overriding": Overriding,
        "priority": lambda: reflecting(__array__=as_ndarray, __array_priority__=100),
    }
    return makers[request.param]()


def assert_ours(result, expected):
    assert type(result) is kc.Array
    np.testing.assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"__array_ufunc__": None, "__array__": as_ndarray},
        {"__array_priority__": 100, "__array__": as_ndarray},
    ],
    ids=["plain", "opted out", "priority"],
)
def test_every_operator_reaches_the_reflected_method(a, attributes):
    for function, method in REFLECTIONS.items():
        name, operand = function(a, reflecting(**attributes))
        assert name == method and operand is a


def test_convertible_data_without_a_claim_is_uploaded(a):
    assert_ours(a + reflecting(__array__=as_ndarray), 2 * HOST)
    assert_ours(a + reflecting(__array__=as_ndarray, __array_priority__=-1), 2 * HOST)
    assert_ours(a + Overriding(NotImplemented), 2 * HOST)
    assert_ours(np.concatenate([a, Overriding(NotImplemented)]), np.tile(HOST, 2))


def test_what_nobody_can_compute_is_a_type_error(a):
    opted_out = type("OptedOut", (), {"__array_ufunc__": None, "__array__": as_ndarray})()
    for other in (object(), opted_out):
        for function in (operator.add, operator.lt, operator.matmul, np.add):
            with pytest.raises(TypeError):
                function(a, other)
            with pytest.raises(TypeError):
                function(other, a)


@pytest.mark.parametrize("other", [object(), b"text"], ids=["object", "bytes"])
def test_an_object_that_is_no_number_equals_no_element(a, other):
    assert_ours(a == other, [False] * 3)
    assert_ours(a != other, [True] * 3)


def test_an_override_is_asked_on_either_side(a):
    other = Overriding()
    assert {function(a, other) for function in REFLECTIONS} == {"theirs"}
    assert other - a == np.add(a, other) == np.add.outer(a, other) == "theirs"
    assert np.concatenate([a, other]) == np.where(a, a, other) == np.dot(a, b=other) == "theirs"
    # The library has no such function, and that must not stop the other type.
    assert np.gcd(a, other) == np.kron(a, other) == "theirs"


def test_an_override_is_asked_when_it_is_the_out_or_the_mask(a):
    assert np.add(a, a, out=Overriding()) == "theirs"
    assert np.add(a, a, out=None, where=Overriding()) == "theirs"


def test_dask_stays_lazy(a):
    da = pytest.importorskip("dask.array")
    computed = []

    def note(block):
        computed.append(block)
        return block

    lazy = da.from_array(2 * HOST, chunks=2).map_blocks(note, meta=HOST[:0])
    results = [a - lazy, -(lazy - a), np.subtract(a, lazy), np.where(a > 0, -a, lazy)]
    assert all(isinstance(result, da.Array) for result in results) and not computed
    for result in results:
        assert result.compute(scheduler="synchronous").tolist() == (-HOST).tolist()


def test_xarray_keeps_its_labels(a):
    labelled = pytest.importorskip("xarray").DataArray(2 * HOST, {"x": [10, 20, 30]})
    for result in (a - labelled, -(labelled - a), np.subtract(a, labelled)):
        assert result.dims == ("x",) and result.x.values.tolist() == [10, 20, 30]
        assert result.data.tolist() == (-HOST).tolist()


def test_pandas_objects_and_ndarray_subclasses_are_host_data(a):
    pd = pytest.importorskip("pandas")
    others = pd.Series(HOST), pd.Index(HOST), pd.DataFrame([HOST]), pd.array(HOST)
    for other in (*others, np.ma.array(HOST), HOST.view(np.recarray)):
        expected = HOST + np.asarray(other)
        assert_ours(a + other, expected)
        assert_ours(np.add(a, other), expected)


def test_in_place_operators_and_out_never_give_way(a, foreign):
    same = a
    a += foreign
    assert a is same
    assert np.subtract(a, foreign, out=a) is a and np.multiply(a, foreign, out=(a,)) is a
    assert_ours(a, HOST**2)
    joined = a.device.empty(6, np.float32)
    assert np.concatenate([a, foreign], out=joined) is joined
    assert_ours(joined, [*HOST**2, *HOST])
    a[...] = foreign
    assert_ours(a, HOST)


def test_the_librarys_own_functions_never_give_way(a, foreign):
    assert_ours(knp.add(a, foreign), 2 * HOST)
    assert_ours(knp.add(foreign, a), 2 * HOST)
    assert_ours(knp.add.outer(a, foreign), np.add.outer(HOST, HOST))
    assert_ours(knp.sum(foreign), 7)
    assert_ours(knp.matmul(a, foreign), 21)
    assert_ours(knp.stack([a, foreign]), [HOST, HOST])
