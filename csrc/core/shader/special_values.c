#include "core/shader/special_values.h"

#include <string.h>

// OpExecutionMode, the entry point, the mode and the width.
#define REQUEST_WORDS 4
// A float with an encoding, such as bfloat16, has one more word.
#define PLAIN_FLOAT_WORDS 3

// Each width is a power of two, so their sum is a set.
static uint32_t widths_kept(const kc_features *features) {
    return (features->other.shaderSignedZeroInfNanPreserveFloat16 ? 16u : 0) |
           (features->other.shaderSignedZeroInfNanPreserveFloat32 ? 32u : 0) |
           (features->other.shaderSignedZeroInfNanPreserveFloat64 ? 64u : 0);
}

uint32_t *kc_keep_special_values(const kc_features *features, uint32_t *words, size_t *count) {
    if (!words)
        return NULL;
    const uint32_t *request = NULL, *end = words + *count;
    uint32_t widths = 0, requests = 0;
    for (const uint32_t *op = words + KC_SPIRV_HEADER_WORDS;
         op < end && kc_opcode(op) != SpvOpFunction; op += kc_word_count(op)) {
        if (kc_opcode(op) == SpvOpTypeFloat && kc_word_count(op) == PLAIN_FLOAT_WORDS)
            widths |= op[2];
        if (kc_opcode(op) == SpvOpExecutionMode &&
            op[2] == SpvExecutionModeSignedZeroInfNanPreserve) {
            request = op;
            requests++;
        }
    }
    if (requests != 1)
        return words;
    widths &= widths_kept(features) | request[3];
    if (widths == request[3])
        return words;
    size_t at = (size_t)(request - words);
    const uint32_t *rest = request + REQUEST_WORDS;
    *count = *count - REQUEST_WORDS + REQUEST_WORDS * (size_t)__builtin_popcount(widths);
    uint32_t *changed = kc_alloc(*count, sizeof *changed);
    if (changed) {
        memcpy(changed, words, at * sizeof *words);
        for (; widths; widths &= widths - 1, at += REQUEST_WORDS) {
            memcpy(changed + at, request, REQUEST_WORDS * sizeof *words);
            changed[at + 3] = widths & -widths;
        }
        memcpy(changed + at, rest, (size_t)(end - rest) * sizeof *words);
    }
    kc_free(words);
    return changed;
}
