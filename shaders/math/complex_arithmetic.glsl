// Products, quotients and roots. Part of the template complex.glsl.

precise F_PAIR kc_complex_multiply(F_PAIR a, F_PAIR b) {
    return F_PAIR(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// An even number of doublings, after which sums of its parts neither overflow nor lose a term that
// is flushed to zero.
int kc_complex_doublings(F_PAIR z) {
    if (abs(z.x) > F_PICK(4e37, 2e307LF) || abs(z.y) > F_PICK(4e37, 2e307LF)) return -2;
    return kc_is_tiny(z.x) && kc_is_tiny(z.y) ? int(F_PICK(24, 54)) : 0;
}

precise F_PAIR kc_complex_scale(F_PAIR z, int doublings) { return z * kc_scale(F(1), doublings); }

// Smith's method, which forms no square that could overflow or vanish.
precise F_PAIR kc_complex_divide(F_PAIR a, F_PAIR b) {
    int above = kc_complex_doublings(a), below = kc_complex_doublings(b);
    F_PAIR u = kc_complex_scale(a, above), v = kc_complex_scale(b, below);
    bool steep = abs(b.y) > abs(b.x), by_zero = b.x == F(0) && b.y == F(0);
    F larger = steep ? v.y : v.x, smaller = steep ? v.x : v.y;
    F ratio = kc_divide(smaller, larger);
    F_PAIR top = steep ? F_PAIR(u.x * ratio + u.y, u.y * ratio - u.x)
                       : F_PAIR(u.x + u.y * ratio, u.y - u.x * ratio);
    F bottom = larger + smaller * ratio;
    if (by_zero) top = a, bottom = F(0);
    F_PAIR quotient = F_PAIR(kc_divide(top.x, bottom), kc_divide(top.y, bottom));
    return kc_complex_scale(quotient, below - above);
}

// As in numpy, it differs from 1 / z in the signs of zeros.
precise F_PAIR kc_complex_reciprocal(F_PAIR z) {
    if (z.x == F(0) && z.y == F(0)) return F_PAIR(kc_complex_infinity(), kc_complex_nan());
    bool steep = abs(z.y) > abs(z.x);
    int doublings = kc_complex_doublings(z);
    F_PAIR v = kc_complex_scale(z, doublings);
    F larger = steep ? v.y : v.x, smaller = steep ? v.x : v.y;
    F ratio = kc_divide(smaller, larger), bottom = larger + smaller * ratio;
    F_PAIR top = kc_complex_scale(steep ? F_PAIR(ratio, 1) : F_PAIR(1, ratio), doublings);
    return F_PAIR(kc_divide(top.x, bottom), kc_negative(kc_divide(top.y, bottom)));
}

precise F_PAIR kc_complex_sign(F_PAIR z) {
    if (isinf(z.x) && isinf(z.y)) return F_PAIR(kc_complex_nan());
    if (isinf(z.x)) return F_PAIR(kc_copysign(F(1), z.x), 0);
    if (isinf(z.y)) return F_PAIR(0, kc_copysign(F(1), z.y));
    F_PAIR scaled = kc_complex_scale(z, kc_complex_doublings(z));
    F size = kc_hypot(scaled.x, scaled.y);
    return size == F(0) ? F_PAIR(0) : F_PAIR(kc_divide(scaled.x, size), kc_divide(scaled.y, size));
}

precise F_PAIR kc_complex_sqrt(F_PAIR z) {
    int doublings = kc_complex_doublings(z);
    F_PAIR scaled = kc_complex_scale(z, doublings);
    F root = kc_sqrt(F(0.5) * (abs(scaled.x) + kc_hypot(scaled.x, scaled.y)));
    F larger = kc_scale(root, -doublings / 2);
    F smaller = larger == F(0) ? F(0) : kc_divide(kc_absolute(z.y), larger + larger);
    F_PAIR parts = z.x < F(0) ? F_PAIR(smaller, larger) : F_PAIR(larger, smaller);
    if (isinf(z.y)) parts = F_PAIR(kc_complex_infinity());
    return F_PAIR(parts.x, kc_copysign(parts.y, z.y));
}
