// numpy's complex functions, on vec2 and, if KC_FLOAT64, on dvec2. The branch cuts and the special
// values are those of the array API standard. Results are `precise`, which reaches every step that
// leads to them, so that a function gives the same bits in every kernel.
#pragma once
#include "float.glsl"

float kc_complex_infinity() { return uintBitsToFloat(0x7f800000u); }
float kc_complex_nan() { return uintBitsToFloat(0x7fc00000u); }

#define F float
#define F_PAIR vec2
#define F_PICK(for_float, for_double) float(for_float)
#include "complex_template.glsl"

#if KC_FLOAT64
#define F double
#define F_PAIR dvec2
#define F_PICK(for_float, for_double) double(for_double)
#include "complex_template.glsl"
#endif
