// How a scan reads and writes. Elements are numbered in C order, and given as a 64-bit `start` and
// a short distance from it. The result is contiguous, and so is the source if DENSE.
// kc_combine and IDENTITY are the monoid, on TOTAL.
#pragma once

#define IS_ALIGNED(address, bytes) (uint(address) % min(PACK * bytes, 16) == 0)

#ifdef INLINED

// The source is an expression. DENSE says that its packs are worth loading, and lie within its rows.
TOTAL read(uint64_t start, uint index) {
    return kc_total_of(kc_evaluate(kc_load(kc_locate(INDEX(start + index)))).v0);
}

#ifdef PACK
bool has_packs(uint64_t start) { return DENSE != 0 && uint(start) % PACK == 0; }

void read_pack(uint64_t start, uint index, uint offset, out TOTAL totals[PACK]) {
    kc_Inputs pack[PACK];
    kc_load_pack(kc_locate(INDEX(start + index + offset)), pack);
    [[unroll]] for (uint j = 0; j < PACK; j++) totals[j] = kc_total_of(kc_evaluate(pack[j]).v0);
}
#endif

#else

uint64_t source_address(uint64_t start, uint index) {
#if DENSE
    return P.source + start * SOURCE_BYTES + index * SOURCE_BYTES;
#else
    return ADDRESS(P.source, kc_locate(INDEX(start + index)).offsets[0]);
#endif
}

TOTAL read(uint64_t start, uint index) {
    return kc_total_of(kc_load_source(source_address(start, index)));
}

#ifdef PACK
bool has_packs(uint64_t start) {
    return DENSE != 0 && IS_ALIGNED(source_address(start, 0), SOURCE_BYTES);
}

// `offset` is a constant, which the load takes for nothing.
void read_pack(uint64_t start, uint index, uint offset, out TOTAL totals[PACK]) {
    SOURCE values[PACK];
    kc_load_pack_source(source_address(start, index) + offset * SOURCE_BYTES, values);
    [[unroll]] for (uint j = 0; j < PACK; j++) totals[j] = kc_total_of(values[j]);
}
#endif

#endif

uint64_t result_address(uint64_t start, uint index) {
    return P.result + start * RESULT_BYTES + index * RESULT_BYTES;
}

void write(uint64_t start, uint index, TOTAL total) {
    kc_store_result(result_address(start, index), kc_result_of(total));
}
