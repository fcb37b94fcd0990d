// Arithmetic that reads the same for real and complex matrices. T is the type of an element, R is
// that of its parts, and COMPLEX says whether they differ. _planners/linalg/scalars.py defines
// these, T_BYTES and R_BYTES, and includes the functions of shaders/math.
// Sums, differences and products with an R need no function. T(0) is zero, but one is T_ONE.
#pragma once

#if R_BYTES == 8
#define R_EPSILON 2.220446049250313e-16LF
#define R_TINY 2.2250738585072014e-308LF
#else
#define R_EPSILON 1.1920929e-7
#define R_TINY 1.17549435e-38
#endif
#define R_NAN R(uintBitsToFloat(0x7fc00000u))
#define T_ONE kc_from_real(R(1))

#if COMPLEX
T kc_from_real(R x) { return T(x, 0); }
R kc_real(T x) { return x.x; }
R kc_imag(T x) { return x.y; }
T kc_conj(T x) { return T(x.x, -x.y); }
// Unlike kc_complex_multiply, this lets the compiler fuse its steps.
T kc_times(T a, T b) { return a.x * b + a.y * T(-b.y, b.x); }
T kc_over(T a, T b) { return kc_complex_divide(a, b); }
T kc_over_real(T a, R b) { return T(kc_divide(a.x, b), kc_divide(a.y, b)); }
T kc_inverse(T x) { return kc_complex_reciprocal(x); }
R kc_magnitude(T x) { return kc_hypot(x.x, x.y); }
// Within a factor of 1.5 of the magnitude, which is enough to compare by.
R kc_rough_magnitude(T x) { return abs(x.x) + abs(x.y); }
R kc_squared_magnitude(T x) { return dot(x, x); }
bool kc_all_finite(T x) { return kc_isfinite(x.x) && kc_isfinite(x.y); }
// x over its magnitude, or one for zero.
T kc_phase(T x) { return x == T(0) ? T_ONE : kc_complex_sign(x); }
#else
T kc_from_real(R x) { return x; }
R kc_real(T x) { return x; }
R kc_imag(T x) { return R(0); }
T kc_conj(T x) { return x; }
T kc_times(T a, T b) { return a * b; }
T kc_over(T a, T b) { return kc_divide(a, b); }
T kc_over_real(T a, R b) { return kc_divide(a, b); }
T kc_inverse(T x) { return kc_divide(R(1), x); }
R kc_magnitude(T x) { return abs(x); }
R kc_rough_magnitude(T x) { return abs(x); }
R kc_squared_magnitude(T x) { return x * x; }
bool kc_all_finite(T x) { return kc_isfinite(x); }
T kc_phase(T x) { return x < R(0) ? R(-1) : R(1); }
#endif
