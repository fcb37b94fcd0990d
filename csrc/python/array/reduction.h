// Reduction: a function such as sum, or a ufunc's `reduce`. Like a Ufunc, it asks its rule for a
// loop once for each combination of types.
#pragma once

#include "python/array/loop.h"

extern PyType_Spec reduction_spec;

// `first` is the array if the call is one of its methods, else NULL. `self` may be NULL after a
// failure.
PyObject *reduction_call(PyObject *self, PyObject *first, ARGUMENTS);

// reduce.c. Runs `loop` over the `axes` of `shape`, which has a bit for each, into `target`.
bool run_reduce(const Loop *loop, Operands *operands, const Shape *shape, uint64_t axes,
                bool has_positions, Array *target);
