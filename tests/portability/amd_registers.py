"""Compiles the library's kernels with RADV, for a GPU that is not there, and fails on spills.

.ci/drivers runs it once for each RADV_FORCE_FAMILY, behind the shim. `-v` lists every kernel.
"""

import contextlib
import sys
from unittest import mock

import numpy as np
from shim import AMD, posing

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import _core
from kompute_c._check.table import FAMILIES
from kompute_c._planners.product import convolution, matmul, tiles


@contextlib.contextmanager
def as_far_as_it_goes():
    """Nothing is executed, so a flag that is read back may tell of an error."""
    try:
        with contextlib.suppress(IndexError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            yield
    except TypeError as error:
        # Polaris has none.
        if "shaderFloat16" not in str(error):
            raise


def run_the_table(mgr):
    rng = np.random.default_rng(0)
    for case in [case for name, cases in FAMILIES.items() if name != "shaders" for case in cases]:
        with as_far_as_it_goes():
            results = case.call(*[mgr.array(make(rng)) for make in case.inputs])
            mgr.synchronize()
            del results
        # Fresh memory holds zeros, so no count that is read back is absurd.
        mgr._purge()


def run_each_tile(mgr, dtype):
    """Large calls choose among these by their shapes."""
    matrix, images = mgr.empty((64, 64), dtype), mgr.empty((1, 8, 16, 16), dtype)
    for module, call, shallow in [
        (matmul, lambda: matrix @ matrix, dtype.itemsize == 8),
        (convolution, lambda: kc.conv2d(images, mgr.empty((8, 8, 3, 3), dtype)), True),
    ]:
        for tile in tiles.register_tiles(mgr, dtype, shallow):
            mgr._forget()
            with (
                mock.patch.object(module, "register_tiles", return_value=[tile]),
                as_far_as_it_goes(),
            ):
                call()
    mgr._forget()


def run_large_calls(mgr, dtype):
    square = mgr.empty((2048, 2048), dtype)
    for call in np.sort, np.argsort, np.cumsum, np.exp, np.sum:
        call(square.ravel()).numpy()
    points = square.astype(np.promote_types(dtype, "c8")).ravel()
    for length in 250, 256, 600, 1024, 4096, points.size:
        knp.fft.fft(points[points.size % length :].reshape(-1, length))
    for call in np.linalg.inv, np.linalg.cholesky:
        with as_far_as_it_goes():
            call(square)
    mgr.synchronize()


def main():
    kernels, build = [], _core.library_kernel
    # A card would need its copies executed, even to read an input back. Its kernels are the same.
    with posing(dry=1, statistics=1, kind="integrated") as (mgr, log):
        properties = mgr.get_device_properties()
        assert properties["vendor_id"] == AMD, properties["device_name"]

        def build_and_note(manager, shader, label, *options):
            kernel = build(manager, shader, label, *options)
            if statistics := {" ".join(name): value for value, *name in log.take("statistic")}:
                kernels.append((f"{label.decode()} ({stage})", statistics))
            return kernel

        with mock.patch.object(_core, "library_kernel", build_and_note):
            stage = "check"
            run_the_table(mgr)
            for dtype in map(np.dtype, ("f2", "f4", "f8")):
                stage = dtype.name
                run_each_tile(mgr, dtype)
                if dtype.itemsize > 2:
                    run_large_calls(mgr, dtype)
    spilling = 0
    for name, statistics in kernels:
        spilled, scratch = statistics["Spilled VGPRs"], statistics["Scratch size"]
        spilling += bool(spilled or scratch)
        if spilled or scratch or "-v" in sys.argv:
            print(
                f"{name}: {statistics['VGPRs']} registers, {spilled} spilled, {scratch} B scratch"
            )
    print(f"{properties['device_name']}: {len(kernels)} kernels, of which {spilling} spill")
    return int(spilling > 0 or not kernels)


if __name__ == "__main__":
    sys.exit(main())
