#include "python/runtime/dispatch.h"

#include "python/kompute/sampler.h"
#include "python/runtime/image_bindings.h"

static bool is_of_kind(kc_binding_kind kind, PyObject *object) {
    if (kc_is_buffer(kind))
        return IS(object, Array) || IS(object, Tensor);
    if (kind == KC_SAMPLER)
        return IS(object, Sampler);
    return IS(kind == KC_COMBINED_SAMPLER ? without_sampler(object) : object, Image);
}

bool check_binding_kind(const Shader *shader, uint32_t number, PyObject *object) {
    static const char *const NEEDS[KC_BINDING_KINDS] = {
        [KC_STORAGE_BUFFER] = "a buffer and needs a Tensor or Array",
        [KC_UNIFORM_BUFFER] =
            "a uniform buffer and needs a Tensor or Array, or in a Kernel its values",
        [KC_STORAGE_IMAGE] = "a storage image and needs an Image",
        [KC_SAMPLED_IMAGE] = "a texture with a separate sampler and needs a bare Image",
        [KC_COMBINED_SAMPLER] = "a combined sampler and needs an Image or image.sampled(sampler)",
        [KC_SAMPLER] = "a sampler and needs a Sampler"};
    kc_binding_kind kind = shader->core->bindings[number].kind;
    if (is_of_kind(kind, object))
        return kc_is_buffer(kind) || kind == KC_SAMPLER ||
               check_image(shader, number, (Memory *)without_sampler(object));
    const char *advice = "";
    if (kc_is_buffer(kind) && PyArray_Check(object))
        advice = "; upload it with mgr.array() or mgr.tensor()";
    else if (!kc_is_buffer(kind) && kind != KC_SAMPLER &&
             (PyArray_Check(object) || IS(object, Array)))
        advice = "; make one with mgr.texture()";
    PyObject *got = PyType_GetName(Py_TYPE(object));
    if (got)
        raise_type(BINDING " is %s, but got %U%s", BINDING_OF(shader, number), NEEDS[kind], got,
                   advice);
    DROP(got);
    return false;
}

bool is_directly_bindable(const Array *array, const kc_binding *binding) {
    const kc_adapter *adapter = &kc_device_of(array->memory)->adapter;
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    uint64_t alignment = binding->kind == KC_UNIFORM_BUFFER
                             ? limits->minUniformBufferOffsetAlignment
                             : limits->minStorageBufferOffsetAlignment;
    // A stray write must not reach the elements after the view: bounds are checked in whole words,
    // and without robustBufferAccess2, only against the whole buffer.
    bool confined = !binding->writable || array->span.end == array->memory->size ||
                    (array->span.end % 4 == 0 && adapter->features.robustness2.robustBufferAccess2);
    return !array->size || (array->contiguous && array->offset % alignment == 0 && confined);
}

static bool check_range(const Shader *shader, const kc_pipeline *pipeline, uint32_t number,
                        Py_ssize_t itemsize, kc_access *access) {
    const kc_binding *binding = &shader->core->bindings[number];
    const VkPhysicalDeviceLimits *limits = &kc_device_of(access->memory)->adapter.properties.limits;
    if (shader->parameters[number].element_bytes > itemsize)
        access->size = kc_align(access->size, 4);
    access->size = kc_min(access->size, kc_align(access->memory->size, 4) - access->offset);
    uint64_t least = kc_max(binding->fixed_bytes, pipeline->uniform_bytes[number]);
    if (access->size < least)
        return FAIL(raise_value(BINDING " declares %llu bytes, but got only %llu",
                                BINDING_OF(shader, number), (unsigned long long)least,
                                (unsigned long long)access->size));
    if (binding->kind == KC_UNIFORM_BUFFER) {
        access->size = kc_min(access->size, limits->maxUniformBufferRange);
        return true;
    }
    uint64_t limit = kc_min(limits->maxStorageBufferRange,
                            binding->measured ? KC_MAX_MEASURED_BYTES : UINT64_MAX);
    return access->size <= limit ||
           FAIL(raise_value(BINDING " got %llu bytes, past the limit of %llu for one binding%s; "
                                    "bind it in slices, or pass it as a buffer reference",
                            BINDING_OF(shader, number), (unsigned long long)access->size,
                            (unsigned long long)limit,
                            binding->measured ? " whose .length() is used" : ""));
}

bool bind_object(Manager *manager, const Shader *shader, const kc_pipeline *pipeline,
                 uint32_t number, PyObject *object, kc_access *access) {
    const kc_binding *binding = &shader->core->bindings[number];
    if (!child_check_in((Child *)object, manager))
        return false;
    if (Py_TYPE(object) == state.Tensor || Py_TYPE(object) == state.Image) {
        const Memory *memory = (Memory *)object;
        *access = (kc_access){memory->device_copy, 0, memory_bytes(memory), binding->writable};
        return memory->format ? check_image_support(shader, number, memory)
                              : check_range(shader, pipeline, number, memory->itemsize, access);
    }
    const Array *array = (Array *)object;
    if (binding->writable && !array->writable)
        return FAIL(raise_value("the shader writes to " BINDING ", but the Array is read-only",
                                BINDING_OF(shader, number)));
    if (!is_directly_bindable(array, binding))
        return FAIL(raise_value(BINDING
                                " got a strided or unaligned view; copy() it, or use a Kernel",
                                BINDING_OF(shader, number)));
    *access = (kc_access){array->memory, array->offset, array_bytes(array), binding->writable};
    return check_range(shader, pipeline, number, array->itemsize, access);
}

bool to_grid(PyObject *object, const char *what, uint64_t grid[3]) {
    Shape shape;
    if (!to_shape(object, what, &shape))
        return false;
    if (shape.ndim < 1 || shape.ndim > 3)
        return FAIL(raise_value("%s must have 1 to 3 numbers, but has %d", what, shape.ndim));
    for (int axis = 0; axis < 3; axis++) {
        if (axis < shape.ndim && shape.dims[axis] < 0)
            return FAIL(raise_value("%s must not be negative, but is %R", what, object));
        grid[axis] = axis < shape.ndim ? (uint64_t)shape.dims[axis] : 1;
    }
    return true;
}

bool check_grid(const kc_device *device, const uint64_t grid[3], uint32_t groups[3]) {
    const uint32_t *limit = device->adapter.properties.limits.maxComputeWorkGroupCount;
    for (int axis = 0; axis < 3; axis++) {
        if (grid[axis] > limit[axis])
            return FAIL(raise_value(
                "a grid of (%llu, %llu, %llu) groups is past this device's limit of (%u, %u, %u); "
                "use a larger local_size, more dimensions, or a loop in the shader",
                (unsigned long long)grid[0], (unsigned long long)grid[1],
                (unsigned long long)grid[2], limit[0], limit[1], limit[2]));
        groups[axis] = (uint32_t)grid[axis];
    }
    return true;
}

kc_command dispatch_command(const Shader *shader, kc_pipeline *pipeline, const kc_access *accesses,
                            uint32_t access_count, const void *push) {
    kc_command command = {.kind = KC_DISPATCH,
                          .pipeline = pipeline,
                          .accesses = accesses,
                          .access_count = access_count,
                          .payload = push,
                          .payload_size = shader->core->push_bytes};
    memcpy(command.label, shader->label, sizeof command.label);
    return command;
}
