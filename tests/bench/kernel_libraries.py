"""The kernel benchmark's contestants. Each has an attribute for every case that it can run."""

import operator

import libraries
import numpy as np

# An odd step gives lengths of every alignment.
CACHE_STEP = 17


def attention(query, keys, values):
    """Strided products of a vector and a matrix, with a new shape on every call."""
    full = keys.shape[1]
    lengths = range(full, full // 2, -CACHE_STEP)
    return [query @ keys[:, :n].swapaxes(1, 2) @ values[:, :n] for n in reversed(lengths)][-1]


class Kernels:
    add = staticmethod(operator.add)
    matmul = staticmethod(operator.matmul)
    attention = staticmethod(attention)

    def __init__(self):
        super().__init__()
        module = self.module
        self.fused = lambda a, b: module.exp(-a * a) * b + 2 * a - 1
        self.sum = module.sum
        self.sum0 = lambda a: module.sum(a, 0)
        self.cumsum = lambda a: module.cumsum(a, 0)
        self.sort = module.sort
        self.power = lambda a: a**2.5
        self.bincount = module.bincount
        self.transpose = lambda a: module.ascontiguousarray(a.T)
        self.mask = lambda a: a[a > 0.5]
        self.unique, self.searchsorted = module.unique, module.searchsorted
        self.median = module.median
        self.einsum = lambda a, b: module.einsum("bij,bkj->bik", a, b)
        self.fft, self.rfft2, self.fftn = module.fft.fft, module.fft.rfft2, module.fft.fftn
        linalg = module.linalg
        self.cholesky, self.solve, self.inv = linalg.cholesky, linalg.solve, linalg.inv
        self.qr = self.keeping(linalg.qr, 1)
        self.eigh = self.keeping(linalg.eigh, 0)
        self.svd = self.keeping(lambda a: linalg.svd(a, full_matrices=False), 1)

    def keeping(self, function, checked):
        """One of the function's results, once all have been computed."""

        def run(a):
            results = function(a)
            self.wait(results)
            return results[checked]

        return run

    def add_at(self, indices, values, zeros):
        totals = self.module.zeros_like(zeros)
        self.module.add.at(totals, indices, values)
        return totals

    def sample(self, result, at):
        return self.download(result.reshape(-1)[self.upload(at)])


class Ours(Kernels, libraries.Ours):
    def __init__(self):
        import kompute_c as kc

        super().__init__()
        self.fused = kc.fuse(self.fused)
        self.half = self.matmul
        self.conv2d = lambda x, weight: kc.conv2d(x, weight, padding=1)
        rng = self.module.random.default_rng(0)
        self.normal = lambda size: rng.standard_normal(size, dtype=np.float32)

    def sample(self, result, at):
        # On the host, so that no kernel under test takes part in its own check.
        return result.numpy().reshape(-1)[at]


class Torch(Kernels, libraries.Torch):
    def __init__(self):
        super().__init__()
        torch = self.module
        self.sort = lambda a: torch.sort(a).values
        self.transpose = lambda a: a.T.contiguous()
        self.half = self.matmul
        self.conv2d = lambda x, weight: torch.nn.functional.conv2d(x, weight, padding=1)
        self.normal = lambda size: torch.randn(size, device=self.device)

    def add_at(self, indices, values, zeros):
        return self.module.zeros_like(zeros).index_add_(0, indices, values)


class CuPy(Kernels, libraries.CuPy):
    pass
