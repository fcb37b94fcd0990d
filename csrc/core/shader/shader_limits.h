// Whether a device can run a shader. Drivers need not check any of this, and may crash instead.
#pragma once

#include "core/vulkan/adapter.h"
#include "core/shader/pipeline.h"

// Fails with the first need that the adapter does not meet; otherwise gives the group's size.
// Capabilities and extensions are for capabilities.h.
bool kc_shader_fits(const kc_adapter *adapter, const kc_pipeline_request *request,
                    uint32_t local_size[3]);
