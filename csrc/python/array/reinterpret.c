// Views of the same bytes as another dtype, or with strides that are given outright.
#include "python/array/views.h"

// The last axis changes its length with the item size.
static bool resize_items(const Array *self, PyArray_Descr *dtype, kc_strided *layout) {
    int64_t itemsize = PyDataType_ELSIZE(dtype);
    int last = self->ndim - 1;
    if (itemsize == self->itemsize)
        return true;
    if (last < 0 || (self->size && self->shape[last] > 1 && self->strides[last] != self->itemsize))
        return FAIL(
            raise_value("viewing %S as %S needs a contiguous last axis", self->dtype, dtype));
    int64_t bytes = self->shape[last] * self->itemsize;
    if (bytes % itemsize)
        return FAIL(
            raise_value("the last axis has %lld bytes, which is not a multiple of the %lld of %S",
                        (long long)bytes, (long long)itemsize, dtype));
    layout->shape[last] = bytes / itemsize;
    layout->strides[last] = itemsize;
    return true;
}

static Array *view_as(Array *self, PyArray_Descr *dtype) {
    kc_view view = array_view(self);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    if (!resize_items(self, dtype, &layout))
        return NULL;
    // Shaders cannot load a number from an address that is not a multiple of its size.
    view = kc_view_of(&layout, PyDataType_ELSIZE(dtype));
    return kc_view_is_aligned(&view, PyDataType_ALIGNMENT(dtype))
               ? array_restrided(self, &layout, dtype)
               : raise_value("this view is not aligned for %S: copy() it first", dtype);
}

Array *array_part(Array *self, bool is_imaginary) {
    PyArray_Descr *dtype = PyArray_DescrFromType(self->dtype->type_num - NPY_CFLOAT + NPY_FLOAT);
    kc_view view = array_view(self);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    layout.offset += is_imaginary ? self->itemsize / 2 : 0;
    Array *part = array_restrided(self, &layout, dtype);
    DROP(dtype);
    return part;
}

PyObject *array_view_as(Array *self, ARGUMENTS) {
    PARSE(given, "view", 0, 1, {"dtype"});
    PyArray_Descr *wanted;
    if (!to_optional_dtype(is_given(given[0]) ? given[0] : (PyObject *)self->dtype, &wanted))
        return NULL;
    PyArray_Descr *dtype = to_device_dtype((PyObject *)wanted);
    Array *result = NULL;
    if (dtype && PyArray_EquivTypes(dtype, wanted))
        result = view_as(self, dtype);
    else if (dtype)
        raise_value("cannot view as %S: devices use the native byte order", wanted);
    DROP(dtype);
    DROP(wanted);
    return (PyObject *)result;
}

PyObject *array_view_strided(Array *self, ARGUMENTS) {
    PARSE(given, "_view", 1, 5, {"shape", "strides", "offset", "dtype", "writable"});
    Shape shape, strides;
    kc_strided layout = {0};
    bool strided = is_given(given[1]), writable = true;
    if (!to_truth(given[4], &writable) || !to_shape(given[0], "shape", &shape) ||
        (strided && !to_shape(given[1], "strides", &strides)) ||
        (given[2] && !to_int64(given[2], "offset", &layout.offset)))
        return NULL;
    if ((strided && strides.ndim != shape.ndim) ||
        __builtin_add_overflow(layout.offset, self->offset, &layout.offset))
        return raise_value(
            "a view needs one stride for each dimension, and an offset within the array");
    PyArray_Descr *dtype = to_device_dtype(is_given(given[3]) ? given[3] : (PyObject *)self->dtype);
    Array *result = NULL;
    if (dtype && count_items(&shape, PyDataType_ELSIZE(dtype), &(Py_ssize_t){0})) {
        for (int axis = 0; axis < shape.ndim; axis++)
            kc_strided_append(&layout, shape.dims[axis], strided ? strides.dims[axis] : 0);
        if (!strided)
            kc_strided_pack(&layout, PyDataType_ELSIZE(dtype));
        result = array_restrided(self, &layout, dtype);
    }
    if (result)
        result->writable &= writable;
    DROP(dtype);
    return (PyObject *)result;
}
