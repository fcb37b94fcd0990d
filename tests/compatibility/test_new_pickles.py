"""New pickles name public paths only, so that the package's files are free to move."""

import pickle
import pickletools
from types import MethodDescriptorType

import pytest
import released
import specimens

# How numpy pickles its own arrays.
NUMPYS = {"_reconstruct", "_frombuffer"}
BASED_ON_C = {"kompute_c:Manager"}
PICKLE_STARTS = (b"\x80\x04\x95", b"\x80\x05\x95")


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names(payload):
    """Modules, globals and attributes are all strings in a pickle, as are the keys of a state."""
    names = set()
    for _, value, _ in pickletools.genops(payload):
        if isinstance(value, bytes) and value.startswith(PICKLE_STARTS):
            # A Dask task carries its Kernel as a pickle within the pickle.
            names.update(private_names(value))
        elif isinstance(value, str) and not value.startswith("numpy.") and value not in NUMPYS:
            parts = value.split(".")
            if all(map(str.isidentifier, parts)) and any(map(is_private, parts)):
                names.add(value)
    return sorted(names)


def offenders(things):
    found = {name: private_names(pickle.dumps(thing, 5)) for name, thing in things.items()}
    return {name: names for name, names in found.items() if names}


def test_values(mgr):
    assert offenders(specimens.values()) == {}


def test_dask_values(mgr):
    pytest.importorskip("distributed")
    assert offenders(specimens.dask_values()) == {}


def test_functions_classes_methods_and_enums():
    pytest.importorskip("distributed")
    pickled_before = released.pickles()
    things = {path: thing for path, thing in specimens.named().items() if path in pickled_before}
    # Python names an unbound method of a C type by that type, which for Manager is its base.
    inherited = {path for path, thing in things.items() if isinstance(thing, MethodDescriptorType)}
    assert {path.split(".")[0] for path in offenders(things).keys() & inherited} <= BASED_ON_C
    assert offenders(things).keys() <= inherited
    for path, thing in things.items():
        assert pickle.loads(pickle.dumps(thing)) is thing, path
