#include "python/array/dlpack_import.h"

#include "core/memory/cuda.h"
#include "python/array/dlpack_abi.h"
#include "python/runtime/blocking.h"
#include "python/runtime/capture.h"

// Below this size, going through the host is quicker than allocating and sharing memory.
#define SMALLEST_BYTES ((Py_ssize_t)(4 * KC_MIB))
// The gaps of a strided view are copied too, so a sparser one goes through the host.
#define MOST_SPAN_PER_BYTE 4

// Where a capsule's elements are. All but the shape is in bytes.
typedef struct {
    const DLTensor *tensor;
    PyArray_Descr *dtype; // owned; NULL if numpy has none, and then nothing below is set
    Shape shape, strides;
    char *lowest;
    Py_ssize_t offset; // of the first element, from `lowest`
    Py_ssize_t span, nbytes;
} Foreign;

static const DLTensor *open_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN_NAME))
        return &((DLManagedTensor *)PyCapsule_GetPointer(capsule, PLAIN_NAME))->tensor;
    if (!PyCapsule_IsValid(capsule, VERSIONED_NAME))
        return raise_expected("the result of __dlpack__", "an unused DLPack capsule", capsule);
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
    if (managed->major != 1)
        return raise_buffer("expected DLPack version 1, got %u", managed->major);
    return &managed->tensor;
}

// A new reference, or NULL with no error set.
static PyArray_Descr *find_dtype(const DLTensor *tensor) {
    static const int TYPES[] = {NPY_BOOL,    NPY_INT8,    NPY_INT16,     NPY_INT32,     NPY_INT64,
                                NPY_UINT8,   NPY_UINT16,  NPY_UINT32,    NPY_UINT64,    NPY_FLOAT16,
                                NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};
    if (tensor->code >= sizeof DL_KINDS || tensor->lanes != 1)
        return NULL;
    for (size_t i = 0; i < KC_COUNT(TYPES); i++) {
        PyArray_Descr *dtype = PyArray_DescrFromType(TYPES[i]);
        if (dtype->kind == DL_KINDS[tensor->code] && 8 * PyDataType_ELSIZE(dtype) == tensor->bits)
            return dtype;
        DROP(dtype);
    }
    return NULL;
}

static bool measure(Foreign *foreign) {
    const DLTensor *tensor = foreign->tensor;
    Py_ssize_t itemsize = PyDataType_ELSIZE(foreign->dtype), size;
    if (tensor->ndim < 0 || tensor->ndim > MAX_DIMS)
        return FAIL(raise_buffer("expected at most %d dimensions, got %d", MAX_DIMS, tensor->ndim));
    foreign->shape.ndim = foreign->strides.ndim = tensor->ndim;
    for (int axis = 0; axis < tensor->ndim; axis++)
        foreign->shape.dims[axis] = tensor->shape[axis];
    if (!count_items(&foreign->shape, itemsize, &size))
        return false;
    Py_ssize_t low = 0, high = itemsize, packed = 1, reach;
    for (int axis = tensor->ndim - 1; size && axis >= 0; axis--) {
        Py_ssize_t dim = foreign->shape.dims[axis], *stride = &foreign->strides.dims[axis];
        if (__builtin_mul_overflow(tensor->strides ? tensor->strides[axis] : packed, itemsize,
                                   stride) ||
            __builtin_mul_overflow(dim - 1, *stride, &reach) ||
            __builtin_add_overflow(reach < 0 ? low : high, reach, reach < 0 ? &low : &high) ||
            __builtin_sub_overflow(high, low, &reach))
            return FAIL(raise_buffer("the capsule's strides reach beyond any memory"));
        packed *= dim;
    }
    if (!size)
        return true;
    if (!tensor->data)
        return FAIL(raise_buffer("the capsule has %zd elements but no memory", size));
    foreign->lowest = (char *)tensor->data + tensor->byte_offset + low;
    foreign->offset = -low;
    foreign->span = high - low;
    foreign->nbytes = size * itemsize;
    return true;
}

// The caller drops the dtype, even after a failure.
static bool read_capsule(PyObject *capsule, Foreign *foreign) {
    *foreign = (Foreign){.tensor = open_capsule(capsule)};
    if (!foreign->tensor)
        return false;
    foreign->dtype = find_dtype(foreign->tensor);
    return !foreign->dtype || measure(foreign);
}

static PyObject *view_on_host(const Foreign *foreign, PyObject *capsule) {
    int type = foreign->tensor->device_type;
    if (type != DL_CPU && type != DL_CUDA_HOST && type != DL_ROCM_HOST && type != DL_CUDA_MANAGED)
        return raise_buffer("expected data on the host, got a capsule of device type %d", type);
    PyArray_Descr *byte = PyArray_DescrFromType(NPY_UINT8);
    // numpy takes a null pointer as a request to allocate.
    static char nothing;
    char *lowest = foreign->span ? foreign->lowest : &nothing;
    PyObject *span = wrap_host_memory(lowest, byte, 1, &foreign->span, capsule);
    DROP(byte);
    if (!span)
        return NULL;
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)NEW_REF(foreign->dtype),
                                          foreign->shape.ndim, foreign->shape.dims,
                                          foreign->strides.dims, lowest + foreign->offset, 0, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, NEW_REF(span)) < 0)
        Py_CLEAR(view);
    DROP(span);
    return view;
}

PyObject *dlpack_host_view(PyObject *Py_UNUSED(module), PyObject *capsule) {
    Foreign foreign;
    PyObject *view = NULL;
    if (read_capsule(capsule, &foreign))
        view = foreign.dtype ? view_on_host(&foreign, capsule) : NONE;
    DROP(foreign.dtype);
    return view;
}

static bool suits_device_copy(Manager *manager, const Foreign *foreign) {
    // A capture would replay the last copy, and overwrite what was since written to the result.
    if (!foreign->dtype || foreign->tensor->device_type != DL_CUDA || capture_of(manager) ||
        foreign->nbytes < SMALLEST_BYTES || foreign->span / MOST_SPAN_PER_BYTE > foreign->nbytes)
        return false;
    kc_device *device = kc_device_retain(manager->device);
    int ordinal = 0;
    bool found;
    WITHOUT_GIL(found = kc_cuda_ordinal(device, &ordinal));
    kc_device_release(device);
    return found && ordinal == foreign->tensor->device_id;
}

// Vulkan cannot import memory that CUDA allocated, so CUDA copies it into a shareable Array of
// bytes. None if that Array cannot be made or shared.
static PyObject *stage(Manager *manager, const Foreign *foreign) {
    PyArray_Descr *byte = PyArray_DescrFromType(NPY_UINT8);
    Array *shared = array_allocate(manager, byte, &(Shape){1, {foreign->span}}, FOR_CUDA);
    DROP(byte);
    if (!shared) {
        if (!is_own_error())
            return NULL;
        PyErr_Clear();
        return NONE;
    }
    PyObject *result = NULL;
    kc_memory *memory = child_check(&shared->child) ? kc_memory_retain(shared->memory) : NULL;
    if (memory && wait_for_memory(manager, memory)) {
        kc_cuda_view view;
        bool imported, written = false;
        WITHOUT_GIL(imported = kc_cuda_import(memory, &view));
        if (imported) {
            WITHOUT_GIL(written =
                            kc_cuda_write(&view, (uintptr_t)foreign->lowest, (size_t)foreign->span);
                        kc_cuda_release(&view));
        }
        result = !imported ? NONE : written ? NEW_REF(shared) : raise_core();
    }
    kc_memory_release(memory);
    DROP(shared);
    return result;
}

static PyObject *copy_on_device(Manager *manager, const Foreign *foreign) {
    PyObject *bytes = stage(manager, foreign);
    if (!bytes || bytes == Py_None)
        return bytes;
    int ndim = foreign->shape.ndim;
    PyObject *view = PyObject_CallMethod(
        bytes, "_view", "(NNnO)", from_dims(foreign->shape.dims, ndim),
        from_dims(foreign->strides.dims, ndim), foreign->offset, foreign->dtype);
    PyObject *copy = view ? PyObject_CallMethod(view, "copy", NULL) : NULL;
    DROP(view);
    DROP(bytes);
    return copy;
}

PyObject *dlpack_copy_from_cuda(PyObject *Py_UNUSED(module), PyObject *args) {
    Manager *manager;
    PyObject *capsule, *result = NULL;
    if (!PyArg_ParseTuple(args, "O!O", state.ManagerBase, &manager, &capsule))
        return NULL;
    Foreign foreign;
    if (read_capsule(capsule, &foreign) && manager_device(manager))
        result = suits_device_copy(manager, &foreign) ? copy_on_device(manager, &foreign) : NONE;
    DROP(foreign.dtype);
    return result;
}
