"""A plugin for a lesser device: a test that needs a feature which it lacks is skipped."""

import pytest

from kompute_c._check.runner import is_refusal


def _unless_refused():
    try:
        return (yield)
    except Exception as error:
        if is_refusal(error):
            pytest.skip(str(error))
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _unless_refused())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _unless_refused())
