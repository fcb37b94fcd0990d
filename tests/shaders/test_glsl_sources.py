"""GLSL that glslang's command line compiles, and dtypes as defines."""

import glsl
import numpy as np
import pytest
from support import BAD_ARGUMENT, raises, same

import kompute_c as kc

OUTPUT = "layout(binding = 0) buffer V { uint v[]; };\n"
PRINTF = "#version 450\n#extension GL_EXT_debug_printf : enable\n"
GENERIC = glsl.shader("layout(binding = 0) buffer V { T v[]; };", "v[i] += T(1);", glsl.SINGLE)


def value_of(mgr, lines, **options):
    """What the macro or constant VALUE is after these lines."""
    array = mgr.zeros(1, np.uint32)
    source = f"#version 450\n{lines}\n{OUTPUT}void main() {{ v[0] = VALUE; }}"
    mgr.kernel(source, **options)(array, over=1)
    return array.item()


@pytest.mark.parametrize(
    ("literal", "text"),
    [
        (r"x = %d\n", "x = %d\n"),
        (r"say \"%d\"", 'say "%d"'),
        (r"C:\\new\t%d", "C:\\new\t%d"),
        ("// %d /* not a comment", "// %d /* not a comment"),
        ("(" * 300 + "%d", "(" * 300 + "%d"),
    ],
    ids=["newline", "quote", "backslash", "comment", "brackets"],
)
def test_a_string_reaches_the_module_as_written(literal, text):
    spirv = kc.compile(PRINTF + f'void main() {{ debugPrintfEXT("{literal}", 1); }}')
    assert text.encode() + b"\0" in spirv


@pytest.mark.parametrize(
    "lines",
    [
        "#define VALUE 40 /* a\n b */ + 1 /* c\n d */ + 1",
        "/* a */ #define VALUE /*\n*/ 42",
        "#extension /*\n*/ GL_EXT_control_flow_attributes : enable\n#define VALUE 42",
        "#define VALUE 42 // a \\\n #undef VALUE",
        "/* a *\\\n/\n#define VALUE 42",
        "#ifdef GL_GOOGLE_include_directive\n#define VALUE 42\n#endif",
        "#define use_include_directive 42\n#define VALUE use_include_directive",
        '#extension GL_GOOGLE_include_directive : enable\n#line 42 "a.txt"\nuint VALUE = __LINE__;',
        "/*\n\n*/\n#line 40\n/*\n*/\nuint VALUE = __LINE__;",
        "#define VALUE (VULKAN - 58)",
        "uint a[gl_MaxComputeWorkGroupCount.x + 1];\n#define VALUE (a.length() - 65494)",
        "uint a[gl_MaxComputeWorkGroupSize.z + 1];\n#define VALUE (a.length() - 23)",
    ],
)
def test_comments_directives_and_built_in_limits(mgr, lines):
    assert value_of(mgr, lines) == 42


def test_a_group_may_be_larger_than_glslang_allows():
    assert kc.reflect(glsl.shader("", "", "local_size_z = 128")).local_size == (1, 1, 128)


def test_what_cannot_be_bound_still_compiles():
    source = glsl.shader("layout(binding = 0) buffer V { uint x; } many[2];", "many[1].x++;")
    assert b"many\0" in kc.compile(source)


def test_a_file_may_include_itself_as_a_template(mgr, tmp_path):
    (tmp_path / "twice.glsl").write_text(
        "#ifndef T\n#define T uint\n#include <twice.glsl>\n"
        "#undef T\n#define T float\n#include <twice.glsl>\n"
        "#else\nT twice(T x) { return x + x; }\n#endif\n"
    )
    lines = '#include "twice.glsl"\n#define VALUE (twice(20u) + uint(twice(1.25)))'
    assert value_of(mgr, lines, include_dirs=[tmp_path]) == 42


def test_an_include_is_also_found_beside_the_files_that_led_to_it(mgr, tmp_path):
    (tmp_path / "app" / "lib").mkdir(parents=True)
    (tmp_path / "app" / "main.glsl").write_text('# /*\n*/ include \\\n "lib/part.glsl" // why\n')
    (tmp_path / "app" / "lib" / "part.glsl").write_text('#include "settings.glsl"')
    (tmp_path / "app" / "settings.glsl").write_text("#define VALUE 42")
    assert value_of(mgr, '#include "app/main.glsl"', include_dirs=[tmp_path]) == 42


def test_an_error_in_a_file_with_pragma_once_has_its_own_line(tmp_path):
    (tmp_path / "once.glsl").write_text("#pragma once\n/*\n*/\nfloat x = missing;\n")
    with raises(kc.CompileError, r"once\.glsl:4:", "missing"):
        kc.compile('#version 450\n#include "once.glsl"\n', include_dirs=[tmp_path])


@pytest.mark.parametrize(
    "dtype", [np.float32, np.dtype("u4"), np.int8, np.uint16, np.int64, np.float16, np.float64]
)
def test_a_dtype_defines_its_glsl_type(mgr, dtype):
    array = mgr.array(np.array([3, 5], dtype))
    mgr.kernel(GENERIC, defines={"T": dtype})(array, over=2)
    same(array, [4, 6])


def test_bool_defines_the_type_that_stores_it(mgr):
    array = mgr.zeros(2, bool)
    mgr.kernel(GENERIC, defines={"T": array.dtype})(array, over=1)
    same(array, [True, False])


@pytest.mark.parametrize(
    "dtype", [np.complex64, np.dtype(">f4"), np.dtype("f4,f4"), float], ids=str
)
def test_a_dtype_with_no_glsl_type_is_refused(dtype):
    with raises(BAD_ARGUMENT, "define T"):
        kc.compile(GENERIC, defines={"T": dtype})


@pytest.mark.parametrize(
    ("directive", "place"), [("#line 100", "<shader>:101:"), ("#line 5 7", "<shader>:6:")]
)
def test_an_error_obeys_a_line_directive(directive, place):
    with pytest.raises(kc.CompileError, match=rf"^{place} 'nope'.*\n +nope;$"):
        kc.compile(f"#version 450\n\n\n{directive}\nvoid main() {{\nnope;\n}}")
