// Long division of pairs. It has no loop, whose turns would count towards lavapipe's limit.

// The quotient and remainder of (rest * 2^16 + digit) / d, where rest < d and d has its top bit.
uvec2 next_digit(const uint rest, const uint digit, const uint d) {
    // Dividing by the upper half of d alone gives at most 2 too much.
    uint guess = min(rest / (d >> 16), 0xffffu);
    uvec2 left = ISub(uvec2(rest << 16 | digit, rest >> 16), IMul(uvec2(guess, 0), uvec2(d, 0)));
    uint excess = uint(is_negative(left)) + uint(is_negative(IAdd(left, uvec2(d, 0))));
    return uvec2(guess - excess, left.x + excess * d);
}

// n / d, where that fits a word.
uint word_quotient(const uvec2 n, const uint d) {
    uint shift = uint(31 - findMSB(d));
    uvec2 scaled = ShiftLeftLogical(n, shift);
    uvec2 upper = next_digit(scaled.y, scaled.x >> 16, d << shift);
    return upper.x << 16 | next_digit(upper.y, scaled.x & 0xffffu, d << shift).x;
}

uvec2 UDiv(const uvec2 n, const uvec2 d) {
    uint least = max(d.x, 1u);
    uvec2 quotient = uvec2(n.x / least, 0);
    if ((n.y | d.y) != 0u) {
        // A long divisor is cut to its leading word, which makes the quotient at most 1 too great.
        uint cut = uint(findMSB(d.y) + 1), upper = d.y == 0u ? n.y / least : 0u;
        uint lower = word_quotient(ShiftRightLogical(uvec2(n.x, n.y - upper * least), cut),
                                   max(ShiftRightLogical(d, cut).x, 1u));
        // Stepping up from below keeps the product within 64 bits.
        quotient = uvec2(max(lower, 1u) - 1u, upper);
        quotient.x += uint(UGreaterThanEqual(ISub(n, IMul(quotient, d)), d));
    }
    return quotient;
}

uvec2 UMod(const uvec2 n, const uvec2 d) { return ISub(n, IMul(UDiv(n, d), d)); }

uvec2 SDiv(const uvec2 n, const uvec2 d) {
    return negated_if(is_negative(n ^ d), UDiv(SAbs(n), SAbs(d)));
}

uvec2 SRem(const uvec2 n, const uvec2 d) { return ISub(n, IMul(SDiv(n, d), d)); }

uvec2 SMod(const uvec2 n, const uvec2 d) {
    uvec2 rest = SRem(n, d);
    return either(rest != uvec2(0) && is_negative(rest ^ d), IAdd(rest, d), rest);
}
