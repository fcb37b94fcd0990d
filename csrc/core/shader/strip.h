// Takes out of a SPIR-V module, in place, what does not change its meaning. The module has a whole
// header but need not be valid: what cannot be read is left for the validator.
#pragma once

#include "core/base/base.h"

// Real modules declare a few capabilities in vain, and each one costs a validation.
#define KC_MAX_UNUSED_DECLARATIONS 32

// Removes debug information that validators and drivers older than its compiler would refuse.
// Names, line numbers and debugPrintfEXT stay.
bool kc_strip_debug_info(uint32_t *words, size_t *count);
// Removes the instruction that starts at words[at].
void kc_strip_instruction(uint32_t *words, size_t *count, size_t at);
