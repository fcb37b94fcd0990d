#include "python/runtime/image_bindings.h"

#include "python/kompute/sampler.h"

const kc_format *format_seen_by(const kc_binding *binding, const kc_format *format) {
    if (binding->image_format == format->spirv)
        return format;
    const kc_format *declared = kc_format_from_spirv(binding->image_format);
    const kc_format *normalized =
        declared && declared->normalized ? kc_format_normalized(format) : NULL;
    return normalized ? normalized : format;
}

bool check_image(const Shader *shader, uint32_t number, const Memory *image) {
    const kc_binding *binding = &shader->core->bindings[number];
    const kc_format *format = image->format;
    if (binding->image_dims != image->dims)
        return FAIL(raise_type(BINDING " is declared %d-D, but the Image is %d-D",
                               BINDING_OF(shader, number), binding->image_dims, image->dims));
    bool is_declared = binding->image_format != SpvImageFormatUnknown;
    if (is_declared ? binding->image_format == format_seen_by(binding, format)->spirv
                    : binding->image_kind == kc_format_class(format))
        return true;
    if (is_declared)
        return FAIL(raise_type(BINDING " declares the format %s, but the Image's format is %s",
                               BINDING_OF(shader, number), kc_format_name(binding->image_format),
                               format->glsl));
    return FAIL(raise_type(BINDING " is declared for %s, but the Image's format is %s%s",
                           BINDING_OF(shader, number),
                           binding->image_kind == 'f'   ? "floats"
                           : binding->image_kind == 'i' ? "signed integers"
                                                        : "unsigned integers",
                           format->glsl,
                           binding->image_kind == 'f' && kc_format_normalized(format)
                               ? "; make it with texture(data, normalized=True)"
                               : ""));
}

bool check_image_support(const Shader *shader, uint32_t number, const Memory *image) {
    const kc_binding *binding = &shader->core->bindings[number];
    const kc_format *seen = format_seen_by(binding, image->format);
    const kc_memory *memory = image->device_copy;
    bool stores = binding->kind == KC_STORAGE_IMAGE;
    if (seen != image->format ? memory->normalized_view != VK_NULL_HANDLE
                              : memory->features & (stores ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT
                                                           : VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT))
        return true;
    return FAIL(raise_value(BINDING " needs a %s image of the format %s, which this device lacks",
                            BINDING_OF(shader, number), stores ? "storage" : "sampled",
                            seen->glsl));
}

static bool check_linear(const Shader *shader, uint32_t number, const Memory *image) {
    bool is_integer = kc_format_class(image->format) != 'f';
    if (!is_integer &&
        (image->device_copy->features & VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT))
        return true;
    return FAIL(raise_value(
        BINDING " has the linear filter, which %s the format %s; use Sampler('nearest')",
        BINDING_OF(shader, number),
        is_integer ? "cannot blend the integers of" : "this device lacks for",
        image->format->glsl));
}

static bool choose_sampler(const Shader *shader, PyObject *const *objects, uint32_t number,
                           kc_sampler *sampler) {
    const kc_binding *binding = &shader->core->bindings[number];
    PyObject *given = objects[number];
    if (Py_TYPE(given) == state.SampledImage)
        *sampler = ((SampledImage *)given)->sampler->value;
    else if (Py_TYPE(given) == state.Sampler)
        *sampler = ((Sampler *)given)->value;
    else // The default, except that no device filters integers.
        *sampler = (kc_sampler){.filter = binding->image_kind == 'f' ? KC_LINEAR : KC_NEAREST};
    for (uint64_t left = binding->sampled_images; left; left &= left - 1) {
        const Memory *image = (Memory *)without_sampler(objects[__builtin_ctzll(left)]);
        sampler->integer |= kc_format_class(image->format) != 'f';
        if (sampler->filter == KC_LINEAR && !check_linear(shader, number, image))
            return false;
    }
    return true;
}

bool choose_samplers(const Shader *shader, PyObject *const *objects, kc_command *command) {
    kc_sampler *next = command->samplers;
    for (uint32_t i = 0; i < shader->core->binding_count; i++) {
        const kc_binding *binding = &shader->core->bindings[i];
        if (binding->used && kc_has_sampler(binding->kind) &&
            !choose_sampler(shader, objects, i, next++))
            return false;
    }
    return true;
}
