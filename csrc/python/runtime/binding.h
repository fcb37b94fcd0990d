// What every file of the extension shares: its state, Managers and their children, and errors.
//
// The GIL guards every Python object here. Any call that can release it or run Python code (a
// wait, an allocation, a conversion) can also see objects destroyed, so arguments are converted
// first and objects are checked last. Core objects used without the GIL are retained meanwhile.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PY_ARRAY_UNIQUE_SYMBOL kc_numpy_api
#ifndef KC_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "array/traits.h"
#include "core/submit/device.h"
#include "python/runtime/upcalls.h"

typedef enum {
    OP_SYNC_DEVICE,
    OP_SYNC_LOCAL,
    OP_COPY,
    OP_BARRIER,
    OP_DISPATCH,
    OP_MULT,
    OP_COPY_REGION,
    OP_SYNC_REGION_DEVICE,
    OP_SYNC_REGION_LOCAL,
    OP_KIND_COUNT
} OpKind;

// One for the process: numpy supports no second interpreter, and the hot paths save a lookup.
typedef struct {
    PyTypeObject *ManagerBase, *Memory, *Tensor, *Image, *Algorithm, *Sequence, *Event, *Mapping,
        *TensorRegion, *OpBase, *ops[OP_KIND_COUNT], *Array, *KernelBase, *Shader;
    PyTypeObject *Ufunc, *Reduction, *Symbolic, *JitBase;
    PyObject *known_shaders; // a dict, which the package fills
    PyObject *errors[KC_ERROR_OUT_OF_MEMORY + 1], *ArgumentTypeError;
    PyObject *over, *groups, *push; // interned
    struct Sequence *captures;      // in progress, one a task; not counted
    PyTypeObject *Capture, *ProfileBase, *Sampler, *SampledImage;
} State;

extern State state;

typedef struct Child Child;

// See spill.h.
typedef struct {
    kc_memory *chunk;
    uint64_t used;
} Spill;

typedef struct {
    PyObject_HEAD
    kc_device *device; // NULL before __init__ and after destroy()
    bool initialized;
    Child *children;
    uint64_t destructions; // lets a Sequence skip checking what it uses
    Spill spill;
    struct kc_pending *pending; // the eager results that wait, or NULL
    bool is_making_room;
    PyObject *cache;   // see python/array/cache.h
    kc_traits traits;  // all zeros until first needed
    int long_kernels;  // fused for long expressions on small arrays; see fusion.c
    int64_t transfers; // small copies and fills that went as transfer commands
} Manager;

// Something that Manager.destroy() destroys.
struct Child {
    PyObject_HEAD
    Manager *manager;
    Child *next, **link;         // link is NULL once destroyed
    void (*let_go)(Child *self); // releases core objects only, so it never runs Python code
    PyObject *weak_references;
};

// errors.c. The raising functions return NULL; FAIL makes that false.
void *raise_core(void);
void *raise_kind(PyObject *type, const char *format, ...);
#define raise_error(...) raise_kind(state.errors[KC_ERROR_OTHER], __VA_ARGS__)
#define raise_value(...) raise_kind(state.errors[KC_ERROR_VALUE], __VA_ARGS__)
#define raise_type(...) raise_kind(state.ArgumentTypeError, __VA_ARGS__)
void *raise_expected(const char *what, const char *expected, PyObject *got);
#define FAIL(raising) ((void)(raising), false)
// Passes on the result of a core call, raising if it failed.
static inline bool core(bool succeeded) {
    return succeeded || FAIL(raise_core());
}
// Whether the exception that is set is a kc.Error, and so not, say, a signal handler's.
static inline bool is_own_error(void) {
    return PyErr_ExceptionMatches(state.errors[KC_ERROR_OTHER]);
}
bool log_warning(const char *format, ...);
bool log_driver_messages(void);
// Drops a call's result, and tells whether there was one.
bool discard(PyObject *result);

// child.c
// The device, if the Manager can take work.
kc_device *manager_device(const Manager *manager);
void *child_new(PyTypeObject *type, Manager *manager, void (*let_go)(Child *));
void child_destroy(Child *child);
// Fails if the child or its Manager cannot be used.
bool child_check(const Child *child);
// Also fails if the child is not `manager`'s.
bool child_check_in(const Child *child, const Manager *manager);
// A dealloc calls the first, drops its own Python references, then calls the second.
void child_begin_dealloc(Child *child);
void child_end_dealloc(Child *child);
int child_traverse(Child *child, visitproc visit, void *arg);
PyObject *child_is_init(Child *child, PyObject *unused);
PyObject *child_get_manager(Child *child, void *unused);
PyObject *display_repr(PyObject *object);
PyObject *display_repr_html(PyObject *object, PyObject *unused);
extern PyMemberDef child_members[];
void free_instance(void *object);

#define IS(object, type) PyObject_TypeCheck((PyObject *)(object), state.type)
#define NEW_REF(object) Py_NewRef((PyObject *)(object))
#define DROP(object) Py_XDECREF((PyObject *)(object))
// Unlike Py_RETURN_NONE from 3.12's headers, this counts its reference on every version.
#define NONE Py_NewRef(Py_None)
#define NONE_IF(succeeded) ((succeeded) ? NONE : NULL)

// Takes over `item`. On failure, drops the list and sets it to NULL.
static inline void append_new(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    DROP(item);
}

#define ARGUMENTS PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames
#define FUNCTION(function) ((PyCFunction)(void (*)(void))(function))
#define METHOD(name, function, doc)                                                                \
    {name, FUNCTION(function), METH_FASTCALL | METH_KEYWORDS, name doc}
#define METHOD_0(name, function, doc)                                                              \
    {name, FUNCTION(function), METH_NOARGS, name "($self, /)\n--\n\n" doc}
#define METHOD_1(name, function, doc) {name, FUNCTION(function), METH_O, name doc}
#define GETTER(name, function, doc) {name, (getter)(function), NULL, doc, NULL}
#define SEALED (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE)
#define MADE_BY_MANAGER (SEALED | Py_TPFLAGS_DISALLOW_INSTANTIATION)
