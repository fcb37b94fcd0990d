// Takes out of a SPIR-V module, in place, what does not change its meaning. The module has a whole
// header but need not be valid: what cannot be read is left for the validator.
#pragma once

#include "core/base/base.h"

// Removes debug information and annotations that a validator or a driver may not know.
// Names, line numbers and debugPrintfEXT stay.
bool kc_strip_debug_info(uint32_t *words, size_t *count);
