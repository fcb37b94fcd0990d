"""kc.elementwise: a broadcasting kernel from a GLSL snippet."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._shader.scalars import GLSL_NAMES
from ._elementwise import Recipe, launch
from ._operations import FLOAT_FUNCTIONS, INTEGER_FUNCTIONS, check_same_kind
from ._program import BOOL, DType, Term, Value, cast, value_type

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


class ElementwiseKernel(Recipe):
    """Made by kc.elementwise. It belongs to no Manager, and compiles when it is first called."""

    def __init__(self, inputs: str, outputs: str, code: str, name: str, preamble: str) -> None:
        texts = {"inputs": inputs, "outputs": outputs, "code": code, "name": name}
        for what, text in (*texts.items(), ("preamble", preamble)):
            if not isinstance(text, str):
                raise TypeError(f"{what} must be a str, got {type(text).__name__}")
        self.name = name
        self._inputs, self._outputs = _declarations(inputs), _declarations(outputs)
        if not self._outputs:
            raise ValueError("expected at least one output, got none")
        names = [variable for variable, _ in self._inputs + self._outputs]
        for variable in names:
            if names.count(variable) > 1:
                raise ValueError(f"expected distinct variable names, got {variable!r} twice")
        self._code, self._preamble = code, preamble
        # Several snippets may meet in one fused kernel, so each has names of its own.
        digest = hashlib.sha256(repr((inputs, outputs, code, preamble)).encode()).hexdigest()
        self._function = f"snippet_{digest[:16]}"

    def __call__(self, *inputs: Any, out: Any = None) -> Any:
        """The output, or a tuple of them. `out` gives Arrays to write them to."""
        if len(inputs) != len(self._inputs):
            raise TypeError(f"{self.name} takes {len(self._inputs)} inputs, got {len(inputs)}")
        outs = () if out is None else tuple(out) if isinstance(out, (tuple, list)) else (out,)
        if out is not None and len(outs) != len(self._outputs):
            raise ValueError(f"expected {len(self._outputs)} arrays in out, got {len(outs)}")
        results = launch(self, inputs, outs)
        return results[0] if len(results) == 1 else tuple(results)

    def __repr__(self) -> str:
        return f"<{self.name} kernel: ({_listed(self._inputs)}) -> ({_listed(self._outputs)})>"

    def express(self, terms: Sequence[Term]) -> Sequence[Value]:
        values = []
        for term, (variable, dtype) in zip(terms, self._inputs, strict=True):
            check_same_kind(term, dtype, f"input {variable} of {self.name}")
            values.append(cast(term, dtype))
        arguments = ", ".join(f"{{{index}}}" for index in range(len(values)))
        library = (
            [FLOAT_FUNCTIONS, INTEGER_FUNCTIONS] if "kc_" in self._code + self._preamble else []
        )
        results = Value(
            self._outputs[0][1],
            f"{self._function}({arguments})",
            tuple(values),
            definitions=(*library, self._preamble, self._definitions()),
            struct=f"{self._function}_results",
        )
        return [Value(dtype, f"{{0}}.{variable}", (results,)) for variable, dtype in self._outputs]

    def _definitions(self) -> str:
        function, inputs = self._function, _listed(self._inputs)
        outputs = [f"{value_type(dtype)} {variable}" for variable, dtype in self._outputs]
        zeros = ", ".join(f"{value_type(dtype)}(0)" for _, dtype in self._outputs)
        parameters = [inputs] * bool(inputs) + [f"inout {output}" for output in outputs]
        arguments = [variable for variable, _ in self._inputs]
        arguments += [f"kc_results.{variable}" for variable, _ in self._outputs]
        return "\n".join(
            [
                f"void {function}_body({', '.join(parameters)}) {{",
                self._code,
                ";}",
                f"struct {function}_results {{ {'; '.join(outputs)}; }};",
                f"{function}_results {function}({inputs}) {{",
                f"    {function}_results kc_results = {function}_results({zeros});",
                f"    {function}_body({', '.join(arguments)});",
                "    return kc_results;",
                "}",
            ]
        )


def _declarations(text: str) -> list[tuple[str, DType]]:
    declared = []
    for item in text.split(",") if text.strip() else ():
        match = re.fullmatch(r"\s*(\w+)\s+([A-Za-z_]\w*)\s*", item, re.ASCII)
        if match is None:
            raise ValueError(f"expected a type and a name, as in 'float x', got {item.strip()!r}")
        if match[1] not in _DTYPES:
            known = ", ".join(["bool", *GLSL_NAMES.values()])
            raise TypeError(f"expected one of the types {known}, got {match[1]!r}")
        declared.append((match[2], _DTYPES[match[1]]))
    return declared


def _listed(variables: list[tuple[str, DType]]) -> str:
    return ", ".join(f"{value_type(dtype)} {variable}" for variable, dtype in variables)
