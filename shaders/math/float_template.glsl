// A template over the floating-point type F. It undefines the macros that describe F.

#define F_SIGN (F_WORD(1) << (F_BITS - 1))
#define F_ONE_BIT (F_WORD(1) << F_FRACTION_BITS)
#define F_INFINITY F_FROM_WORD(F_SIGN - F_ONE_BIT)
#define F_NAN F_FROM_WORD(F_SIGN - (F_ONE_BIT >> 1))
#define F_TWO_TO(exponent) F_FROM_WORD(F_WORD((exponent) + F_BIAS) << F_FRACTION_BITS)

#include "arithmetic.glsl"
#include "pair.glsl"
#include "exponential.glsl"
#include "logarithm.glsl"
#include "trigonometry.glsl"

#undef F
#undef F_PAIR
#undef F_BITS
#undef F_WORD
#undef F_TO_WORD
#undef F_FROM_WORD
#undef F_FRACTION_BITS
#undef F_BIAS
#undef F_PICK
