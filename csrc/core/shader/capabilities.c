#include "core/shader/capabilities.h"

#include <string.h>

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

// Ends the first `kept` words with the module from `rest` on, and returns the whole length.
static size_t append_rest(uint32_t *words, size_t kept, const kc_spirv *spirv,
                          const uint32_t *rest) {
    size_t length = (size_t)(spirv->words + spirv->word_count - rest);
    memcpy(words + kept, rest, length * sizeof *words);
    return kept + length;
}

uint32_t *kc_module_for_device(const kc_features *features, const kc_spirv *spirv, size_t *count) {
    uint32_t *words = kc_duplicate(spirv->words, spirv->word_count * sizeof *words);
    size_t kept = KC_SPIRV_HEADER_WORDS;
    int attempts = 0;
    // A valid module starts with its capabilities, then its extensions, and goes on after them.
    for (const uint32_t *op = spirv->words + kept, *next; words; op = next) {
        next = op + kc_word_count(op);
        bool is_capability = kc_opcode(op) == SpvOpCapability;
        if (!is_capability && kc_opcode(op) != SpvOpExtension) {
            *count = append_rest(words, kept, spirv, op);
            return words;
        }
        bool allowed = is_capability ? kc_features_allow(features, op[1])
                                     : check_extension((const char *)(op + 1));
        // An extension goes only after a capability that it may have brought. One that stands
        // alone could change the meaning of instructions that are valid without it.
        bool may_go = is_capability ? !allowed && !may_store(spirv, op[1])
                                    : attempts || spirv->lost_capability;
        if (may_go && ++attempts <= KC_MAX_UNUSED_DECLARATIONS &&
            kc_spirv_is_valid(words, append_rest(words, kept, spirv, next)))
            continue;
        if (!allowed)
            break;
        memcpy(words + kept, op, kc_word_count(op) * sizeof *op);
        kept += kc_word_count(op);
    }
    kc_free(words);
    return NULL;
}
