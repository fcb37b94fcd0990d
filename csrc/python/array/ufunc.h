// Ufunc: an elementwise function. Its rule, a Python object, is asked for a loop once for each
// combination of types; everything else about a call happens here.
#pragma once

#include "python/array/loop.h"

typedef struct {
    PyObject_HEAD
    uint64_t serial;
    PyObject *rule;
    int nin, nout;
    PyObject *reduction; // for `reduce`, or None
    PyObject *shortcuts; // a dict of the Ufuncs that stand in for values of the last input, or None
    PyObject *dict, *weak_references;
    char label[32]; // the rule's name, for errors
} Ufunc;

extern PyType_Spec ufunc_spec;

// A call with no options. `out` may be NULL.
PyObject *ufunc_apply(PyObject *ufunc, PyObject *const *inputs, PyObject *out);
PyObject *ufunc_apply_where(PyObject *ufunc, PyObject *const *inputs, PyObject *out,
                            PyObject *mask);
// For a type whose instances have a __name__, by which they are shown and pickled.
PyObject *named_repr(PyObject *self);
PyObject *named_reduce(PyObject *self, PyObject *unused);

// map.c. Runs `loop`, and returns its one output or a tuple of them. Each of `outs` may be NULL.
PyObject *run_map(const Loop *loop, Operands *operands, Array *const *outs);
