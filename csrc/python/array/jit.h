// The base of JitKernel, a Python function that runs on the device. kompute_c/_jit translates it.
#pragma once

#include "python/runtime/arguments.h"

// Each may be an array, and a call also has room for the report of check=True.
#define JIT_MAX_ARGUMENTS 63

typedef struct {
    PyObject_HEAD
    uint64_t serial;
    PyObject *names;     // a tuple
    PyObject *positions; // a dict by name
    PyObject *defaults;  // likewise
    int count, positional;
    Shape group; // of no dimensions if the kernel does not ask for groups
} Jit;

extern PyType_Spec jit_spec;

// jit_call.c
PyObject *jit_call(Jit *self, PyObject *args, PyObject *kwargs);
// The Manager and the signature that such a call has.
PyObject *jit_describe(Jit *self, PyObject *args, PyObject *kwargs);
