"""Checks that an installed kompute_c is whole: its shaders, stubs and pytest plugin are there."""

import sys
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import kompute_c as kc
import kompute_c.numpy as knp

package = Path(kc.__file__).parent
assert package.is_relative_to(sys.prefix), f"expected the installed package, got {package}"
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert find_spec(entry_points(group="pytest11")["kompute_c"].module)

host = np.random.default_rng(0).random((33, 47), np.float32)
array = knp.asarray(host)
result = knp.sort((array @ array.T + 1).sum(axis=0))
np.testing.assert_allclose(result.numpy(), np.sort((host @ host.T + 1).sum(axis=0)), rtol=1e-5)
print(f"kompute_c {kc.__version__} works with numpy {np.__version__}")
