"""GPU compute from Python, on any Vulkan device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._core import (
    Algorithm,
    Array,
    Event,
    Image,
    Mapping,
    Memory,
    OpAlgoDispatch,
    OpBase,
    OpCopy,
    OpMemoryBarrier,
    OpMult,
    OpSyncDevice,
    OpSyncLocal,
    OpTensorCopyRegion,
    OpTensorSyncRegionDevice,
    OpTensorSyncRegionLocal,
    SampledImage,
    Sampler,
    Sequence,
    Tensor,
    TensorRegion,
    list_devices,
)
from ._enums import DataTypes, MemoryTypes
from ._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    CompileError,
    DeviceLostError,
    Error,
    LayoutError,
    NoDeviceError,
    NoSuchDeviceError,
    OutOfMemoryError,
    ShaderError,
)
from ._kernel import Kernel
from ._manager import Manager, default_manager, set_default_manager
from ._multiprocessing import defer_load_errors as _defer_load_errors
from ._publish import publish as _publish
from ._shader import compile, reflect

__version__ = "0.1.0"

_defer_load_errors(Array, Kernel)
_publish(__name__, list_devices)

# kp 0.9's names.
OpTensorSyncDevice = OpSyncDevice
OpTensorSyncLocal = OpSyncLocal
OpTensorCopy = OpCopy
TensorTypes = MemoryTypes

device = MemoryTypes.device
host = MemoryTypes.host
storage = MemoryTypes.storage
deviceAndHost = MemoryTypes.deviceAndHost

bool = DataTypes.bool
int = DataTypes.int
uint = DataTypes.uint
float = DataTypes.float
double = DataTypes.double
custom = DataTypes.custom
short = DataTypes.short
ushort = DataTypes.ushort
char = DataTypes.char
uchar = DataTypes.uchar

if TYPE_CHECKING:
    from ._exchange import from_dlpack
    from ._jit.kernel import JitKernel, jit
    from ._notebook.magic import load_ipython_extension as load_ipython_extension
    from ._notebook.profile import Record, Total
    from ._shader.reflection import Binding, PushConstant, Reflection, SpecConstant
    from .numpy._convolution import conv2d
    from .numpy._custom import elementwise
    from .numpy._fusion import fuse
else:
    _LAZY_MODULES = {
        **dict.fromkeys(
            ("Binding", "PushConstant", "Reflection", "SpecConstant"), "._shader.reflection"
        ),
        **dict.fromkeys(("Record", "Total"), "._notebook.profile"),
        **dict.fromkeys(("JitKernel", "jit"), "._jit.kernel"),
        "conv2d": ".numpy._convolution",
        "elementwise": ".numpy._custom",
        "from_dlpack": "._exchange",
        "fuse": ".numpy._fusion",
        "load_ipython_extension": "._notebook.magic",
    }

    def __getattr__(name: str) -> Any:
        from importlib import import_module

        if name in ("lang", "special"):
            return import_module(f".{name}", __name__)
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(_LAZY_MODULES[name], __name__), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY_MODULES})


__all__ = [
    "Algorithm",
    "ArgumentTypeError",
    "ArgumentValueError",
    "Array",
    "Binding",
    "CompileError",
    "DataTypes",
    "DeviceLostError",
    "Error",
    "Event",
    "Image",
    "JitKernel",
    "Kernel",
    "LayoutError",
    "Manager",
    "Mapping",
    "Memory",
    "MemoryTypes",
    "NoDeviceError",
    "NoSuchDeviceError",
    "OpAlgoDispatch",
    "OpBase",
    "OpCopy",
    "OpMemoryBarrier",
    "OpMult",
    "OpSyncDevice",
    "OpSyncLocal",
    "OpTensorCopy",
    "OpTensorCopyRegion",
    "OpTensorSyncDevice",
    "OpTensorSyncLocal",
    "OpTensorSyncRegionDevice",
    "OpTensorSyncRegionLocal",
    "OutOfMemoryError",
    "PushConstant",
    "Record",
    "Reflection",
    "SampledImage",
    "Sampler",
    "Sequence",
    "ShaderError",
    "SpecConstant",
    "Tensor",
    "TensorRegion",
    "TensorTypes",
    "Total",
    "char",
    "compile",
    "conv2d",
    "custom",
    "default_manager",
    "device",
    "deviceAndHost",
    "double",
    "elementwise",
    "from_dlpack",
    "fuse",
    "host",
    "jit",
    "list_devices",
    "reflect",
    "set_default_manager",
    "short",
    "storage",
    "uchar",
    "uint",
    "ushort",
]
