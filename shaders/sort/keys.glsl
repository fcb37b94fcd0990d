// Elements are moved as their bits, unchanged, and compared by an unsigned key made from them.
#pragma once

READER(Source, STORED, BYTES);
WRITER(Result, STORED, BYTES);
WRITER(Order, int64_t, 8);

#if BYTES == 8
#define Bits uint64_t
#else
#define Bits uint
#endif

#define SIGN_BIT (Bits(1) << (8 * BYTES - 1))
#define LAST_KEY (SIGN_BIT | (SIGN_BIT - 1))
// An element whose key is LAST_KEY.
#define LAST_BITS (SIGNED != 0 ? SIGN_BIT - 1 : LAST_KEY)

Bits key_of(Bits bits) {
#if FRACTION_BITS
    // Both zeros get one key, and so do all NaNs.
    const Bits infinity = (SIGN_BIT - 1) >> FRACTION_BITS << FRACTION_BITS;
    Bits key = bits >= SIGN_BIT ? (Bits(0) - bits) & LAST_KEY : bits | SIGN_BIT;
    return (bits & (SIGN_BIT - 1)) > infinity ? LAST_KEY : key;
#else
    return SIGNED != 0 ? bits ^ SIGN_BIT : bits;
#endif
}

#define DIGITS 256

uint digit_of(Bits bits, uint shift) { return uint(key_of(bits) >> shift) % DIGITS; }
