"""A plugin for a lesser device, which skips the tests whose dtypes or features it lacks.

Those are the ones that are refused, and the ones in NEEDS. Every other failure counts.
"""

import re

import pytest
from hypothesis import Phase, settings

import kompute_c as kc
from kompute_c._check.runner import is_refusal

# Tests that need a feature, though no refusal shows it.
NEEDS = {
    "shaderFloat64": [
        # Their values are beyond float32's range.
        r"test_pivots_at_the_ends_of_the_range\[.*e(-308|\+307)",
        r"test_ranges_where_float32_arithmetic_misleads\[f8-",
        r"test_result_types_and_values\[var-int64",
        "test_weights_of_every_magnitude",
        "test_each_bin_has_its_own_scale_and_its_own_nan",
        "test_the_librarys_own_loops_stay_within_the_limit",
        # They are about the digits that float32 does not have.
        r"test_hard_arguments\[float64",
        r"test_values_on_and_beside_every_edge\[f8",
        r"test_least_squares_keeps_the_digits_of_small_columns\[.*complex128",
        r"test_float64_becomes_float16_in_one_rounding\[(np.add|np.matmul|a.cumsum|a.sum.*out=)",
        "test_normal_float64_values_have_float64_accuracy",
        "test_counts_beyond_the_precision_of_floats",
        # They compare kernels with Python's floats.
        "test_a_random_kernel_agrees_with_python",
        "test_random_numbers_are_uniform_and_independent",
        "test_integer_arithmetic_is_pythons",
        # It catches the refusal.
        r"test_results_errors_and_warnings_are_numpys\[.*dtype='(f8|c16)'",
        # They expect an error for float64 where float32 stands in for it.
        "test_refused_calls_do_not_use_up_a_draw",
        r"test_bad_arguments\[.*(integers, got dtype float64|float64 to uint8)",
    ],
    "shaderInt64": [
        # Their values are beyond int32's range.
        r"test_choice_without_replacement_from_any_number\[\d{11}",
        r"test_histogram_has_the_dtype_of_its_weights\[i8",
    ],
    "shaderFloat16": [
        r"test_results_errors_and_warnings_are_numpys\[.*'f2'",
        "test_result_types_are_numpys",
    ],
}


# A Manager warns only once, so which test saw the warning would depend on their order.
kc.Manager._has_warned_of_narrowing = True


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
        return (yield)
    except Exception as error:
        first = causes(error)[0]
        if is_refusal(first):
            pytest.skip(str(first))
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _unless_refused())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    for value in item.funcargs.values():
        if isinstance(value, kc.Manager):
            for feature, patterns in NEEDS.items():
                has_it = feature in value._properties["features"]
                if not has_it and re.match("|".join(patterns), item.name):
                    pytest.skip(f"it needs {feature}")
    return (yield from _unless_refused())
