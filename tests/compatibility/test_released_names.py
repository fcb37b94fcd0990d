"""Every name of release 0.1.0 still exists, with its value or its base classes."""

import pytest
import released


@pytest.mark.parametrize("module", ["", ".numpy", ".numpy.random", ".dask"])
def test_names(module):
    if module == ".dask":
        pytest.importorskip("distributed")
    prefix = f"kompute_c{module}:"
    for path, rest in released.API.items():
        # Special methods may become slots, and are tested by their use.
        if not path.startswith(prefix) or path.endswith("__"):
            continue
        thing = released.resolve(path)
        if rest.startswith("("):
            assert callable(thing), path
        elif rest.startswith(": class("):
            bases = set(rest.removeprefix(": class(").removesuffix(")").split(", ")) - {""}
            assert bases <= {base.__name__ for base in thing.__mro__}, path
        elif value := rest.removeprefix(" = "):
            assert thing == (
                int(value) if value.isdecimal() else released.resolve(prefix + value)
            ), path
