// Adds a share of the elements to their bins, with 32-bit atomics alone. With SHARED_BINS a group
// keeps a tally of its own, and adds that to the common one at its end.
#version 460
#include "generated"
#if !HAS_DOUBLES
#include "math/narrowing.glsl"
#endif
#include "fixed_point.glsl"

// What a bin gets for each element, and keeps in WORDS words.
#define COUNTS 1
#define INTEGERS 2
#define SCALES 3
#define FIXED_POINT 4
#define WORDS (TALLY == FIXED_POINT ? 4 : 2)
// A group sees too few elements to overflow one word of count.
#define SHARED_WORDS (TALLY == COUNTS ? 1 : WORDS)

layout(local_size_x = GROUP) in;

READER(Scales, uvec2, 8);
WRITER(Words, uint, 4);

#include "binning.glsl"

// Adds `value` to the `count` words of a number. Whoever makes a word wrap carries into the next.
#define ADD_WORDS(words, first, count, value) \
    uint carry = 0; \
    [[unroll]] for (int i = 0; i < count; i++) { \
        uint addend = uaddCarry(value[i], carry, carry); \
        if (addend != 0) carry = uint(atomicAdd(words[first + i], addend) > ~addend); \
    }
// Scales soon stop changing, and a read is cheaper than an atomic.
#define RAISE_SCALE(words, first, count, value) \
    if (value.x > words[first]) atomicMax(words[first], value.x); \
    if (value.y != 0) atomicOr(words[first + 1], value.y);
#if TALLY == SCALES
#define MERGE RAISE_SCALE
#else
#define MERGE ADD_WORDS
#endif

void add_to_common(uint bin, uvec4 value) {
    Words words = ADVANCE(Words, P.tally, uint64_t(bin) * (4 * WORDS));
#if TALLY == COUNTS && NARROW
    // No count reaches a second word, so nothing waits for the atomic's result to carry.
    if (value.x != 0) atomicAdd(words.at[0], value.x);
#else
    MERGE(words.at, 0, WORDS, value)
#endif
}

#if SHARED_BINS
shared uint own[SHARED_BINS * SHARED_WORDS];
void add(uint bin, uvec4 value) { MERGE(own, bin * SHARED_WORDS, SHARED_WORDS, value) }
#else
#define add add_to_common
#endif

uvec4 contribution(uint bin, WEIGHT weight) {
#if TALLY == COUNTS
    return uvec4(1, 0, 0, 0);
#elif TALLY == INTEGERS
    return uvec4(unpack32(uint64_t(int64_t(weight))), 0, 0);
#else
#if HAS_DOUBLES
    uint64_t bits = doubleBitsToUint64(double(weight));
#else
    uint64_t bits = kc_widen(float(weight));
#endif
    bool finite = exponent_of(bits) != EXPONENT_MASK;
#if TALLY == SCALES
    if (finite) return uvec4(exponent_of(bits), 0, 0, 0);
    uint infinity = int64_t(bits) < 0 ? MET_NEGATIVE_INFINITY : MET_INFINITY;
    return uvec4(0, fraction_of(bits) != 0 ? MET_NAN : infinity, 0, 0);
#else
    return finite ? to_fixed(bits, ADVANCE(Scales, P.scales, 8ul * bin).at[0].x) : uvec4(0);
#endif
#endif
}

void main() {
    uint id = gl_LocalInvocationIndex;
    uint64_t start = uint64_t(GROUP_INDEX) * P.share;
    if (start >= P.size) return;
    uint count = uint(min(P.size - start, uint64_t(P.share)));
    uint64_t elements = P.elements + start * T_BYTES, weights = P.weights + start * WEIGHT_BYTES;
    KEY first_edge = EDGES != 0 ? EDGE(0) : KEY(0);
#if SHARED_BINS
    for (uint i = id; i < P.bins * SHARED_WORDS; i += GROUP) own[i] = 0;
    barrier();
#endif

    for (uint first = id; first < count; first += BATCH * GROUP) {
        T element[BATCH];
        WEIGHT weight[BATCH];
        [[unroll]] for (uint b = 0; b < BATCH; b++) {
            uint at = min(first + b * GROUP, count - 1);
            element[b] = kc_load_elements(elements + at * T_BYTES);
            weight[b] = TALLY == COUNTS ? WEIGHT(0) : kc_load_weights(weights + at * WEIGHT_BYTES);
        }
        [[unroll]] for (uint b = 0; b < BATCH; b++) {
            uint bin = bin_of(element[b], first_edge);
            if (bin != NO_BIN && first + b * GROUP < count) add(bin, contribution(bin, weight[b]));
        }
    }

#if SHARED_BINS
    barrier();
    for (uint bin = id; bin < P.bins; bin += GROUP) {
        uvec4 value = uvec4(0);
        [[unroll]] for (int i = 0; i < SHARED_WORDS; i++) value[i] = own[bin * SHARED_WORDS + i];
        add_to_common(bin, value);
    }
#endif
}
