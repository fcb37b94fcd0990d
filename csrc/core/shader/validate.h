// SPIRV-Tools' validator, with Vulkan's rules. It recurses, so call it on the deep stack.
#pragma once

#include "core/base/base.h"

// Real modules declare a few capabilities in vain, and each one costs a validation.
#define KC_MAX_UNUSED_DECLARATIONS 32

bool kc_spirv_is_valid(const uint32_t *words, size_t count);
// Validates a module that has a whole header. Capabilities that the validator does not accept are
// removed, and the module must be valid without them.
bool kc_spirv_validate(uint32_t *words, size_t *count);
