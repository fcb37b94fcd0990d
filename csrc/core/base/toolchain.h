// What the shader compiler of this build can do.
#pragma once

#include <glslang/build_info.h>

#define KC_GLSL_VERSION (GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR)
#define KC_GLSL_HAS_COOPERATIVE_MATRIX (KC_GLSL_VERSION >= 1300)
#define KC_GLSL_HAS_COOPERATIVE_MATRIX2 (KC_GLSL_VERSION >= 1501)
#define KC_GLSL_HAS_BFLOAT16 (KC_GLSL_VERSION >= 1503)
