"""Reads the fixtures, which record what release 0.1.0 offered and made."""

import importlib
import inspect
import pickle
from functools import reduce
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).with_name("fixtures")


def _read_api():
    for line in (FIXTURES / "public_api.txt").read_text().splitlines():
        module, _, rest = line.partition(":")
        end = next((i for i, letter in enumerate(rest) if letter in "(: "), len(rest))
        yield f"{module}:{rest[:end]}", rest[end:]


# From "module:name" to what follows it: a signature, a class's bases, a value or nothing.
API = dict(_read_api())


def resolve(path):
    """What a path of API names today."""
    module, _, name = path.partition(":")
    return reduce(getattr, name.split("."), importlib.import_module(module))


def callables(prefix):
    """The names of the functions or methods directly under a prefix such as "kompute_c:Array."."""
    names = {path.removeprefix(prefix): API[path] for path in API if path.startswith(prefix)}
    return [name for name, rest in names.items() if rest.startswith("(") and "." not in name]


def signature(path):
    """The signature as released. Today's is not consulted, since a C callable may have none."""
    text = API[path].removeprefix("(").removesuffix(")")
    return inspect.signature(eval(f"lambda {text}: None", vars(np).copy()))


def pickles():
    """The pickles' bytes, by name and then by protocol."""
    return pickle.loads((FIXTURES / "pickles.pickle").read_bytes())
