// Compilers recurse over brackets and operators. These limits keep them far inside their stacks.
#pragma once

#include "core/base/base.h"

// Fails with the first limit that `code`, whose macros have been expanded, is past.
bool kc_source_fits(const char *code);
