#include "python/array/operators.h"

#include "python/array/matmul.h"
#include "python/array/output.h"
#include "python/array/ufunc.h"

static PyObject *negotiate(const char *name, PyObject *left, PyObject *right) {
    return call_up(UP_DISPATCH, "operate", "(sOO)", name, left, right);
}

static PyObject *binary(LibraryName which, PyObject *left, PyObject *right) {
    if (!is_plain_operand(is_array(left) ? right : left))
        return negotiate(library_name(which), left, right);
    return ufunc_apply(library(which), (PyObject *[]){left, right}, NULL);
}

static PyObject *in_place(LibraryName which, PyObject *self, PyObject *other) {
    return ufunc_apply(library(which), (PyObject *[]){self, other}, self);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_UNARY(slot, name)                                                                   \
    PyObject *array_##slot(PyObject *self) {                                                       \
        return ufunc_apply(library(LIBRARY_##name), &self, NULL);                                  \
    }
#define DEFINE_BINARY(slot, name)                                                                  \
    PyObject *array_##slot(PyObject *left, PyObject *right) {                                      \
        return binary(LIBRARY_##name, left, right);                                                \
    }                                                                                              \
    PyObject *array_inplace_##slot(PyObject *self, PyObject *other) {                              \
        return in_place(LIBRARY_##name, self, other);                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

UNARY_OPERATORS(DEFINE_UNARY)
BINARY_OPERATORS(DEFINE_BINARY)

PyObject *array_matrix_multiply(PyObject *left, PyObject *right) {
    return is_plain_operand(is_array(left) ? right : left) ? matmul(left, right, NULL)
                                                           : negotiate("matmul", left, right);
}

PyObject *array_inplace_matrix_multiply(PyObject *self, PyObject *other) {
    Array *out = to_writable(self, "out");
    return out ? deliver((Array *)matmul(self, other, NULL), out, NPY_SAME_KIND_CASTING) : NULL;
}

PyObject *array_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? binary(LIBRARY_power, left, right) : NEW_REF(Py_NotImplemented);
}

PyObject *array_inplace_power(PyObject *self, PyObject *other, PyObject *Py_UNUSED(modulus)) {
    return in_place(LIBRARY_power, self, other);
}

PyObject *array_divmod(PyObject *left, PyObject *right) {
    return binary(LIBRARY_divmod, left, right);
}

PyObject *array_compare(PyObject *self, PyObject *other, int comparison) {
    LibraryName which = (LibraryName)(LIBRARY_less + comparison);
    // numpy's own strings are scalars, but like any other they equal no number.
    return PyUnicode_Check(other) || PyBytes_Check(other)
               ? negotiate(library_name(which), self, other)
               : binary(which, self, other);
}

// Ours for one of numpy's functions; borrowed. NULL with no error set if there is none.
static PyObject *implementation(PyObject *function) {
    PyObject *table = library(LIBRARY_IMPLEMENTATIONS);
    return table ? PyDict_GetItemWithError(table, function) : NULL;
}

static PyObject *call_method(PyObject *ours, PyObject *method, PyObject *inputs, PyObject *kwargs) {
    PyObject *function = PyUnicode_CompareWithASCIIString(method, "__call__") == 0
                             ? NEW_REF(ours)
                             : PyObject_GetAttr(ours, method);
    PyObject *result = function ? PyObject_Call(function, inputs, kwargs) : NULL;
    DROP(function);
    return result;
}

static bool are_plain(PyObject *operands) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(operands); i++)
        if (!is_plain_operand(PyTuple_GetItem(operands, i)))
            return false;
    return true;
}

// numpy also asks the types of the outputs and of the mask.
static bool are_plain_options(PyObject *kwargs) {
    PyObject *out = kwargs ? PyDict_GetItemString(kwargs, "out") : NULL;
    PyObject *mask = kwargs ? PyDict_GetItemString(kwargs, "where") : NULL;
    return (!out || !PyTuple_Check(out) || are_plain(out)) && (!mask || is_plain_operand(mask));
}

PyObject *array_handle_ufunc(PyObject *Py_UNUSED(self), PyObject *args, PyObject *kwargs) {
    if (PyTuple_Size(args) < 2 || !PyUnicode_Check(PyTuple_GetItem(args, 1)))
        return type_error("__array_ufunc__ expected a ufunc and the name of its method");
    PyObject *ufunc = PyTuple_GetItem(args, 0), *method = PyTuple_GetItem(args, 1);
    PyObject *inputs = PyTuple_GetSlice(args, 2, PyTuple_Size(args)), *result = NULL;
    PyObject *ours = inputs ? implementation(ufunc) : NULL;
    if (ours && are_plain(inputs) && are_plain_options(kwargs) && PyObject_HasAttr(ours, method))
        result = call_method(ours, method, inputs, kwargs);
    else if (!PyErr_Occurred())
        result = call_up(UP_DISPATCH, "handle_ufunc", "(OOOO)", ufunc, method, inputs,
                         kwargs ? kwargs : Py_None);
    DROP(inputs);
    return result;
}

static bool are_known_types(PyObject *types) {
    bool known = PyTuple_Check(types);
    for (Py_ssize_t i = 0; known && i < PyTuple_Size(types); i++) {
        PyTypeObject *type = (PyTypeObject *)PyTuple_GetItem(types, i);
        known = type == state.Array || type == &PyArray_Type;
    }
    return known;
}

PyObject *array_handle_function(PyObject *Py_UNUSED(self), ARGUMENTS) {
    PARSE(given, "__array_function__", 4, 4, {"function", "types", "args", "kwargs"});
    PyObject *ours = implementation(given[0]);
    if (ours && are_known_types(given[1]) && PyTuple_Check(given[2]) && PyDict_Check(given[3]))
        return PyObject_Call(ours, given[2], given[3]);
    return PyErr_Occurred() ? NULL
                            : call_up(UP_DISPATCH, "handle_function", "(OOOO)", given[0], given[1],
                                      given[2], given[3]);
}
