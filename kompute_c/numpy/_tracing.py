"""Stand-ins for arrays that record what a function does to them, for @kc.fuse."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._codegen.dtypes import BOOL, DType, check_dtype
from .._codegen.monoids import Fused, Reducer
from .._codegen.operations import Custom, Rule, Traced, check_mask
from .._codegen.program import write_program
from .._codegen.promotion import Casting, check_cast
from .._codegen.snippets import Snippet
from .._codegen.values import Term, Value, cast, term_of
from .._core import Array, Symbolic, Ufunc
from .._host import host_operand
from . import _functions, _reductions
from ._dispatch import implementation

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_TRACEABLE = {*vars(_functions)["__all__"], *vars(_reductions)["__all__"], "astype", "copy"}
_TRACEABLE |= {"can_cast", "iscomplexobj", "isrealobj", "result_type"}
_METHODS = {*vars(_reductions)["__all__"], "clip", "round"}

# Traces that differ only in their numbers have equal Programs, and so share their kernels.
_UFUNCS: weakref.WeakValueDictionary[object, Ufunc] = weakref.WeakValueDictionary()


class Recording:
    """One trace. `operands` are the arrays that are passed, then numbers and stored values."""

    def __init__(self, arrays: int, bounds_loops: bool) -> None:
        self.operands: list[Any] = [None] * arrays
        # Kernels that run first. Each takes the operands so far, and gives the next ones.
        self.stores: list[Ufunc] = []
        # lavapipe limits the turns of all an invocation's loops together.
        self.bounds_loops = bounds_loops
        self._snippets: list[Snippet] = []

    def ufunc(self, results: Sequence[Value]) -> Ufunc:
        """A kernel that takes the operands so far."""
        rule, count = Traced("fused", tuple(results)), len(self.operands)
        key = (write_program(rule.name, results), count)
        return _UFUNCS.setdefault(key, Ufunc(rule, count, len(results)))

    def store(self, values: Sequence[Value]) -> list[Value]:
        """Has `values` computed by a kernel of their own, and gives leaves that read them."""
        self.stores.append(self.ufunc(values))
        first = len(self.operands)
        self.operands += [None] * len(values)
        return [Value(value.dtype, operand=first + i) for i, value in enumerate(values)]

    def admits(self, snippet: Snippet) -> bool:
        """Whether `snippet` may share a kernel with those admitted before."""
        for other in self._snippets:
            too_long = self.bounds_loops and snippet.loops and other.loops
            if too_long or snippet.reaches(other) or other.reaches(snippet):
                return False
        self._snippets += [snippet] * (snippet not in self._snippets)
        return True

    def term(self, operand: Any) -> Term:
        if isinstance(operand, Reduced):
            operand._refuse()
        if isinstance(operand, Tracer) and operand._recording is self:
            return operand._value
        if isinstance(operand, (int, float, complex, np.generic, np.ndarray)):
            is_weak = type(operand) in (bool, int, float)
            number: Any = operand if is_weak else host_operand(operand)[()]
            if is_weak or isinstance(number, np.generic):
                self.operands.append(number)
                return term_of(
                    len(self.operands) - 1, False, type(number) if is_weak else number.dtype
                )
        # Work done on such an array alone would run once, while tracing, and then go stale.
        raise TypeError(
            "a fused function must get every array as an argument, "
            f"got {type(operand).__name__} from elsewhere"
        )


class _StandIn(Symbolic, NDArrayOperatorsMixin):
    """Has an Array's operators and methods, which lead to the library and so back to _record."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return getattr(implementation(ufunc), method)(*inputs, **kwargs)

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if function.__name__ not in _TRACEABLE:
            self._refuse()
        return implementation(function)(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("real", "imag"):
            return getattr(_functions, name)(self)
        if name in _METHODS:
            return functools.partial(implementation(getattr(np, name)), self)
        if name[0] != "_" and hasattr(Array, name):
            self._refuse()
        raise AttributeError(f"an array inside a fused function has no attribute {name!r}")

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            "an array inside a fused function has no values yet: it cannot be tested, indexed, "
            "converted or passed to anything but elementwise functions and reductions"
        )

    __array__ = __bool__ = __float__ = __int__ = __iter__ = __getitem__ = __setitem__ = _refuse


class Tracer(_StandIn):
    def __init__(self, recording: Recording, value: Value, shape: tuple[int, ...]) -> None:
        self._recording, self._value, self.shape = recording, value, shape

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def astype(self, dtype: DTypeLike, copy: bool = True, *, casting: Casting = "unsafe") -> Tracer:
        wanted = check_dtype(np.dtype(dtype))
        check_cast(self._value, wanted, casting, "an array")
        if not copy and self.dtype == wanted:
            return self
        return Tracer(self._recording, cast(self._value, wanted), self.shape)

    def copy(self, order: str = "C") -> Tracer:
        return self.astype(self.dtype)

    def __repr__(self) -> str:
        return f"<array inside a fused function: shape {self.shape}, dtype {self.dtype}>"

    def _record(
        self,
        rule: Rule,
        inputs: Sequence[Any],
        outs: Sequence[Any],
        dtype: DType | None,
        casting: Casting,
        mask: Any,
    ) -> Any:
        recording, given = self._recording, [out for out in outs if out is not None]
        for out in given:
            if not isinstance(recording.term(out), Value):
                raise TypeError(f"out must be an array, got {type(out).__name__}")
        shape = _result_shape([*inputs, mask], given)
        terms = [recording.term(operand) for operand in inputs]
        apart = isinstance(rule, Custom) and not recording.admits(rule.snippet)
        if apart:
            terms = [
                recording.store([term])[0] if isinstance(term, Value) and term.inputs else term
                for term in terms
            ]
        dtypes = [None if out is None else out.dtype for out in outs]
        masking = None if mask is None else recording.term(mask)
        values = rule.apply(terms, dtypes, dtype, casting, masking, [out._value for out in given])
        results = []
        for out, value in zip(outs, recording.store(values) if apart else values, strict=True):
            if out is not None:
                # The old value is not read. It stays an input because it may give the shape.
                out._value = Value(out.dtype, "{0}", (value, out._value))
            results.append(Tracer(recording, value, shape) if out is None else out)
        return results[0] if len(results) == 1 else tuple(results)

    def _reduce(self, reducer: Reducer, values: Any, options: dict[str, Any]) -> Reduced:
        if options.pop("out", None) is not None:
            raise TypeError(f"{reducer.name} inside a fused function takes no out")
        value = self._recording.term(values)
        if not isinstance(value, Value):
            self._refuse()
        if isinstance(options.get("initial"), Symbolic):
            self._refuse()
        mask = None
        if "where" in options:
            where = options.pop("where")
            check_mask(term := self._recording.term(where))
            if _result_shape([values, where], []) != values.shape:
                raise ValueError(
                    f"could not broadcast where of shape {where.shape} to {values.shape}"
                )
            mask = cast(term, BOOL)
        return Reduced(self._recording, Fused(reducer, value, mask), options)


class Reduced(_StandIn):
    """The result of a reduction, which a fused function can only return."""

    def __init__(self, recording: Recording, rule: Fused, options: dict[str, Any]) -> None:
        self._recording, self._rule, self._options = recording, rule, options

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            "a reduction must be a fused function's last step, "
            f"got more work on {self._rule.reducer.name}"
        )

    _record = _reduce = astype = copy = _refuse


def _result_shape(inputs: Sequence[Any], outs: Sequence[Tracer]) -> tuple[int, ...]:
    shapes = [operand.shape for operand in (*inputs, *outs) if isinstance(operand, Tracer)]
    try:
        shape = shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None
    for out in outs:
        if out.shape != shape:
            raise ValueError(f"expected out of shape {shape}, got {out.shape}")
    return shape
