"""A pytest plugin that runs the array API tests of scipy and scikit-learn on our namespace.

It keeps only the tests that take a namespace, and changes neither them nor the library.
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"

import pytest
import scipy.conftest
from sklearn.utils import _array_api

import kompute_c.numpy as knp

NAME = knp.__name__


def namespaces_devices_and_dtypes(include_numpy_namespaces=True):
    return [(NAME, None, "float64"), (NAME, None, "float32")]


def pairs_of_namespaces():
    ours, host = (_array_api.NamespaceAndDevice(name, None) for name in (NAME, "numpy"))
    return [(ours, host, f"{NAME} to numpy"), (host, ours, f"numpy to {NAME}")]


_array_api.yield_namespace_device_dtype_combinations = namespaces_devices_and_dtypes
_array_api.yield_mixed_namespace_input_permutations = pairs_of_namespaces
# Otherwise the marks of tests that are for numpy alone would not apply.
scipy.conftest.xp_known_backends.add(NAME)


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    if metafunc.module.__name__.startswith("scipy.") and "xp" in metafunc.fixturenames:
        metafunc.definition.add_marker(pytest.mark.parametrize("xp", [knp], indirect=True))
        if "devices" in metafunc.fixturenames:
            # scipy's fixture expects the list of the 2024 standard, where that of 2025 has a tuple.
            devices = [*knp.__array_namespace_info__().devices(), None]
            metafunc.definition.add_marker(pytest.mark.parametrize("devices", [devices], ids=[""]))


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if NAME in item.name]
