// The product of each matrix's pivots. Its binary exponent is kept apart, so that nothing overflows
// on the way. With `logarithms`, the results are the products' signs.
#version 450
#include "generated"
#include "math/extra.glsl"

layout(local_size_x = THREADS) in;

T scaled(T x, int doublings) {
#if COMPLEX
    return T(kc_ldexp(x.x, doublings), kc_ldexp(x.y, doublings));
#else
    return kc_ldexp(x, doublings);
#endif
}

// x, with its larger part brought into [1, 2).
T normalized(T x, inout int exponent) {
    int own = kc_exponent(max(abs(kc_real(x)), abs(kc_imag(x)))) - 1;
    exponent += own;
    return scaled(x, -own);
}

void main() {
    uint64_t matrix = uint64_t(GROUP_INDEX) * THREADS + gl_LocalInvocationID.x;
    if (matrix >= P.count) return;
    T product = T_ONE;
    int exponent = 0;
    bool singular = false;
    for (uint k = 0; k < P.order; k++) {
        T pivot = kc_load_pivots(P.pivots + (matrix * P.order + k) * T_BYTES);
        singular = singular || pivot == T(0);
        pivot = normalized(pivot, exponent);
        product = normalized(kc_times(product, pivot), exponent);
    }
    T result = scaled(product, exponent);
    if (P.logarithms != 0) {
        R size = singular ? R(0) : kc_magnitude(product);
        // Just below one, the two terms would cancel.
        if (exponent == -1) size *= R(0.5), exponent = 0;
        R logarithm = kc_log(size) + R(exponent) * R(0.6931471805599453LF);
        kc_store_logarithms(P.logarithms + matrix * R_BYTES, logarithm);
        result = kc_phase(product);
    }
    kc_store_results(P.results + matrix * T_BYTES, singular ? T(0) : result);
}
