"""Pickles that release 0.1.0 made still load, and what they hold still works."""

import pickle

import numpy as np
import pytest
import released
from isolation import output_of
from numpy.testing import assert_array_equal
from specimens import ARRAYS, ERRORS, HOST, RAISED, affine_kernel

import kompute_c as kc

PICKLES = released.pickles()


@pytest.fixture(params=[2, 5], ids="protocol {}".format)
def load(request, mgr):
    return lambda name: pickle.loads(PICKLES[name][request.param])


@pytest.mark.parametrize("name", ARRAYS)
def test_array(load, mgr, name):
    array = load(f"Array {name}")
    assert type(array) is kc.Array and array.device is mgr
    assert_array_equal(array.numpy(), ARRAYS[name], strict=True)


def test_view_arrives_as_a_writable_array(load):
    array = load("Array view")
    array += 1
    assert_array_equal(array.numpy(), HOST[::-1, 1::2] + 1, strict=True)


def test_bound_methods(load):
    assert_array_equal(load("bound sum")(axis=0).numpy(), HOST.sum(axis=0))
    assert_array_equal(load("bound reshape")(2, 6).numpy(), HOST.reshape(2, 6))
    assert_array_equal(load("bound numpy")(), HOST)


def test_kernel(load, mgr):
    kernel, array = load("Kernel"), mgr.array(HOST)
    assert (kernel.reflection.name, kernel.local_size) == ("affine", (16, 1, 1))
    kernel(array, gain=3, over=array.size)
    assert_array_equal(array.numpy(), HOST * 3 + 0.5)


def test_elementwise_kernel(load, mgr):
    kernel = load("ElementwiseKernel")
    assert kernel.name == "doubler"
    for each in (kernel, pickle.loads(pickle.dumps(kernel))):
        y, big = each(mgr.array(HOST), 3)
        assert_array_equal(y.numpy(), 2 * HOST + 3, strict=True)
        assert_array_equal(big.numpy(), HOST > 4, strict=True)


def test_reflection(load):
    old, new = load("Reflection"), affine_kernel().reflection
    assert old == new and type(old) is type(new)
    assert (old.bindings[0].name, old.bindings[0].dtype) == ("x", np.float32)
    assert old.push_constants[0].name == "gain"
    assert "SHIFT" in [constant.name for constant in old.spec_constants]


def test_profile_results(load, mgr):
    with mgr.profile() as profile:
        affine_kernel()(mgr.array(HOST), gain=1, over=1)
    record, total = load("Record"), load("Total")
    assert (type(record), type(total)) == (type(profile.records[0]), type(profile.totals()[0]))
    assert (record.name, record.kind, record.start, record.seconds) == (
        "affine",
        "kernel",
        0.25,
        0.5,
    )
    assert (total.name, total.calls, total.seconds) == ("affine", 1, 0.5)


@pytest.mark.parametrize("name", ERRORS)
def test_error(load, name):
    error = load(f"error {name}")
    assert (type(error), str(error)) == (getattr(kc, name), "the reason")


@pytest.mark.parametrize("name", RAISED)
def test_error_whose_class_has_no_public_name(load, name):
    error = load(f"raised {name}")
    assert all(isinstance(error, kind) for kind in RAISED[name][1])
    assert str(error).encode() in PICKLES[f"raised {name}"][5] and str(error)


def test_dask_objects(load):
    pytest.importorskip("distributed")
    (result,) = load("dask task")(HOST[:2], block_id=(0, 0))
    assert_array_equal(result, HOST[:2] * 3 + 0.5)
    chunk, plugin = load("dask Chunk"), load("dask DevicePlugin")
    assert (chunk.size, chunk.offset) == (6, (4, 0))
    assert (plugin.devices, plugin.options) == ((0,), {"memory_limit": 2**30})
    plugin.teardown(None)


@pytest.mark.parametrize("module", ["", ".numpy", ".numpy.random", ".dask"])
def test_functions_classes_methods_and_enums_are_those_of_today(load, module):
    if module == ".dask":
        pytest.importorskip("distributed")
    paths = [path for path in PICKLES if path.startswith(f"kompute_c{module}:")]
    assert paths
    wrong = {}
    for path in paths:
        try:
            if (old := load(path)) is not released.resolve(path):
                wrong[path] = old
        except (ImportError, AttributeError) as error:
            wrong[path] = error
    assert wrong == {}


def test_loading_needs_no_earlier_import():
    code = """
import pickle, sys
pickles = pickle.loads(open(sys.argv[1], "rb").read())
load = lambda name: pickle.loads(pickles[name][5])
print(load("kompute_c.numpy:sum")(load("Array float32")).item(), load("Total").name)"""
    output = output_of(code, released.FIXTURES / "pickles.pickle")
    assert output.split() == [str(HOST.sum()), "affine"]
