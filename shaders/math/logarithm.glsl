// Logarithms, and the functions built on them. Part of the template float.glsl.

// x = (1 + result) * 2^exponent, with 1 + result between the roots of 1/2 and 2.
F kc_log_reduced(F x, out F exponent) {
    bool subnormal = F_TO_WORD(x) < F_ONE_BIT;
    int power;
    F_WORD bits = kc_significand(subnormal ? x * F_TWO_TO(F_FRACTION_BITS) : x, power);
    F near_one = F_FROM_WORD(bits | F_TO_WORD(F(1)));
    bool halve = near_one > F(1.4142135623730951LF);
    exponent = F(power + (subnormal ? 0 : F_FRACTION_BITS) + int(halve));
    precise F reduced = (halve ? F(0.5) * near_one : near_one) - F(1);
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

// log(x) with a dozen more bits, for a positive and finite x.
F_PAIR kc_log_pair(F x) {
    F exponent;
    F f = kc_log_reduced(x, exponent);
    F_PAIR divisor = kc_exact_sum(F(2), f);
    F quotient = kc_divide_roughly(f, divisor.x);
    F_PAIR product = kc_exact_product(quotient, divisor.x);
    precise F residual = f - product.x - product.y - quotient * divisor.y;
    F_PAIR s = F_PAIR(quotient, residual / divisor.x);
    F_PAIR z = kc_pair_multiply(s, s);
    F_PAIR third = F_PAIR(1.0LF / 3, F_PICK(-9.934107758624577e-09, 1.850371707708594e-17LF));
    F_PAIR series = kc_pair_add(third, F_PAIR(kc_log_series(z.x), 0));
    F_PAIR halved = kc_pair_add(s, kc_pair_multiply(kc_pair_multiply(s, z), series));
    return kc_pair_add(exponent * F_PAIR(F_LN2_HIGH, F_LN2_LOW), F(2) * halved);
}

// The extra bits make these two exact at powers of their base.
F kc_log2(F x) {
    F_PAIR factor = F_PAIR(F_LOG2_E, F_PICK(1.925963033500011e-08, 2.0355273740931033e-17LF));
    return kc_log_special(x, kc_pair_round(kc_pair_multiply(kc_log_pair(x), factor)));
}

F kc_log10(F x) {
    F_PAIR factor =
        F_PAIR(0.4342944819032518LF, F_PICK(-1.0103049952192578e-08, 1.098319650216765e-17LF));
    return kc_log_special(x, kc_pair_round(kc_pair_multiply(kc_log_pair(x), factor)));
}

F kc_power(F x, F y) {
    if (y == F(2)) return x * x;
    // Beyond this bound, every base but 1 overflows or underflows.
    F bounded = kc_limit(y, F_TWO_TO(F_FRACTION_BITS + 12));
    F_PAIR logarithm = kc_pair_multiply(kc_log_pair(kc_absolute(x)), F_PAIR(bounded, 0));
    F result = kc_exp_scaled(logarithm.x, logarithm.y, 0);

    bool whole = floor(bounded) == bounded;
    if (x == F(0) || isinf(x)) result = (x == F(0)) == (y < F(0)) ? F_INFINITY : F(0);
    else if (x < F(0) && !whole) result = F_NAN;
    if (whole && kc_is_odd(bounded)) result = kc_copysign(result, x);
    if (isnan(x) || isnan(y)) result = F_NAN;
    return x == F(1) || y == F(0) ? F(1) : result;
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
