// Unsigned keys whose order, the first before the second, is numpy's for complex numbers.
#pragma once

// From the bits of the parts. Numbers come first, then those with NaN as the imaginary part, as the
// real part, and as both. Those three groups take first keys above that of infinity.
u64vec2 kc_sort_keys(u64vec2 bits, uint64_t sign_bit, uint64_t infinity) {
    u64vec2 sizes = bits & (sign_bit - 1ul);
    // Both zeros get one key.
    u64vec2 keys = mix(sign_bit + sizes, sign_bit - sizes, notEqual(bits, sizes));
    uint64_t group = (sizes.x > infinity ? 2ul : 0ul) + (sizes.y > infinity ? 1ul : 0ul);
    if (group == 0ul) return keys;
    uint64_t within = group == 1ul ? keys.x : group == 2ul ? keys.y : 0ul;
    return u64vec2(sign_bit + infinity + group, within);
}

// Both keys in one.
uint64_t kc_sort_key(vec2 z) {
    u64vec2 keys = kc_sort_keys(u64vec2(floatBitsToUint(z)), 1ul << 31, 0xfful << 23);
    return keys.x << 32 | keys.y;
}

#if KC_FLOAT64
u64vec2 kc_sort_keys(dvec2 z) {
    return kc_sort_keys(doubleBitsToUint64(z), 1ul << 63, 0x7fful << 52);
}
#endif
