#include "python/runtime/manager.h"

#include "python/kompute/algorithm.h"
#include "python/array/array.h"
#include "python/array/cache.h"
#include "python/array/settle.h"
#include "python/runtime/blocking.h"
#include "python/runtime/capture.h"
#include "python/runtime/devices.h"
#include "python/runtime/event.h"
#include "python/runtime/kernel.h"
#include "python/runtime/spill.h"
#include "python/runtime/with_blocks.h"

static void close_device(Manager *self) {
    kc_device *device = self->device;
    self->device = NULL;
    kc_pending_abandon(&self->pending);
    while (self->children)
        child_destroy(self->children);
    cache_clear(self);
    spill_release(&self->spill);
    if (device)
        WITHOUT_GIL(kc_device_close(device));
}

static PyObject *destroy(Manager *self, PyObject *Py_UNUSED(unused)) {
    // Views outlive the Manager, so the work that writes to them finishes first. Only a signal
    // stops the destruction: a failing device must not.
    if (self->device && kc_device_usable(self->device) && !wait_for_all(self)) {
        if (!is_own_error())
            return NULL;
        PyErr_Clear();
    }
    close_device(self);
    return NONE_IF(log_driver_messages());
}

// In C for the reason given in with_blocks.h. A signal ends the wait, but not the destruction.
static PyObject *leave(Manager *self, PyObject *Py_UNUSED(exception)) {
    if (discard(PyObject_CallMethod((PyObject *)self, "destroy", NULL)))
        return NONE;
    close_device(self);
    return NULL;
}

static void dealloc(Manager *self) {
    PyObject_GC_UnTrack(self);
    close_device(self);
    free_instance(self);
}

static int traverse(Manager *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    return 0;
}

static PyObject *synchronize(Manager *self, PyObject *Py_UNUSED(unused)) {
    return NONE_IF(settle_eager(self) && wait_for_all(self));
}

static PyObject *is_init(Manager *self, PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(self->device != NULL);
}

static PyObject *purge(Manager *self, PyObject *Py_UNUSED(unused)) {
    if (!settle_eager(self))
        return NULL;
    cache_clear(self);
    if (!wait_for_all(self) || !manager_device(self))
        return NULL;
    spill_release(&self->spill);
    kc_device *device = kc_device_retain(self->device);
    WITHOUT_GIL(kc_device_purge(device, true));
    kc_device_release(device);
    return NONE;
}

static PyObject *stats(Manager *self, PyObject *Py_UNUSED(unused)) {
    if (!manager_device(self) || !core(kc_device_catch_up(self->device)))
        return NULL;
    kc_stats now = kc_device_stats(self->device);
#define ENTRY(from, name) #name, (unsigned long long)(from).name
    return Py_BuildValue("{sKsKsKsKsKsKsKsKsKsKsKsK}", ENTRY(now, shader_modules),
                         ENTRY(now, layouts), ENTRY(now, pipelines), ENTRY(now, device_allocations),
                         ENTRY(now, bytes_in_use), ENTRY(now, bytes_reserved),
                         ENTRY(now.tally, bytes_uploaded), ENTRY(now.tally, bytes_downloaded),
                         ENTRY(now, submits), ENTRY(now.tally, barriers),
                         ENTRY(now.tally, commands), ENTRY(now.tally, dispatches));
}

static PyObject *full(Manager *self, ARGUMENTS) {
    PARSE(given, "full", 2, 3, {"shape", "fill_value", "dtype"});
    return call_up(UP_METHODS, "full", "(OOOO)", self, given[0], given[1],
                   given[2] ? given[2] : Py_None);
}

static PyObject *profile(Manager *self, PyObject *Py_UNUSED(unused)) {
    return call_up(UP_PROFILE, "Profile", "(O)", self);
}

#define TENSOR_SIGNATURE "($self, /, data, memory_type=0, *, tensor_type=0)\n--\n\n"
#define IMAGE_SIGNATURE "($self, /, data, width, height, num_channels, memory_type=0)\n--\n\n"

static PyMethodDef methods[] = {
    METHOD("tensor", manager_tensor,
           TENSOR_SIGNATURE "A float32 Tensor with `data`, flat, in its host copy."),
    METHOD("tensor_t", manager_tensor_t, TENSOR_SIGNATURE "As tensor(), but keeps the dtype."),
    METHOD(
        "empty_tensor", manager_empty_tensor,
        "($self, /, size, dtype, memory_type=0)\n--\n\nA Tensor whose host copy is uninitialized."),
    METHOD("image", manager_image, IMAGE_SIGNATURE "A float32 Image with `data` in its host copy."),
    METHOD("image_t", manager_image_t, IMAGE_SIGNATURE "As image(), but keeps the dtype."),
    METHOD("texture", manager_texture,
           "($self, /, data, *, dims=2, normalized=False)\n--\n\n"
           "A 2-D or 3-D Image of an ndarray or Array, ready to be sampled or stored to."),
    METHOD("algorithm", manager_algorithm,
           "($self, /, tensors, spirv, workgroup=(0, 0, 0), spec_consts=(), push_consts=(), *, "
           "entry_point=None)\n--\n\n"
           "Binds the i-th tensor to binding i of a shader: SPIR-V, GLSL, or a path to either.\n\n"
           "`workgroup` counts work groups, not invocations."),
    METHOD("sequence", manager_sequence,
           "($self, /, queue_index=0, total_timestamps=0)\n--\n\nA new, empty Sequence."),
    METHOD("array", manager_array,
           "($self, /, data, dtype=None)\n--\n\nUploads `data` as an Array of its shape."),
    METHOD("empty", manager_empty,
           "($self, /, shape, dtype=None, *, shareable=False)\n--\n\nAn uninitialized Array."),
    METHOD("zeros", manager_zeros, "($self, /, shape, dtype=None)\n--\n\nAn Array of zeros."),
    METHOD("full", full,
           "($self, /, shape, fill_value, dtype=None)\n--\n\nAn Array filled with one value."),
    METHOD_0("capture", manager_capture,
             "Records this task's kernel and library calls into a Sequence, without running them."),
    METHOD_0("profile", profile,
             "A context manager that times each kernel and transfer on the device."),
    METHOD_0("flush", manager_flush,
             "Submits batched calls, and returns an Event for all work so far."),
    METHOD_0("synchronize", synchronize, "Waits for all work."),
    METHOD_0("get_device_properties", manager_properties,
             "The device's name, limits and features."),
    METHOD_0("stats", stats,
             "Counts of objects built, memory held, bytes moved, submits and barriers."),
    METHOD_0("is_init", is_init, "False once destroyed."),
    METHOD_0("_repr_html_", display_repr_html, ""),
    METHOD_0("_purge", purge, ""),
    METHOD_1("_cached", manager_cached, "($self, key, /)\n--\n\n"),
    METHOD("_cache", manager_cache, "($self, /, key, value)\n--\n\n"),
    METHOD_0("_forget", manager_forget, ""),
    METHOD_0("_destroy", destroy, ""),
    METHOD("_kernel", manager_kernel, "($self, /, shader, spec, subgroup_size=0)\n--\n\n"),
    METHOD_0("_is_capturing", manager_is_capturing, ""),
    {"__exit__", FUNCTION(leave), METH_VARARGS, "__exit__($self, /, *exception)\n--\n\n"},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "ManagerBase(device=None, family_queue_indices=(), desired_extensions=(), *, "
                "validation=None, printf=False, memory_limit=None, boost=False)\n--\n\n"},
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_init, manager_init},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, traverse},
    {Py_tp_repr, display_repr},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec manager_spec = {"kompute_c._core.ManagerBase", sizeof(Manager), 0,
                            SEALED | Py_TPFLAGS_BASETYPE, slots};
