// A call's operands: Arrays of one Manager, host data that is uploaded, and numbers.
// Every function here can run Python code, and raises when it fails.
#pragma once

#include "python/array/array.h"

// Enough for every call but those of long fused functions.
#define FEW_OPERANDS 8

// The library raises Python's own classes, as numpy does.
#define type_error(...) raise_kind(PyExc_TypeError, __VA_ARGS__)
#define value_error(...) raise_kind(PyExc_ValueError, __VA_ARGS__)

// A dtype within a cache key. Python's own numbers are weak, and have no size (NEP 50).
typedef struct {
    char kind;
    uint8_t size;
} TypeCode;

// As PARSE, for a function that is also a method: there `self` is an Array, and its first argument.
#define PARSE_FUNCTION(out, ...)                                                                   \
    static const Signature signature = {__VA_ARGS__};                                              \
    PyObject *(out)[KC_COUNT(signature.names)];                                                    \
    if (!parse_method_arguments(&signature, is_array(self) ? self : NULL, args, nargs, kwnames,    \
                                out))                                                              \
    return NULL

static inline bool is_python_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
           PyComplex_CheckExact(object);
}

// Whether an `order=` is left out, None or "C". kompute_c/numpy/_orders.py has the others.
static inline bool is_c_order(PyObject *order) {
    return !is_given(order) ||
           (PyUnicode_Check(order) && PyUnicode_CompareWithASCIIString(order, "C") == 0);
}

// One of `array` and `number` is set, and is owned.
typedef struct {
    Array *array;
    PyObject *number;
    TypeCode code;
} Operand;

typedef struct {
    Manager *manager;   // owned; NULL until an Array is met, or operands_add needs one
    PyObject *symbolic; // borrowed: a stand-in that takes over the call
    Py_ssize_t count;
    Operand *items, few[FEW_OPERANDS];
} Operands;

// First every operand and output is shown to operands_survey, then the operands are added.
bool operands_start(Operands *operands, Py_ssize_t capacity);
bool operands_survey(Operands *operands, PyObject *object);
// With `as_array`, a number is uploaded too.
bool operands_add(Operands *operands, PyObject *object, bool as_array);
void operands_end(Operands *operands);
// A tuple of (is an array, dtype or Python's type) for each operand.
PyObject *operands_describe(const Operands *operands);

// `object` if it is an Array, else its upload to the default Manager; a new reference.
Array *to_array(PyObject *object);
bool check_same_manager(const Manager *manager, const Array *array);
// Raises that `array` does not broadcast to `shape`.
bool raise_unbroadcast(const Array *array, const Shape *shape);
// Whether an operator can take `object` without asking it first.
bool is_plain_operand(PyObject *object);
// None and NULL give NULL.
bool to_optional_dtype(PyObject *object, PyArray_Descr **dtype);
// `where=`, as a new reference. As in numpy, Python's integers and lists of numbers become bools.
PyObject *to_mask(PyObject *object);
// Leaves *casting alone if `object` is NULL.
bool to_casting(PyObject *object, NPY_CASTING *casting);
const char *casting_name(NPY_CASTING casting);
// Counts `axis` from the front, or raises numpy's AxisError.
bool normalize_axis(int64_t *axis, int ndim);
// The same for distinct axes, with a bit for each in *mask.
bool normalize_axes(Shape *axes, int ndim, uint64_t *mask);
// Converts and normalizes. None and NULL mean all.
bool to_axes(PyObject *object, int ndim, Shape *axes, uint64_t *mask);

static inline TypeCode type_code(const PyArray_Descr *dtype) {
    if (!dtype)
        return (TypeCode){0};
    // No loop exists for any other dtype, so those need not be told apart.
    bool usual = PyDataType_ISNUMBER(dtype) && PyDataType_ISNOTSWAPPED(dtype);
    return (TypeCode){dtype->kind, usual ? (uint8_t)PyDataType_ELSIZE(dtype) : UINT8_MAX};
}
