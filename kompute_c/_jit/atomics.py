"""The atomics: one instruction where the device has it, and else a loop of exchanges."""

from __future__ import annotations

from .. import numpy as knp
from .._codegen.dtypes import DType
from .arithmetic import apply, cast, zero
from .body import Body
from .memory import Global, element, from_bits, guard_of, label_of, number_of, to_bits, word_type
from .promotion import type_of
from .terms import Computed, Mistake, Term, View, describe, items_of

_FUNCTIONS = {
    "add": "atomicAdd",
    "minimum": "atomicMin",
    "maximum": "atomicMax",
    "exchange": "atomicExchange",
    "compare_exchange": "atomicCompSwap",
}


def _element(body: Body, a: Term, index: Term) -> View:
    if not isinstance(a, View):
        raise Mistake(f"atomics take an array and then an index, but got {describe(a)} first")
    indices = items_of(index)
    view = element(body, a, (index,) if indices is None else indices)
    if view.dtype.kind not in "iuf" or view.dtype.itemsize < 4:
        raise Mistake(
            f"atomics need 32- or 64-bit integers or floats, but {label_of(a)} has dtype {a.dtype}"
        )
    return view


def _operand(body: Body, term: Term, dtype: DType) -> Computed:
    number = number_of(body, term)
    if dtype.kind != "f" and type_of(body.module, number).dtype.kind == "f":
        raise Mistake(f"an atomic on {dtype} takes integers, got {describe(number)}")
    return body.held(cast(body, number, dtype))


def _bits(code: str, dtype: DType) -> str:
    # Mesa 22.3 aborts unless an integer instruction has made the operand.
    return f"{to_bits(code, dtype)} | KC_ZERO"


def _atomic(body: Body, name: str, a: Term, index: Term, *terms: Term) -> Term:
    view = _element(body, a, index)
    dtype, features = view.dtype, body.module.target.features
    values = [_operand(body, term, dtype) for term in terms]
    is_global = isinstance(view.storage, Global)
    has_add = is_global and not (dtype.itemsize == 8 and body.module.lacks_doubles)
    has_add = has_add and f"shaderBufferFloat{8 * dtype.itemsize}AtomicAdd" in features
    as_bits = dtype.kind == "f" and not (name == "add" and has_add)
    cell = view.storage.cell(body, view, as_bits)
    needed = f"shader{'Buffer' if is_global else 'Shared'}Int64Atomics"
    if dtype.itemsize == 8 and (as_bits or dtype.kind != "f") and needed not in features:
        raise Mistake(f"this atomic on {dtype} needs the device feature {needed}")
    old = body.temporary(dtype, zero(body, dtype))
    with body.aside() as lines:
        if as_bits and "exchange" not in name:
            _by_exchanges(body, name, cell, Computed(old, dtype), values[0])
        else:
            codes = [_bits(one.code, dtype) if as_bits else one.code for one in values]
            call = f"{_FUNCTIONS[name]}({cell}, {', '.join(codes)})"
            body.emit(f"{old} = {from_bits(call, dtype) if as_bits else call};")
    guard = guard_of(view)
    body.block(f"if ({guard})" if guard else "", lines)
    return Computed(old, dtype, varying=True)


def _by_exchanges(body: Body, name: str, cell: str, old: Computed, value: Computed) -> None:
    dtype = old.dtype
    body.emit(f"{word_type(dtype)} seen = {cell};")
    with body.aside() as lines:
        body.emit(f"{word_type(dtype)} expected = seen;")
        body.emit(f"{old.code} = {from_bits('seen', dtype)};")
        wanted = body.operand(apply(body, getattr(knp, name)._rule, [old, value])[0])
        body.emit(f"seen = atomicCompSwap({cell}, expected, {_bits(wanted, dtype)});")
        body.emit("if (seen == expected) break;")
    body.block("while (true)", lines)


def atomic_add(body: Body, a: Term, index: Term, value: Term) -> Term:
    return _atomic(body, "add", a, index, value)


def atomic_min(body: Body, a: Term, index: Term, value: Term) -> Term:
    return _atomic(body, "minimum", a, index, value)


def atomic_max(body: Body, a: Term, index: Term, value: Term) -> Term:
    return _atomic(body, "maximum", a, index, value)


def atomic_exchange(body: Body, a: Term, index: Term, value: Term) -> Term:
    return _atomic(body, "exchange", a, index, value)


def atomic_compare_exchange(body: Body, a: Term, index: Term, expected: Term, value: Term) -> Term:
    return _atomic(body, "compare_exchange", a, index, expected, value)
