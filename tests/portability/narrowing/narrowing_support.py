"""What the tests of a device without float64 or int64 share."""

import os

import numpy as np
import pytest

import kompute_c as kc

NARROWER = {"float64": "float32", "complex128": "complex64", "int64": "int32", "uint64": "uint32"}
X = np.random.default_rng(1).standard_normal((6, 5)).astype(np.float32)
N = np.random.default_rng(2).integers(1, 9, (6, 5), np.int32)
LONG_RUN = os.environ.get("HYPOTHESIS_PROFILE") == "long"


def lesser_manager(hidden):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOMPUTE_C_DISABLE", f"{os.environ.get('KOMPUTE_C_DISABLE', '')},{hidden}")
        return kc.Manager()
