"""Stand-ins for arrays that record what a function does to them, for @kc.fuse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .._operators import Operators
from . import _functions, _reductions
from ._elementwise import Recipe, Symbolic, as_scalar, result_shape, scalar_kind
from ._program import DType, Scalar, Term, Value, cast, check_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_TRACEABLE = {*_functions.__all__, *_reductions.__all__, "astype", "copy"}


class _StandIn(Symbolic, Operators):
    """Has an Array's operators and methods, which lead to the library and so back to _record."""

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if function.__name__ not in _TRACEABLE:
            self._refuse()
        return super().__array_function__(function, types, args, kwargs)

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            "an array inside a fused function has no values yet: it cannot be tested, indexed, "
            "converted or passed to anything but elementwise functions and reductions"
        )

    __array__ = __bool__ = __float__ = __int__ = __iter__ = __getitem__ = __setitem__ = _refuse
    reshape = transpose = item = numpy = _refuse
    T = property(_refuse)


class Tracer(_StandIn):
    """`constants` is shared by one trace: the call's operands, to which host numbers are added."""

    def __init__(self, constants: list[Any], value: Value, shape: tuple[int, ...]) -> None:
        self._constants, self._value, self.shape = constants, value, shape

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tracer:  # type: ignore[override]
        if not copy and self.dtype == np.dtype(dtype):
            return self
        return Tracer(self._constants, cast(self._value, check_dtype(np.dtype(dtype))), self.shape)

    def copy(self) -> Tracer:  # type: ignore[override]
        return self.astype(self.dtype)

    def __repr__(self) -> str:
        return f"<array inside a fused function: shape {self.shape}, dtype {self.dtype}>"

    def _record(self, recipe: Recipe, operands: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
        for out in outs:
            if not isinstance(self._term(out), Value):
                raise TypeError(f"out must be an array, got {type(out).__name__}")
        values = recipe.express([self._term(operand) for operand in operands])
        shapes = [operand.shape for operand in operands if isinstance(operand, Tracer)]
        shape = result_shape(shapes, [out.shape for out in outs])
        if not outs:
            return [Tracer(self._constants, value, shape) for value in values]
        for out, value in zip(outs, values, strict=True):
            # The old value is never read. It stays an input because it may be what gives the shape.
            out._value = Value(out.dtype, "{0}", (recipe.fit(value, out.dtype), out._value))
        return list(outs)

    def _term(self, operand: Any) -> Term:
        if isinstance(operand, Reduced):
            operand._refuse()
        if isinstance(operand, Tracer) and operand._constants is self._constants:
            return operand._value
        scalar = as_scalar(operand)
        if scalar is None:
            # Work done on such an array alone would run once, while tracing, and then go stale.
            raise TypeError(
                "a fused function must get every array as an argument, "
                f"got {type(operand).__name__} from elsewhere"
            )
        self._constants.append(scalar)
        return Scalar(len(self._constants) - 1, scalar_kind(scalar))

    def _close_with(self, name: str, options: dict[str, Any]) -> Reduced:
        if options.get("out") is not None:
            raise TypeError(f"{name} inside a fused function takes no out")
        return Reduced(name, self.copy(), options)


class Reduced(_StandIn):
    """The result of a reduction, which a fused function can only return."""

    def __init__(self, name: str, source: Tracer, options: dict[str, Any]) -> None:
        self._name, self._source, self._options = name, source, options

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise TypeError(
            f"a reduction must be a fused function's last step, got more work on {self._name}"
        )

    _record = _close_with = astype = copy = _refuse
