// The capabilities and extensions that a module declares, against those of a device.
#pragma once

#include "core/shader/spirv.h"
#include "core/vulkan/features.h"

// The words to give the driver, for kc_free: the module less the declarations that the device lacks
// and the module never uses. Fails with the first that it does use. Call it on the deep stack.
uint32_t *kc_module_for_device(const kc_features *features, const kc_spirv *spirv, size_t *count);
