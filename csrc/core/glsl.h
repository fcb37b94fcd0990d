// GLSL to SPIR-V, by glslang. Thread-safe. The source has had its includes expanded.
#pragma once

#include <glslang/build_info.h>

#include "core/base.h"

#define KC_GLSL_VERSION (GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR)
#define KC_GLSL_HAS_COOPERATIVE_MATRIX (KC_GLSL_VERSION >= 1300)
#define KC_GLSL_HAS_COOPERATIVE_MATRIX2 (KC_GLSL_VERSION >= 1501)
#define KC_GLSL_HAS_BFLOAT16 (KC_GLSL_VERSION >= 1503)

// The module's words, for kc_free, or NULL.
uint32_t *kc_glsl_compile(const char *source, const char *preamble, size_t *word_count);
