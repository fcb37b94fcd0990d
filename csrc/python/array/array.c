// An Array's shape and strides, and the making of views.
#include "python/array/array.h"

#include "core/submit/transfer.h"
#include "python/runtime/blocking.h"
#include "python/array/dlpack.h"
#include "python/runtime/mapping.h"

static void let_go(Child *child) {
    Array *self = (Array *)child;
    kc_memory_release(self->memory);
    self->memory = NULL;
}

static void dealloc(Array *self) {
    child_begin_dealloc(&self->child);
    if (self->shape != self->inline_dims)
        PyMem_Free(self->shape);
    DROP(self->dtype);
    child_end_dealloc(&self->child);
}

static bool lay_out(Array *self, const Shape *shape, const Py_ssize_t *strides, int64_t offset) {
    int64_t low = offset, high = offset, reach;
    bool overflow = false;
    Py_ssize_t packed = self->itemsize;
    self->contiguous = true;
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        Py_ssize_t dim = shape->dims[axis], stride = strides ? strides[axis] : packed;
        self->shape[axis] = dim;
        self->strides[axis] = stride;
        self->contiguous &= dim == 1 || stride == packed;
        packed *= dim ? dim : 1;
        overflow |= __builtin_mul_overflow(dim - 1, stride, &reach) ||
                    __builtin_add_overflow(reach < 0 ? low : high, reach, reach < 0 ? &low : &high);
    }
    if (!self->size) {
        self->contiguous = true;
        return true;
    }
    if (overflow || low < 0 || (uint64_t)high + (uint64_t)self->itemsize > self->memory->size)
        return FAIL(raise_value("the view reaches outside the array's memory"));
    self->offset = (uint64_t)offset;
    self->span = (kc_span){(uint64_t)low, (uint64_t)(high + self->itemsize)};
    return true;
}

// Takes over a reference to `memory`.
static Array *array_new(Manager *manager, kc_memory *memory, PyArray_Descr *dtype,
                        const Shape *shape, const Py_ssize_t *strides, int64_t offset) {
    if (!state.ArrayClass)
        state.ArrayClass = (PyTypeObject *)upper_attribute(UP_METHODS, "Array");
    Array *self = state.ArrayClass ? child_new(state.ArrayClass, manager, let_go) : NULL;
    if (!self) {
        kc_memory_release(memory);
        return NULL;
    }
    self->memory = memory;
    self->dtype = (PyArray_Descr *)NEW_REF(dtype);
    self->itemsize = PyDataType_ELSIZE(dtype);
    self->writable = true;
    self->shape = shape->ndim <= INLINE_DIMS ? self->inline_dims
                                             : PyMem_Malloc(sizeof(Py_ssize_t[2 * MAX_DIMS]));
    if (self->shape) {
        self->ndim = shape->ndim;
        self->strides = self->shape + self->ndim;
        if (count_items(shape, self->itemsize, &self->size) &&
            lay_out(self, shape, strides, offset))
            return self;
    } else {
        PyErr_NoMemory();
    }
    DROP(self);
    return NULL;
}

Array *array_allocate(Manager *manager, PyArray_Descr *dtype, const Shape *shape, ArrayUse use) {
    Py_ssize_t size, itemsize = PyDataType_ELSIZE(dtype);
    if (!count_items(shape, itemsize, &size) || !manager_device(manager))
        return NULL;
    kc_memory_request request = {.pool = use == FOR_CUDA ? KC_POOL_EXPORTED : KC_POOL_DEVICE,
                                 .size = (uint64_t)(size * itemsize),
                                 .device_only = use != FOR_CUDA};
    if (use == FOR_UPLOAD)
        request = kc_upload_target(manager->device, request.size);
    kc_memory *memory = allocate(manager, &request);
    return memory ? array_new(manager, memory, dtype, shape, NULL, 0) : NULL;
}

Array *array_empty_like(const Array *model, ArrayUse use) {
    Shape shape = {.ndim = model->ndim};
    memcpy(shape.dims, model->shape, (size_t)model->ndim * sizeof *shape.dims);
    return array_allocate(model->child.manager, model->dtype, &shape, use);
}

Array *array_of_tensor(Memory *tensor) {
    if (!child_check(&tensor->child))
        return NULL;
    return array_new(tensor->child.manager, kc_memory_retain(tensor->device_copy), tensor->dtype,
                     &(Shape){1, {tensor->size}}, NULL, 0);
}

PyObject *manager_empty(Manager *self, ARGUMENTS) {
    PARSE(given, "empty", 1, 2, {"shape", "dtype", "shareable"});
    Shape shape;
    int shareable = given[2] ? PyObject_IsTrue(given[2]) : 0;
    PyArray_Descr *dtype =
        shareable >= 0 && to_shape(given[0], "shape", &shape) ? to_device_dtype(given[1]) : NULL;
    Array *array =
        dtype ? array_allocate(self, dtype, &shape, shareable ? FOR_CUDA : FOR_DEVICE) : NULL;
    DROP(dtype);
    return (PyObject *)array;
}

static PyObject *view(Array *self, ARGUMENTS) {
    PARSE(given, "_view", 1, 5, {"shape", "strides", "offset", "dtype", "writable"});
    Shape shape, strides;
    int64_t offset = 0;
    bool strided = is_given(given[1]);
    int writable = given[4] ? PyObject_IsTrue(given[4]) : 1;
    if (writable < 0 || !to_shape(given[0], "shape", &shape) ||
        (strided && !to_shape(given[1], "strides", &strides)) ||
        (given[2] && !to_int64(given[2], "offset", &offset)))
        return NULL;
    if ((strided && strides.ndim != shape.ndim) ||
        __builtin_add_overflow(offset, self->offset, &offset))
        return raise_value(
            "a view needs one stride for each dimension, and an offset within the array");
    PyArray_Descr *dtype = to_device_dtype(is_given(given[3]) ? given[3] : (PyObject *)self->dtype);
    Array *result = NULL;
    if (dtype && child_check(&self->child))
        result = array_new(self->child.manager, kc_memory_retain(self->memory), dtype, &shape,
                           strided ? strides.dims : NULL, offset);
    if (result)
        result->writable = writable && self->writable;
    DROP(dtype);
    return (PyObject *)result;
}

static PyObject *overlaps(Array *self, PyObject *object) {
    if (!IS(object, Array))
        return raise_expected("other", "an Array", object);
    return PyBool_FromLong(array_overlaps(self, (Array *)object));
}

PyObject *device_address(kc_memory *memory, uint64_t offset) {
    kc_moment unused = {0};
    if (!memory->address)
        return raise_error(
            "device addresses need the feature bufferDeviceAddress, which this device lacks");
    // Work through a raw address is not seen, so a pending clear must not come after it.
    return core(kc_host_access(memory, false, &unused))
               ? PyLong_FromUnsignedLongLong(memory->address + offset)
               : NULL;
}

static PyObject *get_device_address(Array *self, void *Py_UNUSED(unused)) {
    return child_check(&self->child) ? device_address(self->memory, self->offset) : NULL;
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

static PyObject *get_layout(Array *self, void *Py_UNUSED(unused)) {
    Py_ssize_t words[1 + 2 * MAX_DIMS];
    words[0] = self->itemsize << 16 | self->dtype->kind << 8 | (Py_ssize_t)(self->offset % 16);
    memcpy(words + 1, self->shape, 2 * (size_t)self->ndim * sizeof *words);
    return PyBytes_FromStringAndSize((char *)words,
                                     (1 + 2 * self->ndim) * (Py_ssize_t)sizeof *words);
}

static PyMethodDef methods[] = {
    METHOD("numpy", array_numpy,
           "($self, /, out=None)\n--\n\nWaits, and returns a copy of the current values."),
    METHOD("map", map_method, MAP_DOC),
    METHOD("__dlpack__", array_dlpack, DLPACK_SIGNATURE "Shares with CUDA, or copies if asked to."),
    METHOD_0("__dlpack_device__", array_dlpack_device, ""),
    METHOD("_view", view,
           "($self, /, shape, strides=None, offset=0, dtype=None, writable=True)\n--\n\n"),
    METHOD_1("_overlaps", overlaps, "($self, other, /)\n--\n\n"),
    METHOD_0("_repr_html_", display_repr_html, ""),
    METHOD_0("_snapshot", array_snapshot, ""),
    METHOD_1("_upload", array_upload, "($self, host, /)\n--\n\n"),
    METHOD_1("_copy_from", array_copy_from, "($self, source, /)\n--\n\n"),
    METHOD_1("_fill", array_fill, "($self, word, /)\n--\n\n"),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("shape", get_shape, "The length of each dimension."),
    GETTER("strides", get_strides, "The step along each dimension, in bytes."),
    GETTER("nbytes", get_nbytes, "The size of the elements in bytes."),
    GETTER("device", child_get_manager, "The Manager."),
    GETTER("device_address", get_device_address,
           "The first element's address, for buffer references."),
    GETTER("_layout", get_layout, NULL),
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
    {"_writable", T_BOOL, offsetof(Array, writable), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Child, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, child_traverse},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {Py_tp_members, members},
    {Py_tp_repr, display_repr},
    {0},
};

PyType_Spec array_spec = {"kompute_c._core.ArrayBase", sizeof(Array), 0,
                          MADE_BY_MANAGER | Py_TPFLAGS_BASETYPE, slots};
