"""Reducers that change each element as it enters the total."""

from __future__ import annotations

from .dtypes import BOOL, INT64, DType
from .monoids import Monoid, Reducer
from .values import Value, cast


class _Truths(Monoid):
    def enter(self, element: Value) -> Value:
        return super().enter(cast(element, BOOL))


class Counter(Reducer):
    """Takes 1 for each element that is not zero."""

    def monoid(self, source: DType, asked: DType | None, out: DType | None) -> Monoid:
        return _Truths(*super().monoid(source, INT64, out))
