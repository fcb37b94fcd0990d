#include "core/submit/device_setup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/messages.h"

// Two queues are left for the device's own primary and transfer queues.
#define MAX_REQUESTED_QUEUES (KC_MAX_QUEUES - 2)
#define RUNS_COMMANDS (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)

// KOMPUTE_C_DISABLE forces the paths of lesser devices, for tests and around driver faults.
static bool is_disabled(const char *name) {
    const char *list = kc_environment("KOMPUTE_C_DISABLE");
    return list && strstr(list, name);
}

static void hide_features(kc_features *features) {
    if (is_disabled("push_descriptor"))
        features->other.pushDescriptor = VK_FALSE;
    if (is_disabled("robustness2"))
        features->robustness2 = (VkPhysicalDeviceRobustness2FeaturesEXT){0};
    if (is_disabled("float64"))
        features->core.features.shaderFloat64 = VK_FALSE;
    if (is_disabled("int64"))
        features->core.features.shaderInt64 = features->v12.shaderBufferInt64Atomics =
            features->v12.shaderSharedInt64Atomics = VK_FALSE;
    if (is_disabled("float16"))
        features->v12.shaderFloat16 = VK_FALSE;
    if (is_disabled("int16"))
        features->core.features.shaderInt16 = VK_FALSE;
    if (is_disabled("int8"))
        features->v12.shaderInt8 = VK_FALSE;
    if (is_disabled("storage16"))
        features->v11.storageBuffer16BitAccess = features->v11.storagePushConstant16 =
            features->v11.uniformAndStorageBuffer16BitAccess = VK_FALSE;
    if (is_disabled("storage8"))
        features->v12.storageBuffer8BitAccess = features->v12.storagePushConstant8 =
            features->v12.uniformAndStorageBuffer8BitAccess = VK_FALSE;
}

static int find_family(const kc_adapter *adapter, VkQueueFlags wanted, VkQueueFlags unwanted) {
    for (uint32_t family = 0; family < adapter->family_count; family++) {
        VkQueueFlags flags = adapter->families[family].queueFlags;
        if ((flags & wanted) && !(flags & unwanted))
            return (int)family;
    }
    return -1;
}

static uint32_t queues_of_family(const kc_device *device, uint32_t family) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < device->queue_count; i++)
        count += device->queues[i].family == family;
    return count;
}

// The queue for the `turn`-th request of `family`: a new one while there is room.
static kc_queue *assign_queue(kc_device *device, uint32_t family, size_t turn, uint32_t room) {
    const VkQueueFamilyProperties *properties = &device->adapter.families[family];
    uint32_t taken = queues_of_family(device, family);
    if (taken && (turn < taken || taken == properties->queueCount || device->queue_count >= room)) {
        kc_queue *queue = device->queues;
        while (queue->family != family || queue->index_in_family != turn % taken)
            queue++;
        return queue;
    }
    if (device->queue_count == KC_MAX_QUEUES) {
        kc_set_error(KC_ERROR_VALUE, "family_queue_indices is past the limit of %d queues",
                     MAX_REQUESTED_QUEUES);
        return NULL;
    }
    if (!taken)
        device->logical.families[device->logical.family_count++] = family;
    kc_queue *queue = &device->queues[device->queue_count];
    *queue = (kc_queue){.index = device->queue_count,
                        .family = family,
                        .index_in_family = taken,
                        .timestamp_bits = properties->timestampValidBits,
                        .computes = properties->queueFlags & VK_QUEUE_COMPUTE_BIT};
    device->memories.timelines.completed[device->queue_count++] = &queue->completed;
    device->memories.timelines.count = device->queue_count;
    return queue;
}

static bool plan_requested_queues(kc_device *device, const kc_device_options *options) {
    const kc_adapter *adapter = &device->adapter;
    size_t turns[KC_MAX_FAMILIES] = {0};
    for (size_t i = 0; i < options->family_count; i++) {
        int64_t family = options->families[i];
        if (family < 0 || family >= adapter->family_count)
            return kc_fail(KC_ERROR_VALUE,
                           "queue family %" PRId64 " is out of range: the device has %u", family,
                           adapter->family_count);
        if (!(adapter->families[family].queueFlags & RUNS_COMMANDS))
            return kc_fail(KC_ERROR_VALUE,
                           "queue family %" PRId64 " neither computes nor transfers", family);
        kc_queue *queue =
            assign_queue(device, (uint32_t)family, turns[family]++, MAX_REQUESTED_QUEUES);
        if (!queue)
            return false;
        device->requested[i] = queue;
        if (!device->primary && queue->computes)
            device->primary = queue;
    }
    return true;
}

static bool plan_queues(kc_device *device, const kc_device_options *options) {
    const kc_adapter *adapter = &device->adapter;
    device->requested_count = kc_max(options->family_count, 1);
    device->requested = (kc_queue **)kc_alloc(device->requested_count, sizeof(kc_queue *));
    if (!device->requested || !plan_requested_queues(device, options))
        return false;
    // Without graphics state to keep, a submit comes back about 2 microseconds sooner on NVIDIA.
    int compute = find_family(adapter, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT);
    if (compute < 0)
        compute = find_family(adapter, VK_QUEUE_COMPUTE_BIT, 0);
    if (compute < 0)
        return kc_fail(KC_ERROR_NO_DEVICE, "%s has no compute queue",
                       adapter->properties.deviceName);
    if (!device->primary &&
        !(device->primary = assign_queue(device, (uint32_t)compute, 0, KC_MAX_QUEUES)))
        return false;
    if (!options->family_count)
        device->requested[0] = device->primary;
    int transfer =
        find_family(adapter, VK_QUEUE_TRANSFER_BIT,
                    ~(VkQueueFlags)(VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT));
    device->transfer = transfer < 0 || is_disabled("transfer_queue")
                           ? device->primary
                           : assign_queue(device, (uint32_t)transfer, 0, KC_MAX_QUEUES);
    return device->transfer != NULL;
}

static uint32_t add_desired_extensions(const kc_adapter *adapter, const kc_device_options *options,
                                       const char **names, uint32_t count) {
    for (size_t i = 0; i < options->extension_count; i++) {
        const char *name = options->extensions[i];
        bool listed = false;
        for (uint32_t j = 0; j < count; j++)
            listed |= strcmp(names[j], name) == 0;
        if (!kc_adapter_offers(adapter, name)) {
            char text[320];
            (void)snprintf(text, sizeof text, "the device lacks the desired extension %.256s",
                           name);
            kc_message_post(KC_MESSAGE_NOTICE, text);
        } else if (!listed) {
            names[count++] = name;
        }
    }
    return count;
}

static bool create_handle(kc_device *device, const kc_device_options *options) {
    const kc_adapter *adapter = &device->adapter;
    float priorities[KC_MAX_QUEUES];
    for (int i = 0; i < KC_MAX_QUEUES; i++)
        priorities[i] = 1;
    VkDeviceQueueCreateInfo queues[KC_MAX_FAMILIES];
    for (uint32_t i = 0; i < device->logical.family_count; i++)
        queues[i] = (VkDeviceQueueCreateInfo){
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
            .queueFamilyIndex = device->logical.families[i],
            .queueCount = queues_of_family(device, device->logical.families[i]),
            .pQueuePriorities = priorities};
    const char **names = (const char **)kc_alloc(
        KC_MAX_FEATURE_EXTENSIONS + options->extension_count, sizeof *names);
    if (!names)
        return false;
    kc_features features = adapter->features;
    uint32_t count = kc_features_chain(adapter, &features, names);
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features.core,
                               .queueCreateInfoCount = device->logical.family_count,
                               .pQueueCreateInfos = queues,
                               .enabledExtensionCount =
                                   add_desired_extensions(adapter, options, names, count),
                               .ppEnabledExtensionNames = names};
    const kc_instance_functions *vk = &adapter->instance->vk;
    VkDevice handle = VK_NULL_HANDLE;
    VkResult result = KC_FALLIBLE(vk->CreateDevice(adapter->handle, &info, NULL, &handle));
    kc_free((void *)names);
    if (!kc_vulkan_check(result, "CreateDevice"))
        return false;
    device->logical.handle = handle;
#define LOAD(name)                                                                                 \
    device->logical.vk.name = (PFN_vk##name)vk->GetDeviceProcAddr(handle, "vk" #name);
    KC_DEVICE_FUNCTIONS(LOAD)
    return true;
}

// Buffers of one usage share their alignment, so one probe speaks for all.
static bool probe_buffer_alignment(kc_device *device) {
    VkBuffer buffer;
    if (!kc_buffer_create(&device->logical, KC_POOL_DEVICE, KC_ALIGNMENT, &buffer))
        return false;
    VkMemoryRequirements needs;
    device->logical.vk.GetBufferMemoryRequirements(device->logical.handle, buffer, &needs);
    device->logical.vk.DestroyBuffer(device->logical.handle, buffer, NULL);
    device->logical.buffer_alignment = needs.alignment;
    return true;
}

bool kc_device_set_up(kc_device *device, const kc_device_options *options) {
    const kc_instance *instance = kc_instance_get(options->layers);
    uint32_t index = 0;
    if (!instance || !kc_adapter_choose(instance, options->index, options->name, &index) ||
        !kc_adapter_query(&device->adapter, instance, index) ||
        !kc_budget_choose(&device->adapter, &device->budget))
        return false;
    device->prints = options->layers & KC_LAYER_PRINTF;
    device->pipelines.divisible = device->budget.splits;
    device->fuses = !is_disabled("fusion");
    hide_features(&device->adapter.features);
    const char *directory = options->cache_directory;
    device->pipelines.directory = kc_duplicate(directory, strlen(directory) + 1);
    if (!device->pipelines.directory || !plan_queues(device, options) ||
        !create_handle(device, options))
        return false;
    kc_blocks_init(&device->blocks, options->memory_limit, !is_disabled("unified_memory"));
    for (uint32_t i = 0; i < device->queue_count; i++)
        if (!kc_queue_init(device, &device->queues[i]))
            return false;
    return probe_buffer_alignment(device);
}
