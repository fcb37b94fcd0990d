#include "python/array/indexing.h"

#include "python/array/assign.h"
#include "python/array/numbers.h"
#include "python/array/output.h"

// An index for each axis, and as many new axes.
#define MAX_PARTS (2 * MAX_DIMS + 1)

typedef enum { KEY_FAILED, KEY_BASIC, KEY_ADVANCED } KeyKind;

#define index_error(...) raise_kind(PyExc_IndexError, __VA_ARGS__)

static bool is_advanced(PyObject *part) {
    return is_array(part) || PyBool_Check(part) || PyList_Check(part) || PyTuple_Check(part) ||
           PyRange_Check(part) || PyArray_Check(part) || PyArray_IsScalar(part, Bool);
}

static KeyKind raise_bad_part(PyObject *part) {
    PyObject *type = PyType_GetName(Py_TYPE(part));
    if (type)
        index_error(
            "expected an integer, slice, ellipsis, None or integer array as an index, got %U",
            type);
    DROP(type);
    return KEY_FAILED;
}

static KeyKind read_part(PyObject *part, kc_index *index) {
    if (PySlice_Check(part)) {
        index->kind = KC_SLICE;
        return PySlice_Unpack(part, &index->start, &index->stop, &index->step) < 0 ? KEY_FAILED
                                                                                   : KEY_BASIC;
    }
    if (part == Py_None || part == Py_Ellipsis) {
        index->kind = part == Py_None ? KC_NEW_AXIS : KC_ELLIPSIS;
        return KEY_BASIC;
    }
    if (!PyLong_CheckExact(part) && is_advanced(part))
        return KEY_ADVANCED;
    index->kind = KC_INTEGER;
    if (!PyIndex_Check(part))
        return raise_bad_part(part);
    index->start = PyNumber_AsSsize_t(part, PyExc_IndexError);
    return index->start == -1 && PyErr_Occurred() ? KEY_FAILED : KEY_BASIC;
}

// `is_element` says that numpy would give a scalar.
static KeyKind select_basic(const Array *self, PyObject *key, kc_strided *layout,
                            bool *is_element) {
    bool is_tuple = PyTuple_Check(key);
    Py_ssize_t count = is_tuple ? PyTuple_Size(key) : 1;
    if (count > MAX_PARTS) {
        index_error("too many indices: expected at most %d, got %zd", self->ndim, count);
        return KEY_FAILED;
    }
    kc_index parts[MAX_PARTS];
    *is_element = count == self->ndim;
    for (Py_ssize_t i = 0; i < count; i++) {
        KeyKind kind = read_part(is_tuple ? PyTuple_GetItem(key, i) : key, &parts[i]);
        if (kind != KEY_BASIC)
            return kind;
        *is_element &= parts[i].kind == KC_INTEGER;
    }
    kc_view view = array_view(self);
    if (kc_view_index(&view, parts, (int)count, layout))
        return KEY_BASIC;
    index_error("%s", kc_last_error()->message);
    return KEY_FAILED;
}

// A field that is itself an array adds its axes, which numpy lays out for `inner`.
static Array *field_view(Array *self, PyObject *description) {
    PyArray_Descr *dtype = (PyArray_Descr *)PyTuple_GetItem(description, 0);
    PyArrayObject *inner =
        (PyArrayObject *)PyArray_Empty(0, NULL, (PyArray_Descr *)NEW_REF(dtype), 0);
    if (!inner)
        return NULL;
    Array *field = NULL;
    if (self->ndim + PyArray_NDIM(inner) > MAX_DIMS) {
        value_error("the field gives more than the limit of %d dimensions", MAX_DIMS);
    } else {
        kc_view view = array_view(self);
        kc_strided layout;
        kc_strided_copy(&layout, &view);
        layout.offset += PyLong_AsSsize_t(PyTuple_GetItem(description, 1));
        for (int axis = 0; axis < PyArray_NDIM(inner); axis++)
            kc_strided_append(&layout, PyArray_DIM(inner, axis), PyArray_STRIDE(inner, axis));
        field = array_restrided(self, &layout, PyArray_DESCR(inner));
    }
    DROP(inner);
    return field;
}

static Array *select_field(Array *self, PyObject *name) {
    if (!PyDataType_HASFIELDS(self->dtype))
        return index_error("expected a structured dtype for the field %R, got %S", name,
                           self->dtype);
    PyObject *description = PyDict_GetItemWithError(PyDataType_FIELDS(self->dtype), name);
    if (description || PyErr_Occurred())
        return description ? field_view(self, description) : NULL;
    return value_error("expected a field among %S, got %R", PyDataType_NAMES(self->dtype), name);
}

// Sets *view to a new reference if the key is basic.
static KeyKind select_view(Array *self, PyObject *key, Array **view, bool *is_element) {
    kc_strided layout;
    *is_element = false;
    if (PyUnicode_Check(key))
        return (*view = select_field(self, key)) ? KEY_BASIC : KEY_FAILED;
    KeyKind kind = select_basic(self, key, &layout, is_element);
    if (kind == KEY_BASIC && !(*view = array_restrided(self, &layout, self->dtype)))
        return KEY_FAILED;
    return kind;
}

PyObject *array_subscript(Array *self, PyObject *key) {
    Array *view;
    bool is_element;
    KeyKind kind = select_view(self, key, &view, &is_element);
    if (kind != KEY_BASIC)
        return kind == KEY_FAILED ? NULL : call_up(UP_METHODS, "getitem", "(OO)", self, key);
    if (!is_element)
        return (PyObject *)view;
    // numpy's scalar is a copy, which `a[0], a[1] = a[1], a[0]` relies on.
    Array *element = array_copy(view);
    // Its record, though, is a view.
    if (element)
        element->is_selection = PyDataType_HASFIELDS(self->dtype);
    DROP(view);
    return (PyObject *)element;
}

PyObject *array_item_at(Array *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index), *item = key ? array_subscript(self, key) : NULL;
    DROP(key);
    return item;
}

// numpy checks its own scalars as it does Python's, but only when it assigns to signed integers.
static bool check_scalar(PyObject *value, PyArray_Descr *dtype) {
    bool is_checked = PyDataType_ISSIGNED(dtype) &&
                      (PyArray_IsScalar(value, Integer) || PyArray_IsScalar(value, Floating));
    return !is_checked || convert_number(value, type_code(dtype), CONVERT_CHECKED, &(uint64_t){0});
}

int array_assign_subscript(Array *self, PyObject *key, PyObject *value) {
    if (!value) {
        type_error("the elements of an Array cannot be deleted");
        return -1;
    }
    Array *view;
    bool is_element;
    KeyKind kind = to_writable((PyObject *)self, "the destination")
                       ? select_view(self, key, &view, &is_element)
                       : KEY_FAILED;
    if (kind != KEY_BASIC)
        return kind == KEY_ADVANCED &&
                       discard(call_up(UP_METHODS, "setitem", "(OOO)", self, key, value))
                   ? 0
                   : -1;
    bool assigned = warn_of_lost_write((PyObject *)self) && check_scalar(value, view->dtype) &&
                    assign(view, value, NPY_UNSAFE_CASTING);
    DROP(view);
    return assigned ? 0 : -1;
}

PyObject *array_mark_selection(Array *self, PyObject *Py_UNUSED(unused)) {
    self->is_selection = true;
    return NEW_REF(self);
}
