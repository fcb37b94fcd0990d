// The device features that matter for compute, and the SPIR-V capabilities that they allow.
#pragma once

#include "core/vulkan/vulkan.h"

typedef struct {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceRobustness2FeaturesEXT robustness2;
    VkPhysicalDevicePipelineRobustnessFeaturesEXT pipeline_robustness;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2;
    VkPhysicalDeviceShaderClockFeaturesKHR clock;
    VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout;
#ifdef VK_KHR_cooperative_matrix
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
#endif
#ifdef VK_NV_cooperative_matrix2
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrix2;
#endif
#ifdef VK_KHR_shader_bfloat16
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
#endif
    // Properties and bare extensions, kept as flags so that one table covers everything.
    struct {
        VkBool32 subgroupBasic, subgroupVote, subgroupArithmetic, subgroupBallot, subgroupShuffle,
            subgroupShuffleRelative, subgroupClustered, subgroupQuad;
#define KC_BY_WIDTH(name) VkBool32 name##Float16, name##Float32, name##Float64
        KC_BY_WIDTH(shaderDenormPreserve);
        KC_BY_WIDTH(shaderDenormFlushToZero);
        KC_BY_WIDTH(shaderSignedZeroInfNanPreserve);
        KC_BY_WIDTH(shaderRoundingModeRTE);
        KC_BY_WIDTH(shaderRoundingModeRTZ);
        VkBool32 pushDescriptor, externalMemoryFd, shaderNonSemanticInfo, subgroupPartitioned,
            portabilitySubset;
    } other;
} kc_features;

#define KC_MAX_FEATURE_EXTENSIONS 24

typedef struct kc_adapter kc_adapter;

// Fills adapter->features with the wanted features that the device has.
void kc_features_query(kc_adapter *adapter);
// Links `features` for vkCreateDevice, and returns how many extension names they need.
uint32_t kc_features_chain(const kc_adapter *adapter, kc_features *features,
                           const char *extensions[KC_MAX_FEATURE_EXTENSIONS]);
// The name of the next feature that is on, or NULL. Start with *cursor = 0.
const char *kc_features_next(const kc_features *features, size_t *cursor);
// Fails, naming the missing feature, unless a module may declare `capability`.
bool kc_features_allow(const kc_features *features, uint32_t capability);
