// An index of type CHOICE into an axis of P.choices positions. MODE says what becomes of one that
// is out of range.
#pragma once

#define RAISE 0
#define WRAP 1
#define CLIP 2

// The position that `index` names: in range, unless MODE is RAISE.
uint64_t resolve(CHOICE index) {
    uint64_t bits = uint64_t(int64_t(index));
    bool negative = index < CHOICE(0);
#if MODE == WRAP
    return negative ? P.choices - 1ul - ~bits % P.choices : bits % P.choices;
#elif MODE == CLIP
    return negative ? 0ul : min(bits, P.choices - 1ul);
#else
    return negative ? bits + P.choices : bits;
#endif
}
