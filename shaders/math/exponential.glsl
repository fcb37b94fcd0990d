// Exponentials and hyperbolic functions. Part of the template float.glsl.

// The high part is short enough that its product with any exponent is exact.
#define F_LN2_HIGH F_PICK(0.693145751953125, 0.6931471805601177LF)
#define F_LN2_LOW F_PICK(1.428606765330187e-06, -1.7239444525614835e-13LF)
#define F_LN2 F(0.6931471805599453LF)
#define F_LOG2_E F(1.4426950408889634LF)
// Beyond this, exp is 0 or infinite.
#define F_EXP_LIMIT F_PICK(110.0, 760.0LF)

// e^(x + tail) = (1 + result) * 2^exponent, where tail is a rounding error of x.
F kc_exp_reduced(F x, F tail, out int exponent) {
    F bounded = kc_limit(x, F_EXP_LIMIT);
    // A sum with this has no fraction, and its low bits are the integer that was added.
    F rounder = F(1.5) * F_TWO_TO(F_FRACTION_BITS);
    precise F rounded = fma(bounded, F_LOG2_E, rounder), doublings = rounded - rounder;
    exponent = int(F_TO_WORD(rounded) - F_TO_WORD(rounder));
    precise F high = fma(doublings, -F_LN2_HIGH, bounded);
    precise F low = fma(doublings, -F_LN2_LOW, abs(x) > F_EXP_LIMIT ? F(0) : tail);
    precise F r = high + low;
#if F_BITS == 64
    F series = F(1.0LF / 6227020800.0LF);
    KC_TERM(series, r, 479001600);
    KC_TERM(series, r, 39916800);
    KC_TERM(series, r, 3628800);
    KC_TERM(series, r, 362880);
    KC_TERM(series, r, 40320);
    KC_TERM(series, r, 5040);
#else
    F series = F(1.0 / 5040.0);
#endif
    KC_TERM(series, r, 720);
    KC_TERM(series, r, 120);
    KC_TERM(series, r, 24);
    KC_TERM(series, r, 6);
    KC_TERM(series, r, 2);
    return kc_pair_round(F_PAIR(high, r * r * series + low));
}

// e^(x + tail) * 2^doublings
F kc_exp_scaled(F x, F tail, int doublings) {
    int exponent;
    precise F near_one = F(1) + kc_exp_reduced(x, tail, exponent);
    return kc_scale(near_one, exponent + doublings);
}

F kc_exp(F x) { return kc_exp_scaled(x, F(0), 0); }

F kc_exp2(F x) {
    F bounded = kc_limit(x, F(F_BIAS + 2 * F_FRACTION_BITS));
    precise F whole = floor(bounded + F(0.5)), fraction = bounded - whole;
    return kc_exp_scaled(fraction * F_LN2, F(0), int(whole));
}

F kc_expm1(F x) {
    int exponent;
    F reduced = kc_exp_reduced(x, F(0), exponent);
    precise F power = kc_scale(F(1), exponent);
    precise F result = reduced * power + (power - F(1));
    precise F near_one = F(1) + reduced;
    return x == F(0) ? x : exponent > F_BIAS ? kc_scale(near_one, exponent) : result;
}

// Beyond this, e^-x is lost beside e^x.
#define F_HYPERBOLIC_LIMIT F(20)

F kc_sinh(F x) {
    F grown = kc_expm1(abs(x));
    precise F result = F(0.5) * (grown + kc_divide(grown, grown + F(1)));
    return kc_copysign(abs(x) > F_HYPERBOLIC_LIMIT ? kc_exp_scaled(abs(x), F(0), -1) : result, x);
}

F kc_cosh(F x) {
    F rising = kc_exp_scaled(abs(x), F(0), -1);
    return rising + kc_divide(F(0.25), rising);
}

F kc_tanh(F x) {
    F grown = kc_expm1(F(2) * kc_limit(abs(x), F_HYPERBOLIC_LIMIT));
    precise F above = grown + F(2);
    return kc_copysign(kc_divide(grown, above), x);
}
