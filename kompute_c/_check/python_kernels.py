"""The cases for kernels in Python."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import lang as kl
from .._core import Array
from .._jit.kernel import jit
from .case import Host


@jit
def _smooth(out: Any, x: Any) -> None:
    i, j = kl.index()
    out[i, j] = (x[i - 1, j] + x[i, j + 1]) / 2 if x[i, j] > 0 else x[i, j] % 4


@jit(group=96)
def _add_up(x: Any, out: Any) -> None:
    part = kl.group_sum(int(x[kl.index()]))
    if kl.local_index() == 0:
        kl.atomic_add(out, (), part)


def smoothed(x: Array) -> Array:
    out = x.device.empty(x.shape, x.dtype)
    _smooth(out, x)
    return out


def expected_smoothing(x: Host) -> Host:
    right = np.pad(x[:, 1:], ((0, 0), (0, 1)))
    return np.where(x > 0, (np.roll(x, 1, 0) + right) / 2, x % 4)


def total(x: Array) -> Array:
    out = x.device.zeros((), x.dtype)
    _add_up(x, out)
    return out
