#include "core/submit/descriptors.h"

#include "core/submit/device.h"

// Small, since every recording that needs any has a pool of its own.
#define SETS_PER_DESCRIPTOR_POOL 64

void kc_descriptors_release(kc_recording *recording) {
    kc_device *device = recording->device;
    while (recording->descriptor_pool_count)
        device->logical.vk.DestroyDescriptorPool(
            device->logical.handle, recording->descriptor_pools[--recording->descriptor_pool_count],
            NULL);
    recording->free_sets = 0;
}

static bool add_descriptor_pool(kc_recording *recording) {
    VkDescriptorPoolSize sizes[KC_BINDING_KINDS];
    for (int kind = 0; kind < KC_BINDING_KINDS; kind++)
        sizes[kind] = (VkDescriptorPoolSize){KC_DESCRIPTOR_TYPES[kind],
                                             SETS_PER_DESCRIPTOR_POOL * KC_MAX_BINDINGS};
    VkDescriptorPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = SETS_PER_DESCRIPTOR_POOL,
        .poolSizeCount = KC_BINDING_KINDS,
        .pPoolSizes = sizes,
    };
    size_t count = recording->descriptor_pool_count;
    if (!KC_RESERVE(recording->descriptor_pools, recording->descriptor_pool_capacity, count + 1) ||
        !KC_CREATE(&recording->device->logical, CreateDescriptorPool, &info,
                   &recording->descriptor_pools[count]))
        return false;
    recording->descriptor_pool_count++;
    recording->free_sets = SETS_PER_DESCRIPTOR_POOL;
    return true;
}

static bool allocate_set(kc_recording *recording, const kc_layout *layout, VkDescriptorSet *set) {
    kc_device *device = recording->device;
    if (!recording->free_sets && !add_descriptor_pool(recording))
        return false;
    recording->free_sets--;
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = recording->descriptor_pools[recording->descriptor_pool_count - 1],
        .descriptorSetCount = 1,
        .pSetLayouts = &layout->set_layout};
    return KC_CALL(&device->logical, AllocateDescriptorSets, device->logical.handle, &info, set);
}

static VkDescriptorBufferInfo describe_buffer(const kc_device *device, const kc_access *access) {
    const kc_memory *memory = access->memory;
    if (access->size)
        return (VkDescriptorBufferInfo){memory->buffer, memory->buffer_offset + access->offset,
                                        access->size};
    if (device->adapter.features.robustness2.nullDescriptor)
        return (VkDescriptorBufferInfo){VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
    // A range cannot be empty; one byte holds no element but an 8-bit one.
    return (VkDescriptorBufferInfo){memory->buffer, memory->buffer_offset, 1};
}

bool kc_descriptors_bind(kc_recording *recording, const kc_command *dispatch) {
    kc_device *device = recording->device;
    const kc_layout *layout = dispatch->pipeline->layout;
    const kc_access *access = dispatch->accesses;
    const kc_sampler *sampler = dispatch->samplers;
    VkDescriptorSet set = VK_NULL_HANDLE;
    if (!layout->pushes_descriptors && !allocate_set(recording, layout, &set))
        return false;
    VkWriteDescriptorSet writes[KC_MAX_BINDINGS];
    VkDescriptorBufferInfo buffers[KC_MAX_BINDINGS];
    VkDescriptorImageInfo images[KC_MAX_BINDINGS];
    for (uint32_t i = 0; i < layout->binding_count; i++) {
        kc_binding_kind kind = layout->bindings[i].kind;
        writes[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = set,
                                           .dstBinding = layout->bindings[i].index,
                                           .descriptorCount = 1,
                                           .descriptorType = KC_DESCRIPTOR_TYPES[kind]};
        if (kc_is_buffer(kind)) {
            buffers[i] = describe_buffer(device, access++);
            writes[i].pBufferInfo = &buffers[i];
            continue;
        }
        images[i] = (VkDescriptorImageInfo){.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
        writes[i].pImageInfo = &images[i];
        if (kind != KC_SAMPLER) {
            const kc_memory *image = access++->memory;
            bool normalizes = layout->bindings[i].normalized && image->normalized_view;
            images[i].imageView = normalizes ? image->normalized_view : image->view;
        }
        if (kc_has_sampler(kind) &&
            !kc_sampler_handle(&device->samplers, &device->logical, *sampler++, &images[i].sampler))
            return false;
    }
    if (layout->pushes_descriptors) {
        device->logical.vk.CmdPushDescriptorSetKHR(recording->buffer,
                                                   VK_PIPELINE_BIND_POINT_COMPUTE, layout->handle,
                                                   0, layout->binding_count, writes);
    } else {
        device->logical.vk.UpdateDescriptorSets(device->logical.handle, layout->binding_count,
                                                writes, 0, NULL);
        device->logical.vk.CmdBindDescriptorSets(recording->buffer, VK_PIPELINE_BIND_POINT_COMPUTE,
                                                 layout->handle, 0, 1, &set, 0, NULL);
    }
    return true;
}
