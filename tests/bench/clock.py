"""The GPU's clock, which can stay at a sixth of its speed for a while after the GPU was idle.

It is read through NVML, which creates no CUDA context and so does not hold the clock up.
"""

import ctypes
from functools import cache

NVML_CLOCK_SM = 1
# Under load, a card at its power limit runs somewhat below its highest clock.
LOW_SHARE = 0.7


@cache
def open_nvml():
    """The library and a handle for each GPU, of which there are none without NVIDIA's driver."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None, []
    count = ctypes.c_uint()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
        return None, []
    handles = [ctypes.c_void_p() for _ in range(count.value)]
    find = nvml.nvmlDeviceGetHandleByIndex_v2
    return nvml, [gpu for i, gpu in enumerate(handles) if not find(i, ctypes.byref(gpu))]


def highest(query):
    """Of several GPUs, the one in use is taken to be the one that runs fastest."""
    nvml, handles = open_nvml()
    value, values = ctypes.c_uint(), []
    for handle in handles:
        if not getattr(nvml, query)(handle, NVML_CLOCK_SM, ctypes.byref(value)):
            values.append(value.value)
    return max(values, default=None)


def megahertz():
    """None where the clock cannot be read."""
    return highest("nvmlDeviceGetClockInfo")


def is_low():
    now, most = megahertz(), highest("nvmlDeviceGetMaxClockInfo")
    return bool(now and most and now < LOW_SHARE * most)
