// Rounding to float16 as numpy does it: once, and to the nearest even value.
#pragma once

// Gives a float that a float16 holds exactly. The conversion alone is not enough: Vulkan lets it
// truncate, and NVIDIA's compiler drops it if the value is widened again.
float kc_round_to_half(float x) {
    uint bits = floatBitsToUint(abs(x));
    float normal = uintBitsToFloat((bits + 0xfffu + ((bits >> 13) & 1u)) & ~0x1fffu);
    // Floats near 0.5 are as far apart as float16's subnormals. NaN takes this way too.
    precise float subnormal = abs(x) + 0.5 - 0.5;
    float rounded = abs(x) >= 65520.0 ? uintBitsToFloat(0x7f800000u)
        : abs(x) >= 6.103515625e-05 ? normal : subnormal;
    return uintBitsToFloat(floatBitsToUint(rounded) | (floatBitsToUint(x) & 0x80000000u));
}

#if KC_FLOAT64
// The float's last bit records that something was lost, so that the second rounding is right.
float kc_round_to_half(double x) {
    const uint64_t last_kept = 1ul << (52 - 23);
    uint64_t bits = doubleBitsToUint64(x), lost = bits & (last_kept - 1ul);
    bits = (bits - lost) | (lost == 0ul ? 0ul : last_kept);
    return kc_round_to_half(float(uint64BitsToDouble(bits)));
}
#endif
