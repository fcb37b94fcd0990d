// scipy's special functions, overloaded as those of float.glsl are.
#pragma once
#include "float.glsl"
#include "special_fits.glsl"

#define F float
#define F_PAIR vec2
#define F_BITS 32
#include "special_template.glsl"

#if KC_FLOAT64
#define F double
#define F_PAIR dvec2
#define F_BITS 64
#include "special_template.glsl"
#endif
