// Common divisors and multiples, of unsigned integers of 32 and 64 bits.
#pragma once

#define KC_DIVISORS(U)                                              \
    U kc_gcd(U x, U y) {                                            \
        while (y != U(0)) {                                         \
            U rest = x % y;                                         \
            x = y;                                                  \
            y = rest;                                               \
        }                                                           \
        return x;                                                   \
    }                                                               \
    U kc_lcm(U x, U y) { return x / max(kc_gcd(x, y), U(1)) * y; }

KC_DIVISORS(uint)
KC_DIVISORS(uint64_t)
#undef KC_DIVISORS
