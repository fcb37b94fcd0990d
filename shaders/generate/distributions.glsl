// Each distribution turns 128 random bits into a Block of LANES values.
#pragma once

#define UNIFORM 0
#define NORMAL 1
#define INTEGERS 2

#if DISTRIBUTION == INTEGERS

#include "scaling.glsl"

// The bits are a fraction that scales `span`. With twice the span's bits, no rejection is needed.
Block draw(uvec4 bits) {
#if LANES == 2
    uint64_t first = kc_product_high(pack64(bits.xy), P.span);
    return Block(P.low + u64vec2(first, kc_product_high(pack64(bits.zw), P.span)));
#else
    return Block(P.low + kc_below(bits, P.span));
#endif
}

#elif BYTES == 4 && DISTRIBUTION == UNIFORM

Block draw(uvec4 bits) { return vec4(bits >> 8) * (1.0 / 16777216.0); }

#elif BYTES == 4

// Box and Muller's method. The angle stays within pi of 0, where sin and cos are accurate.
Block draw(uvec4 bits) {
    vec2 fraction = (vec2(bits.xz) + 0.5) * (1.0 / 4294967296.0);
    vec2 radius = sqrt(max(-1.3862943611198906 * log2(fraction), 0.0));
    vec2 angle = vec2(ivec2(bits.yw)) * (3.141592653589793 / 2147483648.0);
    return radius.xxyy * vec4(cos(angle.x), sin(angle.x), cos(angle.y), sin(angle.y));
}

#else

// Two multiples of 2^-53 in [0, 1), from the upper 53 bits of each half.
dvec2 fractions(uvec4 bits) {
    dvec2 whole = dvec2(bits.yw) * 2097152.0LF + dvec2(bits.xz >> 11);
    return whole * (1.0LF / 9007199254740992.0LF);
}

#if DISTRIBUTION == UNIFORM

Block draw(uvec4 bits) { return fractions(bits); }

#else
#define KC_FLOAT64 1
#include "math/float.glsl"

// Box and Muller's method over a quarter turn. Two spare bits choose the quarter.
Block draw(uvec4 bits) {
    dvec2 fraction = fractions(bits);
    double radius = kc_sqrt(-2.0LF * kc_log(1.0LF - fraction.x));
    dvec2 direction = kc_sin_cos_series((fraction.y - 0.5LF) * 1.5707963267948966LF);
    if ((bits.z & 1u) != 0u) radius = -radius;
    return radius * ((bits.z & 2u) == 0u ? direction : direction.yx);
}

#endif
#endif
