// The Vulkan image and views of an allocation in KC_POOL_IMAGE. Thread-safe.
#pragma once

#include "core/memory/memory.h"

// Makes the image and gives it a range. On failure too, end with kc_image_destroy.
bool kc_image_place(kc_memory *memory, const kc_memory_request *request);
// Leaves the range to the caller.
void kc_image_destroy(kc_memory *memory);

static inline bool kc_images_match(const kc_memory *a, const kc_memory *b) {
    return a->dims == b->dims && a->extent.width == b->extent.width &&
           a->extent.height == b->extent.height && a->extent.depth == b->extent.depth;
}
