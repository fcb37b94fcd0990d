"""The kernel benchmark's contestants. Each has an attribute for every case that it can run."""

import operator

import numpy as np


class Library:
    add = staticmethod(operator.add)
    matmul = staticmethod(operator.matmul)

    def __init__(self, namespace):
        self.fused = lambda a, b: namespace.exp(-a * a) * b + 2 * a - 1
        self.sum = namespace.sum
        self.sum0 = lambda a: namespace.sum(a, 0)
        self.cumsum = lambda a: namespace.cumsum(a, 0)
        self.sort = namespace.sort


class Ours(Library):
    name = "kompute_c"
    optional = False

    def __init__(self):
        import kompute_c as kc
        import kompute_c.numpy as knp

        super().__init__(knp)
        mgr = kc.default_manager()
        self.description = f"{kc.__version__} on {mgr.get_device_properties()['device_name']}"
        self.upload, self.synchronize = mgr.array, mgr.synchronize
        self.fused = kc.fuse(self.fused)
        self.transpose = lambda a: knp.ascontiguousarray(a.T)
        self.half = self.matmul
        self.conv2d = lambda x, weight: kc.conv2d(x, weight, padding=1)
        rng = knp.random.default_rng(0)
        self.normal = lambda size: rng.standard_normal(size, dtype=np.float32)

    def sample(self, result, at):
        # On the host, so that no kernel under test takes part in its own check.
        return result.numpy().reshape(-1)[at]


class Torch(Library):
    name = "PyTorch"

    def __init__(self):
        import torch

        super().__init__(torch)
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        cuda = torch.cuda.is_available()
        device = "cuda" if cuda else "cpu"
        self.description = (
            f"{torch.__version__} on {torch.cuda.get_device_name() if cuda else device}"
        )
        self.upload = lambda host: torch.from_numpy(host).to(device)
        self.synchronize = torch.cuda.synchronize if cuda else lambda: None
        self.sort = lambda a: torch.sort(a).values
        self.transpose = lambda a: a.T.contiguous()
        self.half = self.matmul
        self.conv2d = lambda x, weight: torch.nn.functional.conv2d(x, weight, padding=1)
        self.normal = lambda size: torch.randn(size, device=device)

    def sample(self, result, at):
        return result.reshape(-1)[self.upload(at)].cpu().numpy()


class CuPy(Library):
    name = "CuPy"

    def __init__(self):
        import cupy

        super().__init__(cupy)
        device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        self.description = f"{cupy.__version__} on {device}"
        self.upload = cupy.asarray
        self.synchronize = cupy.cuda.get_current_stream().synchronize
        self.transpose = lambda a: cupy.ascontiguousarray(a.T)

    def sample(self, result, at):
        return result.reshape(-1)[self.upload(at)].get()
