// A template over the type F of each part. It undefines the macros that describe F.

#include "complex_arithmetic.glsl"
#include "complex_exponential.glsl"
#include "complex_logarithm.glsl"

#undef F
#undef F_PAIR
#undef F_PICK
