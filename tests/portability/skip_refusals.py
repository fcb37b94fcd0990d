"""A plugin for a lesser device, which skips the tests whose dtypes or features it lacks.

Those are the ones that are refused, that compute with 64-bit arrays, or that compare a narrowed
result with numpy's. tests/portability/test_narrowing.py checks such results instead.
"""

import re
import warnings

import pytest
from hypothesis import Phase, settings

import kompute_c as kc
from kompute_c._check.runner import is_refusal
from kompute_c._planners import widths

# Tests that need a feature, though they fail in no way that shows it.
NEEDS = {
    "shaderFloat64": [
        # Their values are beyond float32's range or precision.
        r"test_(eigh|solutions_and_inverses|cholesky_factors)\w*\[.*(float64|complex128)",
        r"test_pivots_at_the_ends_of_the_range\[.*e-308",
        r"test_ranges_where_float32_arithmetic_misleads\[f8-.*1e\+300",
        r"test_large_arrays_take_vectors\w*\[f8",
        r"test_float64_becomes_float16_in_one_rounding\[np.add",
        r"test_distributions_fit_scipy\[(poisson|binomial)",
        "test_counts_beyond_the_precision_of_floats",
        "test_a_random_kernel_agrees_with_python",
        "test_random_numbers_are_uniform_and_independent",
        "test_integer_arithmetic_is_pythons",
        # They catch the refusal, or the warning.
        r"test_results_errors_and_warnings_are_numpys\[.*dtype='(f8|c16)'",
        "test_refused_calls_do_not_use_up_a_draw",
    ],
    "shaderInt64": [
        r"test_distributions_fit_scipy\[geometric",
        r"test_choice_without_replacement_from_any_number\[\d{11}",
    ],
    "shaderFloat16": [
        r"test_results_errors_and_warnings_are_numpys\[.*'f2'",
        "test_result_types_are_numpys",
    ],
}


class Watched(dict):
    """The table of narrower dtypes, which notes when a result takes one."""

    was_used = False

    def __getitem__(self, dtype):
        return WatchedRow(super().__getitem__(dtype))


class WatchedRow(tuple):
    def __getitem__(self, place):
        Watched.was_used |= place == 0
        return super().__getitem__(place)


widths._NARROWER = Watched(widths._NARROWER)


@pytest.hookimpl(tryfirst=True)
def pytest_collection():
    # Shrinking an example that will be skipped takes minutes.
    settings.register_profile("lesser", settings(), phases=[Phase.explicit, Phase.generate])
    settings.load_profile("lesser")


def causes(error):
    return (
        [leaf for one in error.exceptions for leaf in causes(one)]
        if isinstance(error, ExceptionGroup)
        else [error]
    )


def _unless_refused():
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "this device has no")
            return (yield)
    except Exception as error:
        first = causes(error)[0]
        if is_refusal(first) or str(first).startswith("this device has no"):
            pytest.skip(str(first))
        if isinstance(first, AssertionError) and Watched.was_used:
            pytest.skip("it compares a narrowed result with a 64-bit one")
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _unless_refused())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    # A dtype is narrowed only when a loop is first made.
    for value in item.funcargs.values():
        if isinstance(value, kc.Manager):
            value._forget()
            for feature, patterns in NEEDS.items():
                has_it = feature in value._properties["features"]
                if not has_it and re.match("|".join(patterns), item.name):
                    pytest.skip(f"it needs {feature}")
    Watched.was_used = False
    return (yield from _unless_refused())
