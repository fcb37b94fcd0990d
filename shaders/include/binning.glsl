// Finds the bin of an element. With EDGES it lies between two of p.edges, compared as KEY;
// without, the element is the bin's number.
#pragma once

const uint NO_BIN = 0xffffffffu;

#if EDGES
uint bin_of(T element) {
    KEY x = KEY(element);
    if (isnan(float(x)) || x < p.edges.at[0] || x > p.edges.at[p.bins]) return NO_BIN;
    // The bin is the last one whose left edge is at most x. Equal bins give a guess that is right
    // but for rounding, and the edges have the last word.
    uint low = 0, high = p.bins - 1;
    if (p.bins_per_unit > 0) {
        uint guess = min(uint(float(x - p.edges.at[0]) * p.bins_per_unit), high);
        if (x < p.edges.at[guess]) high = guess - 1;
        else if (x < p.edges.at[guess + 1]) return guess;
        else low = guess;
    }
    while (low < high) {
        uint middle = high - (high - low) / 2;
        if (x < p.edges.at[middle]) high = middle - 1;
        else low = middle;
    }
    return low;
}
#else
uint bin_of(T element) { return uint64_t(element) < p.bins ? uint(element) : NO_BIN; }
#endif
