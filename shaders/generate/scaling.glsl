// Scales random bits to a range of integers.
#pragma once
#include "math/two_over_pi.glsl" // for kc_product_high

// `span` times the bits as a fraction, rounded down. A span of 2^64 arrives as 0.
uint64_t kc_below(uvec4 bits, uint64_t span) {
    uint64_t upper = pack64(bits.xy), lower = pack64(bits.zw);
    uint64_t fraction = upper * span;
    uint64_t carry = uint64_t(fraction + kc_product_high(lower, span) < fraction);
    return span == 0ul ? upper : kc_product_high(upper, span) + carry;
}
