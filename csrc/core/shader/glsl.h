// GLSL to SPIR-V, by glslang. Thread-safe. The source has had its includes expanded.
#pragma once

#include "core/base/base.h"
#include "core/base/toolchain.h"

// The module's words, for kc_free, or NULL.
uint32_t *kc_glsl_compile(const char *source, const char *preamble, size_t *word_count);
