// Many quotients by one pivot, as products. The reciprocal of a huge or a tiny pivot is out of
// range, so both sides are scaled first. Quotients by zero are zero, so that elimination goes on.
#pragma once

struct Divisor {
    T inverse;
    R scale;
};

Divisor divisor_of(T pivot) {
    R size = kc_rough_magnitude(pivot);
    R scale = size < R_TINY / R_EPSILON ? 1 / R_EPSILON : R(1);
    if (size > R_EPSILON / R_TINY) scale = R_EPSILON;
    return Divisor(size == R(0) ? T(0) : kc_inverse(pivot * scale), scale);
}

T quotient(T x, Divisor divisor) {
    precise T scaled = x * divisor.scale;
    return kc_times(scaled, divisor.inverse);
}
