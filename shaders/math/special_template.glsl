// A template over the floating-point type F, for special.glsl. It undefines F's macros.

#define KC_INFINITY F(uintBitsToFloat(0x7f800000u))
#define KC_NAN F(uintBitsToFloat(0x7fc00000u))

// For |x| up to 1.
F kc_erf_small(F x) {
    precise F result = fma(x, kc_erf_near(x * x), x);
    return result;
}

// erfc(x * sqrt(share)) * 2^doublings, where that argument is at least 0.5. The square is taken
// of x itself, and exactly, since the exponential would magnify any rounding.
F kc_erfc_large(F x, F share, int doublings) {
    precise F root = share == F(1) ? F(1) : F(0.7071067811865476LF);
    precise F bounded = kc_limit(x, F(F_BITS == 32 ? 11 : 28) / root), a = bounded * root;
    precise F_PAIR exponent = -share * kc_exact_product(bounded, bounded);
    precise F excess = kc_erfc_far(kc_divide(a - F(3), a + F(3)));
    // With the power of two kept apart, only the last step can underflow.
    int power;
    F reduced = kc_exp_reduced(exponent.x, exponent.y, power);
    precise F top = F(1) + fma(excess, reduced, excess + reduced);
    return kc_scale(kc_divide(top, fma(F(2), a, F(1))), power + doublings);
}

F kc_erf(F x) {
#if F_BITS == 32
    // What is taken from 1 is below 0.16, so the device's own exp2 is accurate enough.
    precise F far = F(1) - exp2(kc_erf_far(min(abs(x), F(4)) - F(1)));
#else
    precise F far = F(1) - kc_erfc_large(abs(x), F(1), 0);
#endif
    // Where an fma rounds twice, the series' product would be flushed as a subnormal.
    precise F near = abs(x) < F(1e-30) ? x * F(1.1283791670955126LF) : kc_erf_small(x);
    return kc_copysign(abs(x) > F(1) ? far : near, x);
}

F kc_erfc(F x) {
    precise F tail = kc_erfc_large(abs(x), F(1), 0);
    precise F result = x > F(0.5) ? tail : x < F(-0.5) ? F(2) - tail : F(1) - kc_erf_small(x);
    return result;
}

F kc_ndtr(F x) {
    precise F tail = kc_erfc_large(abs(x), F(0.5), -1);
    precise F middle = fma(F(0.5), kc_erf_small(x * F(0.7071067811865476LF)), F(0.5));
    precise F result = x < F(-0.7) ? tail : x > F(0.7) ? F(1) - tail : middle;
    return result;
}

F kc_erfinv(F x) {
    precise F w = -kc_log((F(1) - x) * (F(1) + x)), root = kc_sqrt(w);
    precise F ratio = w > F(4) ? kc_erfinv_far(root - F(3)) : kc_erfinv_near(w);
#if F_BITS == 64
    if (w > F(16)) ratio = kc_erfinv_farthest(root - F(5));
#endif
    precise F result = x * (abs(x) == F(1) ? KC_INFINITY : ratio);
    return result;
}

F kc_expit(F x) {
    precise F small = kc_exp(-abs(x)), total = F(1) + small;
    return kc_divide(x < F(0) ? small : F(1), total);
}

F kc_logit(F x) {
    // The odds of the likelier side, less 1, in which nothing cancels near one half.
    precise F least = x > F(0.5) ? F(1) - x : x, lead = F(1) - F(2) * least;
    // The reciprocal of a subnormal number would overflow.
    bool tiny = kc_is_tiny(least);
    precise F odds = kc_divide(lead, tiny ? kc_scale(abs(least), 64) : least);
    precise F result = kc_log1p(odds) + (tiny ? F(64.0LF * 0.6931471805599453LF) : F(0));
    return least < F(0) ? KC_NAN : x < F(0.5) ? -result : result;
}

// log(gamma(x)) for x above -0.25. Below 8 it steps to 2 + t by gamma(x + 1) = x * gamma(x).
F kc_gammaln_right(F x) {
    precise F steps = floor(x - F(0.25)) - F(1), t = x - (steps + F(2));
    precise F factors = steps == F(-2) ? abs(fma(x, x, x)) : steps == F(-1) ? x : F(1);
    [[unroll]] for (int i = 1; i <= 6; i++) factors *= F(i) <= steps ? x - F(i) : F(1);
    precise F logarithm = kc_log(x < F(8) ? factors : x);
    precise F near = fma(t, kc_gammaln_near(t), steps < F(0) ? F(0) - logarithm : logarithm);

    // Stirling's series.
    precise F inverse = kc_divide(F(1), x), z = inverse * inverse;
#if F_BITS == 64
    F series = kc_horner(F(-3617.0LF / 122400), z, 1.0LF / 156, -691.0LF / 360360, 1.0LF / 1188);
    series = fma(series, z, -1.0LF / 1680);
#else
    F series = F(-1.0 / 1680);
#endif
    series = kc_horner(series, z, F(1.0LF / 1260), F(-1.0LF / 360), F(1.0LF / 12));
    precise F rest = fma(series, inverse, F(0.4189385332046727LF)); // (log(2 pi) - 1) / 2
    precise F far = fma(x - F(0.5), logarithm - F(1), rest);
    return x < F(8) ? near : far;
}

F kc_gammaln(F x) {
    bool reflects = x <= F(-0.25);
    precise F result = kc_gammaln_right(reflects ? -x : x);
    [[dont_flatten]] if (reflects) {
        // gamma(x) * gamma(-x) = -pi / (x * sin(pi * x))
        precise F turn = abs(x - kc_rint(x)), pi = F(3.141592653589793LF);
        F_PAIR both = kc_sin_cos_series(pi * min(turn, F(0.5) - turn));
        precise F sine = turn > F(0.25) ? both.y : both.x;
        result = turn == F(0) ? KC_INFINITY : kc_log(kc_divide(pi, -x * sine)) - result;
    }
    return kc_isfinite(x) ? result : x;
}

#undef F
#undef F_PAIR
#undef F_BITS
