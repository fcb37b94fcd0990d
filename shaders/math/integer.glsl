// numpy's integer operations, overloaded for 32 and 64 bits. Narrower types are widened first.
#pragma once

#define I int
#define I_BITS 32
#define I_SIGNED 1
#include "integer_template.glsl"

#define I uint
#define I_BITS 32
#define I_SIGNED 0
#include "integer_template.glsl"

#define I int64_t
#define I_BITS 64
#define I_SIGNED 1
#include "integer_template.glsl"

#define I uint64_t
#define I_BITS 64
#define I_SIGNED 0
#include "integer_template.glsl"
