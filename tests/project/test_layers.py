"""Imports and includes run one way: a row uses only those above it, and no files form a circle."""

import ast
import graphlib
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# A file is in the row of the longest prefix that it has.
PACKAGE_ROWS = [
    ["_core", "_enums", "_errors", "_futures", "_host", "_publish", "_settings", "lang"],
    ["_shader/"],
    ["_array", "_exchange", "_kernel", "_manager", "_multiprocessing"],
    ["_codegen/"],
    ["_planners/"],
    ["numpy/"],
    ["_jit/"],
    ["_check/", "_notebook/", "_profile", "dask", "special"],
    ["__init__"],
    ["__main__", "_pytest_plugin/"],
]
C_ROWS = [
    *[[f"core/{folder}/"] for folder in ("base", "vulkan", "shader", "memory", "submit")],
    ["array/"],
    ["compiler/", "python/"],
]


def run_time_nodes(node):
    """All of them, inside functions too, but for what only a type checker sees."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    is_for_types = is_for_types and not isinstance(node.test, ast.UnaryOp)
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from run_time_nodes(child)


def imports(package):
    """For each file of the package, the files that it imports."""
    files = {}
    for path in [*package.rglob("*.py"), package / "_core.pyi"]:
        parts = ("kompute_c", *path.relative_to(package).with_suffix("").parts)
        files[".".join(parts).removesuffix(".__init__")] = path.relative_to(package)
    graph = {}
    for file in files.values():
        names, folder = set(), ("kompute_c", *file.parts[:-1])
        source = (package / file).read_text() if file.suffix == ".py" else ""
        for node in run_time_nodes(ast.parse(source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = folder[: len(folder) + 1 - node.level] if node.level else ()
                base = ".".join(filter(None, [*start, node.module]))
                members = [f"{base}.{alias.name}" for alias in node.names]
                names.update(member if member in files else base for member in members)
        graph[file.as_posix()] = {files[name].as_posix() for name in names if name in files}
    return graph


def includes(csrc):
    """For each file of csrc, the files of csrc that it includes, and Python.h."""
    graph = {}
    for path in [*csrc.rglob("*.[ch]"), *csrc.rglob("*.cpp")]:
        names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
        found = [folder / name for name in names for folder in (csrc, path.parent)]
        used = {one.resolve().relative_to(csrc.resolve()) for one in found if one.is_file()}
        graph[path.relative_to(csrc).as_posix()] = {one.as_posix() for one in used} | {
            f"python/{name}" for name in names if name == "Python.h" or name.startswith("numpy/")
        }
    return graph


def row_of(file, rows):
    fits = [
        (len(start), i) for i, row in enumerate(rows) for start in row if file.startswith(start)
    ]
    assert fits, f"{file} has no row yet"
    return max(fits)[1]


def faults(graph, rows):
    places = {file: row_of(file, rows) for file in set(graph).union(*graph.values())}
    found = [
        f"{file} uses {used}"
        for file in sorted(graph)
        for used in sorted(graph[file])
        if places[used] > places[file]
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append(f"a circle of {', '.join(sorted(set(error.args[1])))}")
    return found


def test_imports_run_one_way():
    assert faults(imports(ROOT / "kompute_c"), PACKAGE_ROWS) == []


def test_includes_run_one_way():
    assert faults(includes(ROOT / "csrc"), C_ROWS) == []


def planted(tmp_path, folder, file, text):
    copy = tmp_path / folder
    shutil.copytree(ROOT / folder, copy, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    with (copy / file).open("a") as source:
        source.write(f"\n{text}\n")
    return copy


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("_planners/device.py", "def late():\n    from . import kernels", "a circle of _planners/"),
        ("_codegen/dtypes.py", "import kompute_c._codegen.values", "a circle of _codegen/"),
        ("_errors.py", "if not TYPE_CHECKING:\n    from .dask import x", "_errors.py uses dask.py"),
        ("_planners/loops.py", "from ..numpy import add", "_planners/loops.py uses numpy/"),
    ],
)
def test_a_planted_import_is_found(tmp_path, file, text, fault):
    found = faults(imports(planted(tmp_path, "kompute_c", file, text)), PACKAGE_ROWS)
    assert any(one.startswith(fault) for one in found), found


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("array/layout.h", '#include "walk.h"', "a circle of array/layout.h, array/walk.h"),
        ("array/walk.c", "#include <Python.h>", "array/walk.c uses python/Python.h"),
        ("core/base/os.c", '#include "core/memory/memory.h"', "core/base/os.c uses core/memory/"),
    ],
)
def test_a_planted_include_is_found(tmp_path, file, text, fault):
    found = faults(includes(planted(tmp_path, "csrc", file, text)), C_ROWS)
    assert any(one.startswith(fault) for one in found), found
