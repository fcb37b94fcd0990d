#include "core/shader/shader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/shader/bindings.h"

// Far above what any device allows; it keeps the size in 32 bits until a device judges it.
#define MAX_PUSH_BYTES 65536

kc_scalar kc_shader_scalar(const kc_shader *shader, uint32_t type) {
    const uint32_t *op = kc_spirv_definition(&shader->spirv, type);
    if (kc_opcode(op) == SpvOpTypeBool)
        return (kc_scalar){'b', 4};
    if (kc_opcode(op) == SpvOpTypeInt)
        return (kc_scalar){op[3] ? 'i' : 'u', (uint8_t)(op[2] / 8)};
    // A float with an encoding, such as bfloat16, has no dtype: it travels as its bits.
    if (kc_opcode(op) == SpvOpTypeFloat)
        return (kc_scalar){kc_word_count(op) > 3 ? 'u' : 'f', (uint8_t)(op[2] / 8)};
    return (kc_scalar){0};
}

static uint64_t member_extent(const kc_spirv *spirv, kc_spirv_member member, uint32_t type,
                              const uint64_t *values, bool final) {
    for (uint64_t start = member.offset; start <= UINT32_MAX;) {
        const uint32_t *op = kc_spirv_definition(spirv, type);
        if (kc_opcode(op) == SpvOpTypeStruct && kc_word_count(op) > 2) {
            const kc_spirv_member *members = &spirv->members[spirv->ids[type].first_member];
            uint32_t last = 0;
            for (uint32_t i = 1; i < kc_word_count(op) - 2; i++)
                last = members[i].offset >= members[last].offset ? i : last;
            member = members[last];
            start += member.offset;
            type = op[2 + last];
        } else if (kc_opcode(op) == SpvOpTypeArray) {
            if (!final && kc_opcode(kc_spirv_definition(spirv, op[3])) != SpvOpConstant)
                return start;
            start += kc_min(values[op[3]] - 1, UINT32_MAX) * spirv->ids[type].array_stride;
            type = op[2];
        } else if (kc_opcode(op) == SpvOpTypeMatrix) {
            const uint32_t *column = kc_spirv_definition(spirv, op[2]);
            uint64_t lines = member.row_major ? column[3] : op[3];
            uint64_t along = member.row_major ? op[3] : column[3];
            return start + (lines - 1) * member.matrix_stride + along * values[column[2]];
        } else {
            return start + values[type];
        }
    }
    return UINT32_MAX;
}

uint64_t kc_shader_extent(const kc_shader *shader, uint32_t type, const uint64_t *values,
                          bool final) {
    const kc_spirv *spirv = &shader->spirv;
    const uint32_t *block = kc_spirv_definition(spirv, type);
    uint64_t end = 0;
    // Specializing an array moves no later member, so any of them can end last.
    for (uint32_t i = 0; kc_opcode(block) == SpvOpTypeStruct && i < kc_word_count(block) - 2; i++)
        end = kc_max(end, member_extent(spirv, spirv->members[spirv->ids[type].first_member + i],
                                        block[2 + i], values, final));
    return end;
}

static bool add_push_constants(kc_shader *shader, const uint32_t *variable) {
    const kc_spirv *spirv = &shader->spirv;
    bool used = spirv->ids[variable[2]].used;
    uint32_t type = kc_spirv_definition(spirv, variable[1])[3];
    if (variable[3] != SpvStorageClassPushConstant ||
        !(used || (spirv->entry_count == 1 && !shader->push_type)))
        return true;
    uint64_t bytes = kc_align(kc_shader_extent(shader, type, shader->defaults.values, true), 4);
    if (bytes > MAX_PUSH_BYTES || kc_opcode(kc_spirv_definition(spirv, type)) != SpvOpTypeStruct)
        return kc_fail(KC_ERROR_SHADER,
                       "the push constants take %" PRIu64 " bytes, past any "
                       "device's limit, or are not a block",
                       bytes);
    shader->push_type = type;
    shader->push_bytes = (uint32_t)bytes;
    return true;
}

static int by_id(const void *left, const void *right) {
    uint32_t a = ((const kc_spec_constant *)left)->id, b = ((const kc_spec_constant *)right)->id;
    return (a > b) - (a < b);
}

static bool reflect(kc_shader *shader) {
    const kc_spirv *spirv = &shader->spirv;
    size_t capacity = 0;
    KC_FOR_DECLARATIONS(spirv, op) {
        uint32_t opcode = kc_opcode(op);
        if (opcode == SpvOpVariable && !add_push_constants(shader, op))
            return false;
        if (opcode < SpvOpSpecConstantTrue || opcode > SpvOpSpecConstant ||
            !spirv->ids[op[2]].has_spec_id)
            continue;
        if (!KC_RESERVE(shader->specs, capacity, shader->spec_count + 1))
            return false;
        shader->specs[shader->spec_count++] =
            (kc_spec_constant){.id = spirv->ids[op[2]].spec_id,
                               .result = op[2],
                               .type = kc_shader_scalar(shader, op[1])};
    }
    if (!shader->specs)
        return true;
    qsort(shader->specs, shader->spec_count, sizeof *shader->specs, by_id);
    for (size_t i = 1; i < shader->spec_count; i++)
        if (shader->specs[i].id == shader->specs[i - 1].id &&
            shader->specs[i].type.size != shader->specs[i - 1].type.size)
            return kc_fail(KC_ERROR_SHADER,
                           "constant_id %u is declared twice, with different sizes",
                           shader->specs[i].id);
    return true;
}

kc_shader *kc_shader_create(const void *bytes, size_t size, const char *entry_point) {
    kc_shader *shader = kc_alloc(1, sizeof *shader);
    if (shader && kc_spirv_load(&shader->spirv, bytes, size, entry_point) &&
        kc_specialize(&shader->spirv, NULL, 0, &shader->defaults) && kc_bindings_reflect(shader) &&
        reflect(shader))
        return shader;
    kc_shader_destroy(shader);
    return NULL;
}

void kc_shader_destroy(kc_shader *shader) {
    if (!shader)
        return;
    kc_spirv_destroy(&shader->spirv);
    kc_free(shader->defaults.values);
    kc_free(shader->specs);
    kc_free(shader);
}
