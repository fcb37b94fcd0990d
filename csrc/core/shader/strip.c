#include "core/shader/strip.h"

#include <string.h>

#include "core/shader/spirv.h"

#define OP_EXT_INST_WITH_FORWARD_REFS 4433
// SPIR-V's own limit, which the validator enforces.
#define MAX_ID_BOUND 4194303

typedef struct {
    bool *removed; // by id
    uint32_t bound;
    bool prints;
} debug_ids;

// 0 at the module's end, and for an instruction that runs past it.
static size_t length_at(const uint32_t *words, size_t count, size_t at) {
    return at < count && kc_word_count(words + at) <= count - at ? kc_word_count(words + at) : 0;
}

static bool starts_with(const uint32_t *op, uint32_t operand, const char *prefix) {
    size_t length = strlen(prefix);
    return (operand * sizeof *op) + length <= kc_word_count(op) * sizeof *op &&
           memcmp(op + operand, prefix, length) == 0;
}

static bool is_removed(const debug_ids *ids, const uint32_t *op, uint32_t operand) {
    return operand < kc_word_count(op) && op[operand] < ids->bound && ids->removed[op[operand]];
}

static bool is_debug_instruction(const debug_ids *ids, const uint32_t *op) {
    return (kc_opcode(op) == SpvOpExtInst || kc_opcode(op) == OP_EXT_INST_WITH_FORWARD_REFS) &&
           is_removed(ids, op, 3);
}

static void mark(debug_ids *ids, const uint32_t *op) {
    uint32_t id = 0;
    if (is_debug_instruction(ids, op))
        id = op[2];
    else if (kc_opcode(op) != SpvOpExtInstImport)
        return;
    else if (starts_with(op, 2, "NonSemantic.DebugPrintf"))
        ids->prints = true;
    else if (starts_with(op, 2, "NonSemantic.") || starts_with(op, 2, "OpenCL.DebugInfo.") ||
             starts_with(op, 2, "DebugInfo"))
        id = op[1];
    if (id && id < ids->bound)
        ids->removed[id] = true;
}

// What HLSL compilers add for reflection. Few drivers have the extensions that it needs.
static bool is_hlsl_annotation(const uint32_t *op) {
    uint32_t opcode = kc_opcode(op), at = opcode == SpvOpMemberDecorateString ? 3 : 2;
    if (opcode == SpvOpExtension)
        return starts_with(op, 1, "SPV_GOOGLE_decorate_string") ||
               starts_with(op, 1, "SPV_GOOGLE_hlsl_functionality1") ||
               starts_with(op, 1, "SPV_GOOGLE_user_type");
    bool decorates = opcode == SpvOpDecorateString || opcode == SpvOpMemberDecorateString ||
                     opcode == SpvOpDecorateId;
    return decorates && at < kc_word_count(op) &&
           (op[at] == SpvDecorationUserSemantic || op[at] == SpvDecorationUserTypeGOOGLE ||
            op[at] == SpvDecorationCounterBuffer);
}

static bool is_debug_info(const debug_ids *ids, const uint32_t *op) {
    if (kc_opcode(op) == SpvOpExtension)
        return starts_with(op, 1, "SPV_KHR_relaxed_extended_instruction") ||
               (starts_with(op, 1, "SPV_KHR_non_semantic_info") && !ids->prints);
    if (kc_opcode(op) == SpvOpExtInstImport || kc_opcode(op) == SpvOpName)
        return is_removed(ids, op, 1);
    return is_debug_instruction(ids, op);
}

bool kc_strip_debug_info(uint32_t *words, size_t *count) {
    debug_ids ids = {.bound = (uint32_t)kc_min(words[KC_SPIRV_BOUND_WORD], MAX_ID_BOUND)};
    ids.removed = kc_alloc(ids.bound, sizeof *ids.removed);
    if (!ids.removed)
        return false;
    size_t at, length, kept = KC_SPIRV_HEADER_WORDS;
    for (at = kept; (length = length_at(words, *count, at)); at += length)
        mark(&ids, words + at);
    for (at = kept; (length = length_at(words, *count, at)); at += length) {
        uint32_t *op = words + at;
        // Each new language has a new number, and nothing depends on it.
        if (kc_opcode(op) == SpvOpSource && length > 1 && op[1] > SpvSourceLanguageHLSL)
            op[1] = SpvSourceLanguageUnknown;
        if (!is_debug_info(&ids, op) && !is_hlsl_annotation(op)) {
            memmove(words + kept, op, length * sizeof *op);
            kept += length;
        }
    }
    memmove(words + kept, words + at, (*count - at) * sizeof *words);
    *count -= at - kept;
    kc_free(ids.removed);
    return true;
}
