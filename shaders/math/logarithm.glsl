// Logarithms, and the functions built on them. Part of the template float.glsl.

// x = (1 + result) * 2^exponent, with 1 + result between the roots of 1/2 and 2.
F kc_log_reduced(F x, out F exponent) {
    bool subnormal = F_TO_WORD(x) < F_ONE_BIT;
    F_WORD bits = F_TO_WORD(subnormal ? x * F_TWO_TO(F_FRACTION_BITS) : x);
    // Counted from the least such significand, the exponent goes up just above the root of 2.
    F_WORD least = F_TO_WORD(F(0.7071067811865476LF)) + F_WORD(1);
    F_WORD shifted = bits + (F_TO_WORD(F(1)) - least);
    exponent = F(int(shifted >> F_FRACTION_BITS) - (subnormal ? F_BIAS + F_FRACTION_BITS : F_BIAS));
    precise F reduced = F_FROM_WORD((shifted & (F_ONE_BIT - F_WORD(1))) + least) - F(1);
    return reduced;
}

// With z = s^2, log((1 + s) / (1 - s)) = 2s * (1 + z * (1/3 + result)).
F kc_log_series(F z) {
#if F_BITS == 64
    F series = F(1.0LF / 23);
    KC_TERM(series, z, 21);
    KC_TERM(series, z, 19);
    KC_TERM(series, z, 17);
    KC_TERM(series, z, 15);
    KC_TERM(series, z, 13);
    KC_TERM(series, z, 11);
#else
    F series = F(1.0 / 11);
#endif
    KC_TERM(series, z, 9);
    KC_TERM(series, z, 7);
    KC_TERM(series, z, 5);
    return z * series;
}

// `ordinary` if x is positive and finite, else what every logarithm gives for x.
F kc_log_special(F x, F ordinary) {
    return x == F(0) ? -F_INFINITY : x < F(0) ? F_NAN : kc_isfinite(x) ? ordinary : x;
}

// log(x) + tail, where tail is a rounding error.
F kc_log_plus(F x, F tail) {
    F exponent;
    F f = kc_log_reduced(x, exponent);
    precise F s = kc_divide_roughly(f, F(2) + f), z = s * s;
    precise F excess = s * (f - F(2) * z * (F(1.0LF / 3) + kc_log_series(z)));
    precise F result = exponent * F_LN2_HIGH + (f - (excess - (exponent * F_LN2_LOW + tail)));
    return kc_log_special(x, result);
}

F kc_log(F x) { return kc_log_plus(x, F(0)); }

F kc_log1p(F x) {
    F_PAIR sum = kc_exact_sum(F(1), x);
    return sum.x == F(1) ? x : kc_log_plus(sum.x, kc_divide_roughly(sum.y, sum.x));
}

// 1.5 * log(x) with eight more bits, as a short number and the rest, for a positive and finite x.
// That is 3s + s^3 + ..., whose first two terms need no rounding if s is short.
F_PAIR kc_log_pair(F x) {
    F exponent;
    F f = kc_log_reduced(x, exponent);
    precise F reciprocal = kc_divide_roughly(F(1), F(2) + f), s = f * reciprocal;
    // A float's cube is rounded once, since a shorter s would leave too much to s_low.
    F s_high = kc_leading(s, F_BITS == 32 ? F_SHORT_BITS : F_FRACTION_BITS / 3);
    F_PAIR parts = kc_split(f);
    precise F residual = fma(-s_high, parts.y, fma(-s_high, parts.x, fma(s_high, F(-2), f)));
    precise F s_low = residual * reciprocal, closer = s_high + s_low, z = closer * closer;
    precise F thrice = F(3) * s_high, cube = s_high * s_high * s_high;
    // What s_low adds to those two terms is s_low * slope.
    precise F slope = fma(thrice, s, F_BITS == 32 ? F(3) : fma(s_low, s_low, F(3)));
    precise F small = fma(s_low, slope, exponent * (F(1.5) * F_LN2_LOW));
    precise F rest = fma(F(3) * closer, z * kc_log_series(z), small);
    precise F sum = fma(exponent, F(1.5) * F_LN2_HIGH, thrice) + cube;
    F high = kc_leading(sum, F_SHORT_BITS);
    precise F low = thrice - fma(exponent, F(-1.5) * F_LN2_HIGH, high) + cube + rest;
    return F_PAIR(high, low);
}

// The extra bits make these two exact at powers of their base.
F kc_log2(F x) {
    F_PAIR factor = F_PAIR(F_PICK(0.9619140625, 0.9617967009544373LF), // 1 / (1.5 * log(2))
                           F_PICK(-0.00011736857402439509, -7.028461650952758e-09LF));
    return kc_log_special(x, kc_pair_round(kc_short_multiply(kc_log_pair(x), factor)));
}

F kc_log10(F x) {
    F_PAIR factor = F_PAIR(F_PICK(0.28955078125, 0.2895296514034271LF), // 1 / (1.5 * log(10))
                           F_PICK(-2.11266478321149e-05, 3.198740761077315e-09LF));
    return kc_log_special(x, kc_pair_round(kc_short_multiply(kc_log_pair(x), factor)));
}

F kc_power(F x, F y) {
    // Beyond this bound, every base but 1 overflows or underflows.
    F bounded = kc_limit(y, F_TWO_TO(F_FRACTION_BITS + 12));
    // y / 1.5, as a short number and the rest.
    precise F rough = bounded * F(2.0LF / 3);
    F high = kc_leading(rough, F_SHORT_BITS);
    precise F low = (bounded - F(1.5) * high) * F(2.0LF / 3);
    F_PAIR product = kc_short_multiply(kc_log_pair(kc_absolute(x)), F_PAIR(high, low));
    precise F logarithm = product.x + product.y, tail = product.x - logarithm + product.y;
    F result = kc_exp_scaled(logarithm, tail, 0);
    bool is_ordinary = F_TO_WORD(x) - F_ONE_BIT < F_SIGN - F_ONE_BIT - F_ONE_BIT;
    [[dont_flatten]] if (is_ordinary && y != F(2) && !isnan(y)) return result;

    bool whole = floor(bounded) == bounded;
    if (x == F(0) || isinf(x)) result = (x == F(0)) == (y < F(0)) ? F_INFINITY : F(0);
    else if (x < F(0) && !whole) result = F_NAN;
    if (whole && kc_is_odd(bounded)) result = kc_copysign(result, x);
    if (isnan(x) || isnan(y)) result = F_NAN;
    precise F square = x * x;
    return y == F(2) ? square : x == F(1) || y == F(0) ? F(1) : result;
}

F kc_cbrt(F x) {
    F root = kc_exp(kc_log(abs(x)) * F(1.0LF / 3));
    precise F better = root - (root - kc_divide(abs(x), root * root)) * F(1.0LF / 3);
    return x == F(0) || !kc_isfinite(x) ? x : kc_copysign(better, x);
}

F kc_logaddexp(F x, F y) {
    precise F distance = x == y ? F(0) : abs(x - y);
    return (x > y ? x : y) + kc_log1p(kc_exp(-distance));
}

// Beyond this, 1 is lost beside x, and the inverses of sinh and cosh are log(2x).
#define F_LARGE F_TWO_TO(F_FRACTION_BITS + 1)

F kc_arcsinh(F x) {
    precise F a = abs(x), near = a + kc_divide(a * a, F(1) + kc_sqrt(F(1) + a * a));
    return kc_copysign(kc_log1p(a > F_LARGE ? a : near) + (a > F_LARGE ? F_LN2 : F(0)), x);
}

F kc_arccosh(F x) {
    precise F above = x - F(1), near = above + kc_sqrt(above * (above + F(2)));
    return x < F(1) ? F_NAN : kc_log1p(x > F_LARGE ? x : near) + (x > F_LARGE ? F_LN2 : F(0));
}

F kc_arctanh(F x) {
    precise F a = abs(x), gap = F(1) - a;
    return a > F(1) ? F_NAN : kc_copysign(F(0.5) * kc_log1p(kc_divide(a + a, gap)), x);
}
