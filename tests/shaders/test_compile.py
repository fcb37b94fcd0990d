"""Compiling GLSL: defines, includes, files as people save them, and error messages."""

import codecs

import glsl
import numpy as np
import pytest
from support import BAD_ARGUMENT, dispatch, distinct, raises, same

import kompute_c as kc

STORE_VALUE = "layout(binding = 0) buffer V { uint v[]; };\nvoid main() { v[0] = VALUE; }\n"
HEADER = "#version 450\nlayout(local_size_x = 1) in;\n"
CLEAN = f"{HEADER}#define VALUE 42\n{STORE_VALUE}"
SAVED = {
    "utf-8 with a mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "utf-16 le": codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
    "utf-16 be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "latin-1 comment": f"// größe, café\n{CLEAN}/* ±1 */".encode("latin-1"),
    "other scripts": f"// 着色器 шейдер 🙂\n{CLEAN}// تظليل\n".encode(),
    "shift-jis comment": f"{CLEAN}// シェーダー\n".encode("shift-jis"),
    "blank lines first": f"\n\n\n{CLEAN}".encode(),
    "comments first": f"/* a\n #version 100 */ // b\n{CLEAN}".encode(),
    "indented": "".join(f"\t  {line}\n" for line in CLEAN.splitlines()).encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "ends in a comment": f"{CLEAN}// end".encode(),
}


def stored_by(mgr, shader):
    tensor = mgr.tensor_t(distinct(1))
    dispatch(mgr, [tensor], shader)
    return tensor.data()[0]


def including(*names):
    return HEADER + "".join(f"#include {name}\n" for name in names) + STORE_VALUE


def test_compile_gives_spirv_bytes():
    spirv = kc.compile(CLEAN)
    assert type(spirv) is bytes
    assert np.frombuffer(spirv, np.uint32)[0] == 0x07230203


@pytest.mark.parametrize("value", [42, "6 * 7", np.int64(42)], ids=repr)
def test_defines(mgr, value):
    assert stored_by(mgr, kc.compile(HEADER + STORE_VALUE, defines={"VALUE": value})) == 42


def test_kernels_with_other_defines_are_other_kernels(mgr):
    array = mgr.array(distinct(1))
    for value in (42, 43):
        mgr.kernel(HEADER + STORE_VALUE, defines={"VALUE": value})(array, over=1)
        same(array, [value])


@pytest.mark.parametrize("defines", [{"two words": 1}, {"": 1}, {3: 1}, {"VALUE": "1\nx"}], ids=str)
def test_malformed_defines_are_refused(defines):
    with raises(BAD_ARGUMENT, "define"):
        kc.compile(CLEAN, defines=defines)


@pytest.mark.parametrize("saved", SAVED)
def test_files_as_people_save_them(mgr, tmp_path, saved):
    path = tmp_path / "mes données" / "un shader é.comp"
    path.parent.mkdir()
    path.write_bytes(SAVED[saved])
    assert stored_by(mgr, path) == 42


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_includes_as_people_save_them(mgr, tmp_path, encoding):
    (tmp_path / "é é.glsl").write_bytes("// café\r\n#define VALUE 42".encode(encoding))
    assert stored_by(mgr, kc.compile(including('"é é.glsl"'), include_dirs=[tmp_path])) == 42


def test_a_str_may_start_with_a_byte_order_mark(mgr):
    assert stored_by(mgr, "\ufeff" + CLEAN) == 42


def test_spirv_from_a_file_or_any_bytes_like(mgr, tmp_path):
    spirv = kc.compile(CLEAN)
    (tmp_path / "shader.bin").write_bytes(spirv)
    for form in (tmp_path / "shader.bin", memoryview(b"x" + spirv)[1:], bytearray(spirv)):
        assert stored_by(mgr, form) == 42


def test_an_edited_file_is_read_again(mgr, tmp_path):
    path = tmp_path / "edited.comp"
    for value in (42, 43):
        path.write_text(CLEAN.replace("42", str(value)))
        assert stored_by(mgr, path) == value


def test_a_missing_file_is_named(mgr, tmp_path):
    with raises((OSError, ValueError), "absent.comp"):
        mgr.kernel(tmp_path / "absent.comp")


def test_includes_are_found_beside_the_file_that_names_them(mgr, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "outer.glsl").write_text('#include "inner.glsl"\n')
    (tmp_path / "lib" / "inner.glsl").write_text("#define VALUE 42\n")
    (tmp_path / "inner.glsl").write_text("#define VALUE 1\n")
    (tmp_path / "main.comp").write_text(including('"lib/outer.glsl"'))
    assert stored_by(mgr, tmp_path / "main.comp") == 42


def test_include_dirs_are_searched_in_order(mgr, tmp_path):
    for name, value in (("first", 42), ("second", 1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "value.glsl").write_text(f"#define VALUE {value}\n")
    directories = [tmp_path, str(tmp_path / "first"), tmp_path / "second"]
    assert stored_by(mgr, kc.compile(including("<value.glsl>"), include_dirs=directories)) == 42


@pytest.mark.parametrize("guard", ["#pragma once\n{}\n", "#ifndef G\n#define G\n{}\n#endif\n"])
def test_guarded_files_may_be_included_twice_and_by_themselves(mgr, tmp_path, guard):
    (tmp_path / "g.glsl").write_text(guard.format('#include "g.glsl"\nconst uint VALUE = 42;'))
    source = including('"g.glsl"', '"g.glsl"')
    assert stored_by(mgr, kc.compile(source, include_dirs=[tmp_path])) == 42


@pytest.mark.parametrize(
    "inactive", ['// #include "no"', '/*\n#include "no"\n*/', '#if 0\n#include "no"\n#endif']
)
def test_inactive_includes_are_not_needed(mgr, inactive):
    assert stored_by(mgr, f"{CLEAN}{inactive}\n") == 42


def test_the_include_extension_may_be_declared(mgr, tmp_path):
    (tmp_path / "value.glsl").write_text("#define VALUE 42\n")
    declared = "#extension GL_GOOGLE_include_directive : require\n#include"
    source = including('"value.glsl"').replace("#include", declared)
    assert stored_by(mgr, kc.compile(source, include_dirs=[tmp_path])) == 42


def test_a_missing_include_is_named():
    with raises(kc.CompileError, "absent.glsl"):
        kc.compile(including('"absent.glsl"'))


@pytest.mark.parametrize("before", ["", "\n\n// comment\n"])
def test_an_error_shows_file_line_number_and_source_line(before):
    line = before.count("\n") + 4
    with raises(kc.CompileError, rf"blur\.comp\D+{line}\b", "VALUE") as caught:
        kc.compile(before + HEADER + STORE_VALUE, name="blur.comp", defines={"A": 1, "B": 2})
    assert "void main() { v[0] = VALUE; }" in str(caught.value)


def test_errors_in_and_after_an_include_point_at_their_own_file(mgr, tmp_path):
    (tmp_path / "main.comp").write_text(including('"part.glsl"'))
    (tmp_path / "part.glsl").write_text("\n" * 6 + "float broken = missing;\n")
    with raises(kc.CompileError, r"part\.glsl\D+7\b", "missing") as caught:
        mgr.kernel(tmp_path / "main.comp")
    assert "float broken = missing;" in str(caught.value)
    (tmp_path / "part.glsl").write_text("\n" * 20)
    with raises(kc.CompileError, r"main\.comp\D+5\b", "VALUE"):
        mgr.kernel(tmp_path / "main.comp")


@pytest.mark.parametrize(
    "source", ["", "   ", HEADER, "blur.comp", glsl.INCREMENT[:-3], CLEAN + "\0 junk"], ids=repr
)
def test_text_that_is_no_shader(source):
    with raises((kc.CompileError, ValueError)):
        kc.compile(source)
