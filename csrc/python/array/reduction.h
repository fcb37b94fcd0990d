// Reduction: a function such as sum, or a ufunc's `reduce`. Like a Ufunc, it asks its rule for a
// loop once for each combination of types.
#pragma once

#include "python/array/loop.h"

extern PyType_Spec reduction_spec;

// `first` is the array if the call is one of its methods, else NULL. `self` may be NULL after a
// failure.
PyObject *reduction_call(PyObject *self, PyObject *first, ARGUMENTS);

typedef struct {
    const Shape *shape; // of the operands
    uint64_t axes;      // a bit for each that is reduced
    bool has_positions;
    bool may_wait; // the target is new, and may be broadcast back over the rows
} Reducing;

// reduce.c
bool run_reduce(const Loop *loop, Operands *operands, const Reducing *how, Array *target);
