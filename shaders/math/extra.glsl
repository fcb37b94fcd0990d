// Floating-point functions that few kernels use, kept apart so that the others need not parse them.
#pragma once
#include "float.glsl"

#define F float
#define F_BITS 32
#define F_WORD uint
#define F_FROM_WORD uintBitsToFloat
#define F_FRACTION_BITS 23
#define F_BIAS 127
#include "extra_template.glsl"

#if KC_FLOAT64
#define F double
#define F_BITS 64
#define F_WORD uint64_t
#define F_FROM_WORD uint64BitsToDouble
#define F_FRACTION_BITS 52
#define F_BIAS 1023
#include "extra_template.glsl"
#endif
