// What the GLSL of every kernel in Python may call.
#pragma once

layout(local_size_x = GROUP) in;

#if SHARES_WRITES
#undef WRITER
#define WRITER(Name, Type, bytes) \
    layout(buffer_reference, scalar, buffer_reference_align = bytes) coherent buffer Name { Type at[]; }
#define COHERENCE coherent
#define kc_barrier() groupMemoryBarrier(); barrier()
#else
#define COHERENCE
#define kc_barrier() barrier()
#endif

#define FROM_END(index, size) ((index) < 0 ? (index) + (size) : (index))

bool kc_inside(int index, int size) { return uint(index) < uint(size); }
bool kc_inside(int64_t index, int64_t size) { return uint64_t(index) < uint64_t(size); }

// Division by a number for which the host has found a multiplier (Granlund and Montgomery, 1994).
int kc_quotient(int dividend, uint multiplier, uint shift) {
    uint high, low;
    umulExtended(uint(dividend), multiplier, high, low);
    return int((high + uint(dividend)) >> shift);
}

// len(range(start, stop, step)), modulo the type's range. A step of 0 gives none.
#define TURNS(I, U) \
    I kc_turns(I start, I stop, I step) { \
        if (step > 0 && start < stop) return I((U(stop) - U(start) - 1u) / U(step) + 1u); \
        if (step < 0 && start > stop) return I((U(start) - U(stop) - 1u) / U(-step) + 1u); \
        return I(0); \
    }
TURNS(int, uint)
TURNS(int64_t, uint64_t)

#if CHECKS
// The first index to be out of range leaves the number of its check, itself and its axis's length.
WRITER(kc_Claim, uint, 8);
WRITER(kc_Report, int64_t, 8);
void kc_report(uint64_t address, uint check, int64_t index, int64_t size) {
    if (atomicCompSwap(kc_Claim(address).at[0], 0u, check) != 0u) return;
    kc_Report(address).at[1] = index;
    kc_Report(address).at[2] = size;
}
#endif
