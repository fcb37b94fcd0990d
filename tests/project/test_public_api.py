"""Compares the public names and signatures with tests/public_api.txt.

After a deliberate change, run this file as a script to write the snapshot anew.
"""

import ast
import enum
import importlib
import inspect
import types
from pathlib import Path

import numpy as np
import pytest

import kompute_c as kc

SNAPSHOT = Path(__file__).parents[1] / "public_api.txt"
SLOT_TYPES = (types.MethodDescriptorType, types.WrapperDescriptorType)
LITERAL_TYPES = (types.NoneType, bool, int, float, str, bytes, tuple)
PRIVATE_BASES = ("JitBase", "KernelBase", "ManagerBase")
MODULES = [
    "kompute_c",
    "kompute_c.numpy",
    "kompute_c.numpy.cuda",
    "kompute_c.numpy.fft",
    "kompute_c.numpy.linalg",
    "kompute_c.numpy.random",
    "kompute_c.numpy.lib.stride_tricks",
    "kompute_c.lang",
    "kompute_c.special",
    "kompute_c.dask",
]


def stub_signatures():
    """The extension's signatures by qualified name. stubtest holds its stub to the module."""
    stub = ast.parse(Path(kc.__file__).with_name("_core.pyi").read_text())
    scopes = {"": stub}
    scopes |= {f"{node.name}.": node for node in stub.body if isinstance(node, ast.ClassDef)}
    signatures = {}
    for prefix, scope in scopes.items():
        for node in scope.body:
            if isinstance(node, ast.FunctionDef):
                for argument in ast.walk(node.args):
                    if isinstance(argument, ast.arg):
                        argument.annotation = None
                signatures[prefix + node.name] = f"({ast.unparse(node.args)})"
    return signatures


STUB_SIGNATURES = stub_signatures()


class Shown(str):
    __repr__ = str.__str__


def signature(function):
    """Names, kinds and defaults, in a form that no version of Python or numpy changes."""
    if not callable(function):
        return ""
    if inspect.isbuiltin(function) or isinstance(function, SLOT_TYPES):
        return STUB_SIGNATURES.get(function.__qualname__, "")
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is not parameter.empty and type(default) not in LITERAL_TYPES:
            default = Shown(getattr(default, "__name__", "..."))
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))


def is_ours(thing):
    return thing.__module__.startswith("kompute_c")


def describe_class(path, kind):
    if issubclass(kind, enum.Enum):
        return [f"{path}.{name} = {member.value}" for name, member in kind.__members__.items()]
    bases = [base.__name__ for base in kind.__mro__[1:-1] if base.__name__ not in PRIVATE_BASES]
    lines = [f"{path}: class({', '.join(bases)})"]
    members = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        members |= vars(base)
        if constructor := STUB_SIGNATURES.get(f"{base.__name__}.__new__"):
            lines.append(f"{path}.__new__{constructor}")
    for name, member in members.items():
        in_stub = getattr(member, "__qualname__", None) in STUB_SIGNATURES
        # Which other special methods a type has depends on the version of Python.
        special = name.endswith("__") and (
            in_stub or (inspect.isfunction(member) and is_ours(member))
        )
        if not name.startswith("_") or (
            special and name not in ("__new__", "__buffer__", "__replace__")
        ):
            lines.append(f"{path}.{name}{signature(member)}")
    return lines


def describe_module(name):
    module = importlib.import_module(name)
    lines = []
    # pytest rewrites a package that has a plugin, and adds globals such as @py_builtins.
    for member in filter(str.isidentifier, module.__all__):
        path, value = f"{name}:{member}", getattr(module, member)
        if value is vars(np).get(member):
            lines.append(path)
        elif not inspect.isclass(value):
            lines.append(path + signature(value))
        elif not is_ours(value):
            lines.append(path)
        elif value.__name__ != member:
            lines.append(f"{path} = {value.__name__}")
        else:
            lines += describe_class(path, value)
    return sorted(set(lines))


@pytest.mark.parametrize("module", MODULES)
def test_public_api_is_the_snapshot(module):
    if module == "kompute_c.dask":
        pytest.importorskip("distributed")
    recorded = {line for line in SNAPSHOT.read_text().splitlines() if line.startswith(f"{module}:")}
    current = set(describe_module(module))
    assert sorted(recorded - current) == [], "these were removed or changed"
    assert sorted(current - recorded) == [], "these are missing from the snapshot"


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for name in MODULES for line in describe_module(name)))
