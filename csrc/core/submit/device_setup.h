// Makes the Vulkan device and its queues, for kc_device_open.
#pragma once

#include "core/submit/device.h"

// Fills a zeroed device. After a failure it is half built, and can still be destroyed.
bool kc_device_set_up(kc_device *device, const kc_device_options *options);
