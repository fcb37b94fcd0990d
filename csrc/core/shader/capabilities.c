#include "core/shader/capabilities.h"

#include <string.h>

#include "core/shader/strip.h"
#include "core/shader/validate.h"

// Those that Vulkan 1.2 has, and those whose every use needs a capability that is checked.
static const char *const KNOWN_EXTENSIONS[] = {
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_physical_storage_buffer",
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_bfloat16",
    "SPV_KHR_cooperative_matrix",
    "SPV_KHR_device_group",
    "SPV_KHR_float_controls",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_shader_clock",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_workgroup_memory_explicit_layout",
    "SPV_NV_cooperative_matrix2",
    "SPV_NV_shader_subgroup_partitioned",
    "SPV_NV_tensor_addressing",
    // These only annotate; HLSL compilers add them.
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
};

static bool check_extension(const char *name) {
    for (size_t i = 0; i < KC_COUNT(KNOWN_EXTENSIONS); i++)
        if (strcmp(name, KNOWN_EXTENSIONS[i]) == 0)
            return true;
    return kc_fail(KC_ERROR_SHADER, "the shader needs the extension %.80s, which is not supported",
                   name);
}

// The width of the types that a capability lets a shader store, or 0.
static uint32_t stored_bits(uint32_t capability) {
    switch (capability) {
    case SpvCapabilityStorageBuffer8BitAccess:
    case SpvCapabilityUniformAndStorageBuffer8BitAccess:
    case SpvCapabilityStoragePushConstant8:
    case SpvCapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR:
        return 8;
    case SpvCapabilityStorageBuffer16BitAccess:
    case SpvCapabilityUniformAndStorageBuffer16BitAccess:
    case SpvCapabilityStoragePushConstant16:
    case SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR:
        return 16;
    default:
        return 0;
    }
}

// The validator does not ask for these capabilities where the type itself is allowed.
static bool may_store(const kc_spirv *spirv, uint32_t capability) {
    KC_FOR_DECLARATIONS(spirv, op) {
        if ((kc_opcode(op) == SpvOpTypeInt || kc_opcode(op) == SpvOpTypeFloat) &&
            op[2] == stored_bits(capability))
            return true;
    }
    return false;
}

uint32_t *kc_module_for_device(const kc_features *features, const kc_spirv *spirv, size_t *count) {
    *count = spirv->word_count;
    uint32_t *words = kc_duplicate(spirv->words, *count * sizeof *words);
    int removed = 0;
    // A valid module starts with its capabilities, then its extensions, and goes on after them.
    for (size_t at = KC_SPIRV_HEADER_WORDS; words;) {
        const uint32_t *op = words + at;
        bool is_capability = kc_opcode(op) == SpvOpCapability;
        if (!is_capability && kc_opcode(op) != SpvOpExtension)
            return words;
        if (is_capability ? kc_features_allow(features, op[1])
                          : check_extension((const char *)(op + 1))) {
            at += kc_word_count(op);
            continue;
        }
        // An extension goes only after a capability that it may have brought. One that stands
        // alone could change the meaning of instructions that are valid without it.
        bool may_go = is_capability ? !may_store(spirv, op[1]) : removed || spirv->lost_capability;
        kc_strip_instruction(words, count, at);
        if (!may_go || ++removed > KC_MAX_UNUSED_DECLARATIONS || !kc_spirv_is_valid(words, *count))
            break;
    }
    kc_free(words);
    return NULL;
}
