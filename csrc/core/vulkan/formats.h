// The formats that an image can have, as numpy, Vulkan, SPIR-V and GLSL each name them.
#pragma once

#include "core/vulkan/vulkan.h"

typedef struct {
    char kind; // of the stored numbers, as numpy spells it: 'f', 'i' or 'u'
    uint8_t size, channels;
    bool normalized; // integers that a shader reads as 0 to 1, or -1 to 1
    VkFormat vulkan;
    uint32_t spirv;
    const char *glsl;
} kc_format;

// Each of these three gives NULL, with no error, if there is no such format.
const kc_format *kc_format_find(char kind, size_t size, size_t channels, bool normalized);
const kc_format *kc_format_from_spirv(uint32_t spirv);
// The other reading of an 8- or 16-bit integer format's bytes.
const kc_format *kc_format_normalized(const kc_format *format);

// The GLSL name of any SpvImageFormat; empty where the shader leaves the format open.
const char *kc_format_name(uint32_t spirv);

// The kind of number that a shader reads.
static inline char kc_format_class(const kc_format *format) {
    return (char)(format->normalized ? 'f' : format->kind);
}
