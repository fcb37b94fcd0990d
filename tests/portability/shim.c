// Stands in for libvulkan.so.1, makes the device look like another, and logs what it is given.
// shim.py builds it and lists its settings. They are read on each call, so one process can open
// several kinds of device.
#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

#define MIB ((uint64_t)1 << 20)
#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define MAPPABLE (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define CACHED (MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
#define LOCAL_HEAP VK_MEMORY_HEAP_DEVICE_LOCAL_BIT
#define MAX_ALLOCATIONS 256
#define MAX_NAMES 64

static PFN_vkGetInstanceProcAddr find_for_instance;
static PFN_vkGetDeviceProcAddr find_for_device;
static VkInstance last_instance;
static VkDevice last_device;

#define ON_INSTANCE(name) ((PFN_vk##name)find_for_instance(last_instance, "vk" #name))
#define ON_DEVICE(name) ((PFN_vk##name)find_for_device(last_device, "vk" #name))
#define EACH_LINK(link, head)                                                                      \
    for (VkBaseOutStructure * (link) = (head)->pNext; (link); (link) = (link)->pNext)

static uint32_t number(const char *setting) {
    const char *text = getenv(setting);
    return text ? (uint32_t)strtoul(text, NULL, 0) : 0;
}

static bool is(const char *setting, const char *value) {
    const char *text = getenv(setting);
    return text && strcmp(text, value) == 0;
}

static void note(const char *format, ...) {
    const char *path = getenv("SHIM_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    va_list values;
    va_start(values, format);
    (void)vfprintf(log, format, values); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(values);
    (void)fclose(log);
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *instance) {
    VkResult result = ((PFN_vkCreateInstance)find_for_instance(NULL, "vkCreateInstance"))(
        info, allocator, instance);
    if (result == VK_SUCCESS) {
        last_instance = *instance;
        find_for_device = ON_INSTANCE(GetDeviceProcAddr);
    }
    return result;
}

// What the device says of itself.

static void GetPhysicalDeviceProperties(VkPhysicalDevice adapter,
                                        VkPhysicalDeviceProperties *properties) {
    ON_INSTANCE(GetPhysicalDeviceProperties)(adapter, properties);
    if (is("SHIM_KIND", "integrated"))
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    if (is("SHIM_KIND", "discrete"))
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    if (number("SHIM_VENDOR"))
        properties->vendorID = number("SHIM_VENDOR");
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice adapter, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *found) {
    VkResult result = ON_INSTANCE(EnumerateDeviceExtensionProperties)(adapter, layer, count, found);
    if (number("SHIM_UNITS") && found)
        found[*count] = (VkExtensionProperties){"VK_NV_shader_sm_builtins", 1};
    *count += number("SHIM_UNITS") != 0;
    return result;
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice adapter,
                                         VkPhysicalDeviceProperties2 *properties) {
    ON_INSTANCE(GetPhysicalDeviceProperties2)(adapter, properties);
    EACH_LINK(link, properties) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
            ((VkPhysicalDeviceShaderSMBuiltinsPropertiesNV *)link)->shaderSMCount =
                number("SHIM_UNITS");
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES) {
            VkPhysicalDeviceVulkan12Properties *v12 = (VkPhysicalDeviceVulkan12Properties *)link;
            v12->shaderSignedZeroInfNanPreserveFloat32 &= number("SHIM_LOSES_NAN") != 32;
            v12->shaderSignedZeroInfNanPreserveFloat64 &= number("SHIM_LOSES_NAN") != 64;
        }
        if (link->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES)
            continue;
        VkPhysicalDeviceVulkan13Properties *v13 = (VkPhysicalDeviceVulkan13Properties *)link;
        if (number("SHIM_UNCONTROLLED_SUBGROUPS")) {
            v13->maxSubgroupSize = number("SHIM_UNCONTROLLED_SUBGROUPS");
            v13->requiredSubgroupSizeStages = 0;
        }
        if (number("SHIM_MAX_SUBGROUPS"))
            v13->maxComputeWorkgroupSubgroups = number("SHIM_MAX_SUBGROUPS");
    }
}

static void GetPhysicalDeviceFormatProperties(VkPhysicalDevice adapter, VkFormat format,
                                              VkFormatProperties *properties) {
    ON_INSTANCE(GetPhysicalDeviceFormatProperties)(adapter, format, properties);
    VkFormatFeatureFlags hidden = 0;
    if (format == VK_FORMAT_R32_SFLOAT)
        hidden = VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    if (format == VK_FORMAT_R8_UNORM || format == VK_FORMAT_R16_UNORM)
        hidden |= VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
    if (format == VK_FORMAT_R16_SFLOAT || format == VK_FORMAT_R16_UNORM)
        hidden |= VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    if (number("SHIM_FEWER_FORMATS"))
        properties->optimalTilingFeatures &= ~hidden;
}

// Heaps. Each type is really the driver's first, and each heap is held to its size.

static const VkPhysicalDeviceMemoryProperties *layout(void) {
    // The types of an AMD APU and of a card without a resizable BAR, with heaps made small.
    static const VkPhysicalDeviceMemoryProperties APU = {
        4,
        {{LOCAL, 0}, {MAPPABLE, 1}, {LOCAL | MAPPABLE, 0}, {CACHED, 1}},
        2,
        {{32 * MIB, LOCAL_HEAP}, {256 * MIB, 0}}};
    static const VkPhysicalDeviceMemoryProperties SMALL_BAR = {
        4,
        {{LOCAL, 0}, {MAPPABLE, 1}, {CACHED, 1}, {LOCAL | MAPPABLE, 2}},
        3,
        {{128 * MIB, LOCAL_HEAP}, {256 * MIB, 0}, {32 * MIB, LOCAL_HEAP}}};
    static const VkPhysicalDeviceMemoryProperties LARGE_BAR = {
        4,
        {{LOCAL, 0}, {MAPPABLE, 1}, {CACHED, 1}, {LOCAL | MAPPABLE, 0}},
        2,
        {{320 * MIB, LOCAL_HEAP}, {1024 * MIB, 0}}};
    static const VkPhysicalDeviceMemoryProperties VAST = {
        1, {{LOCAL | CACHED, 0}}, 1, {{65536 * MIB, LOCAL_HEAP}}};
    return is("SHIM_HEAPS", "apu")         ? &APU
           : is("SHIM_HEAPS", "small_bar") ? &SMALL_BAR
           : is("SHIM_HEAPS", "large_bar") ? &LARGE_BAR
           : number("SHIM_DRY")            ? &VAST
                                           : NULL;
}

static struct {
    VkDeviceMemory memory;
    VkMemoryType type;
    uint64_t size;
} allocations[MAX_ALLOCATIONS];

static int slot_of(VkDeviceMemory memory) {
    for (int slot = 0; slot < MAX_ALLOCATIONS; slot++)
        if (allocations[slot].memory == memory)
            return slot;
    abort();
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice adapter,
                                              VkPhysicalDeviceMemoryProperties *memory) {
    ON_INSTANCE(GetPhysicalDeviceMemoryProperties)(adapter, memory);
    if (layout())
        *memory = *layout();
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                        VkMemoryRequirements *needs) {
    ON_DEVICE(GetBufferMemoryRequirements)(device, buffer, needs);
    needs->memoryTypeBits = (1u << layout()->memoryTypeCount) - 1;
}

static void GetImageMemoryRequirements(VkDevice device, VkImage image,
                                       VkMemoryRequirements *needs) {
    ON_DEVICE(GetImageMemoryRequirements)(device, image, needs);
    needs->memoryTypeBits = (1u << layout()->memoryTypeCount) - 1;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    VkMemoryType type = layout()->memoryTypes[info->memoryTypeIndex];
    uint64_t used = info->allocationSize;
    for (int slot = 0; slot < MAX_ALLOCATIONS; slot++)
        if (allocations[slot].memory && allocations[slot].type.heapIndex == type.heapIndex)
            used += allocations[slot].size;
    if (used > layout()->memoryHeaps[type.heapIndex].size)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    VkResult result = ON_DEVICE(AllocateMemory)(device, &real, allocator, memory);
    if (result == VK_SUCCESS) {
        int slot = slot_of(VK_NULL_HANDLE);
        allocations[slot].memory = *memory;
        allocations[slot].type = type;
        allocations[slot].size = info->allocationSize;
        note("memory %u %" PRIu64 "\n", info->memoryTypeIndex, info->allocationSize);
    }
    return result;
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory,
                       const VkAllocationCallbacks *allocator) {
    allocations[slot_of(memory)].memory = VK_NULL_HANDLE;
    ON_DEVICE(FreeMemory)(device, memory, allocator);
}

static VkResult MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                          VkDeviceSize size, VkMemoryMapFlags flags, void **host) {
    return allocations[slot_of(memory)].type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
               ? ON_DEVICE(MapMemory)(device, memory, offset, size, flags, host)
               : VK_ERROR_MEMORY_MAP_FAILED;
}

// Shaders.

static VkResult CreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *device) {
    VkDeviceCreateInfo wanted = *info;
    const char *names[MAX_NAMES] = {"VK_KHR_pipeline_executable_properties"};
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        .pNext = (void *)info->pNext,
        .pipelineExecutableInfo = VK_TRUE};
    if (number("SHIM_STATISTICS")) {
        for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
            names[i + 1] = info->ppEnabledExtensionNames[i];
        wanted.pNext = &statistics;
        wanted.enabledExtensionCount++;
        wanted.ppEnabledExtensionNames = names;
    }
    VkResult result = ON_INSTANCE(CreateDevice)(adapter, &wanted, allocator, device);
    last_device = *device;
    return result;
}

enum { HEADER_WORDS = 5, OP_EXECUTION_MODE = 16, OP_TYPE_FLOAT = 22, OP_FADD = 129, OP_FSUB = 131 };
enum { KEEP_SPECIAL_VALUES = 4461 };

static VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkShaderModule *module) {
    uint32_t *words = malloc(info->codeSize), declared = 0, kept = 0;
    if (!words)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    memcpy(words, info->pCode, info->codeSize);
    for (uint32_t *op = words + HEADER_WORDS; op < words + info->codeSize / 4; op += *op >> 16) {
        uint16_t opcode = (uint16_t)*op;
        declared |= opcode == OP_TYPE_FLOAT ? op[2] : 0;
        kept |= opcode == OP_EXECUTION_MODE && op[2] == KEEP_SPECIAL_VALUES ? op[3] : 0;
        if (opcode == OP_FADD && is("SHIM_FAULT", "subtracts"))
            *op += OP_FSUB - OP_FADD;
        if (opcode == OP_FADD && is("SHIM_FAULT", "crashes"))
            abort();
    }
    note("module %u %u\n", declared, kept);
    VkShaderModuleCreateInfo changed = *info;
    changed.pCode = words;
    VkResult result = ON_DEVICE(CreateShaderModule)(device, &changed, allocator, module);
    free(words);
    return result;
}

static void note_statistics(VkDevice device, VkPipeline pipeline) {
    VkPipelineExecutableStatisticKHR all[MAX_NAMES];
    uint32_t count = MAX_NAMES;
    for (uint32_t i = 0; i < count; i++)
        all[i] = (VkPipelineExecutableStatisticKHR){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    VkPipelineExecutableInfoKHR executable = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    ON_DEVICE(GetPipelineExecutableStatisticsKHR)(device, &executable, &count, all);
    for (uint32_t i = 0; i < count; i++)
        note("statistic %" PRIu64 " %s\n", all[i].value.u64, all[i].name);
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *info,
                                       const VkAllocationCallbacks *allocator,
                                       VkPipeline *pipeline) {
    VkComputePipelineCreateInfo wanted = *info;
    if (number("SHIM_STATISTICS"))
        wanted.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    VkResult result =
        ON_DEVICE(CreateComputePipelines)(device, cache, count, &wanted, allocator, pipeline);
    note("pipeline %u\n", info->flags);
    if (result == VK_SUCCESS && number("SHIM_STATISTICS"))
        note_statistics(device, *pipeline);
    return result;
}

// A dry run compiles shaders and executes nothing. Memory is the host's, and work is done at once.

static VkResult succeed(void) {
    return VK_SUCCESS;
}

static VkResult dry_AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                   const void *allocator, void **memory) {
    (void)device, (void)allocator;
    *memory = calloc(info->allocationSize, 1);
    return *memory ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

// For semaphores and command buffers, each of which is a counter.
static VkResult dry_create(void **handle) {
    *handle = calloc(1, sizeof(uint64_t));
    return *handle ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void dry_free(VkDevice device, void *handle) {
    (void)device;
    free(handle);
}

static VkResult dry_MapMemory(VkDevice device, char *memory, VkDeviceSize offset, VkDeviceSize size,
                              VkMemoryMapFlags flags, void **host) {
    (void)device, (void)size, (void)flags;
    *host = memory + offset;
    return VK_SUCCESS;
}

static VkDeviceAddress dry_GetBufferDeviceAddress(void) {
    return MIB;
}

static VkResult dry_CreateSemaphore(VkDevice device, const void *info, const void *allocator,
                                    void **semaphore) {
    (void)device, (void)info, (void)allocator;
    return dry_create(semaphore);
}

static VkResult dry_GetSemaphoreCounterValue(VkDevice device, const uint64_t *semaphore,
                                             uint64_t *value) {
    (void)device;
    *value = *semaphore;
    return VK_SUCCESS;
}

static VkResult dry_AllocateCommandBuffers(VkDevice device, const void *info, void **buffer) {
    (void)device, (void)info;
    return dry_create(buffer);
}

static void dry_FreeCommandBuffers(VkDevice device, VkCommandPool pool, uint32_t count,
                                   void *const *buffers) {
    (void)pool;
    for (uint32_t i = 0; i < count; i++)
        dry_free(device, buffers[i]);
}

static VkResult dry_BeginCommandBuffer(uint64_t *groups) {
    *groups = 0;
    return VK_SUCCESS;
}

static void dry_CmdDispatch(uint64_t *groups, uint32_t x, uint32_t y, uint32_t z) {
    *groups += (uint64_t)x * y * z;
}

static void dry_CmdDispatchBase(uint64_t *groups, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                                uint32_t x, uint32_t y, uint32_t z) {
    note("part %u %u %u %u %u %u\n", base_x, base_y, base_z, x, y, z);
    dry_CmdDispatch(groups, x, y, z);
}

static VkResult dry_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info) {
    (void)queue, (void)count;
    uint64_t groups = 0;
    for (uint32_t i = 0; i < info->commandBufferCount; i++)
        groups += *(const uint64_t *)info->pCommandBuffers[i];
    note("submit %" PRIu64 "\n", groups);
    const VkTimelineSemaphoreSubmitInfo *values = info->pNext;
    for (uint32_t i = 0; i < info->signalSemaphoreCount; i++)
        *(uint64_t *)info->pSignalSemaphores[i] = values->pSignalSemaphoreValues[i];
    return VK_SUCCESS;
}

typedef struct {
    const char *name;
    PFN_vkVoidFunction function;
} entry;

// clang-format off
#define AS(name, function) {"vk" #name, (PFN_vkVoidFunction)(function)}
#define OWN(name) AS(name, name)
#define DRY(name) AS(name, dry_##name)

static const entry WHEN_DRY[] = {
    DRY(AllocateCommandBuffers), DRY(AllocateMemory), DRY(BeginCommandBuffer), DRY(CmdDispatch),
    DRY(CmdDispatchBase), DRY(CreateSemaphore), DRY(FreeCommandBuffers),
    DRY(GetBufferDeviceAddress), DRY(GetSemaphoreCounterValue), DRY(MapMemory), DRY(QueueSubmit),
    AS(DestroySemaphore, dry_free), AS(FreeMemory, dry_free), AS(BindBufferMemory, succeed),
    AS(DeviceWaitIdle, succeed), AS(EndCommandBuffer, succeed), AS(WaitSemaphores, succeed), {0},
};
static const entry WITH_HEAPS[] = {
    OWN(AllocateMemory), OWN(FreeMemory), OWN(GetBufferMemoryRequirements),
    OWN(GetImageMemoryRequirements), OWN(MapMemory), {0},
};
// clang-format on

static PFN_vkVoidFunction find(const entry *table, const char *name) {
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->function;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    static const entry ALWAYS[] = {OWN(CreateComputePipelines), OWN(CreateShaderModule), {0}};
    PFN_vkVoidFunction own = find(ALWAYS, name);
    if (!own && number("SHIM_DRY"))
        own = find(WHEN_DRY, name);
    if (!own && number("SHIM_DRY") && strstr(name, "vkCmd"))
        own = (PFN_vkVoidFunction)succeed;
    if (!own && layout())
        own = find(WITH_HEAPS, name);
    return own ? own : find_for_device(device, name);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *pName) {
    static const entry ALWAYS[] = {OWN(CreateDevice),
                                   OWN(CreateInstance),
                                   OWN(EnumerateDeviceExtensionProperties),
                                   OWN(GetDeviceProcAddr),
                                   OWN(GetPhysicalDeviceFormatProperties),
                                   OWN(GetPhysicalDeviceMemoryProperties),
                                   OWN(GetPhysicalDeviceProperties),
                                   OWN(GetPhysicalDeviceProperties2),
                                   {0}};
    if (!find_for_instance)
        find_for_instance = (PFN_vkGetInstanceProcAddr)dlsym(
            dlopen(getenv("SHIM_LOADER"), RTLD_NOW | RTLD_LOCAL), __func__);
    PFN_vkVoidFunction own = find(ALWAYS, pName);
    return own ? own : find_for_instance(instance, pName);
}
