// Weights are summed as 128-bit integers, which give the same total in any order. Each bin has
// its own scale, set by the largest exponent among its weights.
#pragma once

const uint EXPONENT_MASK = 0x7ff;
const int FRACTION_BITS = 52;
// A weight with the bin's exponent is moved up by this much. That leaves 40 bits for the sum's
// growth and sign, and keeps every bit of weights up to 2^35 times smaller.
const int GUARD_BITS = 35;

// A bin has two words of scale: its exponent, and which of these it has met.
const uint MET_INFINITY = 1, MET_NEGATIVE_INFINITY = 2;
const uint MET_NAN = MET_INFINITY | MET_NEGATIVE_INFINITY;

uint exponent_of(uint64_t bits) { return uint(bits >> FRACTION_BITS) & EXPONENT_MASK; }
uint64_t fraction_of(uint64_t bits) { return bits & ((1ul << FRACTION_BITS) - 1); }

u64vec2 negated(u64vec2 value) { return u64vec2(~value.x + 1, ~value.y + uint64_t(value.x == 0)); }

// The finite float64 with these bits, in units of a bin with this exponent; low word first.
uvec4 to_fixed(uint64_t bits, uint bin_exponent) {
    uint exponent = exponent_of(bits);
    uint64_t digits = fraction_of(bits) | (uint64_t(exponent != 0) << FRACTION_BITS);
    int up = GUARD_BITS - int(max(bin_exponent, 1) - max(exponent, 1));
    u64vec2 value = up > 0 ? u64vec2(digits << up, digits >> (64 - up))
                           : u64vec2(digits >> min(-up, 63), 0);
    if (int64_t(bits) < 0) value = negated(value);
    return uvec4(unpack32(value.x), unpack32(value.y));
}

// The bits of the float64 nearest to a sum in those units; ties go to even.
uint64_t from_fixed(uvec4 words, uint bin_exponent) {
    u64vec2 value = u64vec2(pack64(words.xy), pack64(words.zw));
    uint64_t sign_bit = value.y & (1ul << 63);
    if (sign_bit != 0) value = negated(value);
    words = uvec4(unpack32(value.x), unpack32(value.y));
    int top = -1;
    [[unroll]] for (int i = 0; i < 4; i++) top = words[i] != 0 ? 32 * i + findMSB(words[i]) : top;
    if (top < 0) return 0;

    int unit = int(max(bin_exponent, 1)) - GUARD_BITS;
    int exponent = max(unit + top - FRACTION_BITS, 1);
    if (exponent >= int(EXPONENT_MASK)) return sign_bit | (uint64_t(EXPONENT_MASK) << FRACTION_BITS);
    int down = exponent - unit;
    uint64_t digits, dropped = 0;
    if (down <= 0) {
        digits = value.x << -down;
    } else if (down < 64) {
        digits = (value.x >> down) | (value.y << (64 - down));
        dropped = value.x << (64 - down);
    } else {
        digits = value.y >> (down - 64);
        dropped = down == 64 ? value.x : (value.y << (128 - down)) | uint64_t(value.x != 0);
    }
    digits += uint64_t(dropped > (1ul << 63) - (digits & 1));
    // The leading digit, and a carry out of the rounding, each add one to the exponent.
    return sign_bit | ((uint64_t(exponent - 1) << FRACTION_BITS) + digits);
}
