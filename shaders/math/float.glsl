// numpy's floating-point functions, overloaded for float and, if KC_FLOAT64, for double.
// GLSL's own are absent for double, and for float are accurate only near the origin and undefined
// at special values. KC_EXACT_DIVISION says that / and sqrt are correctly rounded as they are,
// and KC_FUSED_FMA that fma() rounds once.
#pragma once
#include "two_over_pi.glsl"

// One step of Horner's rule. The series are Taylor's, so each coefficient is one over an integer.
#define KC_TERM(sum, z, divisor) sum = sum * (z) + F(1.0LF / (divisor))

// The neighbour of one float towards another, from their bits, so that subnormals count.
uint64_t kc_step_bits(uint64_t from, uint64_t to, uint64_t sign_bit) {
    if (((from | to) & ~sign_bit) == 0ul || from == to) return to;
    if ((from & ~sign_bit) == 0ul) return (to & sign_bit) | 1ul;
    return ((from ^ to) & sign_bit) == 0ul && from < to ? from + 1ul : from - 1ul;
}

#define F float
#define F_PAIR vec2
#define F_BITS 32
#define F_WORD uint
#define F_TO_WORD floatBitsToUint
#define F_FROM_WORD uintBitsToFloat
#define F_FRACTION_BITS 23
#define F_BIAS 127
#define F_PICK(for_float, for_double) float(for_float)
#include "float_template.glsl"

#if KC_FLOAT64
#define F double
#define F_PAIR dvec2
#define F_BITS 64
#define F_WORD uint64_t
#define F_TO_WORD doubleBitsToUint64
#define F_FROM_WORD uint64BitsToDouble
#define F_FRACTION_BITS 52
#define F_BIAS 1023
#define F_PICK(for_float, for_double) double(for_double)
#include "float_template.glsl"
#endif
