// Samplers. There are so few that a command names one by value, and the device keeps each that was
// ever used.
#pragma once

#include "core/vulkan/logical.h"

typedef enum { KC_LINEAR, KC_NEAREST, KC_FILTERS } kc_filter;
typedef enum { KC_CLAMP, KC_REPEAT, KC_MIRROR, KC_BORDER, KC_ADDRESS_MODES } kc_address_mode;

typedef struct {
    uint8_t filter : 1, address : 2;
    uint8_t integer : 1; // of the image, whose class the border's zero must have
} kc_sampler;

typedef struct {
    VkSampler handles[KC_FILTERS][KC_ADDRESS_MODES][2];
} kc_samplers;

// Not thread-safe: its owner locks.
bool kc_sampler_handle(kc_samplers *samplers, kc_logical *logical, kc_sampler sampler,
                       VkSampler *handle);
void kc_samplers_destroy(kc_samplers *samplers, kc_logical *logical);
