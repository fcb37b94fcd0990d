// 64-bit integers as pairs of words, the low one first. Each function that is named after an
// instruction of SPIR-V or GLSL.std.450 stands for it. None branches.

uvec2 IAdd(const uvec2 a, const uvec2 b) {
    uint carry, low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 ISub(const uvec2 a, const uvec2 b) { return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x)); }
uvec2 SNegate(const uvec2 a) { return ISub(uvec2(0), a); }

uvec2 IMul(const uvec2 a, const uvec2 b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return uvec2(low, high + a.x * b.y + a.y * b.x);
}

uvec2 either(const bool first, const uvec2 a, const uvec2 b) { return mix(b, a, bvec2(first)); }
bool is_negative(const uvec2 a) { return int(a.y) < 0; }
uvec2 negated_if(const bool negates, const uvec2 a) { return either(negates, SNegate(a), a); }

// The bits that cross between the words take two shifts, since one by 32 is undefined.
uvec2 ShiftLeftLogical(const uvec2 a, const uint count) {
    uint n = count & 31u, low = a.x << n;
    return either((count & 32u) != 0u, uvec2(0, low), uvec2(low, a.y << n | a.x >> 1 >> (31u - n)));
}

uvec2 ShiftRightLogical(const uvec2 a, const uint count) {
    uint n = count & 31u, high = a.y >> n;
    uint low = a.x >> n | a.y << 1 << (31u - n);
    return either((count & 32u) != 0u, uvec2(high, 0), uvec2(low, high));
}

uvec2 ShiftRightArithmetic(const uvec2 a, const uint count) {
    uint signs = uint(int(a.y) >> 31);
    return ShiftRightLogical(a ^ signs, count) ^ signs;
}

bool IEqual(const uvec2 a, const uvec2 b) { return a == b; }
bool INotEqual(const uvec2 a, const uvec2 b) { return a != b; }

bool ULessThan(const uvec2 a, const uvec2 b) { return mix(a.y < b.y, a.x < b.x, a.y == b.y); }
bool UGreaterThan(const uvec2 a, const uvec2 b) { return ULessThan(b, a); }
bool ULessThanEqual(const uvec2 a, const uvec2 b) { return !ULessThan(b, a); }
bool UGreaterThanEqual(const uvec2 a, const uvec2 b) { return !ULessThan(a, b); }

bool SLessThan(const uvec2 a, const uvec2 b) {
    return mix(int(a.y) < int(b.y), a.x < b.x, a.y == b.y);
}
bool SGreaterThan(const uvec2 a, const uvec2 b) { return SLessThan(b, a); }
bool SLessThanEqual(const uvec2 a, const uvec2 b) { return !SLessThan(b, a); }
bool SGreaterThanEqual(const uvec2 a, const uvec2 b) { return !SLessThan(a, b); }

uvec2 UMin(const uvec2 a, const uvec2 b) { return either(ULessThan(a, b), a, b); }
uvec2 UMax(const uvec2 a, const uvec2 b) { return either(ULessThan(a, b), b, a); }
uvec2 SMin(const uvec2 a, const uvec2 b) { return either(SLessThan(a, b), a, b); }
uvec2 SMax(const uvec2 a, const uvec2 b) { return either(SLessThan(a, b), b, a); }
uvec2 UClamp(const uvec2 a, const uvec2 low, const uvec2 high) { return UMin(UMax(a, low), high); }
uvec2 SClamp(const uvec2 a, const uvec2 low, const uvec2 high) { return SMin(SMax(a, low), high); }
uvec2 SAbs(const uvec2 a) { return negated_if(is_negative(a), a); }
uvec2 SSign(const uvec2 a) { return either(is_negative(a), uvec2(~0u), uvec2(a != uvec2(0), 0)); }

uvec2 FindILsb(const uvec2 a) {
    // A word without a bit gives -1, the greatest uint.
    uint place = min(uint(findLSB(a.x)), uint(findLSB(a.y)) | 32u);
    return uvec2(place, int(place) >> 31);
}

// The number of bits up to the highest that is set.
uint bit_length(const uvec2 a) { return uint(mix(findMSB(a.x) + 1, findMSB(a.y) + 33, a.y != 0u)); }
