// float64 on a device that lacks it: conversions from and to its bits, rounded as numpy's are.
#pragma once

#define KC_DOUBLE_FRACTION ((1ul << 52) - 1ul)

// value / 2^shift, to the nearest and on a tie to the even. The shift is from 1 to 63.
uint64_t kc_shift_rounded(uint64_t value, int shift) {
    uint64_t kept = value >> shift, lost = value - (kept << shift), middle = 1ul << (shift - 1);
    return kept + uint64_t(lost > middle || (lost == middle && (kept & 1ul) != 0ul));
}

// The float of `digits` significant bits that is nearest, where 2^least is the last bit of all.
float kc_narrow(uint64_t bits, int digits, int least) {
    uint sign_bit = uint(bits >> 63) << 31;
    int exponent = (int(bits >> 52) & 0x7ff) - 1023;
    uint64_t fraction = bits & KC_DOUBLE_FRACTION;
    if (exponent > 127) {
        uint payload = exponent == 1024 && fraction != 0ul ? 0x400000u | uint(fraction >> 29) : 0u;
        return uintBitsToFloat(sign_bit | 0x7f800000u | payload);
    }
    int last = max(exponent - digits + 1, least), shift = min(last - exponent + 52, 63);
    uint whole = uint(kc_shift_rounded(fraction | 1ul << 52, shift));
    // The significand's leading bit adds one to the exponent, and so does a carry out of it.
    int room = min(23 - findMSB(whole), last + 149);
    uint magnitude = (uint(last - room + 149) << 23) + (room < 0 ? whole >> 1 : whole << room);
    return uintBitsToFloat(sign_bit | (whole == 0u ? 0u : magnitude));
}

float kc_narrow(uint64_t bits) { return kc_narrow(bits, 24, -149); }
vec2 kc_narrow(u64vec2 bits) { return vec2(kc_narrow(bits.x), kc_narrow(bits.y)); }
vec2 kc_narrow(uvec4 bits) { return kc_narrow(u64vec2(pack64(bits.xy), pack64(bits.zw))); }

// The double nearest to magnitude * 2^exponent, which is in the normal range or zero.
uint64_t kc_double_bits(bool negative, uint64_t magnitude, int exponent) {
    uvec2 words = unpack32(magnitude);
    int top = words.y == 0u ? findMSB(words.x) : findMSB(words.y) + 32;
    uint64_t whole = top > 52 ? kc_shift_rounded(magnitude, top - 52) : magnitude << (52 - top);
    uint64_t bits = (uint64_t(top + exponent + 1022) << 52) + whole;
    return uint64_t(negative) << 63 | (top < 0 ? 0ul : bits);
}

uint64_t kc_widen(uint64_t x) { return kc_double_bits(false, x, 0); }
uint64_t kc_widen(int64_t x) { return kc_double_bits(x < 0l, uint64_t(x < 0l ? -x : x), 0); }

uint64_t kc_widen(float x) {
    uint bits = floatBitsToUint(x), biased = bits >> 23 & 0xffu, fraction = bits & 0x7fffffu;
    if (biased == 0xffu) return uint64_t(bits >> 31) << 63 | 0x7fful << 52 | uint64_t(fraction) << 29;
    uint whole = biased == 0u ? fraction : fraction | 0x800000u;
    return kc_double_bits(bits >> 31 != 0u, uint64_t(whole), int(max(biased, 1u)) - 150);
}

u64vec2 kc_widen(vec2 z) { return u64vec2(kc_widen(z.x), kc_widen(z.y)); }

// Towards zero, modulo 2^64.
uint64_t kc_truncate(uint64_t bits) {
    int shift = (int(bits >> 52) & 0x7ff) - 1075;
    uint64_t whole = bits & KC_DOUBLE_FRACTION | 1ul << 52;
    whole = shift < -52 || shift > 63 ? 0ul : shift < 0 ? whole >> -shift : whole << shift;
    return bits >> 63 == 0ul ? whole : 0ul - whole;
}
