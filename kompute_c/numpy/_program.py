"""Typed expression graphs, and the GLSL function that evaluates one for a single element."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._shader.scalars import GLSL_NAMES

DType: TypeAlias = np.dtype[Any]
Converter: TypeAlias = Callable[[Any], int | float]

BOOL, INT32, UINT32, INT64, UINT64 = map(np.dtype, ("?", "i4", "u4", "i8", "u8"))
FLOAT16, FLOAT32, FLOAT64 = map(np.dtype, ("f2", "f4", "f8"))


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """One node: `template` is GLSL in which {0}, {1}, ... stand for `inputs`.

    A leaf reads the call's operand number `operand`: an array, or a scalar through `convert`.
    """

    dtype: DType
    template: str = ""
    inputs: tuple[Value, ...] = ()
    operand: int | None = None
    convert: Converter | None = None
    definitions: tuple[str, ...] = ()  # file-scope GLSL that the template needs
    struct: str = ""  # the GLSL type of a node that holds several results


class Scalar(NamedTuple):
    """A host number among a call's operands. It gets its dtype from the operation that uses it."""

    operand: int
    kind: DType | type  # bool, int or float for Python's own numbers, which are weak (NEP 50)


Term: TypeAlias = Value | Scalar


class Program(NamedTuple):
    """`source` defines a GLSL function from one element of each array, and scalars, to results."""

    source: str
    arrays: tuple[tuple[int, DType], ...]
    scalars: tuple[tuple[int, DType, Converter], ...]
    outputs: tuple[DType, ...]
    dtypes: frozenset[DType]  # every type that the device must have

    def call(self, elements: Sequence[str], scalars: Sequence[str], results: Sequence[str]) -> str:
        """The GLSL statement that evaluates the program on these expressions."""
        numbers = f"kc_Numbers({', '.join([*scalars, 'false'])})"
        return f"kc_evaluate({', '.join([*elements, numbers, *results])});"


def check_dtype(dtype: DType) -> DType:
    if not dtype.isnative or (dtype != BOOL and dtype.name not in GLSL_NAMES):
        raise TypeError(f"expected a bool, integer or real floating dtype, got {dtype}")
    return dtype


def storage_type(dtype: DType) -> str:
    return "uint8_t" if dtype == BOOL else GLSL_NAMES[dtype.name]


def value_type(dtype: DType) -> str:
    return "bool" if dtype == BOOL else GLSL_NAMES[dtype.name]


def widened(dtype: DType) -> DType:
    """The type that arithmetic on `dtype` is done in: nothing narrower than 32 bits."""
    return dtype if dtype.itemsize >= 4 or dtype == BOOL else np.dtype(f"{dtype.kind}4")


def scalar_value(scalar: Scalar, dtype: DType, convert: Converter | None = None) -> Value:
    """`scalar` as a `dtype`. It travels as a push constant, which must be 32 or 64 bits wide."""
    carrier = UINT32 if dtype == BOOL else widened(dtype)
    return cast(Value(carrier, operand=scalar.operand, convert=convert or converter(dtype)), dtype)


@functools.cache
def converter(dtype: DType) -> Converter:
    """Turns a host number into the Python number that a `dtype` would hold."""
    if dtype == BOOL:
        return lambda number: 1 if number else 0
    if dtype == FLOAT64:
        return float
    if dtype == FLOAT16:
        return lambda number: float(np.float16(number))
    if dtype == FLOAT32:
        # Packing rounds an ordinary value; numpy's cast, which is slower, warns of an overflow.
        return lambda number: (
            value if -1e38 < (value := float(number)) < 1e38 else float(np.float32(value))
        )
    least, greatest = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)

    def to_integer(number: Any) -> int:
        value = int(number)
        if not least <= value <= greatest:
            raise OverflowError(f"Python integer {value} out of bounds for {dtype}")
        return value

    return to_integer


def cast(term: Term, dtype: DType) -> Value:
    """numpy's unsafe cast."""
    if isinstance(term, Scalar):
        return scalar_value(term, dtype)
    source = term.dtype
    if source == dtype:
        return term
    if source != widened(source):
        return cast(_convert(term, widened(source)), dtype)
    if dtype == BOOL:
        return Value(BOOL, f"{{0}} != {value_type(source)}(0)", (term,))
    if dtype == FLOAT16:
        inputs = (term if source == FLOAT64 else _convert(term, FLOAT32),)
        include = '#include "math_half.glsl"'
        term = Value(FLOAT32, "kc_round_to_half({0})", inputs, definitions=(include,))
    elif source.kind == "f" and dtype == UINT64:
        # Through a signed type, negative values wrap as they do in numpy; devices would clamp.
        return Value(dtype, "{0} < 0.0 ? uint64_t(int64_t({0})) : uint64_t({0})", (term,))
    elif source.kind == "f" and dtype.kind in "iu" and dtype != INT64:
        term = _convert(term, INT64 if dtype == UINT32 else INT32)
    elif source != widened(dtype):
        term = _convert(term, widened(dtype))
    return _convert(term, dtype)


def _convert(value: Value, dtype: DType) -> Value:
    if value.dtype == dtype:
        return value
    return Value(dtype, f"{value_type(dtype)}({{0}})", (value,))


def in_order(results: Sequence[Value]) -> list[Value]:
    """The nodes that `results` depend on, each once and after its inputs."""
    ordered: dict[Value, None] = {}
    pending = [(result, False) for result in reversed(results)]
    while pending:  # not recursive: a traced Python loop makes long chains
        value, expanded = pending.pop()
        if expanded:
            ordered[value] = None
        elif value not in ordered:
            pending.append((value, True))
            pending += [(earlier, False) for earlier in reversed(value.inputs)]
    return list(ordered)


def compile_program(results: Sequence[Value]) -> Program:
    names: dict[Value, str] = {}
    arrays: list[tuple[int, DType]] = []
    scalars: list[tuple[int, DType, Converter]] = []
    body: list[str] = []
    for value in in_order(results):
        if value.operand is not None and value.convert is not None:
            names[value] = f"numbers.s{len(scalars)}"
            scalars.append((value.operand, value.dtype, value.convert))
        elif value.operand is not None:
            name = f"x{len(arrays)}"
            names[value] = f"(uint({name}) != 0u)" if value.dtype == BOOL else name
            arrays.append((value.operand, value.dtype))
        else:
            names[value] = f"v{len(body)}"
            # Without `precise`, compilers rewrite x - x or (x + y) - y, and lose NaN or rounding.
            qualifier = "precise " if value.dtype.kind == "f" and not value.struct else ""
            code = value.template.format(*[names[earlier] for earlier in value.inputs])
            declared = value.struct or value_type(value.dtype)
            body.append(f"{qualifier}{declared} {names[value]} = {code};")
    for index, result in enumerate(results):
        code = f"uint8_t(uint({names[result]}))" if result.dtype == BOOL else names[result]
        body.append(f"y{index} = {code};")

    parameters = [f"{storage_type(array[1])} x{i}" for i, array in enumerate(arrays)]
    # One structure, because a function may have only 255 parameters. It must not be empty.
    parameters.append("kc_Numbers numbers")
    members = "".join(f"{storage_type(scalar[1])} s{i}; " for i, scalar in enumerate(scalars))
    parameters += [f"out {storage_type(result.dtype)} y{i}" for i, result in enumerate(results)]
    dtypes = frozenset(value.dtype for value in names)
    source = [
        *dict.fromkeys(text for value in names for text in value.definitions),
        f"struct kc_Numbers {{ {members}bool unused; }};",
        f"void kc_evaluate({', '.join(parameters)}) {{",
        *[f"    {statement}" for statement in body],
        "}\n",
    ]
    outputs = tuple([result.dtype for result in results])
    return Program("\n".join(source), tuple(arrays), tuple(scalars), outputs, dtypes)
