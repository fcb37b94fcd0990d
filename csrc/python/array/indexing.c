#include "python/array/indexing.h"

#include "python/array/assign.h"
#include "python/array/gather.h"
#include "python/array/numbers.h"
#include "python/array/output.h"

// An index for each axis, and as many new axes.
#define MAX_PARTS (2 * MAX_DIMS + 1)

typedef enum { KEY_FAILED, KEY_BASIC, KEY_ADVANCED } KeyKind;

// What a key selects that has at most one array, of integers. Other keys are advanced, and are read
// by kompute_c/numpy/_keys.py.
typedef struct {
    Array *view;       // owned; it has a whole slice in the array's place
    PyObject *indices; // the array, borrowed, or NULL
    int axis;          // of `view`, that it chooses along
    bool is_element;   // numpy would give a scalar
} Selected;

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

static bool is_index_array(PyObject *part) {
    if (is_array(part))
        return ((Array *)part)->ndim && PyDataType_ISINTEGER(((Array *)part)->dtype);
    return PyArray_CheckExact(part) && PyArray_NDIM((PyArrayObject *)part) &&
           PyArray_ISINTEGER((PyArrayObject *)part);
}

// The axis of the view that the slice at `place` gives, or -1 if an integer stands apart from it:
// numpy then moves the axes of an index array to the front.
static int axis_at(const kc_index *parts, int count, int place, int view_ndim) {
    int first = place, last = place, before = 0, after = 0;
    bool follows_ellipsis = false;
    while (first > 0 && parts[first - 1].kind == KC_INTEGER)
        first--;
    while (last + 1 < count && parts[last + 1].kind == KC_INTEGER)
        last++;
    for (int i = 0; i < count; i++) {
        if (i >= first && i <= last)
            continue;
        if (parts[i].kind == KC_INTEGER)
            return -1;
        follows_ellipsis |= parts[i].kind == KC_ELLIPSIS && i < place;
        *(i < place ? &before : &after) += 1;
    }
    return follows_ellipsis ? view_ndim - 1 - after : before;
}

static KeyKind select_parts(const Array *self, PyObject *key, kc_strided *layout, Selected *found) {
    bool is_tuple = PyTuple_Check(key);
    Py_ssize_t count = is_tuple ? PyTuple_Size(key) : 1;
    if (count > MAX_PARTS) {
        index_error("too many indices: expected at most %d, got %zd", self->ndim, count);
        return KEY_FAILED;
    }
    kc_index parts[MAX_PARTS];
    int place = 0;
    found->is_element = count == self->ndim;
    for (int i = 0; i < count; i++) {
        PyObject *part = is_tuple ? PyTuple_GetItem(key, i) : key;
        KeyKind kind = read_part(part, &parts[i]);
        if (kind == KEY_ADVANCED && !found->indices && is_index_array(part)) {
            found->indices = part;
            parts[place = i] = (kc_index){KC_SLICE, 0, INT64_MAX, 1};
        } else if (kind != KEY_BASIC) {
            return kind;
        }
        found->is_element &= parts[i].kind == KC_INTEGER;
    }
    kc_view view = array_view(self);
    if (!kc_view_index(&view, parts, (int)count, layout)) {
        index_error("%s", kc_last_error()->message);
        return KEY_FAILED;
    }
    found->axis = found->indices ? axis_at(parts, (int)count, place, layout->ndim) : 0;
    return found->axis < 0 ? KEY_ADVANCED : KEY_BASIC;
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

// Fills *found if the key is not advanced.
static KeyKind select_view(Array *self, PyObject *key, Selected *found) {
    kc_strided layout;
    *found = (Selected){0};
    if (PyUnicode_Check(key))
        return (found->view = select_field(self, key)) ? KEY_BASIC : KEY_FAILED;
    KeyKind kind = select_parts(self, key, &layout, found);
    if (kind == KEY_BASIC && !(found->view = array_restrided(self, &layout, self->dtype)))
        return KEY_FAILED;
    return kind;
}

PyObject *array_subscript(Array *self, PyObject *key) {
    Selected found;
    KeyKind kind = select_view(self, key, &found);
    Array *view = found.view;
    if (kind == KEY_BASIC && found.indices) {
        PyObject *taken = array_take(view, found.axis, found.indices);
        DROP(view);
        if (taken != Py_None)
            return taken;
        DROP(taken);
        kind = KEY_ADVANCED;
    }
    if (kind != KEY_BASIC)
        return kind == KEY_FAILED ? NULL : call_up(UP_METHODS, "getitem", "(OO)", self, key);
    if (!found.is_element)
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

static bool is_computable(const PyArray_Descr *dtype) {
    return PyDataType_ISNUMBER(dtype) && dtype->type_num != NPY_LONGDOUBLE &&
           dtype->type_num != NPY_CLONGDOUBLE;
}

// As in `a[a < 0] = 0`, which needs no count of the mask.
static bool is_number_for_mask(const Array *self, PyObject *key, PyObject *value) {
    const Array *mask = (const Array *)key;
    return is_array(key) && PyDataType_ISBOOL(mask->dtype) && mask->ndim == self->ndim &&
           PyArray_CompareLists(mask->shape, self->shape, self->ndim) &&
           is_computable(self->dtype) &&
           (is_python_number(value) || PyArray_IsScalar(value, Number));
}

static bool assign_advanced(Array *self, PyObject *key, PyObject *value) {
    return is_number_for_mask(self, key, value)
               ? warn_of_lost_write((PyObject *)self) &&
                     assign_where(self, value, NPY_UNSAFE_CASTING, key)
               : discard(call_up(UP_METHODS, "setitem", "(OOO)", self, key, value));
}

int array_assign_subscript(Array *self, PyObject *key, PyObject *value) {
    if (!value) {
        type_error("the elements of an Array cannot be deleted");
        return -1;
    }
    Selected found;
    KeyKind kind = to_writable((PyObject *)self, "the destination") ? select_view(self, key, &found)
                                                                    : KEY_FAILED;
    if (kind == KEY_FAILED)
        return -1;
    bool assigned = kind == KEY_ADVANCED || found.indices
                        ? assign_advanced(self, key, value)
                        : warn_of_lost_write((PyObject *)self) &&
                              check_scalar(value, found.view->dtype) &&
                              assign(found.view, value, NPY_UNSAFE_CASTING);
    DROP(found.view);
    return assigned ? 0 : -1;
}

PyObject *array_mark_selection(Array *self, PyObject *Py_UNUSED(unused)) {
    self->is_selection = true;
    return NEW_REF(self);
}
