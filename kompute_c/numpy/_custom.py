"""kc.elementwise: a broadcasting kernel from a GLSL snippet."""

from __future__ import annotations

import functools
import re
from typing import Any

import numpy as np

from .._codegen.dtypes import BOOL
from .._codegen.operations import Custom
from .._codegen.snippets import Snippet, Variables, listed
from .._core import Ufunc
from .._publish import publish
from .._shader.scalars import GLSL_NAMES

_DTYPES = {"bool": BOOL} | {
    name: np.dtype(numpy_name)
    for numpy_name, glsl_name in GLSL_NAMES.items()
    for name in (numpy_name, f"{numpy_name}_t", glsl_name)
}


def elementwise(
    inputs: str, outputs: str, code: str, name: str = "elementwise", *, preamble: str = ""
) -> ElementwiseKernel:
    """A kernel that runs the GLSL statements `code` once for each element.

    `inputs` and `outputs` declare the variables, as in "float x, int n". `preamble` is GLSL for
    file scope, such as helper functions. `name` appears in error messages.

        axpy = kc.elementwise("float a, float x, float y", "float z", "z = a * x + y;")
        z = axpy(2.0, x, y)
    """
    return ElementwiseKernel(inputs, outputs, code, name, preamble)


class ElementwiseKernel:
    """Made by kc.elementwise. It belongs to no Manager, and compiles when it is first called."""

    def __init__(self, inputs: str, outputs: str, code: str, name: str, preamble: str) -> None:
        texts = {"inputs": inputs, "outputs": outputs, "code": code, "name": name}
        for what, text in (*texts.items(), ("preamble", preamble)):
            if not isinstance(text, str):
                raise TypeError(f"{what} must be a str, got {type(text).__name__}")
        snippet = Snippet(_declarations(inputs), _declarations(outputs), code, preamble, name)
        if not snippet.outputs:
            raise ValueError("expected at least one output, got none")
        names = [variable for variable, _ in snippet.inputs + snippet.outputs]
        for variable in names:
            if names.count(variable) > 1:
                raise ValueError(f"expected distinct variable names, got {variable!r} twice")
        self._adopt(snippet)

    def _adopt(self, snippet: Snippet) -> None:
        self.name, self._snippet = snippet.name, snippet
        self._ufunc = Ufunc(Custom(self.name, snippet), len(snippet.inputs), len(snippet.outputs))

    def __call__(self, *inputs: Any, out: Any = None) -> Any:
        """The output, or a tuple of them. `out` gives Arrays to write them to."""
        if len(inputs) != self._ufunc.nin:
            raise TypeError(f"{self.name} takes {self._ufunc.nin} inputs, got {len(inputs)}")
        return self._ufunc(*inputs, out=tuple(out) if isinstance(out, list) else out)

    def __repr__(self) -> str:
        snippet = self._snippet
        return f"<{self.name} kernel: ({listed(snippet.inputs)}) -> ({listed(snippet.outputs)})>"

    def __reduce__(self) -> tuple[Any, ...]:
        snippet = self._snippet
        texts = listed(snippet.inputs), listed(snippet.outputs), snippet.code, self.name
        return functools.partial(elementwise, preamble=snippet.preamble), texts

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Loads a pickle of release 0.1.0."""
        variables = tuple(state["_inputs"]), tuple(state["_outputs"])
        self._adopt(Snippet(*variables, state["_code"], state["_preamble"], state["name"]))


def _declarations(text: str) -> Variables:
    declared = []
    for item in text.split(",") if text.strip() else ():
        match = re.fullmatch(r"\s*(\w+)\s+([A-Za-z_]\w*)\s*", item, re.ASCII)
        if match is None:
            raise ValueError(f"expected a type and a name, as in 'float x', got {item.strip()!r}")
        if match[1] not in _DTYPES:
            known = ", ".join(["bool", *GLSL_NAMES.values()])
            raise TypeError(f"expected one of the types {known}, got {match[1]!r}")
        declared.append((match[2], _DTYPES[match[1]]))
    return tuple(declared)


publish("kompute_c", elementwise)
