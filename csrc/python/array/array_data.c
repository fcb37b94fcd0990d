// Moving an Array's values with transfer commands: to and from the host, and between arrays.
#include "python/array/array.h"

#include "python/runtime/blocking.h"
#include "python/runtime/capture.h"

bool refuse_in_capture(Manager *manager, const char *action) {
    return !capture_of(manager) ||
           FAIL(raise_error("cannot %s inside capture(): the calls there are recorded, not run",
                            action));
}

static bool copy_bytes(Manager *manager, kc_memory *source, uint64_t source_offset,
                       kc_memory *target, uint64_t target_offset, uint64_t size) {
    kc_access accesses[2];
    kc_command copy = kc_copy_command(accesses, source, source_offset, target, target_offset, size);
    return !size || run_command(manager, &copy);
}

bool array_exchange(Array *array, kc_memory *other, bool back) {
    Manager *manager = array->child.manager;
    return child_check(&array->child) &&
           (back ? copy_bytes(manager, other, 0, array->memory, array->offset, array_bytes(array))
                 : copy_bytes(manager, array->memory, array->offset, other, 0, array_bytes(array)));
}

Array *array_dense(Array *array) {
    return array->contiguous ? (Array *)NEW_REF(array) : array_copy(array);
}

static bool move(Array *array, PyArrayObject *host, bool upload) {
    return child_check(&array->child) &&
           transfer(array->child.manager, array->memory, array->offset, array_bytes(array),
                    PyArray_DATA(host), upload);
}

// Whether contiguous `host` is a view of the same host-visible memory as `array`.
static bool is_aliased(const Array *array, PyArrayObject *host) {
    uintptr_t start = array->memory ? (uintptr_t)array->memory->host : 0;
    return start && (uintptr_t)PyArray_DATA(host) - start < array->memory->size;
}

static bool upload(Array *array, PyArrayObject *values) {
    PyObject *packed = is_packed(values, array->dtype) && !is_aliased(array, values)
                           ? NEW_REF(values)
                           : PyArray_FromArray(values, (PyArray_Descr *)NEW_REF(array->dtype),
                                               NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_FORCECAST |
                                                   NPY_ARRAY_ENSURECOPY);
    bool uploaded = packed && move(array, (PyArrayObject *)packed, true);
    DROP(packed);
    return uploaded;
}

Array *array_from_host(Manager *manager, PyObject *data, PyObject *wanted) {
    PyArray_Descr *dtype;
    PyArrayObject *values = to_host_array(data, wanted, &dtype);
    if (!values)
        return NULL;
    Shape shape;
    shape.ndim = PyArray_NDIM(values);
    for (int axis = 0; axis < shape.ndim; axis++)
        shape.dims[axis] = PyArray_DIM(values, axis);
    Array *array = array_allocate(manager, dtype, &shape, FOR_UPLOAD);
    if (array && !upload(array, values))
        Py_CLEAR(array);
    DROP(values);
    DROP(dtype);
    return array;
}

PyObject *manager_array(Manager *self, ARGUMENTS) {
    PARSE(given, "array", 1, 2, {"data", "dtype"});
    if (!is_array(given[0]) || ((Child *)given[0])->manager != self)
        return (PyObject *)array_from_host(self, given[0], given[1]);
    Array *array = (Array *)given[0];
    PyArray_Descr *dtype =
        to_device_dtype(is_given(given[1]) ? given[1] : (PyObject *)array->dtype);
    Array *result = dtype ? array_cast(array, dtype) : NULL;
    DROP(dtype);
    return (PyObject *)result;
}

bool array_upload(Array *self, PyArrayObject *values) {
    if (!capture_of(self->child.manager))
        return upload(self, values);
    // Uploaded once, now; every replay copies from there.
    Array *kept = array_from_host(self->child.manager, (PyObject *)values, (PyObject *)self->dtype);
    bool copied = kept && array_copy_bytes(self, kept, 0, array_bytes(self));
    DROP(kept);
    return copied;
}

static bool check_out(const Array *self, PyObject *out) {
    if (!PyArray_Check(out))
        return FAIL(raise_expected("out", "an ndarray", out));
    PyArrayObject *array = (PyArrayObject *)out;
    if (!PyArray_EquivTypes(PyArray_DESCR(array), self->dtype))
        return FAIL(raise_type("out has dtype %S, but the Array has %S", PyArray_DESCR(array),
                               self->dtype));
    if (PyArray_NDIM(array) != self->ndim ||
        !PyArray_CompareLists(PyArray_DIMS(array), self->shape, self->ndim)) {
        PyObject *got = from_dims(PyArray_DIMS(array), PyArray_NDIM(array));
        PyObject *expected = from_dims(self->shape, self->ndim);
        if (got && expected)
            raise_value("out has shape %S, but the Array has %S", got, expected);
        DROP(got);
        DROP(expected);
        return false;
    }
    return PyArray_ISWRITEABLE(array) || FAIL(raise_value("out is read-only"));
}

PyObject *array_numpy(Array *self, ARGUMENTS) {
    PARSE(given, "numpy", 0, 1, {"out"});
    PyObject *out = is_given(given[0]) ? given[0] : NULL;
    if ((out && !check_out(self, out)) || !child_check(&self->child) ||
        !refuse_in_capture(self->child.manager, "read an Array's values"))
        return NULL;
    PyObject *result =
        out && PyArray_IS_C_CONTIGUOUS((PyArrayObject *)out) &&
                !is_aliased(self, (PyArrayObject *)out)
            ? NEW_REF(out)
            : PyArray_Empty(self->ndim, self->shape, (PyArray_Descr *)NEW_REF(self->dtype), 0);
    Array *dense = result ? array_dense(self) : NULL;
    bool read = dense && move(dense, (PyArrayObject *)result, false) &&
                (!out || out == result ||
                 PyArray_CopyInto((PyArrayObject *)out, (PyArrayObject *)result) == 0);
    PyObject *returned = read ? NEW_REF(out ? out : result) : NULL;
    DROP(dense);
    DROP(result);
    return returned;
}

PyObject *array_snapshot(Array *self, PyObject *Py_UNUSED(unused)) {
    Manager *manager = self->child.manager;
    Array *dense = refuse_in_capture(manager, "read an Array's values") ? array_dense(self) : NULL;
    Memory *host =
        dense ? memory_new(manager, self->dtype, self->size, MEMORY_HOST, NULL, NULL) : NULL;
    if (host && !array_exchange(dense, host->host_copy, false))
        Py_CLEAR(host);
    DROP(dense);
    return (PyObject *)host;
}

bool array_copy_bytes(Array *target, Array *source, uint64_t start, uint64_t size) {
    return child_check(&target->child) &&
           copy_bytes(target->child.manager, source->memory, source->offset + start, target->memory,
                      target->offset + start, size);
}

bool array_is_whole_words(const Array *array) {
    // The padding after an allocation belongs to nobody, and may be filled too.
    return array->contiguous && array->offset % 4 == 0 &&
           (array->span.end % 4 == 0 || array->span.end == array->memory->size);
}

bool array_fill_words(Array *self, uint32_t word) {
    if (!child_check(&self->child))
        return false;
    kc_access access = {self->memory, self->offset, kc_align(array_bytes(self), 4), true};
    kc_command command = {.kind = KC_FILL, .accesses = &access, .access_count = 1, .word = word};
    return !self->size || run_command(self->child.manager, &command);
}

PyObject *manager_zeros(Manager *self, ARGUMENTS) {
    PARSE(given, "zeros", 1, 2, {"shape", "dtype"});
    Array *array = array_from_arguments(self, given[0], given[1], FOR_RESULT);
    if (array && !array_fill_words(array, 0))
        Py_CLEAR(array);
    return (PyObject *)array;
}
