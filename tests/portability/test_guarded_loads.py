"""A load that a test rules out reads nothing, even where the driver would read it anyway."""

from types import SimpleNamespace

import numpy as np
import pytest
from isolation import isolated
from lowered_shaders import compiled
from spirv_modules import parse
from support import identical

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c import lang as kl
from kompute_c._planners import kernels
from kompute_c._planners.device import masks_loads
from kompute_c._shader.lowering import FEATURES, lowered
from kompute_c._shader.lowering.grammar import Op


@pytest.mark.parametrize(
    ("driver", "masks"),
    [
        ("llvmpipe Mesa 22.3.6 (LLVM 15.0.6)", True),
        ("llvmpipe Mesa 25.0.7-2 (LLVM 19.1.7)", True),
        ("llvmpipe Mesa 25.1.0-devel (git-0123456789)", False),
        ("llvmpipe Mesa 26.2.3 (LLVM 23.1.1)", False),
        ("radv Mesa 26.2.3", True),
        ("NVIDIA 580.178.04", True),
    ],
)
def test_only_a_recent_lavapipe_is_distrusted(driver, masks):
    assert masks_loads(SimpleNamespace(_properties={"driver": driver})) == masks


@pytest.mark.parametrize(
    ("body", "varied"),
    [
        ("x[i] = P.words.at[0] + P.words.at[1];", 2),
        ("x[i] = atomicLoad(P.words.at[0], gl_ScopeDevice, 0, 0);", 1),
        ("P.words.at[0] = x[i];", 0),
    ],
)
def test_each_address_that_is_loaded_from_is_varied(body, varied):
    head = "#extension GL_KHR_memory_scope_semantics : require\n"
    head += "#define T uint\n#define ALIGN 4\nREFERENCE Word { uint at[]; };"
    shader = compiled(body, head + "layout(push_constant) uniform Pushed { Word words; } P;")
    assert lowered(shader, FEATURES) is shader
    _, code = parse(lowered(shader, FEATURES, masks_loads=False).spirv)
    assert [op[0] for op in code].count(Op.BitwiseAnd) == varied


@pytest.mark.parametrize("rewrites_on_any_driver", [False, True])
@isolated
def test_null_pointers_and_far_indices_are_not_followed(mgr, rewrites_on_any_driver):
    if rewrites_on_any_driver:
        kernels.masks_loads = lambda _: False

    # Indices from the host are checked there, so these kernels get no flag to read.
    for ufunc, expected in [(knp.add, [23, 1, 14]), (knp.multiply, [300, 1, 40])]:
        table = mgr.array(np.int32([3, 1, 4]))
        ufunc.at(table, [0, 0, 2], 10)
        assert table.tolist() == expected

    @kc.jit(group=1)
    def pick(out, a, places):
        i = kl.index()
        out[i] = a[0].pair[places[i]]

    out = mgr.empty(4, np.int32)
    records = mgr.array(np.array([((5, 6),)], [("pair", "i4", 2)]))
    pick(out, records, mgr.array(np.int32([1, 2**28, -(2**28), 0])))
    identical(out.numpy(), np.int32([6, 0, 0, 5]))
