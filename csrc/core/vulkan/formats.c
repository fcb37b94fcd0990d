#include "core/vulkan/formats.h"

#include <spirv/unified1/spirv.h>

// clang-format off
#define FORMATS_OF(kind, bits, normalized, numeric, spirv, glsl) \
    {kind, (bits) / 8, 1, normalized, VK_FORMAT_R##bits##_##numeric, SpvImageFormatR##bits##spirv, "r" #bits glsl}, \
    {kind, (bits) / 8, 2, normalized, VK_FORMAT_R##bits##G##bits##_##numeric, SpvImageFormatRg##bits##spirv, "rg" #bits glsl}, \
    {kind, (bits) / 8, 4, normalized, VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##numeric, SpvImageFormatRgba##bits##spirv, "rgba" #bits glsl}
#define INTEGERS_OF(bits) \
    FORMATS_OF('u', bits, false, UINT, ui, "ui"), FORMATS_OF('i', bits, false, SINT, i, "i")
#define NORMALIZED_OF(bits) \
    FORMATS_OF('u', bits, true, UNORM, , ""), FORMATS_OF('i', bits, true, SNORM, Snorm, "_snorm")

static const kc_format FORMATS[] = {
    FORMATS_OF('f', 32, false, SFLOAT, f, "f"), FORMATS_OF('f', 16, false, SFLOAT, f, "f"),
    INTEGERS_OF(8), INTEGERS_OF(16), INTEGERS_OF(32),
    NORMALIZED_OF(8), NORMALIZED_OF(16),
};
// clang-format on

const kc_format *kc_format_find(char kind, size_t size, size_t channels, bool normalized) {
    for (const kc_format *format = FORMATS; format < FORMATS + KC_COUNT(FORMATS); format++)
        if (format->kind == kind && format->size == size && format->channels == channels &&
            format->normalized == normalized)
            return format;
    return NULL;
}

const kc_format *kc_format_from_spirv(uint32_t spirv) {
    for (const kc_format *format = FORMATS; format < FORMATS + KC_COUNT(FORMATS); format++)
        if (format->spirv == spirv)
            return format;
    return NULL;
}

const kc_format *kc_format_normalized(const kc_format *format) {
    return format->normalized ? NULL
                              : kc_format_find(format->kind, format->size, format->channels, true);
}

const char *kc_format_name(uint32_t spirv) {
    // No dtype has these.
    static const char *const OTHERS[] = {
        [SpvImageFormatR11fG11fB10f] = "r11f_g11f_b10f",
        [SpvImageFormatRgb10A2] = "rgb10_a2",
        [SpvImageFormatRgb10a2ui] = "rgb10_a2ui",
        [SpvImageFormatR64ui] = "r64ui",
        [SpvImageFormatR64i] = "r64i",
    };
    const kc_format *format = kc_format_from_spirv(spirv);
    return format ? format->glsl : spirv < KC_COUNT(OTHERS) && OTHERS[spirv] ? OTHERS[spirv] : "";
}
