// The type Array: its slots, methods and attributes.
#include "python/array/assign.h"
#include "python/array/dlpack.h"
#include "python/array/engine.h"
#include "python/array/indexing.h"
#include "python/array/matmul.h"
#include "python/array/operators.h"
#include "python/array/reduction.h"
#include "python/array/values.h"
#include "python/array/views.h"
#include "python/runtime/mapping.h"

// The search can take exponential time and cannot be interrupted, so it has an end.
#define EXACT_OVERLAP_EFFORT (1 << 24)

#define DEFINE_REDUCTION(slot, name)                                                               \
    static PyObject *method_##name(PyObject *self, ARGUMENTS) {                                    \
        return reduction_call(library(LIBRARY_##name), self, args, nargs, kwnames);                \
    }
REDUCTIONS(DEFINE_REDUCTION)

// clang-format off
// These are the functions of kompute_c.numpy that have their names.
#define LIBRARY_METHODS(X)                                                                         \
    X(, cumsum) X(, cumprod) X(, argsort) X(, argpartition) X(, searchsorted) X(, take) X(, put)   \
    X(, choose) X(, repeat) X(, nonzero) X(, clip) X(, round) X(, trace)
// These are functions of kompute_c/numpy/_methods.py.
#define NUMPY_METHODS(X)                                                                           \
    X(, partition) X(, compress) X(, conj) X(, conjugate) X(, tobytes) X(, tofile) X(, dump)       \
    X(, dumps) X(, byteswap) X(, getfield) X(, setfield) X(, setflags)
#define OTHER_METHODS(X)                                                                           \
    X(, round_scalar) X(, floor_scalar) X(, ceil_scalar) X(, truncate) X(, to_complex) X(, sort)   \
    X(, format_array) X(, reduce_array) X(, namespace) X(, to_device) \
    X(, download) X(, upload) X(, to_bytes)
// clang-format on
#define DEFINE_FORWARD(module, name)                                                               \
    static PyObject *method_##name(PyObject *self, ARGUMENTS) {                                    \
        return forward_up(module, #name, self, args, nargs, kwnames);                              \
    }
#define TO_LIBRARY(slot, name) DEFINE_FORWARD(UP_NUMPY, name)
#define TO_METHODS(slot, name) DEFINE_FORWARD(UP_METHODS, name)
LIBRARY_METHODS(TO_LIBRARY)
NUMPY_METHODS(TO_METHODS)
OTHER_METHODS(TO_METHODS)
DEFINE_FORWARD(UP_FUTURES, numpy_async)

static PyObject *construct_vector(PyObject *type, ARGUMENTS) {
    return forward_up(UP_METHODS, "construct", type, args, nargs, kwnames);
}

static PyObject *construct(PyObject *type, PyObject *args, PyObject *kwargs) {
    return call_as_vector(construct_vector, type, args, kwargs);
}

static PyObject *fill(Array *self, ARGUMENTS) {
    PARSE(given, "fill", 1, 1, {"value"});
    return NONE_IF(array_assign_subscript(self, Py_Ellipsis, given[0]) == 0);
}

static PyObject *duplicate(Array *self, PyObject *Py_UNUSED(unused)) {
    return (PyObject *)array_copy(self);
}

static PyObject *deep_copy(Array *self, ARGUMENTS) {
    PARSE(given, "__deepcopy__", 1, 1, {"memo"});
    return (PyObject *)array_copy(self);
}

static PyObject *overlaps(Array *self, PyObject *object) {
    if (!is_array(object))
        return raise_expected("other", "an Array", object);
    return PyBool_FromLong(array_overlaps(self, (Array *)object));
}

static PyObject *shares_elements(Array *self, PyObject *object) {
    if (!is_array(object))
        return raise_expected("other", "an Array", object);
    return PyBool_FromLong(array_shares_elements(self, (Array *)object, EXACT_OVERLAP_EFFORT));
}

static Py_ssize_t length(Array *self) {
    if (self->ndim)
        return self->shape[0];
    type_error("a 0-d Array has no len()");
    return -1;
}

static PyObject *iterate(Array *self) {
    return length(self) < 0 ? NULL : PySeqIter_New((PyObject *)self);
}

static int contains(PyObject *self, PyObject *value) {
    PyObject *found = call_up(UP_METHODS, "contains", "(OO)", self, value);
    int truth = found ? PyObject_IsTrue(found) : -1;
    DROP(found);
    return truth;
}

static PyObject *get_device_address(Array *self, void *Py_UNUSED(unused)) {
    return child_check(&self->child)
               ? device_address(self->child.manager, self->memory, self->offset)
               : NULL;
}

static PyObject *get_shape(Array *self, void *Py_UNUSED(unused)) {
    return from_dims(self->shape, self->ndim);
}

static PyObject *get_strides(Array *self, void *Py_UNUSED(unused)) {
    return from_dims(self->strides, self->ndim);
}

static PyObject *get_nbytes(Array *self, void *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLongLong(array_bytes(self));
}

static PyObject *get_priority(Array *Py_UNUSED(self), void *Py_UNUSED(unused)) {
    return PyFloat_FromDouble(NPY_PRIORITY);
}

static PyObject *get_aligned(Array *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(array_is_aligned(self));
}

static PyObject *get_part(Array *self, void *name) {
    bool is_imaginary = strcmp(name, "imag") == 0;
    if (PyDataType_ISCOMPLEX(self->dtype))
        return (PyObject *)array_part(self, is_imaginary);
    return !is_imaginary && PyDataType_ISNUMBER(self->dtype) ? NEW_REF(self)
                                                             : call_up(UP_NUMPY, name, "(O)", self);
}

static PyObject *get_helper(PyObject *self, void *name) {
    return call_up(UP_METHODS, name, "(O)", self);
}

static bool refuse_deletion(const PyObject *value, const char *name) {
    return value || FAIL(raise_kind(PyExc_AttributeError, "an Array's %s cannot be deleted", name));
}

static int set_part(PyObject *self, PyObject *value, void *name) {
    return refuse_deletion(value, name) &&
                   discard(call_up(UP_METHODS, "assign_part", "(OsO)", self, name, value))
               ? 0
               : -1;
}

static int set_shape(Array *self, PyObject *value, void *Py_UNUSED(unused)) {
    PyObject *view = refuse_deletion(value, "shape")
                         ? call_up(UP_METHODS, "reshaped_view", "(OO)", self, value)
                         : NULL;
    bool is_set = view && array_take_layout(self, (Array *)view);
    DROP(view);
    return is_set ? 0 : -1;
}

#define LIKE_FUNCTION(name) "($self, /, *args, **kwargs)\n--\n\nAs `kompute_c.numpy." #name "`."
#define FORWARDED(slot, name) METHOD(#name, method_##name, LIKE_FUNCTION(name)),
#define AS_NUMPY(slot, name)                                                                       \
    METHOD(#name, method_##name,                                                                   \
           "($self, /, *args, **kwargs)\n--\n\nAs `numpy.ndarray." #name "`."),
#define SHARED(name) METHOD(#name, library_##name, LIKE_FUNCTION(name))

// clang-format off
static PyMethodDef methods[] = {
    REDUCTIONS(FORWARDED)
    LIBRARY_METHODS(FORWARDED)
    NUMPY_METHODS(AS_NUMPY)
    SHARED(astype), SHARED(copy), SHARED(diagonal), SHARED(dot),
    SHARED(ravel), SHARED(squeeze), SHARED(swapaxes),
    METHOD("reshape", array_reshape, "($self, /, *shape, **options)\n--\n\n"
           "The same values in another shape: a view where the strides allow it, else a copy."),
    METHOD("transpose", array_transpose, "($self, /, *axes)\n--\n\n"
           "A view with its axes permuted, by default reversed."),
    METHOD("flatten", array_flatten, "($self, /, order='C')\n--\n\nA flat copy."),
    METHOD("view", array_view_as, "($self, /, dtype=None)\n--\n\n"
           "The same bytes as another dtype; the last axis changes length with the item size."),
    METHOD("to_device", method_to_device, "($self, device, /, *, stream=None)\n--\n\n"
           "The array itself if `device` is its Manager, else a copy on that one."),
    METHOD("get", method_download, "($self, /, *, order='C', out=None)\n--\n\nCuPy's name for `numpy`."),
    METHOD("set", method_upload, "($self, arr, /)\n--\n\n"
           "CuPy's way to overwrite the array with an ndarray of its shape and dtype."),
    METHOD("fill", fill, "($self, /, value)\n--\n\nSets every element."),
    METHOD("sort", method_sort, "($self, /, axis=-1, **options)\n--\n\nSorts in place."),
    METHOD("numpy", array_numpy, "($self, /, out=None)\n--\n\n"
           "Waits, and returns a copy of the current values."),
    METHOD("numpy_async", method_numpy_async, "($self, /)\n--\n\n"
           "Starts reading the current values, and returns a future for them."),
    METHOD("item", array_item, "($self, /, *index)\n--\n\n"
           "One element as a Python number: the only one, or the one at a flat or full index."),
    METHOD_0("tolist", array_tolist, "The values as nested lists."),
    METHOD("map", map_method, MAP_DOC),
    METHOD("__array__", array_to_ndarray, "($self, /, dtype=None, copy=None)\n--\n\n"),
    {"__array_ufunc__", FUNCTION(array_handle_ufunc), METH_VARARGS | METH_KEYWORDS,
     "__array_ufunc__($self, ufunc, method, /, *inputs, **kwargs)\n--\n\n"},
    METHOD("__array_function__", array_handle_function,
           "($self, /, function, types, args, kwargs)\n--\n\n"),
    METHOD("__array_namespace__", method_namespace,
           "($self, /, *, api_version=None)\n--\n\nThe module `kompute_c.numpy`."),
    METHOD("__dlpack__", array_dlpack, DLPACK_SIGNATURE "Shares with CUDA, or copies if asked to."),
    METHOD_0("__dlpack_device__", array_dlpack_device, ""),
    METHOD("__format__", method_format_array, "($self, /, spec)\n--\n\n"),
    METHOD("__reduce__", method_reduce_array, "($self, /)\n--\n\n"),
    METHOD("__round__", method_round_scalar, "($self, ndigits=None, /)\n--\n\n"),
    METHOD("__trunc__", method_truncate, "($self, /)\n--\n\n"),
    METHOD("__floor__", method_floor_scalar, "($self, /)\n--\n\n"),
    METHOD("__ceil__", method_ceil_scalar, "($self, /)\n--\n\n"),
    METHOD("__complex__", method_to_complex, "($self, /)\n--\n\n"),
    METHOD("__bytes__", method_to_bytes, "($self, /)\n--\n\n"),
    METHOD_0("__copy__", duplicate, ""),
    METHOD("__deepcopy__", deep_copy, "($self, /, memo)\n--\n\n"),
    METHOD_0("_repr_html_", display_repr_html, ""),
    METHOD("_view", array_view_strided,
           "($self, /, shape, strides=None, offset=0, dtype=None, writable=True)\n--\n\n"),
    METHOD_1("_overlaps", overlaps, "($self, other, /)\n--\n\n"),
    METHOD_1("_shares_elements", shares_elements, "($self, other, /)\n--\n\n"),
    METHOD_0("_snapshot", array_snapshot, ""),
    METHOD_0("_mark_selection", array_mark_selection, ""),
    {0},
};
// clang-format on

static PyGetSetDef getters[] = {
    {"shape", (getter)get_shape, (setter)set_shape, "The length of each dimension.", NULL},
    GETTER("strides", get_strides, "The step along each dimension, in bytes."),
    GETTER("nbytes", get_nbytes, "The size of the elements in bytes."),
    GETTER("device", child_get_manager, "The Manager."),
    GETTER("device_address", get_device_address,
           "The first element's address, for buffer references."),
    GETTER("T", array_get_transposed, "A view with its axes reversed."),
    GETTER("mT", array_get_matrix_transposed, "A view with its last two axes swapped."),
    {"real", (getter)get_part, set_part, "As `kompute_c.numpy.real`.", "real"},
    {"imag", (getter)get_part, set_part, "As `kompute_c.numpy.imag`.", "imag"},
    {"flat", get_helper, set_part, "The elements in C order, to iterate over or index.", "flat"},
    {"flags", get_helper, NULL, "How the elements lie, and whether they may be written.", "flags"},
    GETTER("__array_priority__", get_priority, "As an ndarray's. Dask ranks its chunks by it."),
    GETTER("_aligned", get_aligned, NULL),
    {0},
};

static PyMemberDef members[] = {
    {"dtype", T_OBJECT_EX, offsetof(Array, dtype), READONLY, "The numpy dtype of the elements."},
    {"ndim", T_INT, offsetof(Array, ndim), READONLY, "The number of dimensions."},
    {"size", T_PYSSIZET, offsetof(Array, size), READONLY, "The number of elements."},
    {"itemsize", T_PYSSIZET, offsetof(Array, itemsize), READONLY,
     "The size of an element in bytes."},
    {"_offset", T_ULONGLONG, offsetof(Array, offset), READONLY, NULL},
    {"_contiguous", T_BOOL, offsetof(Array, contiguous), READONLY, NULL},
    {"_writable", T_BOOL, offsetof(Array, writable), 0, NULL},
    {"_is_selection", T_BOOL, offsetof(Array, is_selection), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Child, weak_references), READONLY, NULL},
    {0},
};

#define UNARY_SLOT(slot, name) {Py_nb_##slot, array_##slot},
#define BINARY_SLOTS(slot, name) UNARY_SLOT(slot, name) UNARY_SLOT(inplace_##slot, name)

// clang-format off
static PyType_Slot slots[] = {
    {Py_tp_doc, "Array(shape, dtype=None, buffer=None, offset=0, strides=None, order=None, *, "
                "device=None)\n--\n\n"
                "An n-dimensional array on the device, with numpy's habits. It is usually made by "
                "`Manager.array()` or by a function of `kompute_c.numpy`."},
    {Py_tp_new, construct},
    {Py_tp_dealloc, array_dealloc},
    {Py_tp_traverse, array_traverse},
    {Py_tp_repr, display_repr},
    {Py_tp_hash, PyObject_HashNotImplemented},
    {Py_tp_richcompare, array_compare},
    {Py_tp_iter, iterate},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {Py_tp_members, members},
    {Py_mp_length, length},
    {Py_mp_subscript, array_subscript},
    {Py_mp_ass_subscript, array_assign_subscript},
    {Py_sq_length, length},
    {Py_sq_item, array_item_at},
    {Py_sq_contains, contains},
    {Py_nb_bool, array_bool},
    {Py_nb_int, array_int},
    {Py_nb_float, array_float},
    {Py_nb_index, array_index},
    {Py_nb_divmod, array_divmod},
    UNARY_OPERATORS(UNARY_SLOT)
    BINARY_OPERATORS(BINARY_SLOTS)
    BINARY_SLOTS(power, power)
    BINARY_SLOTS(matrix_multiply, matmul)
    {0},
};
// clang-format on

PyType_Spec array_spec = {"kompute_c.Array", sizeof(Array), 0, SEALED, slots};
