// Logarithms, and the functions built on them. Part of the template complex.glsl.

// The logarithm of w, where |w|^2 = 1 + |z|^2 + `offset` exactly. Near the unit circle the real
// part is small, and comes from that sum in twice the precision.
precise F_PAIR kc_complex_log_of(F_PAIR w, F_PAIR z, F offset) {
    bool steep = abs(w.y) > abs(w.x);
    F larger = abs(steep ? w.y : w.x), smaller = abs(steep ? w.x : w.y);
    bool near = larger > F(0.5) && larger < F(1.5);
    F_PAIR sum = kc_pair_add(kc_exact_product(z.x, z.x), F_PAIR(offset, 0));
    F ratio = smaller == F(0) ? F(0) : kc_divide(smaller, larger);
    F excess = near ? kc_pair_round(kc_pair_add(sum, kc_exact_product(z.y, z.y))) : ratio * ratio;
    F size = F(0.5) * kc_log1p(excess) + (near ? F(0) : kc_log(larger));
    return F_PAIR(any(isinf(w)) ? F(kc_complex_infinity()) : size, kc_arctan2(w.y, w.x));
}

F_PAIR kc_complex_log(F_PAIR z) { return kc_complex_log_of(z, z, F(-1)); }

precise F_PAIR kc_complex_log1p(F_PAIR z) {
    return kc_complex_log_of(F_PAIR(F(1) + z.x, z.y), z, z.x + z.x);
}

// As in numpy, small whole powers are products, which are exact for small whole parts.
precise F_PAIR kc_complex_power(F_PAIR z, F_PAIR w) {
    if (w.x == F(0) && w.y == F(0)) return F_PAIR(1, 0);
    if (z.x == F(0) && z.y == F(0)) return F_PAIR(w.x > F(0) ? 0.0 : kc_complex_nan());
    [[dont_flatten]] if (w.y == F(0) && abs(w.x) < F(100) && floor(w.x) == w.x) {
        int count = int(abs(w.x));
        F_PAIR result = z, square = z;
        [[unroll]] for (int bit = 2; bit < 100; bit *= 2) {
            square = kc_complex_multiply(square, square);
            bool is_first = (count & (bit - 1)) == 0;
            if ((count & bit) != 0)
                result = is_first ? square : kc_complex_multiply(result, square);
        }
        return w.x < F(0) ? kc_complex_divide(F_PAIR(1, 0), result) : result;
    }
    return kc_complex_exp(kc_complex_multiply(w, kc_complex_log(z)));
}

// Whether 1 is lost beside it.
bool kc_complex_is_large(F_PAIR z) {
    return abs(z.x) > F_PICK(2e7, 1e16LF) || abs(z.y) > F_PICK(2e7, 1e16LF);
}

// With arcsin(z) = u + iv: the leg that lies beside z.x in a triangle with the angle u, and |v|.
// These are Kahan's products of sqrt(1 + z) and sqrt(1 - z), whose terms all have one sign.
precise F_PAIR kc_complex_leg_and_height(F_PAIR z) {
    F a = kc_absolute(z.x), b = kc_absolute(z.y);
    F_PAIR p = kc_complex_sqrt(F_PAIR(F(1) + a, b)), q = kc_complex_sqrt(F_PAIR(F(1) - a, b));
    bool large = kc_complex_is_large(z);
    F height = kc_arcsinh(large ? kc_hypot(F(0.5) * a, F(0.5) * b) : q.x * p.y + q.y * p.x);
    return F_PAIR(a == F(0) ? F(1) : large ? b : q.x * p.x + q.y * p.y,
                  large ? height + F_LN2 : height);
}

F_PAIR kc_complex_arcsin(F_PAIR z) {
    F_PAIR found = kc_complex_leg_and_height(z);
    return F_PAIR(kc_arctan2(z.x, found.x), kc_copysign(found.y, z.y));
}

F_PAIR kc_complex_arccos(F_PAIR z) {
    F_PAIR found = kc_complex_leg_and_height(z);
    return F_PAIR(kc_arctan2(found.x, z.x), kc_copysign(found.y, kc_negative(z.y)));
}

F_PAIR kc_complex_arccosh(F_PAIR z) {
    F_PAIR turned = kc_complex_arccos(z);
    return F_PAIR(kc_absolute(turned.y), kc_copysign(turned.x, z.y));
}

precise F_PAIR kc_complex_arctanh(F_PAIR z) {
    F a = kc_absolute(z.x), b = kc_absolute(z.y), gap = F(1) - a;
    // At the pole, the square of a small distance would vanish.
    bool at_pole = gap == F(0) && b < F(1e-9LF);
    F real = at_pole ? F(0.5) * (F_LN2 - kc_log(b))
                     : F(0.25) * kc_log1p(kc_divide(F(4) * a, gap * gap + b * b));
    F imag = F(0.5) * kc_arctan2(b + b, gap * (F(1) + a) - b * b);
    if (kc_complex_is_large(z)) {
        real = any(isinf(z)) ? F(0) : kc_complex_reciprocal(F_PAIR(a, b)).x;
        imag = isnan(b) || (isnan(a) && !isinf(b)) ? F(kc_complex_nan()) : F_HALF_PI.x;
    }
    return F_PAIR(kc_copysign(a == F(0) ? a : real, z.x), kc_copysign(imag, z.y));
}
