#include "core/shader/shader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

uint64_t kc_shader_extent(const kc_shader *shader, uint32_t type, const uint64_t *values,
                          bool final) {
    const kc_spirv *spirv = &shader->spirv;

    kc_spirv_member member = {0};
    for (uint64_t start = 0; start <= UINT32_MAX;) {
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

bool kc_shader_binds(const kc_shader *shader, const uint32_t *variable, uint32_t *type) {
    const kc_spirv *spirv = &shader->spirv;
    const kc_spirv_id *id = &spirv->ids[variable[2]];
    *type = kc_spirv_definition(spirv, variable[1])[3];
    const uint32_t *op = kc_spirv_definition(spirv, *type);
    bool is_block =
        kc_opcode(op) == SpvOpTypeStruct &&
        (variable[3] == SpvStorageClassUniform || variable[3] == SpvStorageClassStorageBuffer);
    bool is_image =
        kc_opcode(op) == SpvOpTypeImage && op[3] == SpvDim2D && !op[5] && !op[6] && op[7] == 2;
    // With several entry points, what the chosen one does not use belongs to the others.
    return (is_block || is_image) && id->set == 0 && (id->used || spirv->entry_count == 1);
}

static bool refuse_variable(const kc_spirv *spirv, const uint32_t *variable) {
    const kc_spirv_id *id = &spirv->ids[variable[2]];
    if (id->set)
        return kc_fail(KC_ERROR_SHADER,
                       "binding %u is in descriptor set %u; only set 0 can be bound", id->binding,
                       id->set);
    return kc_fail(KC_ERROR_SHADER,
                   "binding %u '%.60s' cannot be bound: it must be one storage buffer, uniform "
                   "buffer or 2-D storage image, not a sampler or an array of descriptors",
                   id->binding, kc_spirv_string(spirv, id->name));
}

static kc_binding describe_binding(const kc_shader *shader, const uint32_t *variable,
                                   uint32_t type) {
    const kc_spirv *spirv = &shader->spirv;
    const kc_spirv_id *id = &spirv->ids[variable[2]];
    const uint32_t *op = kc_spirv_definition(spirv, type);
    kc_binding binding = {.index = id->binding,
                          .used = id->used,
                          .measured = id->measured,
                          .writable = id->written && !id->non_writable};
    if (kc_opcode(op) == SpvOpTypeImage) {
        binding.kind = KC_STORAGE_IMAGE;
        binding.image_format = op[8];
        binding.image_kind = kc_shader_scalar(shader, op[2]).kind;
        return binding;
    }
    bool storage = variable[3] == SpvStorageClassStorageBuffer || spirv->ids[type].buffer_block;
    bool any_writable = false;
    for (uint32_t i = 0; i < kc_word_count(op) - 2; i++)
        any_writable |= !spirv->members[spirv->ids[type].first_member + i].non_writable;
    binding.kind = storage ? KC_STORAGE_BUFFER : KC_UNIFORM_BUFFER;
    binding.writable = binding.writable && storage && any_writable;
    binding.fixed_bytes = kc_shader_extent(shader, type, shader->defaults.values, false);
    return binding;
}

static bool add_binding(kc_shader *shader, kc_binding added) {
    uint32_t at = 0;
    while (at < shader->binding_count && shader->bindings[at].index < added.index)
        at++;
    kc_binding *binding = &shader->bindings[at];
    if (at < shader->binding_count && binding->index == added.index) {
        if (binding->kind != added.kind || binding->image_format != added.image_format ||
            binding->image_kind != added.image_kind)
            return kc_fail(KC_ERROR_SHADER,
                           "binding %u is declared twice, as different kinds of "
                           "resource",
                           added.index);
        binding->used |= added.used;
        binding->measured |= added.measured;
        binding->writable |= added.writable;
        binding->fixed_bytes = kc_max(binding->fixed_bytes, added.fixed_bytes);
        return true;
    }
    if (shader->binding_count == KC_MAX_BINDINGS)
        return kc_fail(KC_ERROR_SHADER, "the shader is past the limit of %d bindings",
                       KC_MAX_BINDINGS);
    memmove(binding + 1, binding, (shader->binding_count++ - at) * sizeof *binding);
    *binding = added;
    return true;
}

static bool add_variable(kc_shader *shader, const uint32_t *variable) {
    const kc_spirv *spirv = &shader->spirv;
    bool used = spirv->ids[variable[2]].used;
    uint32_t type, storage = variable[3];
    if (kc_shader_binds(shader, variable, &type))
        return add_binding(shader, describe_binding(shader, variable, type));
    if (storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer ||
        storage == SpvStorageClassUniformConstant)
        return !used || refuse_variable(spirv, variable);
    if (storage != SpvStorageClassPushConstant ||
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
        if (opcode == SpvOpVariable && !add_variable(shader, op))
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
        kc_specialize(&shader->spirv, NULL, 0, &shader->defaults) && reflect(shader))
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
