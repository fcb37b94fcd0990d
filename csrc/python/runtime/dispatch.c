#include "python/runtime/dispatch.h"

#define BINDING "binding %u (%R)"
#define BINDING_OF(shader, number)                                                                 \
    (shader)->core->bindings[number].index, (shader)->parameters[number].name

static bool check_image(const Shader *shader, uint32_t number, const ImageFormat *format) {
    const kc_binding *binding = &shader->core->bindings[number];
    if (binding->image_format == SpvImageFormatUnknown)
        return binding->image_kind == format->kind ||
               FAIL(raise_type(BINDING " is declared %simage2D, but the Image's format is %s",
                               BINDING_OF(shader, number),
                               binding->image_kind == 'f'   ? ""
                               : binding->image_kind == 'i' ? "i"
                                                            : "u",
                               format->glsl));
    return binding->image_format == format->spirv ||
           FAIL(raise_type(BINDING " declares the format %s, but the Image's format is %s",
                           BINDING_OF(shader, number), image_format_name(binding->image_format),
                           format->glsl));
}

bool check_binding_kind(const Shader *shader, uint32_t number, PyObject *object) {
    bool wants_image = shader->core->bindings[number].kind == KC_STORAGE_IMAGE;
    if (wants_image ? IS(object, Image) : IS(object, Array) || IS(object, Tensor))
        return !wants_image || check_image(shader, number, ((Memory *)object)->format);
    PyObject *got = PyType_GetName(Py_TYPE(object));
    if (got)
        raise_type(BINDING " is %s, but got %U%s", BINDING_OF(shader, number),
                   wants_image ? "a storage image and needs an Image"
                               : "a buffer and needs a Tensor or Array",
                   got,
                   PyArray_Check(object) ? "; upload it with mgr.array() or mgr.tensor()" : "");
    DROP(got);
    return false;
}

bool is_directly_bindable(const Array *array, const kc_binding *binding) {
    const kc_adapter *adapter = &array->memory->device->adapter;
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

static bool check_range(const Shader *shader, uint32_t number, Py_ssize_t itemsize,
                        kc_access *access) {
    const kc_binding *binding = &shader->core->bindings[number];
    const VkPhysicalDeviceLimits *limits = &access->memory->device->adapter.properties.limits;
    if (shader->parameters[number].element_bytes > itemsize)
        access->size = kc_align(access->size, 4);
    access->size = kc_min(access->size, kc_align(access->memory->size, 4) - access->offset);
    if (access->size < binding->fixed_bytes)
        return FAIL(raise_value(
            BINDING " declares %llu bytes, but got only %llu", BINDING_OF(shader, number),
            (unsigned long long)binding->fixed_bytes, (unsigned long long)access->size));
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

bool bind_object(Manager *manager, const Shader *shader, uint32_t number, PyObject *object,
                 kc_access *access) {
    const kc_binding *binding = &shader->core->bindings[number];
    if (!child_check_in((Child *)object, manager))
        return false;
    if (Py_TYPE(object) == state.Tensor || Py_TYPE(object) == state.Image) {
        const Memory *memory = (Memory *)object;
        *access = (kc_access){memory->device_copy, 0, memory_bytes(memory), binding->writable};
        return memory->format || check_range(shader, number, memory->itemsize, access);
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
    return check_range(shader, number, array->itemsize, access);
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
