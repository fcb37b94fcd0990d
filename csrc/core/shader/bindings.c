#include "core/shader/bindings.h"

#include <string.h>

// The operands of OpTypeImage.
enum { COMPONENT = 2, DIM, DEPTH, ARRAYED, MULTISAMPLED, SAMPLED, FORMAT };

static bool is_resource(const uint32_t *op) {
    return kc_opcode(op) == SpvOpVariable &&
           (op[3] == SpvStorageClassUniform || op[3] == SpvStorageClassStorageBuffer ||
            op[3] == SpvStorageClassUniformConstant);
}

static uint32_t pointee(const kc_spirv *spirv, const uint32_t *variable) {
    return kc_spirv_definition(spirv, variable[1])[3];
}

// The OpTypeImage of an image or a combined sampler, or NULL.
static const uint32_t *image_type(const kc_spirv *spirv, uint32_t type) {
    const uint32_t *op = kc_spirv_definition(spirv, type);
    if (kc_opcode(op) == SpvOpTypeSampledImage)
        op = kc_spirv_definition(spirv, op[2]);
    return kc_opcode(op) == SpvOpTypeImage ? op : NULL;
}

static const char *image_obstacle(const uint32_t *image) {
    if (image[DIM] == SpvDimBuffer)
        return "a texel buffer; declare a buffer block and index it, or use a 2-D texture";
    if (image[DIM] == SpvDimCube)
        return "a cube image; stack its faces in a 3-D texture, and choose the face in the shader";
    if (image[ARRAYED])
        return "an array image; stack its layers in a 3-D texture, and read at their centres";
    if (image[MULTISAMPLED])
        return "a multisampled image; stack its samples in a 3-D texture";
    if (image[DIM] == SpvDim1D)
        return "a 1-D image; declare it 2-D, and give it a height of 1";
    return image[DIM] == SpvDim2D || image[DIM] == SpvDim3D
               ? NULL
               : "an image that only graphics shaders have; declare it 2-D";
}

// What a resource is and the way round it, or NULL if it can be bound.
static const char *obstacle(const kc_spirv *spirv, const uint32_t *variable) {
    uint32_t type = pointee(spirv, variable), opcode = kc_opcode(kc_spirv_definition(spirv, type));
    const uint32_t *image = image_type(spirv, type);
    if (image)
        return image_obstacle(image);
    if (opcode == SpvOpTypeArray || opcode == SpvOpTypeRuntimeArray)
        return "an array of descriptors; give each a binding of its own, pass buffers as buffer "
               "references, or stack images in a 3-D texture";
    bool is_opaque = variable[3] == SpvStorageClassUniformConstant;
    return opcode == (is_opaque ? SpvOpTypeSampler : SpvOpTypeStruct)
               ? NULL
               : "no buffer, image or sampler; pass its data in a buffer block";
}

static bool is_binding(const kc_spirv *spirv, const uint32_t *op) {
    // With several entry points, what the chosen one does not use belongs to the others.
    return is_resource(op) && !obstacle(spirv, op) &&
           (spirv->ids[op[2]].used || spirv->entry_count == 1);
}

static void describe_block(const kc_shader *shader, const uint32_t *variable, kc_binding *binding) {
    const kc_spirv *spirv = &shader->spirv;
    uint32_t type = pointee(spirv, variable);
    bool storage = variable[3] == SpvStorageClassStorageBuffer || spirv->ids[type].buffer_block;
    bool any_writable = false;
    for (uint32_t i = 0; i < kc_word_count(kc_spirv_definition(spirv, type)) - 2; i++)
        any_writable |= !spirv->members[spirv->ids[type].first_member + i].non_writable;
    binding->kind = storage ? KC_STORAGE_BUFFER : KC_UNIFORM_BUFFER;
    binding->writable &= storage && any_writable;
    binding->fixed_bytes = kc_shader_extent(shader, type, shader->defaults.values, false);
}

static kc_binding describe(const kc_shader *shader, const uint32_t *variable) {
    const kc_spirv *spirv = &shader->spirv;
    const kc_spirv_id *id = &spirv->ids[variable[2]];
    uint32_t type = pointee(spirv, variable), opcode = kc_opcode(kc_spirv_definition(spirv, type));
    kc_binding binding = {.declared_set = id->set,
                          .declared_index = id->binding,
                          .kind = KC_SAMPLER,
                          .used = id->used,
                          .measured = id->measured,
                          .writable = id->written && !id->non_writable};
    if (opcode == SpvOpTypeStruct) {
        describe_block(shader, variable, &binding);
        return binding;
    }
    const uint32_t *image = image_type(spirv, type);
    if (image) {
        binding.kind = opcode == SpvOpTypeSampledImage ? KC_COMBINED_SAMPLER
                       : image[SAMPLED] == 2           ? KC_STORAGE_IMAGE
                                                       : KC_SAMPLED_IMAGE;
        binding.image_dims = image[DIM] == SpvDim3D ? 3 : 2;
        binding.image_kind = kc_shader_scalar(shader, image[COMPONENT]).kind;
        binding.image_format = binding.kind == KC_STORAGE_IMAGE ? image[FORMAT] : 0;
    }
    binding.writable &= binding.kind == KC_STORAGE_IMAGE;
    return binding;
}

static bool merge(kc_binding *binding, kc_binding alias) {
    // HLSL gives a texture and its sampler one number, and means a combined sampler.
    if (binding->kind != alias.kind && binding->kind >= KC_SAMPLED_IMAGE &&
        alias.kind >= KC_SAMPLED_IMAGE) {
        kc_binding *sampler = alias.kind == KC_SAMPLER ? &alias : binding;
        const kc_binding *image = sampler == binding ? &alias : binding;
        if (sampler->kind == KC_SAMPLER) {
            sampler->image_dims = image->image_dims;
            sampler->image_kind = image->image_kind;
        }
        binding->kind = alias.kind = KC_COMBINED_SAMPLER;
    }
    if (binding->kind != alias.kind || binding->image_format != alias.image_format ||
        binding->image_kind != alias.image_kind || binding->image_dims != alias.image_dims) {
        // A declaration that is never used has no say.
        if (binding->used != alias.used) {
            *binding = alias.used ? alias : *binding;
            return true;
        }
        return !alias.used ||
               kc_fail(KC_ERROR_SHADER,
                       "binding %u is declared twice, as different kinds of resource",
                       alias.declared_index);
    }
    binding->used |= alias.used;
    binding->measured |= alias.measured;
    binding->writable |= alias.writable;
    binding->fixed_bytes = kc_max(binding->fixed_bytes, alias.fixed_bytes);
    return true;
}

static uint64_t rank(uint32_t set, uint32_t index) {
    return (uint64_t)set << 32 | index;
}

static uint64_t rank_of(const kc_binding *binding) {
    return rank(binding->declared_set, binding->declared_index);
}

// Where a binding of this rank is, or would go.
static uint32_t position_of(const kc_shader *shader, uint64_t wanted) {
    uint32_t at = 0;
    while (at < shader->binding_count && rank_of(&shader->bindings[at]) < wanted)
        at++;
    return at;
}

static bool add(kc_shader *shader, kc_binding added) {
    uint32_t at = position_of(shader, rank_of(&added));
    kc_binding *binding = &shader->bindings[at];
    if (at < shader->binding_count && rank_of(binding) == rank_of(&added))
        return merge(binding, added);
    if (shader->binding_count == KC_MAX_BINDINGS)
        return kc_fail(KC_ERROR_SHADER, "the shader is past the limit of %d bindings",
                       KC_MAX_BINDINGS);
    memmove(binding + 1, binding, (shader->binding_count++ - at) * sizeof *binding);
    *binding = added;
    return true;
}

const kc_binding *kc_binding_of(const kc_shader *shader, const uint32_t *variable, uint32_t *type) {
    const kc_spirv *spirv = &shader->spirv;
    if (!is_binding(spirv, variable))
        return NULL;
    const kc_spirv_id *id = &spirv->ids[variable[2]];
    const kc_binding *binding = &shader->bindings[position_of(shader, rank(id->set, id->binding))];
    kc_binding_kind kind = describe(shader, variable).kind;
    *type = pointee(spirv, variable);
    bool is_part = binding->kind == KC_COMBINED_SAMPLER && kind >= KC_SAMPLED_IMAGE;
    return kind == binding->kind || is_part ? binding : NULL;
}

// One set can be pushed, and needs no pool. Nothing outside sees the numbers that the driver gets.
static bool move_to_set_zero(kc_shader *shader) {
    kc_spirv *spirv = &shader->spirv;
    uint64_t next = 0;
    for (uint32_t i = 0; i < shader->binding_count; i++) {
        kc_binding *binding = &shader->bindings[i];
        if (binding->declared_set && next > UINT32_MAX)
            return kc_fail(KC_ERROR_SHADER, "the shader's binding numbers are past any limit");
        binding->index = binding->declared_set ? (uint32_t)next : binding->declared_index;
        next = (uint64_t)binding->index + 1;
        shader->renumbered |= binding->declared_set != 0;
    }
    KC_FOR_DECLARATIONS(spirv, op) {
        if (kc_opcode(op) != SpvOpDecorate ||
            (op[2] != SpvDecorationBinding && op[2] != SpvDecorationDescriptorSet))
            continue;
        uint32_t type;
        const kc_binding *binding = kc_binding_of(shader, kc_spirv_definition(spirv, op[1]), &type);
        if (binding)
            spirv->words[op - spirv->words + 3] =
                op[2] == SpvDecorationBinding ? binding->index : 0;
    }
    return true;
}

// The bindings that `value` can have been loaded from, a bit for each. One that came through a
// function's parameter can be any of its kind.
static uint64_t sources_of(const kc_shader *shader, uint32_t value, kc_binding_kind kind) {
    const kc_spirv *spirv = &shader->spirv;
    const uint32_t *load = kc_spirv_definition(spirv, value);
    uint32_t type;
    const kc_binding *source =
        kc_opcode(load) == SpvOpLoad
            ? kc_binding_of(shader, kc_spirv_definition(spirv, load[3]), &type)
            : NULL;
    uint64_t sources = 0;
    for (uint32_t i = 0; i < shader->binding_count; i++) {
        const kc_binding *binding = &shader->bindings[i];
        if (source ? binding == source : binding->kind == kind && binding->used)
            sources |= (uint64_t)1 << i;
    }
    return sources;
}

static bool compares_depth(uint32_t opcode) {
    return opcode == SpvOpImageSampleDrefImplicitLod || opcode == SpvOpImageSampleDrefExplicitLod ||
           opcode == SpvOpImageSampleProjDrefImplicitLod ||
           opcode == SpvOpImageSampleProjDrefExplicitLod || opcode == SpvOpImageDrefGather;
}

static bool pair_samplers(kc_shader *shader) {
    const kc_spirv *spirv = &shader->spirv;
    for (uint32_t i = 0; i < shader->binding_count; i++)
        if (shader->bindings[i].kind == KC_COMBINED_SAMPLER)
            shader->bindings[i].sampled_images = (uint64_t)1 << i;
    bool reached = false;
    for (const uint32_t *op = spirv->words + spirv->functions_start;
         op < spirv->words + spirv->word_count; op += kc_word_count(op)) {
        if (kc_opcode(op) == SpvOpFunction)
            reached = spirv->ids[op[2]].used;
        if (reached && compares_depth(kc_opcode(op)))
            return kc_fail(KC_ERROR_SHADER,
                           "the shader uses a shadow sampler, which cannot be "
                           "bound; sample the depth, and compare it in the shader");
        if (!reached || kc_opcode(op) != SpvOpSampledImage)
            continue;
        uint64_t images = sources_of(shader, op[3], KC_SAMPLED_IMAGE),
                 samplers = sources_of(shader, op[4], KC_SAMPLER);
        char kind = kc_shader_scalar(shader, image_type(spirv, op[1])[COMPONENT]).kind;
        for (uint32_t i = 0; i < shader->binding_count; i++)
            if (shader->bindings[i].image_kind != kind)
                images &= ~((uint64_t)1 << i);
        for (uint32_t i = 0; i < shader->binding_count; i++)
            shader->bindings[i].sampled_images |= samplers >> i & 1 ? images : 0;
    }
    return true;
}

bool kc_bindings_reflect(kc_shader *shader) {
    const kc_spirv *spirv = &shader->spirv;
    KC_FOR_DECLARATIONS(spirv, op) {
        if (is_binding(spirv, op) && !add(shader, describe(shader, op)))
            return false;
        const kc_spirv_id *id = is_resource(op) ? &spirv->ids[op[2]] : NULL;
        if (id && id->used && obstacle(spirv, op))
            return kc_fail(KC_ERROR_SHADER, "binding %u '%.60s' cannot be bound: it is %s",
                           id->binding, kc_spirv_string(spirv, id->name), obstacle(spirv, op));
    }
    return move_to_set_zero(shader) && pair_samplers(shader);
}
