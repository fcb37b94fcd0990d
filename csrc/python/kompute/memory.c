#include "python/kompute/memory.h"

#include "python/runtime/blocking.h"
#include "python/array/dlpack.h"

bool to_memory_type(PyObject *object, MemoryType *type) {
    int64_t value = MEMORY_DEVICE;
    if (object && !to_int64(object, "memory_type", &value))
        return false;
    *type = (MemoryType)value;
    return (value >= MEMORY_DEVICE && value <= MEMORY_DEVICE_AND_HOST) ||
           FAIL(raise_value("memory_type must be one of MemoryTypes (0 to 3), not %R", object));
}

static void let_go(Child *child) {
    Memory *self = (Memory *)child;
    kc_memory_release(self->device_copy);
    self->device_copy = NULL;
    if (!self->viewed) {
        kc_memory_release(self->host_copy);
        self->host_copy = NULL;
    }
}

static bool fill_host_copy(const kc_memory *host, PyArray_Descr *dtype, PyArrayObject *values) {
    if (is_packed(values, dtype)) {
        copy_host_memory(host->host, PyArray_DATA(values), host->size);
        return true;
    }
    PyObject *target =
        wrap_host_memory(host->host, dtype, PyArray_NDIM(values), PyArray_DIMS(values), NULL);
    bool filled = target && PyArray_CopyInto((PyArrayObject *)target, values) == 0;
    DROP(target);
    return filled;
}

static bool allocate_copies(Manager *manager, uint64_t bytes, MemoryType type,
                            const kc_memory_request *image, kc_memory **device, kc_memory **host) {
    bool one_copy = type == MEMORY_HOST || type == MEMORY_DEVICE_AND_HOST;
    kc_memory_request on_device = {.pool = KC_POOL_DEVICE, .size = bytes, .device_only = true};
    kc_memory_request on_host = {.pool = type == MEMORY_DEVICE_AND_HOST && !image ? KC_POOL_SHARED
                                                                                  : KC_POOL_HOST,
                                 .size = bytes};
    if ((image || !one_copy) && !(*device = allocate(manager, image ? image : &on_device)))
        return false;
    if (type != MEMORY_STORAGE && !(*host = allocate(manager, &on_host)))
        return false;
    if (!*device) {
        *device = kc_memory_retain(*host);
        return true;
    }
    // Pooled memory would otherwise show an earlier tensor's values.
    (*device)->needs_clear = true;
    if (one_copy)
        (*device)->mirror = kc_memory_retain(*host);
    return true;
}

Memory *memory_new(Manager *manager, PyArray_Descr *dtype, Py_ssize_t size, MemoryType type,
                   const kc_memory_request *image, PyArrayObject *values) {
    Py_ssize_t itemsize = PyDataType_ELSIZE(dtype);
    kc_memory *device = NULL, *host = NULL;
    Memory *self = NULL;
    if (allocate_copies(manager, (uint64_t)(size * itemsize), type, image, &device, &host) &&
        (!values || !host || fill_host_copy(host, dtype, values)))
        self = child_new(image ? state.Image : state.Tensor, manager, let_go);
    if (!self) {
        kc_memory_release(device);
        kc_memory_release(host);
        return NULL;
    }
    self->device_copy = device;
    self->host_copy = host;
    self->dtype = (PyArray_Descr *)NEW_REF(dtype);
    self->size = size;
    self->itemsize = itemsize;
    self->type = type;
    return self;
}

static void dealloc(Memory *self) {
    child_begin_dealloc(&self->child);
    kc_memory_release(self->host_copy);
    DROP(self->dtype);
    DROP(self->interruption);
    child_end_dealloc(&self->child);
}

static PyObject *view_host_copy(Memory *self, PyObject *base) {
    if (!child_check(&self->child))
        return NULL;
    if (!self->host_copy)
        return raise_kind(PyExc_BufferError,
                          "storage memory has no host copy: copy it into device "
                          "memory with OpCopy, or %s",
                          self->format ? "use to_array()" : "map() it");
    if (self->type != MEMORY_DEVICE &&
        !refuse_in_capture(self->child.manager, "view memory that kernels use"))
        return NULL;
    if (!wait_for_memory(self->child.manager, self->host_copy) || !child_check(&self->child))
        return NULL;
    self->viewed = true;
    return wrap_host_memory(self->host_copy->host, self->dtype, 1, &self->size, base);
}

PyObject *memory_data(Memory *self, PyObject *Py_UNUSED(unused)) {
    return view_host_copy(self, (PyObject *)self);
}

static void keep_interruption(Memory *self) {
    if (PyErr_ExceptionMatches(PyExc_BufferError) ||
        PyErr_ExceptionMatches(state.errors[KC_ERROR_OTHER]))
        return;
    PyObject *type, *value, *traceback, *old = self->interruption;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    self->interruption = Py_XNewRef(value);
    DROP(old);
    PyErr_Restore(type, value, traceback);
}

// numpy describes the dtype. Its array does not hold the tensor, as that would hide cycles.
static int get_buffer(Memory *self, Py_buffer *view, int flags) {
    Py_CLEAR(self->interruption);
    PyObject *array = view_host_copy(self, NULL);
    if (!array)
        keep_interruption(self);
    if (!array || PyObject_GetBuffer(array, view, flags) < 0) {
        view->obj = NULL;
        DROP(array);
        return -1;
    }
    DROP(view->obj);
    view->obj = NEW_REF(self);
    view->internal = array;
    return 0;
}

static void release_buffer(Memory *Py_UNUSED(self), Py_buffer *view) {
    DROP(view->internal);
}

int memory_traverse(Memory *self, visitproc visit, void *arg) {
    Py_VISIT(self->interruption);
    return child_traverse(&self->child, visit, arg);
}

static PyObject *to_ndarray(Memory *self, ARGUMENTS) {
    PARSE(given, "__array__", 0, 2, {"dtype", "copy"});
    // numpy comes here after swallowing the export's error, and must not swallow a Ctrl-C.
    if (self->interruption) {
        PyErr_SetObject((PyObject *)Py_TYPE(self->interruption), self->interruption);
        Py_CLEAR(self->interruption);
        return NULL;
    }
    PyObject *array = memory_data(self, NULL);
    return array ? call_up(UP_HOST, "convert_view", "(NOO)", array, given[0] ? given[0] : Py_None,
                           given[1] ? given[1] : Py_None)
                 : NULL;
}

// From 3.12 on the buffer slot provides this, and takes its place.
static PyObject *to_memoryview(PyObject *self, PyObject *Py_UNUSED(flags)) {
    return PyMemoryView_FromObject(self);
}

static Py_ssize_t length(Memory *self) {
    return self->size;
}

static PyObject *size(Memory *self, PyObject *Py_UNUSED(unused)) {
    return PyLong_FromSsize_t(self->size);
}

static PyObject *memory_type(Memory *self, PyObject *Py_UNUSED(unused)) {
    return call_up(UP_ENUMS, "MemoryTypes", "(i)", (int)self->type);
}

static PyObject *data_type(Memory *self, PyObject *Py_UNUSED(unused)) {
    return call_up(UP_ENUMS, "data_type_of", "(O)", self->dtype);
}

static PyObject *destroy(Memory *self, PyObject *Py_UNUSED(unused)) {
    child_destroy(&self->child);
    return NONE;
}

static PyObject *get_dtype(Memory *self, void *Py_UNUSED(unused)) {
    return NEW_REF(self->dtype);
}

static PyObject *get_nbytes(Memory *self, void *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLongLong(memory_bytes(self));
}

static PyMethodDef methods[] = {
    METHOD_0("data", memory_data, "The host copy as a writable 1-D ndarray, with no copy made."),
    METHOD_0("size", size, "The number of elements."),
    METHOD_0("memory_type", memory_type, "One of MemoryTypes."),
    METHOD_0("tensor_type", memory_type, "kp 0.9's name for memory_type()."),
    METHOD_0("data_type", data_type, "One of DataTypes."),
    METHOD_0("is_init", child_is_init, "False once destroyed."),
    METHOD_0("destroy", destroy,
             "Lets go of the memory. Views stay valid, and running work finishes."),
    METHOD_1("__buffer__", to_memoryview, "($self, flags, /)\n--\n\n"),
    METHOD("__array__", to_ndarray, "($self, /, dtype=None, copy=None)\n--\n\n"),
    METHOD("__dlpack__", memory_dlpack, DLPACK_SIGNATURE "Exports the host copy."),
    METHOD_0("__dlpack_device__", memory_dlpack_device, ""),
    METHOD_0("_repr_html_", display_repr_html, ""),
    {0},
};

static PyGetSetDef getters[] = {
    GETTER("dtype", get_dtype, "The numpy dtype of the elements."),
    GETTER("nbytes", get_nbytes, "The size of one copy in bytes."),
    GETTER("device", child_get_manager, "The Manager."),
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The base of Tensor and Image."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, memory_traverse},
    {Py_tp_repr, display_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, getters},
    {Py_tp_members, child_members},
    {Py_sq_length, length},
    {Py_bf_getbuffer, get_buffer},
    {Py_bf_releasebuffer, release_buffer},
    {0},
};

PyType_Spec memory_spec = {"kompute_c.Memory", sizeof(Memory), 0,
                           MADE_BY_MANAGER | Py_TPFLAGS_BASETYPE, slots};
