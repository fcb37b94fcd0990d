// The only way from the extension up into the package: one table of modules, each imported on its
// first use. Every function here can run Python code, and raises when it fails.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

typedef enum {
    UP_ERRORS,
    UP_ENUMS,
    UP_SETTINGS,
    UP_FUTURES,
    UP_HOST,
    UP_SHADER,
    UP_IMAGE_FORMATS,
    UP_KERNEL,
    UP_MANAGER,
    UP_PLANNERS,
    UP_NUMPY,
    UP_METHODS,
    UP_DISPATCH,
    UP_DISPLAY,
    UP_PROFILE,
    UP_COUNT
} Upper;

// Borrowed, or NULL with the import's error set.
PyObject *upper_module(Upper which);
// A new reference to one of the module's attributes.
PyObject *upper_attribute(Upper which, const char *name);
// Calls one of its functions. `format` is Py_BuildValue's, for a tuple of the arguments.
PyObject *call_up(Upper which, const char *name, const char *format, ...);
// Passes a method call on to the function `name`, with `self` as its first argument.
PyObject *forward_up(Upper which, const char *name, PyObject *self, PyObject *const *args,
                     Py_ssize_t nargs, PyObject *kwnames);
// After a second import of the package, the table must lead to the new modules.
void forget_uppers(void);
