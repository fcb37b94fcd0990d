"""The exceptions."""


class Error(RuntimeError):
    """The base of every error of kompute_c's own."""

    __module__ = "kompute_c"


class CompileError(Error):
    """A shader does not compile, is invalid, or needs more than the device has."""

    __module__ = "kompute_c"


class NoDeviceError(Error):
    """There is no Vulkan driver, or no such device."""

    __module__ = "kompute_c"


class DeviceLostError(Error):
    """The device is gone. Its Manager is useless, but a new one can be made."""

    __module__ = "kompute_c"


class OutOfMemoryError(Error, MemoryError):
    """Device or host memory ran out."""

    __module__ = "kompute_c"


# kp raises RuntimeError for bad arguments, so these are that as well as what Python would raise.
class ArgumentTypeError(TypeError, Error):
    """An argument has the wrong type."""

    __module__ = "kompute_c"


class ArgumentValueError(ValueError, Error):
    """An argument has a wrong value."""

    __module__ = "kompute_c"


class LayoutError(ArgumentTypeError, ArgumentValueError):
    """An array's dtype and shape do not give the layout that a shader's buffer has."""

    __module__ = "kompute_c"


class ShaderError(CompileError, ValueError):
    """The SPIR-V is invalid, or this device cannot run it."""

    __module__ = "kompute_c"


class NoSuchDeviceError(NoDeviceError, ValueError):
    """There are devices, but not the one asked for."""

    __module__ = "kompute_c"
