// Products, quotients and roots. Part of the template complex.glsl.

precise F_PAIR kc_complex_multiply(F_PAIR a, F_PAIR b) {
    return F_PAIR(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// Whether a sum of a few numbers like its parts might overflow.
bool kc_complex_is_huge(F_PAIR z) {
    return abs(z.x) > F_PICK(4e37, 2e307LF) || abs(z.y) > F_PICK(4e37, 2e307LF);
}

// Smith's method, which forms no square that could overflow or vanish.
precise F_PAIR kc_complex_divide(F_PAIR a, F_PAIR b) {
    precise F top_scale = kc_complex_is_huge(a) ? F(0.5) : F(1);
    precise F bottom_scale = kc_complex_is_huge(b) ? F(0.5) : F(1);
    F undo = top_scale == bottom_scale ? F(1) : top_scale < bottom_scale ? F(2) : F(0.5);
    bool steep = abs(b.y) > abs(b.x), by_zero = b.x == F(0) && b.y == F(0);
    F larger = steep ? b.y : b.x, smaller = steep ? b.x : b.y;
    F ratio = kc_divide(smaller, larger);
    F_PAIR u = a * top_scale;
    F_PAIR top = steep ? F_PAIR(u.x * ratio + u.y, u.y * ratio - u.x)
                       : F_PAIR(u.x + u.y * ratio, u.y - u.x * ratio);
    F bottom = larger * bottom_scale + smaller * bottom_scale * ratio;
    if (by_zero) top = a, bottom = F(0);
    return F_PAIR(kc_divide(top.x, bottom), kc_divide(top.y, bottom)) * undo;
}

// As in numpy, it differs from 1 / z at zero and in the signs of zeros.
precise F_PAIR kc_complex_reciprocal(F_PAIR z) {
    bool steep = abs(z.y) > abs(z.x);
    F scale = kc_complex_is_huge(z) ? F(0.5) : F(1);
    F larger = steep ? z.y : z.x, smaller = steep ? z.x : z.y;
    F ratio = kc_divide(smaller, larger), bottom = larger * scale + smaller * scale * ratio;
    F_PAIR top = (steep ? F_PAIR(ratio, 1) : F_PAIR(1, ratio)) * scale;
    return F_PAIR(kc_divide(top.x, bottom), kc_negative(kc_divide(top.y, bottom)));
}

precise F_PAIR kc_complex_sign(F_PAIR z) {
    if (isinf(z.x) && isinf(z.y)) return F_PAIR(kc_complex_nan());
    if (isinf(z.x)) return F_PAIR(kc_copysign(F(1), z.x), 0);
    if (isinf(z.y)) return F_PAIR(0, kc_copysign(F(1), z.y));
    F_PAIR scaled = z * (kc_complex_is_huge(z) ? F(0.5) : F(1));
    F size = kc_hypot(scaled.x, scaled.y);
    return size == F(0) ? F_PAIR(0) : F_PAIR(kc_divide(scaled.x, size), kc_divide(scaled.y, size));
}

precise F_PAIR kc_complex_sqrt(F_PAIR z) {
    // Scaled by an even power of two, so that the sum neither overflows nor is subnormal.
    bool huge = kc_complex_is_huge(z), tiny = kc_is_tiny(z.x) && kc_is_tiny(z.y);
    F_PAIR scaled = z * (huge ? F(0.25) : tiny ? F(18014398509481984.0LF) : F(1));
    F root = kc_sqrt(F(0.5) * (abs(scaled.x) + kc_hypot(scaled.x, scaled.y)));
    F larger = root * (huge ? F(2) : tiny ? F(1.0LF / 134217728) : F(1));
    F smaller = larger == F(0) ? F(0) : kc_divide(kc_absolute(z.y), larger + larger);
    F_PAIR parts = z.x < F(0) ? F_PAIR(smaller, larger) : F_PAIR(larger, smaller);
    if (isinf(z.y)) parts = F_PAIR(kc_complex_infinity());
    return F_PAIR(parts.x, kc_copysign(parts.y, z.y));
}
