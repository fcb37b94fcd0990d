#include "python/array/dlpack.h"

#include "core/memory/cuda.h"
#include "python/array/dlpack_abi.h"
#include "python/runtime/blocking.h"

// Holds core objects only, because a consumer may delete it on any thread, without the GIL.
typedef struct {
    DLManagedTensor plain;
    DLManagedTensorVersioned versioned;
    kc_memory *memory;
    kc_cuda_view view;
    int64_t shape[MAX_DIMS], strides[MAX_DIMS];
} Export;

static void delete_export(Export *export) {
    if (export->view.imported)
        kc_cuda_release(&export->view);
    kc_memory_release(export->memory);
    kc_free(export);
}

static void delete_plain(DLManagedTensor *self) {
    delete_export(self->context);
}

static void delete_versioned(DLManagedTensorVersioned *self) {
    delete_export(self->context);
}

// A consumer renames the capsule when it takes over the export.
static void delete_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN_NAME))
        delete_plain(PyCapsule_GetPointer(capsule, PLAIN_NAME));
    else if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_NAME));
}

static bool describe(const Array *array, Export *export) {
    const char *kind = memchr(DL_KINDS, array->dtype->kind, sizeof DL_KINDS);
    int number = array->dtype->type_num;
    if (!kind || number == NPY_LONGDOUBLE || number == NPY_CLONGDOUBLE)
        return FAIL(raise_buffer("DLPack has no dtype %S", array->dtype));
    for (int axis = 0; axis < array->ndim; axis++) {
        // PyTorch aborts the process on a negative stride.
        if (array->strides[axis] < 0 || array->strides[axis] % array->itemsize)
            return FAIL(
                raise_buffer("a reversed or unaligned view cannot be shared: ask for a copy"));
        export->shape[axis] = array->shape[axis];
        export->strides[axis] = array->strides[axis] / array->itemsize;
    }
    export->plain.tensor = (DLTensor){.device_type = DL_CUDA,
                                      .ndim = array->ndim,
                                      .code = (uint8_t)(kind - DL_KINDS),
                                      .bits = (uint8_t)(array->itemsize * 8),
                                      .lanes = 1,
                                      .shape = export->shape,
                                      .strides = export->strides};
    return true;
}

static bool import_into_cuda(Array *array, Export *export) {
    Manager *manager = array->child.manager;
    if (!refuse_in_capture(manager, "export an Array") || !child_check(&array->child))
        return false;
    export->memory = kc_memory_retain(array->memory);
    if (!wait_for_memory(manager, export->memory))
        return false;
    kc_cuda_view view;
    bool imported;
    WITHOUT_GIL(imported = kc_cuda_import(export->memory, &view));
    if (!imported)
        return FAIL(raise_buffer("%s", kc_last_error()->message));
    export->view = view;
    export->plain.tensor.data =
        (void *)(uintptr_t)(view.address + array->offset); // NOLINT(performance-no-int-to-ptr)
    export->plain.tensor.device_id = view.ordinal;
    return true;
}

static PyObject *share(Array *array, bool versioned, bool copied) {
    if (!array->writable && !versioned)
        return raise_buffer("a read-only Array needs DLPack 1.0, which the consumer did not offer");
    Export *export = kc_alloc(1, sizeof *export);
    if (!export)
        return raise_core();
    PyObject *capsule = NULL;
    if (describe(array, export) && import_into_cuda(array, export)) {
        export->plain.context = export;
        export->plain.deleter = delete_plain;
        export->versioned = (DLManagedTensorVersioned){
            .major = 1,
            .context = export,
            .deleter = delete_versioned,
            .flags = (array->writable ? 0 : DL_READ_ONLY) | (copied ? DL_IS_COPIED : 0),
            .tensor = export->plain.tensor};
        capsule = versioned ? PyCapsule_New(&export->versioned, VERSIONED_NAME, delete_unused)
                            : PyCapsule_New(&export->plain, PLAIN_NAME, delete_unused);
    }
    if (!capsule)
        delete_export(export);
    return capsule;
}

// Where a consumer would find the Array: on a CUDA device if it can be shared, else on Vulkan's.
static bool locate(Array *self, int *type, int *id) {
    if (!child_check(&self->child))
        return false;
    kc_device *device = kc_device_retain(self->child.manager->device);
    bool shared = self->memory->range.block->pool == KC_POOL_EXPORTED;
    if (shared)
        WITHOUT_GIL(shared = kc_cuda_ordinal(device, id));
    *type = shared ? DL_CUDA : DL_VULKAN;
    if (!shared)
        *id = (int)device->adapter.index;
    kc_device_release(device);
    return true;
}

PyObject *array_dlpack_device(Array *self, PyObject *Py_UNUSED(unused)) {
    int type, id;
    return locate(self, &type, &id) ? Py_BuildValue("ii", type, id) : NULL;
}

static bool to_pair(PyObject *object, const char *what, Shape *pair) {
    return !is_given(object) ||
           (to_shape(object, what, pair) &&
            (pair->ndim == 2 || FAIL(raise_type("%s must be a pair of integers", what))));
}

// Takes over `array`.
static PyObject *export_ndarray(PyObject *array, PyObject *max_version, bool copy) {
    return array ? call_up(UP_HOST, "export_ndarray", "(NOi)", array,
                           max_version ? max_version : Py_None, copy)
                 : NULL;
}

// numpy exports the copy as it would any array, so it does not know to say so.
static PyObject *mark_copied(PyObject *capsule) {
    if (capsule && PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        managed->flags |= DL_IS_COPIED;
    }
    return capsule;
}

PyObject *array_dlpack(Array *self, ARGUMENTS) {
    // The stream needs nothing: the export waits on the host.
    PARSE(given, "__dlpack__", 0, 0, {"stream", "max_version", "dl_device", "copy"});
    int type, id, copy = is_given(given[3]) ? PyObject_IsTrue(given[3]) : 0;
    if (copy < 0 || !locate(self, &type, &id))
        return NULL;
    Shape version = {2, {0, 0}}, wanted = {2, {type, id}};
    if (!to_pair(given[1], "max_version", &version) || !to_pair(given[2], "dl_device", &wanted))
        return NULL;
    bool may_copy = copy || !is_given(given[3]);
    if (wanted.dims[0] == DL_CPU ? may_copy : copy && wanted.dims[0] == DL_VULKAN)
        return mark_copied(export_ndarray(array_numpy(self, NULL, 0, NULL), given[1], false));
    if (type != DL_CUDA || wanted.dims[0] != type || wanted.dims[1] != id)
        return raise_buffer(
            "the Array cannot be shared with that device: ask for a copy, or to share "
            "with CUDA on an NVIDIA GPU, make it with mgr.empty(..., shareable=True)");
    Array *source = copy ? array_empty_like(self, FOR_CUDA) : (Array *)NEW_REF(self);
    PyObject *capsule = source && (!copy || array_assign(source, self))
                            ? share(source, version.dims[0] >= 1, copy)
                            : NULL;
    DROP(source);
    return capsule;
}

PyObject *memory_dlpack_device(Memory *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    return Py_BuildValue("ii", DL_CPU, 0);
}

PyObject *memory_dlpack(Memory *self, ARGUMENTS) {
    PARSE(given, "__dlpack__", 0, 0, {"stream", "max_version", "dl_device", "copy"});
    Shape wanted = {2, {DL_CPU, 0}};
    int copy = is_given(given[3]) ? PyObject_IsTrue(given[3]) : 0;
    if (copy < 0 || !to_pair(given[2], "dl_device", &wanted))
        return NULL;
    if (wanted.dims[0] != DL_CPU)
        return raise_buffer("only the host copy can be exported, on the CPU");
    PyObject *capsule = export_ndarray(memory_data(self, NULL), given[1], copy);
    return copy ? mark_copied(capsule) : capsule;
}
