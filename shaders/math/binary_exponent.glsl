// A float's exponent, read from its bits so that subnormals count. Part of the template extra.glsl.

// x = result * 2^exponent, with |result| in [0.5, 1), or else x itself and 0.
F kc_frexp(F x, out int exponent) {
    int scale, shift;
    F_WORD significand = kc_significand(x, scale);
    // As a float the integer is exact and normal, so this shifts a subnormal's bits to the top.
    F_WORD top = kc_significand(F(significand), shift);
    bool is_ordinary = significand != F_WORD(0) && kc_isfinite(x);
    exponent = is_ordinary ? scale + shift + F_FRACTION_BITS + 1 : 0;
    return is_ordinary ? kc_copysign(F(top) * F_TWO_TO(-F_FRACTION_BITS - 1), x) : x;
}

F kc_mantissa(F x) {
    int exponent;
    return kc_frexp(x, exponent);
}

int kc_exponent(F x) {
    int exponent;
    kc_frexp(x, exponent);
    return exponent;
}

// Scaling the mantissa rounds only once, also where the result is subnormal.
F kc_ldexp(F x, int doublings) {
    int exponent;
    F mantissa = kc_frexp(x, exponent);
    exponent += clamp(doublings, -4 * F_BIAS, 4 * F_BIAS);
    return kc_scale(mantissa, clamp(exponent, 2 - 2 * F_BIAS, 2 * F_BIAS));
}

// The step to the next float away from zero. Both zeros step upwards.
F kc_spacing(F x) {
    int exponent;
    bool is_zero = kc_significand(x, exponent) == F_WORD(0);
    int subnormal_bit = min(exponent + F_BIAS, 0) + F_FRACTION_BITS - 1;
    F gap = exponent > -F_BIAS ? F_TWO_TO(exponent) : F_FROM_WORD(F_WORD(1) << subnormal_bit);
    if (!kc_isfinite(kc_nextafter(kc_absolute(x), F_INFINITY))) gap = F_INFINITY;
    return !kc_isfinite(x) ? F_NAN : is_zero ? gap : kc_copysign(gap, x);
}
