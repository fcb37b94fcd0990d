// The Vulkan functions that the core uses, loaded at run time, and the check of their results.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "core/base/base.h"
#include "core/base/faults.h"

// clang-format off
#define KC_INSTANCE_FUNCTIONS(X) \
    X(CreateDebugUtilsMessengerEXT) X(CreateDevice) X(DestroyInstance) \
    X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices) X(GetDeviceProcAddr) \
    X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceFormatProperties) \
    X(GetPhysicalDeviceImageFormatProperties) X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define KC_DEVICE_FUNCTIONS(X) \
    X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(AllocateMemory) X(BeginCommandBuffer) \
    X(BindBufferMemory) X(BindImageMemory) X(CmdBindDescriptorSets) X(CmdBindPipeline) \
    X(CmdClearColorImage) X(CmdCopyBuffer) X(CmdCopyBufferToImage) X(CmdCopyImage) \
    X(CmdCopyImageToBuffer) X(CmdDispatch) X(CmdDispatchBase) X(CmdDispatchIndirect) \
    X(CmdFillBuffer) \
    X(CmdPipelineBarrier) X(CmdPushConstants) X(CmdPushDescriptorSetKHR) X(CmdWriteTimestamp) \
    X(CreateBuffer) X(CreateCommandPool) X(CreateComputePipelines) X(CreateDescriptorPool) \
    X(CreateDescriptorSetLayout) X(CreateImage) X(CreateImageView) X(CreatePipelineCache) \
    X(CreatePipelineLayout) X(CreateQueryPool) X(CreateSampler) X(CreateSemaphore) \
    X(CreateShaderModule) X(DestroyBuffer) X(DestroyCommandPool) X(DestroyDescriptorPool) \
    X(DestroyDescriptorSetLayout) X(DestroyDevice) X(DestroyImage) X(DestroyImageView) \
    X(DestroyPipeline) X(DestroyPipelineCache) X(DestroyPipelineLayout) X(DestroyQueryPool) \
    X(DestroySampler) X(DestroySemaphore) X(DestroyShaderModule) X(DeviceWaitIdle) \
    X(EndCommandBuffer) X(FreeCommandBuffers) X(FreeMemory) \
    X(GetBufferDeviceAddress) X(GetBufferMemoryRequirements) \
    X(GetDeviceQueue) X(GetImageMemoryRequirements) X(GetMemoryFdKHR) X(GetPipelineCacheData) \
    X(GetQueryPoolResults) X(GetSemaphoreCounterValue) X(MapMemory) X(QueueSubmit) \
    X(QueueWaitIdle) X(ResetQueryPool) X(UpdateDescriptorSets) X(WaitSemaphores)
// clang-format on

#define KC_DECLARE_FUNCTION(name) PFN_vk##name name;

typedef struct {
    KC_INSTANCE_FUNCTIONS(KC_DECLARE_FUNCTION)
} kc_instance_functions;

typedef struct {
    KC_DEVICE_FUNCTIONS(KC_DECLARE_FUNCTION)
} kc_device_functions;

// The result of `call`, unless an injected fault takes its place.
#define KC_FALLIBLE(call)                                                                          \
    (kc_fault_due(KC_FAULT_VULKAN) ? VK_ERROR_OUT_OF_DEVICE_MEMORY                                 \
     : kc_fault_due(KC_FAULT_LOSS) ? VK_ERROR_DEVICE_LOST                                          \
                                   : (call))

// Sets the error that `result` of the function `name` stands for, and returns false.
bool kc_vulkan_failed(VkResult result, const char *name);

static inline bool kc_vulkan_check(VkResult result, const char *name) {
    return result >= VK_SUCCESS || kc_vulkan_failed(result, name);
}
