// LAPACK's reflector H = I - tau v v^H, whose adjoint takes (alpha, x) to (beta, 0) with beta real.
// v is (1, x * gain). The column has been scaled so that its largest element was near one.
#pragma once

// Smaller squares may have lost bits to underflow, and lie far below the column's rounding errors.
#define NEGLIGIBLE_SQUARE (R_TINY / R_EPSILON)

struct Reflector {
    T tau, gain;
    R beta;
};

// `squares` is the squared norm of x.
Reflector find_reflector(T alpha, R squares) {
    if (squares + kc_imag(alpha) * kc_imag(alpha) < NEGLIGIBLE_SQUARE)
        return Reflector(T(0), T(0), kc_real(alpha));
    R beta = -kc_copysign(kc_sqrt(squares + kc_squared_magnitude(alpha)), kc_real(alpha));
    // As long as beta or longer, so its square is a normal number.
    T gap = alpha - kc_from_real(beta);
#if COMPLEX
    T gain = kc_over_real(kc_conj(gap), kc_squared_magnitude(gap));
#else
    T gain = kc_inverse(gap);
#endif
    return Reflector(kc_over_real(-gap, beta), gain, beta);
}
