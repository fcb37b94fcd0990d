"""Push constants of every GLSL type, packed by reflection and checked for range."""

import glsl
import numpy as np
import pytest
from support import BAD_ARGUMENT, distinct, raises, require_features, same

MATRIX = np.arange(1, 7).reshape(3, 2)


def echo(mgr, block, expressions, structs="", extensions=()):
    """A function that passes constants to a shader and returns the expressions' values there."""
    kernel = mgr.kernel(
        glsl.shader(
            f"""{structs} layout(binding = 0) buffer O {{ double o[]; }};
            layout(push_constant) uniform P {{ {block} }};""",
            " ".join(f"o[{n}] = double({each});" for n, each in enumerate(expressions)),
            glsl.SINGLE,
            extensions,
        )
    )

    def call(**constants):
        output = mgr.zeros(len(expressions))
        kernel(output, over=1, **constants)
        return output.numpy().tolist()

    return call


@pytest.fixture
def scalars(mgr):
    call = echo(mgr, "float f; int n; uint u; bool b; double d;", "fnubd")
    return lambda **changes: call(**{"f": 0, "n": 0, "u": 0, "b": False, "d": 0, **changes})


@pytest.fixture
def composites(mgr):
    of_lights = ["lights[0].at.y", "lights[1].at.x", "lights[1].power"]
    call = echo(
        mgr,
        "float pad; vec3 v; ivec2 w; float list[3]; Light lights[2];",
        ["v.x", "v.z", "w.y", "list[0]", "list[2]", *of_lights],
        "struct Light { vec2 at; int power; };",
    )
    good = {
        "v": (1, 2, 3),
        "w": (4, 5),
        "list": (6, 7, 8),
        "lights": [((9, 10), 11), ((12, 13), 14)],
    }
    return lambda **changes: call(pad=0, **{**good, **changes})


def test_scalars_at_their_extremes(scalars):
    extremes = {"f": -1.5, "n": -(2**31), "u": 2**32 - 1, "b": True, "d": 1 + 2**-50}
    assert scalars(**extremes) == list(extremes.values())
    assert scalars(f=np.inf, n=2**31 - 1)[:2] == [np.inf, 2**31 - 1]
    assert np.isnan(scalars(f=np.nan)[0])


def test_numpy_scalars_are_converted_by_value(scalars):
    given = {
        "f": np.int8(3),
        "n": np.int64(-4),
        "u": np.array(5),
        "b": np.True_,
        "d": np.float32(6),
    }
    assert scalars(**given) == [3, -4, 5, 1, 6]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n", 2**31),
        ("n", -(2**31) - 1),
        ("n", 0.5),
        ("n", np.float32(0.5)),
        ("n", np.nan),
        ("u", -1),
        ("u", 2**32),
        ("u", 2**64),
        ("f", 1e39),
        ("f", "1"),
        ("f", None),
        ("f", 1j),
        ("f", (1, 2)),
        ("d", 10**400),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_value_that_does_not_fit_names_its_constant(scalars, name, value):
    with raises(BAD_ARGUMENT, rf"\b{name}\b"):
        scalars(**{name: value})


def test_sized_scalars(mgr):
    require_features(mgr, "storagePushConstant8", "storagePushConstant16", "shaderInt64")
    call = echo(
        mgr,
        "int8_t a; uint16_t b; float16_t h; int64_t c; uint64_t d;",
        ["int(a)", "uint(b)", "float(h)", "int(c >> 32)", "uint(d >> 32)", "uint(d)"],
        extensions=glsl.SIZED_TYPES,
    )
    good = {"a": -128, "b": 65_535, "h": 0.333251953125, "c": -(2**63), "d": 2**64 - 2}
    assert call(**good) == [-128, 65_535, 0.333251953125, -(2**31), 2**32 - 1, 2**32 - 2]
    for name, value in {"a": 128, "b": 65_536, "h": 1e5, "c": 2**63, "d": -1}.items():
        with raises(ValueError, rf"\b{name}\b"):
            call(**{**good, name: value})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"v": np.array([3.0, 2, 1])[::-1], "w": [4, 5], "list": range(6, 9)},
        {"lights": [{"power": 11, "at": (9, 10)}, {"at": np.array([12, 13]), "power": 14}]},
    ],
    ids=["tuples", "other sequences", "dicts"],
)
def test_vectors_arrays_and_structs(composites, changes):
    assert composites(**changes) == [1, 3, 5, 6, 8, 10, 12, 14]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("v", (1, 2)),
        ("v", (1, 2, 3, 4)),
        ("v", 1.0),
        ("v", "abc"),
        ("w", (1, 0.5)),
        ("w", np.array([1, 2**31])),
        ("list", ()),
        ("lights", [((1, 2), 3)]),
        ("lights", [{"at": (1, 2)}] * 2),
        ("lights", [{"at": (1, 2), "power": 3, "colour": 4}] * 2),
    ],
    ids=repr,
)
def test_a_composite_of_the_wrong_shape_names_its_constant(composites, name, value):
    with raises(BAD_ARGUMENT, rf"\b{name}\b"):
        composites(**{name: value})


@pytest.mark.parametrize("order", ["column_major", "row_major"])
def test_matrices_take_numpys_rows_and_columns(mgr, order):
    call = echo(mgr, f"layout({order}) mat2x3 m; vec2 v;", [f"(m * v)[{n}]" for n in range(3)])
    for matrix in (MATRIX, np.asfortranarray(MATRIX), MATRIX.tolist()):
        same(call(m=matrix, v=(10, 1)), MATRIX @ [10, 1])
    with raises(ValueError, r"\bm\b"):
        call(m=MATRIX.T, v=(10, 1))


def test_explicit_offsets(mgr):
    call = echo(mgr, "layout(offset = 16) float f; layout(offset = 124) int n;", "fn")
    assert call(f=1.5, n=-2) == [1.5, -2]


def test_a_buffer_reference_takes_an_array_or_a_tensor(mgr):
    kernel = mgr.kernel(
        glsl.shader(
            """layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint w[]; };
            layout(push_constant) uniform P { Words source; Words target; };""",
            "target.w[i] = source.w[i] * 2u;",
            "local_size_x = 4",
            ["GL_EXT_buffer_reference"],
        )
    )
    array, tensor = mgr.array(distinct(8)), mgr.tensor_t(distinct(4))
    kernel(source=array[1:5], target=tensor, over=4)
    kernel(source=tensor, target=array[4:], over=4)
    same(array, [1, 2, 3, 4, 8, 12, 16, 20])
    with raises(TypeError, "source"):
        kernel(source=distinct(4), target=array, over=4)
    with raises(TypeError, "source", "uint32", "float32"):
        kernel(source=array.view(np.float32), target=tensor, over=4)
