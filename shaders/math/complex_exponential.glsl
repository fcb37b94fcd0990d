// Exponentials and hyperbolic functions. Part of the template complex.glsl.
// The circular functions are the hyperbolic ones, with the parts exchanged before and after.

// cos(angle) + i sin(angle), from one reduction of the angle.
F_PAIR kc_complex_phase(F angle) {
    int quadrant;
    F_PAIR both = kc_sin_cos_series(kc_reduce_angle(kc_absolute(angle), quadrant));
    F_PAIR phase = (quadrant & 1) == 0 ? both.yx : F_PAIR(kc_negative(both.x), both.y);
    bool opposite = (quadrant & 2) != 0;
    return F_PAIR(opposite ? kc_negative(phase.x) : phase.x,
                  opposite != kc_signbit(angle) ? kc_negative(phase.y) : phase.y);
}

// a * b * again, where a zero stays one even beside an infinity or NaN. A size that would overflow
// comes in the two factors `b` and `again`, since a small `a` may bring it back into range.
precise F kc_complex_grow(F a, F b, F again) {
    F zero = kc_signbit(a) != kc_signbit(b) ? kc_negative(F(0)) : F(0);
    return a == F(0) || b == F(0) ? zero : a * b * again;
}

// phase * size, or phase * size^2 if `twice`. Only a size from an infinite exponent needs no angle.
F_PAIR kc_complex_polar(F_PAIR phase, F size, bool twice, F exponent) {
    if (isnan(phase.x) && isinf(exponent)) return F_PAIR(size, size == F(0) ? size : phase.x);
    if (isnan(phase.x)) return phase;
    F again = twice ? size : F(1);
    return F_PAIR(kc_complex_grow(phase.x, size, again), kc_complex_grow(phase.y, size, again));
}

precise F_PAIR kc_complex_exp_at(F x, F_PAIR phase) {
    bool twice = x > F_PICK(88.0, 709.0LF);
    return kc_complex_polar(phase, kc_exp(twice ? F(0.5) * x : x), twice, x);
}

F_PAIR kc_complex_exp(F_PAIR z) { return kc_complex_exp_at(z.x, kc_complex_phase(z.y)); }

precise F_PAIR kc_complex_exp2(F_PAIR z) {
    bool twice = z.x > F_PICK(127.0, 1023.0LF);
    F size = kc_exp2(twice ? F(0.5) * z.x : z.x);
    return kc_complex_polar(kc_complex_phase(z.y * F_LN2), size, twice, z.x);
}

precise F_PAIR kc_complex_expm1(F_PAIR z) {
    F_PAIR phase = kc_complex_phase(z.y), whole = kc_complex_exp_at(z.x, phase);
    // Near the origin, 1 - cos(y) is found without cancellation.
    F versine = kc_divide(phase.y * phase.y, F(1) + phase.x);
    bool near = abs(z.x) < F(1) && phase.x > F(0);
    return F_PAIR(near ? kc_expm1(z.x) * phase.x - versine : whole.x - F(1), whole.y);
}

// (sinh(x), cosh(x)), each still to be multiplied by `again`.
precise F_PAIR kc_complex_sinh_cosh(F x, out F again) {
    bool twice = abs(x) > F_PICK(88.0, 709.0LF);
    F grown = kc_expm1(twice ? F(0.5) * abs(x) : abs(x));
    precise F rising = grown + F(1);
    F falling = kc_divide(F(1), rising);
    again = twice ? rising : F(1);
    F odd = twice ? rising : grown + grown * falling;
    return F_PAIR(kc_copysign(F(0.5) * odd, x), F(0.5) * (rising + falling));
}

// sinh(z) if `is_odd`, else cosh(z).
F_PAIR kc_complex_hyperbolic(F_PAIR z, bool is_odd) {
    F again;
    F_PAIR sizes = kc_complex_sinh_cosh(z.x, again), phase = kc_complex_phase(z.y);
    if (!is_odd) sizes = sizes.yx;
    F real = kc_complex_grow(phase.x, sizes.x, again);
    return F_PAIR(isinf(z.x) && isnan(phase.x) ? kc_absolute(z.x) : real,
                  kc_complex_grow(phase.y, sizes.y, again));
}

F_PAIR kc_complex_sinh(F_PAIR z) { return kc_complex_hyperbolic(z, true); }
F_PAIR kc_complex_cosh(F_PAIR z) { return kc_complex_hyperbolic(z, false); }

// (sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh(x)^2 + cos(y)^2), in which nothing cancels.
precise F_PAIR kc_complex_tanh(F_PAIR z) {
    F unused;
    F_PAIR sizes = kc_complex_sinh_cosh(kc_limit(z.x, F_HYPERBOLIC_LIMIT), unused);
    F_PAIR phase = kc_complex_phase(z.y);
    F turn = phase.x * phase.y, bottom = sizes.x * sizes.x + phase.x * phase.x;
    F_PAIR result = F_PAIR(kc_divide(sizes.x * sizes.y, bottom), kc_divide(turn, bottom));
    if (abs(z.x) > F_HYPERBOLIC_LIMIT && !isnan(turn))
        result = F_PAIR(kc_copysign(F(1), z.x), turn * kc_exp_scaled(F(-2) * abs(z.x), F(0), 2));
    if (isinf(z.x) && isnan(turn)) result = F_PAIR(kc_copysign(F(1), z.x), kc_copysign(F(0), z.y));
    return F_PAIR(z.x == F(0) ? z.x : result.x, z.y == F(0) ? z.y : result.y);
}
