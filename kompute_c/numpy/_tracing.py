"""Stand-ins for arrays that record what a function does to them, for @kc.fuse."""

from __future__ import annotations

import functools
import math
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._codegen.dtypes import BOOL, DType, check_dtype, real_dtype
from .._codegen.monoids import Fused, Reducer
from .._codegen.operations import Custom, Rule, check_mask
from .._codegen.promotion import Casting, check_cast
from .._codegen.values import Term, Value, cast, in_order, parts_of, term_of
from .._core import Array, Symbolic
from .._host import host_operand
from . import _functions, _mathematics, _reductions
from ._arguments import normalize_axis, one_out
from ._dispatch import implementation
from ._recording import Recording

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_TRACEABLE = {*vars(_functions)["__all__"], *vars(_reductions)["__all__"], "astype", "copy"}
_TRACEABLE |= {"can_cast", "iscomplexobj", "isrealobj", "result_type"}
_TRACEABLE |= {"angle", "iscomplex", "isreal", "isclose", "allclose", "count_nonzero"}
_TRACEABLE |= {"nansum", "nanprod", "nanmean", "nanmin", "nanmax", *_mathematics.__all__}
_METHODS = {*vars(_reductions)["__all__"], "clip", "conj", "conjugate", "round"}

_MOST_OUTPUTS = 16
_BASIC_INDICES = (int, np.integer, slice, type(None), type(...))


class Scope:
    """The stand-ins of one trace."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.writable = set(range(len(recording.operands)))  # the arguments, and what has views
        self.tracers: weakref.WeakValueDictionary[int, Tracer] = weakref.WeakValueDictionary()

    def assign(self, target: Tracer, key: object, source: Any) -> None:
        """A write to memory that has views. What is still to be computed must not see it."""
        for tracer in list(self.tracers.values()):
            if tracer is not target:
                tracer._detach()
        recording, term = self.recording, self.term(source)
        read = recording.operand_of(term) if isinstance(term, Value) else term.operand
        recording.call(operator.setitem, (target._memory(), recording.constant(key), read))
        if target._argument is not None:
            recording.written.add(target._argument)

    def spend(self, values: Sequence[Value]) -> None:
        """Has everything computed once a kernel would take too long to compile."""
        if not self.recording.outgrows(values):
            return
        by_shape: dict[tuple[int, ...], list[Tracer]] = {}
        for tracer in list(self.tracers.values()):
            if tracer._known.inputs:
                by_shape.setdefault(tracer.shape, []).append(tracer)
        for tracers in by_shape.values():
            for start in range(0, len(tracers), _MOST_OUTPUTS):
                some = tracers[start : start + _MOST_OUTPUTS]
                stored = self.recording.store([tracer._known for tracer in some])
                for tracer, leaf in zip(some, stored, strict=True):
                    tracer._known = leaf

    def term(self, operand: Any) -> Term:
        if isinstance(operand, Tracer) and operand._scope is self:
            return operand._value
        if isinstance(operand, (int, float, complex, np.generic, np.ndarray)):
            is_weak = type(operand) in (bool, int, float, complex)
            number: Any = operand if is_weak else host_operand(operand)[()]
            if is_weak or isinstance(number, np.generic):
                kind = type(number) if is_weak else number.dtype
                return term_of(self.recording.constant(number), False, kind)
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
        if name in _METHODS:
            return functools.partial(implementation(getattr(np, name)), self)
        if name[0] != "_" and hasattr(Array, name):
            self._refuse()
        raise AttributeError(f"an array inside a fused function has no attribute {name!r}")

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            "an array inside a fused function has no values yet: it cannot be tested, converted, "
            "indexed by arrays, or passed to anything but elementwise functions and reductions"
        )

    __array__ = __bool__ = __complex__ = __float__ = __int__ = __iter__ = __reduce__ = _refuse


class Tracer(_StandIn):
    """Only a value until it is indexed. From then on it is an array, and writes are stages."""

    def __init__(
        self, scope: Scope, value: Value, shape: tuple[int, ...], argument: int | None = None
    ) -> None:
        self._scope, self._known, self._shape, self.dtype = scope, value, shape, value.dtype
        self._argument = argument  # whose memory it is, or is a view of
        self._operand: int | None = None  # once it is an array
        scope.tracers[id(self)] = self

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @shape.setter
    def shape(self, value: object) -> None:
        raise TypeError("an array inside a fused function cannot be reshaped")

    @property
    def _value(self) -> Value:
        return self._known

    def _is_unchanged_argument(self) -> bool:
        return self._argument is not None and self._known.operand == self._argument

    def _detach(self) -> None:
        """Has the value computed now, since what it reads may be about to change."""
        if self._operand is not None or self._is_unchanged_argument():
            return
        if any(value.operand in self._scope.writable for value in in_order([self._value])):
            (self._known,) = self._scope.recording.store([self._value])

    def _become(self, operand: int | None) -> int:
        assert operand is not None
        self._operand, self._known = operand, Value(self.dtype, operand=operand)
        self._scope.writable.add(operand)
        return operand

    def _memory(self) -> int:
        """The operand that this is from now on."""
        if self._operand is not None:
            return self._operand
        if self._argument is None:
            return self._become(self._scope.recording.store_results([self._value])[0].operand)
        updated = None if self._is_unchanged_argument() else self.copy()
        self._become(self._argument)
        if updated is not None:
            self._scope.assign(self, ..., updated)
        return self._argument

    def _finish(self) -> int | None:
        """The operand that is this result, or None if a kernel must still compute it."""
        return self._operand

    def _view(
        self, function: Callable[..., Any], *options: object, dtype: DType | None = None
    ) -> Tracer:
        shape = function(np.broadcast_to(False, self.shape), *options).shape
        recording = self._scope.recording
        sources = (self._memory(), *map(recording.constant, options))
        (leaf,) = recording.call(function, sources, self.dtype if dtype is None else dtype)
        view = Tracer(self._scope, leaf, shape, self._argument)
        view._become(leaf.operand)
        return view

    def _basic(self, key: object) -> object:
        for part in key if isinstance(key, tuple) else (key,):
            bounds = (part.start, part.stop, part.step) if isinstance(part, slice) else (part,)
            if isinstance(part, bool) or not all(isinstance(one, _BASIC_INDICES) for one in bounds):
                self._refuse()
        return key

    def __getitem__(self, key: object) -> Tracer:
        return self._view(operator.getitem, self._basic(key))

    def __setitem__(self, key: object, value: object) -> None:
        np.broadcast_to(False, self.shape)[self._basic(key)]  # type: ignore[call-overload]
        self._memory()
        self._scope.assign(self, key, value)

    @property
    def T(self) -> Tracer:
        return self._view(operator.attrgetter("T"))

    def _part(self, index: int) -> Tracer:
        return Part(self, index)

    @property
    def real(self) -> Any:
        return _functions.real(self)

    @real.setter
    def real(self, value: object) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Any:
        return _functions.imag(self)

    @imag.setter
    def imag(self, value: object) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of dtype {self.dtype} has no imaginary part to set")
        self.imag[...] = value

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
        return Tracer(self._scope, cast(self._value, wanted), self.shape)

    def copy(self, order: str = "C") -> Tracer:
        return self.astype(self.dtype)

    def __copy__(self) -> Tracer:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Tracer:
        return self.copy()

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
        scope, recording = self._scope, self._scope.recording
        given = [out for out in outs if out is not None]
        for out in given:
            if not isinstance(scope.term(out), Value):
                raise TypeError(f"out must be an array, got {type(out).__name__}")
            if isinstance(out, Part):
                out._memory()
        shape = _result_shape([*inputs, mask], given)
        terms = [scope.term(operand) for operand in inputs]
        apart = isinstance(rule, Custom) and not recording.admits(rule.snippet)
        if apart:
            terms = [
                recording.store([term])[0] if isinstance(term, Value) and term.inputs else term
                for term in terms
            ]
        dtypes = [None if out is None else out.dtype for out in outs]
        masking = None if mask is None else scope.term(mask)
        values = rule.apply(terms, dtypes, dtype, casting, masking, [out._value for out in given])
        results = []
        for out, value in zip(outs, recording.store(values) if apart else values, strict=True):
            whole = value if out is None else out._updated(value)
            results.append(Tracer(scope, whole, shape))
        for index, out in enumerate(outs):
            if out is not None:
                if out._operand is None:
                    out._known = results[index]._known
                else:
                    scope.assign(out, ..., results[index])
                results[index] = out
        scope.spend(values)
        return results[0] if len(results) == 1 else tuple(results)

    def _updated(self, value: Value) -> Value:
        """The old value is not read. It stays an input because it may give the shape."""
        inputs = (value, self._value)
        return Value(self.dtype, "{0}", inputs, role="" if self._argument is None else "update")

    def _reduce(self, reducer: Reducer, values: Any, options: dict[str, Any]) -> Reduced:
        if one_out(options.pop("out", None)) is not None:
            raise TypeError(f"{reducer.name} inside a fused function takes no out")
        value = self._scope.term(values)
        if not isinstance(value, Value):
            self._refuse()
        if isinstance(options.get("initial"), Symbolic):
            self._refuse()
        mask = None
        if "where" in options:
            where = options.pop("where")
            check_mask(term := self._scope.term(where))
            if _result_shape([values, where], []) != values.shape:
                raise ValueError(
                    f"could not broadcast where of shape {where.shape} to {values.shape}"
                )
            mask = cast(term, BOOL)
        return Reduced(self._scope, Fused(reducer, value, mask), values.shape, options)


class Part(Tracer):
    """`real` or `imag` of a complex array, whose value it follows until it must be a view."""

    def __init__(self, whole: Tracer, index: int) -> None:
        super().__init__(whole._scope, Value(real_dtype(whole.dtype)), whole.shape, whole._argument)
        self._whole, self._index = whole, index

    @property
    def _value(self) -> Value:
        return parts_of(self._whole._value)[self._index] if self._operand is None else self._known

    def _detach(self) -> None:
        """The whole sees to that."""

    def _memory(self) -> int:
        if self._operand is not None:
            return self._operand
        function = (_functions.real, _functions.imag)[self._index]
        return self._become(self._whole._view(function, dtype=self.dtype)._operand)

    def _finish(self) -> int | None:
        is_of_memory = self._argument is not None or self._whole._operand is not None
        return self._memory() if is_of_memory else None


class Reduced(Tracer):
    """The result of a reduction, which becomes a stage once it is known whether work follows."""

    def __init__(
        self, scope: Scope, rule: Fused, shape: tuple[int, ...], options: dict[str, Any]
    ) -> None:
        asked, axis = options.get("dtype"), options.get("axis")
        asked = None if asked is None else np.dtype(asked)
        dtype = rule.reducer.result_dtype(rule.reducer.monoid(rule.value.dtype, asked, None), asked)
        axes = set(range(len(shape)))
        if axis is not None and shape:
            named = axis if isinstance(axis, (tuple, list)) else (axis,)
            axes = {normalize_axis(one, len(shape)) for one in named}
        keeps = bool(options.get("keepdims"))
        kept = [1 if i in axes else n for i, n in enumerate(shape) if keeps or i not in axes]
        super().__init__(scope, Value(dtype), tuple(kept))
        self._waiting: tuple[Fused, dict[str, Any]] | None = (rule, options)
        self._is_of_rows = keeps and axes == {len(shape) - 1}

    def _record_stage(self, by_rows: bool) -> None:
        if self._waiting:
            self._known = self._scope.recording.reduce(*self._waiting, self.dtype, by_rows)
            self._waiting, self._answer = None, self._known

    @property
    def _value(self) -> Value:
        self._record_stage(self._is_of_rows)
        return self._known

    def _finish(self) -> int | None:
        self._record_stage(by_rows=False)
        return self._known.operand if self._known is self._answer else self._operand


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
