// Signs, exponents, division and roots. Part of the template float.glsl.

bool kc_signbit(F x) { return (F_TO_WORD(x) & F_SIGN) != F_WORD(0); }
bool kc_isfinite(F x) { return (F_TO_WORD(x) & ~F_SIGN) < F_SIGN - F_ONE_BIT; }
F kc_negative(F x) { return F_FROM_WORD(F_TO_WORD(x) ^ F_SIGN); }
F kc_absolute(F x) { return F_FROM_WORD(F_TO_WORD(x) & ~F_SIGN); }

F kc_copysign(F x, F y) {
    return F_FROM_WORD((F_TO_WORD(x) & ~F_SIGN) | (F_TO_WORD(y) & F_SIGN));
}

F kc_nextafter(F x, F y) {
    uint64_t bits = kc_step_bits(uint64_t(F_TO_WORD(x)), uint64_t(F_TO_WORD(y)), uint64_t(F_SIGN));
    return isnan(x) || isnan(y) ? F_NAN : F_FROM_WORD(F_WORD(bits));
}

// All from floor(), since the trunc() and roundEven() of Mesa 22's lavapipe are wrong for doubles.
F kc_ceil(F x) { return kc_negative(floor(kc_negative(x))); }
F kc_trunc(F x) { return kc_copysign(floor(abs(x)), x); }
bool kc_is_odd(F whole) { return floor(F(0.5) * whole) != F(0.5) * whole; }

F kc_rint(F x) {
    precise F below = floor(abs(x)), fraction = abs(x) - below;
    bool up = fraction > F(0.5) || (fraction == F(0.5) && kc_is_odd(below));
    return kc_copysign(up ? below + F(1) : below, x);
}

// Unlike clamp(), this keeps NaN.
F kc_limit(F x, F bound) { return abs(x) > bound ? kc_copysign(bound, x) : x; }

// x * 2^exponent, for exponents up to twice the type's range.
F kc_scale(F x, int exponent) {
    int part = exponent >> 1;
    precise F scaled = x * F_TWO_TO(part) * F_TWO_TO(exponent - part);
    return scaled;
}

// |x| = significand * 2^exponent, for a finite x.
F_WORD kc_significand(F x, out int exponent) {
    F_WORD bits = F_TO_WORD(x) & ~F_SIGN;
    int biased = int(bits >> F_FRACTION_BITS);
    exponent = max(biased, 1) - F_BIAS - F_FRACTION_BITS;
    return biased == 0 ? bits : (bits & (F_ONE_BIT - F_WORD(1))) | F_ONE_BIT;
}

// What is left over from a tiny number may be subnormal, and flushed, unless it is scaled up first.
#define F_ROOM (2 * F_FRACTION_BITS)
bool kc_is_tiny(F x) { return abs(x) < F_TWO_TO(F_ROOM - F_BIAS); }

#if KC_EXACT_DIVISION
F kc_divide(F x, F y) {
    precise F quotient = x / y;
    return quotient;
}

F kc_sqrt(F x) { return sqrt(x); }
#elif KC_FUSED_FMA
// GPUs multiply by an approximate reciprocal, which makes 21 / 7 differ from 3, and x / y zero
// for a huge y. Newton's method on the exact residual repairs that.
F kc_divide(F x, F y) {
    // Scaled so that neither the reciprocal nor the residual is subnormal.
    bool tiny = kc_is_tiny(x) && abs(y) < F_TWO_TO(F_BIAS / 2);
    F scale = tiny ? F_TWO_TO(F_ROOM) : abs(y) > F_TWO_TO(F_BIAS - 8) ? F_TWO_TO(-8) : F(1);
    precise F top = x * scale, bottom = y * scale;
    precise F quotient = top / bottom, reciprocal = F(1) / bottom;
    [[unroll]] for (int i = 0; i < F_BITS / 32; i++) {
        precise F residual = fma(-quotient, bottom, top);
        precise F better = fma(residual, reciprocal, quotient);
        if (residual != F(0) && kc_isfinite(better)) quotient = better;
    }
    return quotient;
}

F kc_sqrt(F x) {
    precise F root = sqrt(x), slope = F(0.5) * inversesqrt(x);
    [[unroll]] for (int i = 0; i < F_BITS / 32; i++) {
        precise F better = fma(fma(-root, root, x), slope, root);
        if (kc_isfinite(better)) root = better;
    }
    return x < F(0) ? F_NAN : x == F(0) || x == F_INFINITY ? x : root;
}
#else
// Where fma() may round twice, that residual would be nothing but rounding error. Integers give it
// exactly: their products wrap, but the difference fits.

// A guess is made this many units too low, which exceeds its error, so that residuals are positive.
#define F_MARGIN F_WORD(16)

// As kc_significand, with the leading bit in place even for a subnormal x.
F_WORD kc_normalized(F x, out int exponent) {
    int earlier;
    F_WORD significand = kc_significand(F(kc_significand(x, earlier)), exponent);
    exponent += earlier;
    return significand;
}

F kc_divide(F x, F y) {
    int x_exponent, y_exponent;
    F_WORD top = kc_normalized(x, x_exponent), bottom = kc_normalized(y, y_exponent);
    int shift = F_FRACTION_BITS + int(top < bottom);
    F inverse = F(1) / F(bottom);
#if F_BITS == 64
    // Vulkan asks no more accuracy of a double than of a float.
    [[unroll]] for (int i = 0; i < 2; i++) inverse += inverse * (F(1) - F(bottom) * inverse);
#endif
    F_WORD quotient = F_WORD(F(top) * inverse * F_TWO_TO(shift)) - F_MARGIN;
    F_WORD residual = (top << shift) - quotient * bottom;
    uint steps = uint(F(residual) * inverse);
    quotient += steps + uint(2u * residual > (2u * steps + 1u) * bottom);

    int exponent = clamp(x_exponent - y_exponent - shift, 2 - 2 * F_BIAS, 2 * F_BIAS);
    bool vanishes = x == F(0) || isinf(y), diverges = y == F(0) || isinf(x);
    F size = vanishes ? F(0) : diverges ? F_INFINITY : kc_scale(F(quotient), exponent);
    F signs = F_FROM_WORD((F_TO_WORD(x) ^ F_TO_WORD(y)) & F_SIGN);
    return isnan(x) || isnan(y) || (vanishes && diverges) ? F_NAN : kc_copysign(size, signs);
}

F kc_sqrt(F x) {
    int exponent;
    F_WORD significand = kc_normalized(x, exponent);
    int shift = F_FRACTION_BITS + ((exponent - F_FRACTION_BITS) & 1);
    F square = F(significand) * F_TWO_TO(shift), inverse = inversesqrt(square);
#if F_BITS == 64
    [[unroll]] for (int i = 0; i < 2; i++)
        inverse += F(0.5) * inverse * (F(1) - square * inverse * inverse);
#endif
    F_WORD guess = F_WORD(square * inverse) - F_MARGIN;
    F_WORD residual = (significand << shift) - guess * guess;
    uint steps = uint(F(residual) * F(0.5) * inverse);
    F_WORD root = guess + steps;
    root += uint(residual > (guess + root) * steps + root);

    precise F scaled = F(root) * F_TWO_TO((exponent - shift) >> 1);
    return x < F(0) ? F_NAN : x == F(0) || !kc_isfinite(x) ? x : scaled;
}
#endif

// For small corrections, where a few units of error do not matter.
F kc_divide_roughly(F x, F y) { return F_BITS == 32 ? x / y : kc_divide(x, y); }

F kc_hypot(F x, F y) {
    int exponent;
    kc_significand(max(abs(x), abs(y)), exponent);
    exponent = min(exponent + F_FRACTION_BITS, F_BIAS - 1);
    precise F a = x * F_TWO_TO(-exponent), b = y * F_TWO_TO(-exponent);
    precise F result = kc_sqrt(a * a + b * b) * F_TWO_TO(exponent);
    return isinf(x) || isinf(y) ? F_INFINITY : result;
}

// fmod(x, y) * 2^doublings, exactly: long division of the significands, as many bits a step as
// 64-bit integers leave room for.
F kc_fmod_scaled(F x, F y, int doublings) {
    if (!kc_isfinite(x) || isnan(y) || y == F(0)) return F_NAN;
    if (abs(x) < abs(y)) return kc_scale(x, doublings);
    int x_exponent, y_exponent;
    uint64_t rest = uint64_t(kc_significand(x, x_exponent));
    uint64_t divisor = uint64_t(kc_significand(y, y_exponent));
    int bits_left = x_exponent - y_exponent;
    do {
        int bits = min(bits_left, 63 - F_FRACTION_BITS);
        rest = (rest << bits) % divisor;
        bits_left -= bits;
    } while (bits_left > 0);
    return kc_copysign(kc_scale(F(F_WORD(rest)), y_exponent + doublings), x);
}

F kc_fmod(F x, F y) { return kc_fmod_scaled(x, y, 0); }

F kc_remainder(F x, F y) {
    int doublings = kc_is_tiny(y) ? F_ROOM : 0;
    precise F rest = kc_fmod_scaled(x, y, doublings);
    if (rest != F(0) && kc_signbit(rest) != kc_signbit(y)) rest += kc_scale(y, doublings);
    return kc_copysign(kc_scale(rest, -doublings), y);
}

// Python's definition, which agrees with kc_remainder where floor(x / y) would not.
F kc_floor_divide(F x, F y) {
    if (kc_is_tiny(y) && abs(x) < F_TWO_TO(F_BIAS / 2)) {
        x = kc_scale(x, F_ROOM);
        y = kc_scale(y, F_ROOM);
    }
    F rest = kc_fmod(x, y);
    precise F multiple = y == F(0) ? x : x - rest;
    precise F quotient = kc_divide(multiple, y);
    if (y == F(0)) return quotient;
    if (rest != F(0) && kc_signbit(rest) != kc_signbit(y)) quotient -= F(1);
    precise F whole = floor(quotient);
    if (quotient - whole > F(0.5)) whole += F(1);
    return kc_copysign(whole, kc_signbit(x) != kc_signbit(y) ? F(-1) : F(1));
}
