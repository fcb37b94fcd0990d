// A template over the floating-point type F. It undefines the macros that describe F.

#include "binary_exponent.glsl"
#include "bessel.glsl"

#undef F
#undef F_BITS
#undef F_WORD
#undef F_FROM_WORD
#undef F_FRACTION_BITS
#undef F_BIAS
