"""The process that runs glslang: its limits, and what becomes of it when it is disturbed."""

import ast
import graphlib
import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import glsl
import psutil
import pytest
from isolation import SANITIZED, WINDOWS, WINE, isolated, needs_fork, output_of
from support import raises, signal_after

import kompute_c as kc
from kompute_c._shader import glslang

OUTPUT = "layout(binding = 0) buffer V { uint v[]; };\n"
DOUBLING = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
ENDLESS = glsl.shader(f"{OUTPUT}#define A0\n{DOUBLING}", "A40")
_numbers = itertools.count()


@pytest.fixture(autouse=True)
def _no_disk_cache(monkeypatch):
    monkeypatch.setenv("KOMPUTE_C_CACHE_DIR", "")


def assert_compiles():
    name = f"unique{next(_numbers)}"
    assert name.encode() + b"\0" in kc.compile(glsl.shader(f"uint {name};", f"{name}++;"))


def worker_id():
    assert_compiles()
    return glslang._idle[-1].process.pid


@pytest.mark.parametrize("through", ["source", "defines"])
def test_macros_that_run_on_are_refused(monkeypatch, through):
    monkeypatch.setattr(glslang, "MEASURE", glslang.MEASURE._replace(seconds=0.2))
    defines = {"D0": "1", **{f"D{n + 1}": f"D{n}+D{n}" for n in range(40)}}
    source = ENDLESS if through == "source" else glsl.shader(OUTPUT, "v[0] = D40;")
    with raises(kc.CompileError, "macros", "limit of 0.2 s"):
        kc.compile(source, defines=defines)
    monkeypatch.undo()
    assert_compiles()


@pytest.mark.skipif(SANITIZED, reason="ASan's allocator does not heed a limit on address space")
@pytest.mark.skipif(WINE, reason="Wine does not enforce a job's limit on memory")
def test_nested_macros_that_fill_memory_are_refused(monkeypatch):
    monkeypatch.setattr(glslang, "MEASURE", glslang.MEASURE._replace(mebibytes=128))
    nested = "SQ(" * 22 + "v[1]" + ")" * 22
    with raises(kc.CompileError, "macros", "limit of 128 MiB"):
        kc.compile(glsl.shader(OUTPUT + "#define SQ(x) ((x) * (x))\n", f"v[0] = {nested};"))
    assert_compiles()


def test_macros_are_judged_by_what_they_expand_to():
    assert kc.compile(glsl.shader(f"{OUTPUT}#define A0\n{DOUBLING}", "A3"))
    wide = f"{OUTPUT}#define A0 {'x' * 1000}\n{DOUBLING}"
    with raises(kc.CompileError, "macros", "16 MiB"):
        kc.compile(glsl.shader(wide, "A15"))


# Time that grew with the square of these lengths would be hours.
@pytest.mark.parametrize(
    "line",
    [
        "#define X 1" + " " * 2_000_000 + "+ 1",
        " " * 2_000_000 + "#define X 2",
        " " * 1_000_000 + "/**/" * 100_000 + "\n#define X 2",
        "#define X 2" + "\\\n" * 500_000 + " ",
    ],
    ids=["spaces", "indent", "comments", "continuations"],
)
def test_a_very_long_directive_is_read(mgr, line):
    array = mgr.zeros(1, "u4")
    mgr.kernel(glsl.shader(f"{OUTPUT}{line}\n", "v[0] = X;", glsl.SINGLE))(array, over=1)
    assert array.item() == 2


def test_a_very_long_unclosed_string_is_refused():
    with raises(kc.CompileError, "string"):
        kc.compile("#version 450\n" + '"\\' * 1_000_000 + " \n")


def test_one_process_serves_every_thread():
    first = worker_id()
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(assert_compiles) for _ in range(12)]:
            future.result()
    assert [worker.process.pid for worker in glslang._idle] == [first]


def test_a_process_that_ends_before_a_request_is_an_error():
    worker = glslang._Worker()
    worker.process.kill()
    worker.process.wait()
    with raises(kc.CompileError, "ended the compiler"):
        worker.run(glslang.MEASURE, [b"", glsl.INCREMENT.encode()])
    worker.close()


def test_a_process_that_was_killed_is_replaced():
    killed = worker_id()
    process = psutil.Process(killed)
    process.kill()
    if WINDOWS:
        process.wait()
    else:
        os.waitid(os.P_PID, killed, os.WEXITED | os.WNOWAIT)
    assert worker_id() != killed


@isolated
def test_a_compile_can_be_interrupted_and_a_crash_is_an_error():
    busy, process = worker_id(), glslang._idle[-1].process
    signal_after(0.1)
    with pytest.raises(KeyboardInterrupt):
        kc.compile(ENDLESS)
    assert process.returncode != glslang._EXIT_OUT_OF_TIME
    assert not psutil.pid_exists(busy)
    doomed = worker_id()
    signal_after(0.1, lambda *_: psutil.Process(doomed).kill())
    with raises(kc.CompileError, "ended the compiler", "exit status" if WINDOWS else "Killed"):
        kc.compile(ENDLESS)
    assert_compiles()


@needs_fork
@pytest.mark.skipif(SANITIZED, reason="ASan cannot survive a fork")
@isolated(PYTHONWARNINGS="error::ResourceWarning")
def test_a_forked_child_has_a_process_of_its_own():
    parents = worker_id()
    if (child := os.fork()) == 0:
        os._exit(worker_id() == parents)
    assert os.waitpid(child, 0)[1] == 0
    assert worker_id() == parents


def test_the_process_ends_with_its_parent():
    worker = output_of("import test_compiler_process as t; print(t.worker_id())")
    assert not psutil.pid_exists(int(worker))


def test_the_program_and_its_sources_may_lie_in_any_folder(monkeypatch, tmp_path):
    folder = tmp_path / "Ünï 着色器"
    folder.mkdir()
    (folder / "mäin.comp").write_text(glsl.shader('#include "头.glsl"', "found++;"), "utf-8")
    (folder / "头.glsl").write_text("uint found;")
    monkeypatch.setattr(glslang, "_idle", [])
    # A copy would not find the libraries of a wheel for Linux, which lie beside the package.
    program = folder / glslang._PROGRAM.name
    (shutil.copy if WINDOWS else os.symlink)(glslang._PROGRAM, program)
    monkeypatch.setattr(glslang, "_PROGRAM", program)
    assert b"found\0" in kc.compile(folder / "mäin.comp")
    glslang._close_idle()


def test_a_missing_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(glslang, "_idle", [])
    monkeypatch.setattr(glslang, "_PROGRAM", tmp_path / "absent")
    with raises(kc.Error, "shader compiler", "absent"):
        assert_compiles()


def test_the_loading_modules_import_one_way():
    files = {path.stem: path for path in Path(glslang.__file__).parent.glob("*.py")}
    imports = {
        stem: {
            node.module or (name.name if name.name in files else "__init__")
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level == 1
            for name in node.names
        }
        for stem, path in files.items()
    }
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("glslang") < order.index("compiler") < order.index("__init__")
