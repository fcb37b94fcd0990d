// Many quotients by one pivot, as products. The reciprocal of a huge or a tiny pivot is out of
// range, so both sides are scaled first. Quotients by zero are zero, so that elimination goes on.
#pragma once

struct Divisor {
    T inverse;
    R scale;
};

#if R_BYTES == 8 && !COMPLEX
// A whole group waits for this, and GPUs divide doubles in a long subroutine. Newton's method from
// single precision needs few steps, since x and its reciprocal are both normal.
T reciprocal_of(T x) {
    T unit = packDouble2x32(uvec2(0, 0x7fe00000u - (unpackDouble2x32(x).y & 0x7ff00000u)));
    precise T result = T(1.0 / float(x * unit)) * unit;
    [[unroll]] for (int i = 0; i < 2; i++) result = fma(fma(-result, x, T(1)), result, result);
    return isinf(x) ? T(0) : result;
}
#else
#define reciprocal_of kc_inverse
#endif

Divisor divisor_of(T pivot) {
    R size = kc_rough_magnitude(pivot);
    R scale = size < R_TINY / R_EPSILON ? 1 / R_EPSILON : R(1);
    if (size > R_EPSILON / R_TINY) scale = R_EPSILON;
    return Divisor(size == R(0) ? T(0) : reciprocal_of(pivot * scale), scale);
}

T quotient(T x, Divisor divisor) {
    precise T scaled = x * divisor.scale;
    return kc_times(scaled, divisor.inverse);
}
