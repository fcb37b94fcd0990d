"""A Manager without float64 or int64, as the default one."""

import pytest
from narrowing_support import lesser_manager

import kompute_c as kc


@pytest.fixture(scope="module")
def _lesser(_private_cache):
    with lesser_manager("float64,int64") as manager:
        yield manager


@pytest.fixture
def lesser(_lesser):
    _lesser._has_warned_of_narrowing = False
    previous = kc.set_default_manager(_lesser)
    yield _lesser
    kc.set_default_manager(previous)
