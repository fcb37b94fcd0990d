// Conversions between pairs and floats. Each name ends in the float's width.

float ConvertUToF32(const uvec2 a) {
    // The leading 31 bits round as the whole does, if the last says whether any later one is set.
    // A conversion from all 32 rounds twice on SwiftShader.
    uint cut = max(bit_length(a), 31u) - 31u;
    uvec2 leading = ShiftRightLogical(a, cut);
    uint sticky = uint(ShiftLeftLogical(leading, cut) != a);
    return uintBitsToFloat(floatBitsToUint(float(int(leading.x | sticky))) + (cut << 23));
}

float ConvertSToF32(const uvec2 a) {
    return uintBitsToFloat(floatBitsToUint(ConvertUToF32(SAbs(a))) | a.y & 0x80000000u);
}

// Only the sum rounds.
double ConvertUToF64(const uvec2 a) { return double(a.y) * 4294967296.0LF + double(a.x); }
double ConvertSToF64(const uvec2 a) { return double(int(a.y)) * 4294967296.0LF + double(a.x); }

// The whole part of a float whose significand is at the top of a pair. From 2^bits on the result is
// undefined, and this gives 2^63, as x86 does.
uvec2 whole_part(const bool negative, const uvec2 significand, const int exponent, const int bits) {
    uvec2 shifted = ShiftRightLogical(significand, uint(63 - exponent));
    uvec2 size = either(exponent < 0, uvec2(0), shifted);
    return either(exponent < bits, negated_if(negative, size), uvec2(0, 0x80000000u));
}

uvec2 from_float(const uint x, const int bits) {
    return whole_part(int(x) < 0, uvec2(0, x << 8 | 0x80000000u), int(x >> 23 & 0xffu) - 127, bits);
}

uvec2 from_double(const uvec2 x, const int bits) {
    uvec2 significand = ShiftLeftLogical(x, 11u) | uvec2(0, 0x80000000u);
    return whole_part(is_negative(x), significand, int(x.y >> 20 & 0x7ffu) - 1023, bits);
}

uvec2 ConvertFToU32(const float x) { return from_float(floatBitsToUint(x), 64); }
uvec2 ConvertFToS32(const float x) { return from_float(floatBitsToUint(x), 63); }
uvec2 ConvertFToU64(const double x) { return from_double(unpackDouble2x32(x), 64); }
uvec2 ConvertFToS64(const double x) { return from_double(unpackDouble2x32(x), 63); }
