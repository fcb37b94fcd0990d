// NaN, infinities and signed zeros, which a driver may lose unless a module asks to keep them.
#pragma once

#include "core/shader/spirv.h"
#include "core/vulkan/features.h"

// SPIR-V asks for each float width apart, and glslang can write only one such request. So where a
// module has exactly one, it becomes one for each width that the module has and the device keeps.
// Takes over the valid module `words`, which may be NULL after a failure, and gives its successor.
uint32_t *kc_keep_special_values(const kc_features *features, uint32_t *words, size_t *count);
