#include "core/vulkan/features.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

#include "core/vulkan/adapter.h"
#include "core/base/toolchain.h"

typedef struct {
    size_t offset;
    VkStructureType type; // 0 where the extension has no structure, only a flag
    const char *extension;
} feature_group;

#define GROUP(member, type, extension)                                                             \
    {offsetof(kc_features, member), VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, extension}
#define BARE(member, extension) {offsetof(kc_features, other.member), 0, extension}

// clang-format off
static const feature_group GROUPS[] = {
    GROUP(v11, VULKAN_1_1_FEATURES, NULL),
    GROUP(v12, VULKAN_1_2_FEATURES, NULL),
    GROUP(v13, VULKAN_1_3_FEATURES, NULL),
    GROUP(robustness2, ROBUSTNESS_2_FEATURES_EXT, "VK_EXT_robustness2"),
    GROUP(pipeline_robustness, PIPELINE_ROBUSTNESS_FEATURES_EXT, "VK_EXT_pipeline_robustness"),
    GROUP(atomic_float, SHADER_ATOMIC_FLOAT_FEATURES_EXT, "VK_EXT_shader_atomic_float"),
    GROUP(atomic_float2, SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, "VK_EXT_shader_atomic_float2"),
    GROUP(clock, SHADER_CLOCK_FEATURES_KHR, "VK_KHR_shader_clock"),
    GROUP(shared_layout, WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR,
          "VK_KHR_workgroup_memory_explicit_layout"),
#if defined VK_KHR_cooperative_matrix && KC_GLSL_HAS_COOPERATIVE_MATRIX
    GROUP(matrix, COOPERATIVE_MATRIX_FEATURES_KHR, "VK_KHR_cooperative_matrix"),
#endif
#if defined VK_NV_cooperative_matrix2 && KC_GLSL_HAS_COOPERATIVE_MATRIX2
    GROUP(matrix2, COOPERATIVE_MATRIX_2_FEATURES_NV, "VK_NV_cooperative_matrix2"),
#endif
#if defined VK_KHR_shader_bfloat16 && KC_GLSL_HAS_BFLOAT16
    GROUP(bfloat16, SHADER_BFLOAT16_FEATURES_KHR, "VK_KHR_shader_bfloat16"),
#endif
    BARE(pushDescriptor, "VK_KHR_push_descriptor"),
    BARE(externalMemoryFd, "VK_KHR_external_memory_fd"),
    BARE(shaderNonSemanticInfo, "VK_KHR_shader_non_semantic_info"),
    BARE(subgroupPartitioned, "VK_NV_shader_subgroup_partitioned"),
    BARE(portabilitySubset, "VK_KHR_portability_subset"),
};

typedef struct {
    size_t offset;
    const char *name;
    uint32_t capability; // that it allows, or 0
} feature;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ALLOWS(group, name, capability) {offsetof(kc_features, group.name), #name, capability}
#define WANTED(group, name) ALLOWS(group, name, 0)
#define FLOAT_CONTROL(mode) \
    ALLOWS(other, shader##mode##Float16, SpvCapability##mode), \
    ALLOWS(other, shader##mode##Float32, SpvCapability##mode), \
    ALLOWS(other, shader##mode##Float64, SpvCapability##mode)

// Numbers stand where Debian 12's SPIR-V headers have no name yet.
static const feature FEATURES[] = {
    WANTED(core.features, robustBufferAccess),
    ALLOWS(core.features, shaderFloat64, SpvCapabilityFloat64),
    ALLOWS(core.features, shaderInt64, SpvCapabilityInt64),
    ALLOWS(core.features, shaderInt16, SpvCapabilityInt16),
    ALLOWS(core.features, shaderImageGatherExtended, SpvCapabilityImageGatherExtended),
    ALLOWS(core.features, shaderStorageImageExtendedFormats,
           SpvCapabilityStorageImageExtendedFormats),
    ALLOWS(core.features, shaderStorageImageReadWithoutFormat,
           SpvCapabilityStorageImageReadWithoutFormat),
    ALLOWS(core.features, shaderStorageImageWriteWithoutFormat,
           SpvCapabilityStorageImageWriteWithoutFormat),
    ALLOWS(v11, storageBuffer16BitAccess, SpvCapabilityStorageBuffer16BitAccess),
    ALLOWS(v11, uniformAndStorageBuffer16BitAccess,
           SpvCapabilityUniformAndStorageBuffer16BitAccess),
    ALLOWS(v11, storagePushConstant16, SpvCapabilityStoragePushConstant16),
    ALLOWS(v11, variablePointersStorageBuffer, SpvCapabilityVariablePointersStorageBuffer),
    ALLOWS(v11, variablePointers, SpvCapabilityVariablePointers),
    ALLOWS(v12, storageBuffer8BitAccess, SpvCapabilityStorageBuffer8BitAccess),
    ALLOWS(v12, uniformAndStorageBuffer8BitAccess, SpvCapabilityUniformAndStorageBuffer8BitAccess),
    ALLOWS(v12, storagePushConstant8, SpvCapabilityStoragePushConstant8),
    ALLOWS(v12, shaderBufferInt64Atomics, SpvCapabilityInt64Atomics),
    WANTED(v12, shaderSharedInt64Atomics),
    ALLOWS(v12, shaderFloat16, SpvCapabilityFloat16),
    ALLOWS(v12, shaderInt8, SpvCapabilityInt8),
    WANTED(v12, scalarBlockLayout),
    WANTED(v12, uniformBufferStandardLayout),
    WANTED(v12, shaderSubgroupExtendedTypes),
    WANTED(v12, subgroupBroadcastDynamicId),
    WANTED(v12, hostQueryReset),
    WANTED(v12, timelineSemaphore),
    ALLOWS(v12, bufferDeviceAddress, SpvCapabilityPhysicalStorageBufferAddresses),
    ALLOWS(v12, vulkanMemoryModel, SpvCapabilityVulkanMemoryModel),
    ALLOWS(v12, vulkanMemoryModelDeviceScope, SpvCapabilityVulkanMemoryModelDeviceScope),
    WANTED(v13, robustImageAccess),
    WANTED(v13, maintenance4),
    WANTED(v13, subgroupSizeControl),
    WANTED(v13, computeFullSubgroups),
    WANTED(v13, shaderZeroInitializeWorkgroupMemory),
    ALLOWS(v13, shaderIntegerDotProduct, 6016),
    ALLOWS(v13, shaderIntegerDotProduct, 6017),
    ALLOWS(v13, shaderIntegerDotProduct, 6018),
    ALLOWS(v13, shaderIntegerDotProduct, 6019),
    WANTED(robustness2, robustBufferAccess2),
    WANTED(robustness2, robustImageAccess2),
    WANTED(robustness2, nullDescriptor),
    WANTED(pipeline_robustness, pipelineRobustness),
    WANTED(atomic_float, shaderBufferFloat32Atomics),
    WANTED(atomic_float, shaderBufferFloat64Atomics),
    WANTED(atomic_float, shaderSharedFloat32Atomics),
    WANTED(atomic_float, shaderSharedFloat64Atomics),
    WANTED(atomic_float, shaderImageFloat32Atomics),
    ALLOWS(atomic_float, shaderBufferFloat32AtomicAdd, SpvCapabilityAtomicFloat32AddEXT),
    ALLOWS(atomic_float, shaderBufferFloat64AtomicAdd, SpvCapabilityAtomicFloat64AddEXT),
    WANTED(atomic_float, shaderSharedFloat32AtomicAdd),
    WANTED(atomic_float, shaderSharedFloat64AtomicAdd),
    WANTED(atomic_float, shaderImageFloat32AtomicAdd),
    ALLOWS(atomic_float2, shaderBufferFloat16AtomicAdd, SpvCapabilityAtomicFloat16AddEXT),
    ALLOWS(atomic_float2, shaderBufferFloat16AtomicMinMax, SpvCapabilityAtomicFloat16MinMaxEXT),
    ALLOWS(atomic_float2, shaderBufferFloat32AtomicMinMax, SpvCapabilityAtomicFloat32MinMaxEXT),
    ALLOWS(atomic_float2, shaderBufferFloat64AtomicMinMax, SpvCapabilityAtomicFloat64MinMaxEXT),
    WANTED(atomic_float2, shaderSharedFloat32AtomicMinMax),
    ALLOWS(clock, shaderSubgroupClock, SpvCapabilityShaderClockKHR),
    WANTED(clock, shaderDeviceClock),
    ALLOWS(shared_layout, workgroupMemoryExplicitLayout, 4428),
    ALLOWS(shared_layout, workgroupMemoryExplicitLayout8BitAccess, 4429),
    ALLOWS(shared_layout, workgroupMemoryExplicitLayout16BitAccess, 4430),
    WANTED(shared_layout, workgroupMemoryExplicitLayoutScalarBlockLayout),
#ifdef VK_KHR_cooperative_matrix
    ALLOWS(matrix, cooperativeMatrix, 6022),
#endif
#ifdef VK_NV_cooperative_matrix2
    WANTED(matrix2, cooperativeMatrixWorkgroupScope),
    WANTED(matrix2, cooperativeMatrixFlexibleDimensions),
    ALLOWS(matrix2, cooperativeMatrixReductions, 5430),
    ALLOWS(matrix2, cooperativeMatrixConversions, 5431),
    ALLOWS(matrix2, cooperativeMatrixPerElementOperations, 5432),
    ALLOWS(matrix2, cooperativeMatrixTensorAddressing, 5433),
    ALLOWS(matrix2, cooperativeMatrixTensorAddressing, 5439),
    ALLOWS(matrix2, cooperativeMatrixBlockLoads, 5434),
#endif
#ifdef VK_KHR_shader_bfloat16
    ALLOWS(bfloat16, shaderBFloat16Type, 5116),
    ALLOWS(bfloat16, shaderBFloat16DotProduct, 5117),
    ALLOWS(bfloat16, shaderBFloat16CooperativeMatrix, 5118),
#endif
    ALLOWS(other, subgroupBasic, SpvCapabilityGroupNonUniform),
    ALLOWS(other, subgroupVote, SpvCapabilityGroupNonUniformVote),
    ALLOWS(other, subgroupArithmetic, SpvCapabilityGroupNonUniformArithmetic),
    ALLOWS(other, subgroupBallot, SpvCapabilityGroupNonUniformBallot),
    ALLOWS(other, subgroupShuffle, SpvCapabilityGroupNonUniformShuffle),
    ALLOWS(other, subgroupShuffleRelative, SpvCapabilityGroupNonUniformShuffleRelative),
    ALLOWS(other, subgroupClustered, SpvCapabilityGroupNonUniformClustered),
    ALLOWS(other, subgroupQuad, SpvCapabilityGroupNonUniformQuad),
    ALLOWS(other, subgroupPartitioned, SpvCapabilityGroupNonUniformPartitionedNV),
    FLOAT_CONTROL(DenormPreserve),
    FLOAT_CONTROL(DenormFlushToZero),
    FLOAT_CONTROL(SignedZeroInfNanPreserve),
    FLOAT_CONTROL(RoundingModeRTE),
    FLOAT_CONTROL(RoundingModeRTZ),
    WANTED(other, pushDescriptor),
    WANTED(other, externalMemoryFd),
    WANTED(other, shaderNonSemanticInfo),
};

static const uint32_t ALWAYS_ALLOWED[] = {
    SpvCapabilityMatrix, SpvCapabilityShader, SpvCapabilityImageQuery, SpvCapabilityDeviceGroup,
    SpvCapabilityDerivativeControl, SpvCapabilitySampled1D, SpvCapabilityImage1D,
    SpvCapabilitySampledBuffer, SpvCapabilityImageBuffer, SpvCapabilityInputAttachment,
};
// clang-format on

static VkBool32 *flag_at(kc_features *features, size_t offset) {
    return (VkBool32 *)((char *)features + offset);
}

static bool is_on(const kc_features *features, size_t offset) {
    return *(const VkBool32 *)((const char *)features + offset);
}

uint32_t kc_features_chain(const kc_adapter *adapter, kc_features *features,
                           const char *extensions[KC_MAX_FEATURE_EXTENSIONS]) {
    uint32_t count = 0;
    features->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    features->core.pNext = NULL;
    for (size_t i = 0; i < KC_COUNT(GROUPS); i++) {
        const feature_group *group = &GROUPS[i];
        if (group->offset == offsetof(kc_features, v13) &&
            adapter->api_version < VK_API_VERSION_1_3)
            continue;
        if (group->extension && !kc_adapter_offers(adapter, group->extension))
            continue;
        if (group->extension)
            extensions[count++] = group->extension;
        if (group->type) {
            VkBaseOutStructure link = {.sType = group->type, .pNext = features->core.pNext};
            features->core.pNext = memcpy((char *)features + group->offset, &link, sizeof link);
        } else {
            *flag_at(features, group->offset) = VK_TRUE;
        }
    }
    return count;
}

static void flag_properties(const kc_adapter *adapter, kc_features *found) {
    VkSubgroupFeatureFlags subgroup = adapter->v11.subgroupSupportedOperations;
    found->other.subgroupBasic = !!(subgroup & VK_SUBGROUP_FEATURE_BASIC_BIT);
    found->other.subgroupVote = !!(subgroup & VK_SUBGROUP_FEATURE_VOTE_BIT);
    found->other.subgroupArithmetic = !!(subgroup & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
    found->other.subgroupBallot = !!(subgroup & VK_SUBGROUP_FEATURE_BALLOT_BIT);
    found->other.subgroupShuffle = !!(subgroup & VK_SUBGROUP_FEATURE_SHUFFLE_BIT);
    found->other.subgroupShuffleRelative = !!(subgroup & VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT);
    found->other.subgroupClustered = !!(subgroup & VK_SUBGROUP_FEATURE_CLUSTERED_BIT);
    found->other.subgroupQuad = !!(subgroup & VK_SUBGROUP_FEATURE_QUAD_BIT);
    // MoltenVK has the feature, but for no stage.
    if (!(adapter->v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
        found->v13.subgroupSizeControl = VK_FALSE;
#define COPY_WIDTHS(name)                                                                          \
    (found->other.name##Float16 = adapter->v12.name##Float16,                                      \
     found->other.name##Float32 = adapter->v12.name##Float32,                                      \
     found->other.name##Float64 = adapter->v12.name##Float64)
    COPY_WIDTHS(shaderDenormPreserve);
    COPY_WIDTHS(shaderDenormFlushToZero);
    COPY_WIDTHS(shaderSignedZeroInfNanPreserve);
    COPY_WIDTHS(shaderRoundingModeRTE);
    COPY_WIDTHS(shaderRoundingModeRTZ);
}

void kc_features_query(kc_adapter *adapter) {
    kc_features found = {0};
    const char *extensions[KC_MAX_FEATURE_EXTENSIONS];
    kc_features_chain(adapter, &found, extensions);
    adapter->instance->vk.GetPhysicalDeviceFeatures2(adapter->handle, &found.core);
    flag_properties(adapter, &found);
    for (size_t i = 0; i < KC_COUNT(FEATURES); i++)
        *flag_at(&adapter->features, FEATURES[i].offset) = is_on(&found, FEATURES[i].offset);
}

const char *kc_features_next(const kc_features *features, size_t *cursor) {
    while (*cursor < KC_COUNT(FEATURES)) {
        const feature *entry = &FEATURES[(*cursor)++];
        if (is_on(features, entry->offset))
            return entry->name;
    }
    return NULL;
}

bool kc_features_allow(const kc_features *features, uint32_t capability) {
    for (size_t i = 0; i < KC_COUNT(ALWAYS_ALLOWED); i++)
        if (ALWAYS_ALLOWED[i] == capability)
            return true;
    const char *missing = NULL;
    for (size_t i = 0; i < KC_COUNT(FEATURES); i++) {
        if (FEATURES[i].capability != capability)
            continue;
        if (is_on(features, FEATURES[i].offset))
            return true;
        missing = FEATURES[i].name;
    }
    if (missing)
        return kc_fail(KC_ERROR_SHADER,
                       "the shader needs the feature %s (SPIR-V capability %u), "
                       "which this device lacks",
                       missing, capability);
    return kc_fail(KC_ERROR_SHADER,
                   "the shader declares SPIR-V capability %u, which this device or this build of "
                   "kompute_c does not support",
                   capability);
}
