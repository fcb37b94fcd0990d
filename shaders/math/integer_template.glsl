// A template over the integer type I, of I_BITS bits, signed if I_SIGNED. It undefines all three.

// Dividing by 0, or the least value by -1, is undefined on devices and traps on CPUs.
I kc_safe_divisor(I y) {
#if I_SIGNED
    return y == I(0) || y == I(-1) ? I(1) : y;
#else
    return y == I(0) ? I(1) : y;
#endif
}

// GLSL leaves % undefined for negative operands.
I kc_fmod(I x, I y) {
    I divisor = kc_safe_divisor(y);
    return x - x / divisor * divisor;
}

I kc_remainder(I x, I y) {
    I rest = kc_fmod(x, y);
#if I_SIGNED
    if (rest != I(0) && (rest ^ y) < I(0)) rest += y;
#endif
    return rest;
}

I kc_floor_divide(I x, I y) {
    I quotient = x / kc_safe_divisor(y);
#if I_SIGNED
    if (quotient * y != x && (x ^ y) < I(0)) quotient -= I(1);
    if (y == I(-1)) quotient = I(0) - x;
#endif
    return y == I(0) ? I(0) : quotient;
}

I kc_left_shift(I x, I count) {
    return (count & ~I(I_BITS - 1)) == I(0) ? x << int(count) : I(0);
}

I kc_right_shift(I x, I count) {
    bool in_range = (count & ~I(I_BITS - 1)) == I(0);
#if I_SIGNED
    return x >> (in_range ? int(count) : I_BITS - 1);
#else
    return in_range ? x >> int(count) : I(0);
#endif
}

I kc_power(I x, I y) {
#if I_SIGNED
    // Only 1 and -1 have a reciprocal that does not truncate to 0.
    if (y < I(0)) {
        if (x != I(1) && x != I(-1)) return I(0);
        y &= I(1);
    }
#endif
    I result = I(1);
    for (; y != I(0); y >>= 1) {
        if ((y & I(1)) != I(0)) result *= x;
        x *= x;
    }
    return result;
}

#undef I
#undef I_BITS
#undef I_SIGNED
