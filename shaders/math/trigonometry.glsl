// Circular functions and their inverses. Part of the template float.glsl.

#define F_HALF_PI \
    F_PAIR(1.5707963267948966LF, F_PICK(-4.371138828673793e-08, 6.123233995736766e-17LF))

// x = result + quadrant * pi/2, modulo 2 pi, with |result| at most pi/4. x is not negative.
F kc_reduce_angle(F x, out int quadrant) {
    // pi/2 in four parts. Below the limit, the products with the first three are exact.
    F turns = floor(x * F(0.6366197723675814LF) + F(0.5));
    precise F rest = x - turns * F_PICK(1.57080078125, 1.5707963267341256LF);
    F_PAIR second =
        kc_exact_sum(rest, turns * F_PICK(4.454515874385834e-06, -6.077100506303966e-11LF));
    F_PAIR third =
        kc_exact_sum(second.x, turns * F_PICK(-6.077272018956137e-11, -2.0222662487111665e-21LF));
    precise F tail =
        second.y + third.y + turns * F_PICK(1.7151245100058819e-15, -8.4784276603689e-32LF);
    F_PAIR angle = F_PAIR(third.x, tail);
    quadrant = int(turns);

    [[dont_flatten]] if (x > F_PICK(1600.0, 1600000.0LF)) {
        int exponent;
        uint64_t significand = uint64_t(kc_significand(x, exponent));
        u64vec2 bits = kc_quarter_turns(significand, exponent, F_BITS == 64 ? 19 : 5);
        quadrant = int((bits.x + (1ul << 61)) >> 62);
        // The signed fraction, in pieces that even a float holds exactly until they are summed.
        int64_t high = int64_t(bits.x << 2);
        F_PAIR fraction = kc_exact_sum(F(int(high >> 42)) * F_TWO_TO(-22),
                                       F(int(high >> 20) & 0x3fffff) * F_TWO_TO(-44));
        fraction = kc_pair_add(fraction, F_PAIR(F(int(high) & 0xfffff) * F_TWO_TO(-64), 0));
        fraction = kc_pair_add(fraction, F_PAIR(F(uint(bits.y >> 32)) * F_TWO_TO(-94),
                                                F(uint(bits.y)) * F_TWO_TO(-126)));
        angle = kc_pair_multiply(fraction, F_HALF_PI);
    }
    return kc_isfinite(x) ? kc_pair_round(angle) : F_NAN;
}

// The sine and cosine of an angle of at most pi/4.
F_PAIR kc_sin_cos_series(F r) {
    F z = -r * r;
#if F_BITS == 64
    F odd = F(1.0LF / 355687428096000.0LF), even = F(1.0LF / 20922789888000.0LF);
    KC_TERM(odd, z, 1307674368000.0LF);
    KC_TERM(odd, z, 6227020800.0LF);
    KC_TERM(odd, z, 39916800);
    KC_TERM(odd, z, 362880);
    KC_TERM(even, z, 87178291200.0LF);
    KC_TERM(even, z, 479001600);
    KC_TERM(even, z, 3628800);
#else
    F odd = F(1.0 / 362880), even = F(1.0 / 3628800);
#endif
    KC_TERM(odd, z, 5040);
    KC_TERM(odd, z, 120);
    KC_TERM(odd, z, 6);
    KC_TERM(even, z, 40320);
    KC_TERM(even, z, 720);
    KC_TERM(even, z, 24);
    KC_TERM(even, z, 2);
    return F_PAIR(kc_pair_round(F_PAIR(r, r * z * odd)), F(1) + z * even);
}

// sin(|x| + quarter_turns * pi/2)
F kc_turned_sine(F x, int quarter_turns) {
    int quadrant;
    F_PAIR both = kc_sin_cos_series(kc_reduce_angle(kc_absolute(x), quadrant));
    quadrant += quarter_turns;
    F result = (quadrant & 1) == 0 ? both.x : both.y;
    return (quadrant & 2) == 0 ? result : -result;
}

F kc_sin(F x) {
    F result = kc_turned_sine(x, 0);
    return kc_signbit(x) ? kc_negative(result) : result;
}

F kc_cos(F x) { return kc_turned_sine(x, 1); }

F kc_tan(F x) {
    int quadrant;
    F_PAIR both = kc_sin_cos_series(kc_reduce_angle(kc_absolute(x), quadrant));
    if ((quadrant & 1) != 0) both = F_PAIR(-both.y, both.x);
    F result = kc_divide(both.x, both.y);
    return kc_signbit(x) ? kc_negative(result) : result;
}

// The arctangent of at most tan(pi/8).
F kc_arctan_series(F t) {
    F z = -t * t;
#if F_BITS == 64
    F series = F(1.0LF / 39);
    KC_TERM(series, z, 37);
    KC_TERM(series, z, 35);
    KC_TERM(series, z, 33);
    KC_TERM(series, z, 31);
    KC_TERM(series, z, 29);
    KC_TERM(series, z, 27);
    KC_TERM(series, z, 25);
    KC_TERM(series, z, 23);
    KC_TERM(series, z, 21);
    KC_TERM(series, z, 19);
    KC_TERM(series, z, 17);
#else
    F series = F(1.0 / 17);
#endif
    KC_TERM(series, z, 15);
    KC_TERM(series, z, 13);
    KC_TERM(series, z, 11);
    KC_TERM(series, z, 9);
    KC_TERM(series, z, 7);
    KC_TERM(series, z, 5);
    KC_TERM(series, z, 3);
    return kc_pair_round(F_PAIR(t, t * z * series));
}

F kc_arctan2(F y, F x) {
    bool steep = abs(y) > abs(x);
    F smaller = steep ? abs(x) : abs(y), larger = steep ? abs(y) : abs(x);
    F slope = larger == F(0) ? F(0) : isinf(smaller) ? F(1) : kc_divide(smaller, larger);

    // The angle is eighths * pi/4 + rest. Each reflection changes both.
    int eighths = int(slope > F(0.41421356237309503LF));
    F rest = kc_arctan_series(eighths == 1 ? kc_divide(slope - F(1), slope + F(1)) : slope);
    if (steep) eighths = 2 - eighths, rest = -rest;
    if (kc_signbit(x)) eighths = 4 - eighths, rest = -rest;
    precise F_PAIR base = F(0.5) * F(eighths) * F_HALF_PI;
    precise F angle = base.x + (base.y + rest);
    return isnan(x) || isnan(y) ? F_NAN : kc_copysign(angle, y);
}

F kc_arctan(F x) { return kc_arctan2(x, F(1)); }

// sqrt(1 - x^2), factored so that nothing cancels near 1.
F kc_other_leg(F x) {
    precise F square = (F(1) - x) * (F(1) + x);
    return kc_sqrt(square);
}

F kc_arcsin(F x) { return kc_arctan2(x, kc_other_leg(x)); }
F kc_arccos(F x) { return kc_arctan2(kc_other_leg(x), x); }
