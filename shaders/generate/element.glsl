// The random bits of one element, for the elementwise kernels of numpy/random/_samplers.py.
// Each element has a key of its own, so it may use any number of blocks.
#pragma once
#include "philox.glsl"
#include "scaling.glsl"

// No loop here or in the samplers takes more turns, and a turn that retries fails at most half the
// time. lavapipe would cut an invocation's loops short after 65,535 turns.
#define KC_TURNS 128

uvec2 kc_element_key;
uint kc_element_blocks;

void kc_begin_element(uint64_t key) {
    kc_element_key = unpack32(key);
    kc_element_blocks = 0u;
}

uvec4 kc_next_bits() { return kc_philox(uvec4(kc_element_blocks++, 0, 0, 0), kc_element_key); }

// Where the key's permutation of the numbers below `count` takes `index`. A Feistel network
// permutes the numbers of as many bits, and is applied again to those that land beyond `count`.
uint64_t kc_permuted(uint64_t index, uint64_t count) {
    uvec2 last = unpack32(count - 1ul);
    int bits = last.y == 0u ? findMSB(last.x) + 1 : findMSB(last.y) + 33;
    int upper_bits = bits / 2, lower_bits = bits - upper_bits;
    for (int turn = 0; turn < KC_TURNS; turn++) {
        for (uint step = 0u; step < 8u; step++) {
            uint64_t lower = index & ((1ul << lower_bits) - 1ul);
            uint noise = kc_philox(uvec4(uint(lower), step, 0, 0), kc_element_key).x;
            index = lower << upper_bits | (index >> lower_bits ^ noise & ((1u << upper_bits) - 1u));
        }
        if (index < count) return index;
    }
    return 0ul;
}
