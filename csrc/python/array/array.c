// Making and freeing Arrays.
#include "python/array/array.h"

#include "core/submit/transfer.h"
#include "python/array/settle.h"
#include "python/runtime/blocking.h"
#include "python/runtime/upcalls.h"

static void let_go(Child *child) {
    Array *self = (Array *)child;
    const kc_device *device = child->manager->device;
    // A profile shows the work that was asked for, whether or not it was used.
    if (self->memory && !--self->memory->holders && self->memory->producer)
        kc_node_let_go(self->memory->producer, device && device->profile.on);
    if (self->capture_number && device)
        capture_recycle(self->capture_number, self->memory);
    else
        kc_memory_release(self->memory);
    self->memory = NULL;
}

void array_dealloc(Array *self) {
    child_begin_dealloc(&self->child);
    if (self->shape != self->inline_dims)
        PyMem_Free(self->shape);
    DROP(self->dtype);
    DROP(self->base);
    child_end_dealloc(&self->child);
}

int array_traverse(Array *self, visitproc visit, void *arg) {
    Py_VISIT(self->base);
    return child_traverse(&self->child, visit, arg);
}

static bool lay_out(Array *self, const kc_strided *layout) {
    // Once on the heap it stays, with room for any rank, since a call in progress may point to it.
    if (!self->shape || self->shape == self->inline_dims) {
        Py_ssize_t *dims = layout->ndim <= INLINE_DIMS
                               ? self->inline_dims
                               : PyMem_New(Py_ssize_t, 2 * (size_t)MAX_DIMS);
        if (!dims)
            return FAIL(PyErr_NoMemory());
        self->shape = dims;
    }
    self->ndim = layout->ndim;
    self->strides = self->shape + self->ndim;
    for (int axis = 0; axis < self->ndim; axis++) {
        self->shape[axis] = layout->shape[axis];
        self->strides[axis] = layout->strides[axis];
    }
    kc_view view = kc_view_of(layout, self->itemsize);
    self->size = kc_count(view.ndim, view.shape);
    self->contiguous = kc_view_is_contiguous(&view);
    if (!self->size)
        return true;
    self->offset = (uint64_t)layout->offset;
    return (kc_view_span(&view, &self->span) && self->span.end <= self->memory->size) ||
           FAIL(raise_value("the view reaches outside the array's memory"));
}

// Takes over a reference to `memory`.
static Array *array_new(Manager *manager, kc_memory *memory, PyArray_Descr *dtype,
                        const kc_strided *layout) {
    Array *self = child_new(state.Array, manager, let_go);
    if (!self) {
        kc_memory_release(memory);
        return NULL;
    }
    self->memory = memory;
    memory->holders++;
    self->dtype = (PyArray_Descr *)NEW_REF(dtype);
    self->itemsize = PyDataType_ELSIZE(dtype);
    self->writable = true;
    if (!lay_out(self, layout))
        Py_CLEAR(self);
    return self;
}

static Array *array_packed(Manager *manager, kc_memory *memory, PyArray_Descr *dtype,
                           const Shape *shape) {
    kc_strided layout;
    layout.ndim = 0;
    layout.offset = 0;
    for (int axis = 0; axis < shape->ndim; axis++)
        kc_strided_append(&layout, shape->dims[axis], 0);
    kc_strided_pack(&layout, PyDataType_ELSIZE(dtype));
    return array_new(manager, memory, dtype, &layout);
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
    Sequence *capture = use == FOR_RESULT ? capture_of(manager) : NULL;
    uint64_t capture_number = capture ? capture->capture_number : 0;
    kc_memory *memory = capture ? capture_allocate(capture, request) : allocate(manager, &request);
    Array *array = memory ? array_packed(manager, memory, dtype, shape) : NULL;
    if (array) {
        array->birth = new_birth();
        array->capture_number = capture_number;
        memory->is_private = use != FOR_CUDA;
    }
    return array;
}

Array *array_from_arguments(Manager *manager, PyObject *lengths, PyObject *wanted, ArrayUse use) {
    Shape shape;
    PyArray_Descr *dtype = to_shape(lengths, "shape", &shape) ? to_device_dtype(wanted) : NULL;
    Array *array = dtype ? array_allocate(manager, dtype, &shape, use) : NULL;
    DROP(dtype);
    return array;
}

Array *array_empty_like(const Array *model, ArrayUse use) {
    Shape shape;
    array_shape(model, &shape);
    return array_allocate(model->child.manager, model->dtype, &shape, use);
}

Array *array_scratch(Manager *manager, int64_t bytes) {
    Shape shape;
    shape.ndim = 1;
    shape.dims[0] = bytes;
    PyArray_Descr *dtype = PyArray_DescrFromType(NPY_UINT8);
    Array *array = array_allocate(manager, dtype, &shape, FOR_RESULT);
    DROP(dtype);
    return array;
}

Array *array_restrided(Array *base, const kc_strided *layout, PyArray_Descr *dtype) {
    if (!child_check(&base->child))
        return NULL;
    Array *view = array_new(base->child.manager, kc_memory_retain(base->memory), dtype, layout);
    if (view) {
        view->writable = base->writable;
        view->birth = base->birth;
        view->is_selection = base->is_selection;
        view->base = (Array *)Py_XNewRef((PyObject *)(base->capture_number ? base : base->base));
    }
    return view;
}

bool array_take_layout(Array *self, const Array *other) {
    if (!is_array(other) || !self->memory || other->memory != self->memory)
        return FAIL(raise_value("expected a view of the same memory"));
    kc_view view = array_view(other);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    self->reshapes++;
    return lay_out(self, &layout);
}

Array *array_of_tensor(Memory *tensor) {
    if (!child_check(&tensor->child))
        return NULL;
    return array_packed(tensor->child.manager, kc_memory_retain(tensor->device_copy), tensor->dtype,
                        &(Shape){1, {tensor->size}});
}

PyObject *manager_empty(Manager *self, ARGUMENTS) {
    PARSE(given, "empty", 1, 2, {"shape", "dtype", "shareable"});
    bool shareable = false;
    if (!to_truth(given[2], &shareable))
        return NULL;
    return (PyObject *)array_from_arguments(self, given[0], given[1],
                                            shareable ? FOR_CUDA : FOR_DEVICE);
}

PyObject *device_address(Manager *manager, kc_memory *memory, uint64_t offset) {
    kc_moment unused = {0};
    kc_access whole = {memory, 0, memory->size, true};
    memory->is_private = false;
    if (!settle(&(Stream){manager, capture_of(manager), false}, &whole, 1) ||
        !settle(&(Stream){.manager = manager}, &whole, 1))
        return NULL;
    if (!memory->address)
        return raise_error(
            "device addresses need the feature bufferDeviceAddress, which this device lacks");
    // Work through a raw address is not seen, so a pending clear must not come after it.
    return core(kc_host_access(memory, false, &unused))
               ? PyLong_FromUnsignedLongLong(memory->address + offset)
               : NULL;
}

bool warn_of_lost_write(PyObject *object) {
    return !object || !is_array(object) || !((Array *)object)->is_selection ||
           discard(call_up(UP_HOST, "warn_of_lost_write", "()"));
}
