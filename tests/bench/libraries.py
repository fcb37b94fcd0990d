"""The array libraries behind one interface. Each is imported only in the process that opens it."""

import os
from types import SimpleNamespace

import numpy as np

# fmt: off
NAMES = (
    "abs", "exp", "log", "sqrt", "tanh", "where", "clip", "maximum", "zeros_like", "transpose",
    "sum", "mean", "var", "max", "min", "argmin", "argmax", "float32", "int32", "uint8",
)
# fmt: on


def assign(array, key, value):
    array[key] = value
    return array


def loop(count, step, state):
    for i in range(count):
        state = step(i, state)
    return state


def namespace(module, **own):
    """numpy's names, and functions for the things that JAX or PyTorch spells otherwise."""
    common = {"assign": assign, "loop": loop, "copy": lambda a: a.copy()}
    common["astype"] = lambda a, dtype: a.astype(dtype)
    found = {name: getattr(module, name) for name in NAMES if name not in own}
    return SimpleNamespace(**found | common | own)


class Library:
    """Has `name`, `description`, `module`, `xp` (a `namespace`), `upload` and `download`."""

    optional = True

    def wait(self, results=None):
        """Drains the device."""

    def wrap(self, function):
        return function

    def stats(self):
        return {}


class Numpy(Library):
    name = "numpy"
    optional = False

    def __init__(self):
        self.module, self.xp, self.description = np, namespace(np), np.__version__
        self.upload, self.download = np.array, np.asarray


class Ours(Library):
    name = "kompute_c"
    optional = False

    def __init__(self):
        import kompute_c as kc
        import kompute_c.numpy as knp

        self.module, self.xp, self.mgr = knp, namespace(knp), kc.default_manager()
        self.description = f"{kc.__version__} on {self.mgr.get_device_properties()['device_name']}"
        self.upload, self.download, self.stats = self.mgr.array, kc.Array.numpy, self.mgr.stats

    def wait(self, results=None):
        self.mgr.synchronize()


class CuPy(Library):
    name = "cupy"

    def __init__(self):
        os.environ["CUPY_TF32"] = "0"
        import cupy

        device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        self.module, self.xp = cupy, namespace(cupy)
        self.description = f"{cupy.__version__} on {device}"
        self.upload, self.download = cupy.asarray, cupy.asnumpy
        self.stream = cupy.cuda.get_current_stream()
        # Creates the context.
        self.download(self.upload(np.zeros(1)))

    def wait(self, results=None):
        self.stream.synchronize()


class Torch(Library):
    name = "torch"

    def __init__(self):
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        torch.set_grad_enabled(False)
        self.module, self.device = torch, "cuda" if torch.cuda.is_available() else "cpu"
        device = torch.cuda.get_device_name() if self.device == "cuda" else "the CPU"
        self.description = f"{torch.__version__} on {device}"

        def reduction(function, **fixed):
            def reduce(a, axis=None, keepdims=False):
                if axis is None:
                    return function(a, **fixed)
                return function(a, dim=axis, keepdim=keepdims, **fixed)

            return reduce

        self.xp = namespace(
            torch,
            sum=reduction(torch.sum),
            mean=reduction(torch.mean),
            var=reduction(torch.var, correction=0),
            max=reduction(torch.amax),
            min=reduction(torch.amin),
            argmin=reduction(torch.argmin),
            argmax=reduction(torch.argmax),
            maximum=torch.clamp_min,  # the programs pass a number
            transpose=torch.permute,
            copy=torch.clone,
            astype=lambda a, dtype: a.to(dtype),
        )

    def upload(self, host):
        return self.module.from_numpy(host).to(self.device, copy=True)

    def download(self, tensor):
        return tensor.cpu().numpy()

    def wait(self, results=None):
        if self.device == "cuda":
            self.module.cuda.synchronize()


class Jax(Library):
    name = "jax"

    def __init__(self):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax
        import jax.numpy as jnp

        jax.config.update("jax_default_matmul_precision", "highest")
        self.module = jnp
        self.xp = namespace(jnp, assign=lambda a, key, value: a.at[key].set(value))
        self.description = f"{jax.__version__} on {jax.devices()[0].device_kind}"
        self.upload, self.download, self.wait = jnp.asarray, np.asarray, jax.block_until_ready


class JaxJit(Jax):
    name = "jax-jit"

    def __init__(self):
        super().__init__()
        import jax

        self.xp.loop = lambda count, step, state: jax.lax.fori_loop(0, count, step, state)
        self.wrap = jax.jit
