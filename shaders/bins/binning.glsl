// Finds the bin of an element. With EDGES it lies between two of P.edges, compared as KEY;
// without, the element is the bin's number.
#pragma once

const uint NO_BIN = 0xffffffffu;
#define EDGE(i) kc_load_edges(P.edges + (i) * KEY_BYTES)

#if EDGES
// Integers in the order of the keys, with NaN beyond the infinities. Devices may compare subnormal
// numbers as zero, which would put a tiny negative number above an edge at zero.
int rank(float x) { int bits = floatBitsToInt(x); return bits < 0 ? -(bits & 0x7fffffff) : bits; }
#if KEY_FLOATING && KEY_BYTES == 8
int64_t rank(double x) {
    int64_t bits = doubleBitsToInt64(x);
    return bits < 0 ? -(bits & 0x7fffffffffffffffl) : bits;
}
#endif
#if KEY_FLOATING
#define BELOW(a, b) (rank(a) < rank(b))
#else
#define BELOW(a, b) (a < b)
#endif

uint bin_of(T element, KEY first_edge) {
    KEY x = KEY(element);
    // Among equal bins, arithmetic settles every element that is not within P.margin of an edge.
    float place = float(x - first_edge) * P.bins_per_unit;
    float fraction = fract(place);
    bool inside = place > 0 && place < float(P.bins);
    if (inside && fraction > P.margin && fraction < 1 - P.margin) return uint(place);

    // The bin is the last one whose left edge is at most x.
    if (BELOW(x, first_edge) || BELOW(EDGE(P.bins), x)) return NO_BIN;
    uint low = 0, high = P.bins - 1;
    if (inside) {
        low = uint(max(place - P.margin - 1, 0));
        high = min(uint(min(place + P.margin, float(P.bins))), high);
    }
    while (low < high) {
        uint middle = high - (high - low) / 2;
        if (BELOW(x, EDGE(middle))) high = middle - 1;
        else low = middle;
    }
    return low;
}
#else
uint bin_of(T element, KEY first_edge) {
    return uint64_t(element) < P.bins ? uint(element) : NO_BIN;
}
#endif
