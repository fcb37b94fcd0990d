// The modified Bessel function of the first kind and order 0. Part of the template extra.glsl.

F kc_i0(F x) {
    const bool wide = F_BITS == 64;
    F size = abs(x), z = F(0.25) * x * x, near = F(1);
    // The sum of z^k / k!^2. Every term is positive, so nothing cancels.
    [[unroll]] for (int k = wide ? 42 : 18; k > 0; k--) near = F(1) + near * z * (F(1) / F(k * k));

    // The asymptotic series diverges, but beyond the switch its terms first fall below an epsilon.
    F inverse = kc_divide(F(1), size), far = F(1);
    [[unroll]] for (int k = wide ? 19 : 8; k > 0; k--)
        far = F(1) + far * inverse * (F((2 * k - 1) * (2 * k - 1)) / F(8 * k));
    // e^x alone overflows sooner than the result does.
    far *= kc_sqrt(inverse * F(65536 / 6.283185307179586LF));
    F large = kc_exp_scaled(size, F(0), -8) * far;
    return size < F(wide ? 25 : 12) ? near : large;
}
