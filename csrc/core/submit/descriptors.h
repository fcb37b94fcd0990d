// The recorder's descriptors: pushed where the device can, else from the recording's own pools.
// Needs the device's lock.
#pragma once

#include "core/submit/recorder.h"

bool kc_descriptors_bind(kc_recording *recording, const kc_command *dispatch);
void kc_descriptors_release(kc_recording *recording);
