// How a scan reads and writes. Elements are numbered in C order, and given as a 64-bit `start` and
// a short distance from it. The result is contiguous, and so is the source if DENSE.
// kc_combine and IDENTITY are the monoid, on TOTAL.
#pragma once

uint64_t source_address(uint64_t start, uint index) {
#if DENSE
    return P.source + start * SOURCE_BYTES + index * SOURCE_BYTES;
#else
    return ADDRESS(P.source, kc_locate(INDEX(start + index)).offsets[0]);
#endif
}

uint64_t result_address(uint64_t start, uint index) {
    return P.result + start * RESULT_BYTES + index * RESULT_BYTES;
}

TOTAL read(uint64_t start, uint index) {
    return kc_total_of(kc_load_source(source_address(start, index)));
}

void write(uint64_t start, uint index, TOTAL total) {
    kc_store_result(result_address(start, index), kc_result_of(total));
}
