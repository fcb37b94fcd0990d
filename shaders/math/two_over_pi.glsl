// Payne and Hanek's reduction: the part of x * 2/pi that matters, for an x of any size.
#pragma once

// Word 0 is the whole part of 2/pi, and the rest its fraction. A chain of selections: a table indexed
// at run time would be copied to every invocation's private memory, and branches compile slowly.
// `last` is a constant, which spares floats the words that only doubles reach.
#define KC_WORD(n, bits) if (n <= last) word = i == n ? bits : word;
uint64_t kc_two_over_pi_word(int i, int last) {
    uint64_t word = 0ul;
    KC_WORD(1, 0xa2f9836e4e441529ul) KC_WORD(2, 0xfc2757d1f534ddc0ul)
    KC_WORD(3, 0xdb6295993c439041ul) KC_WORD(4, 0xfe5163abdebbc561ul)
    KC_WORD(5, 0xb7246e3a424dd2e0ul) KC_WORD(6, 0x06492eea09d1921cul)
    KC_WORD(7, 0xfe1deb1cb129a73eul) KC_WORD(8, 0xe88235f52ebb4484ul)
    KC_WORD(9, 0xe99c7026b45f7e41ul) KC_WORD(10, 0x3991d639835339f4ul)
    KC_WORD(11, 0x9c845f8bbdf9283bul) KC_WORD(12, 0x1ff897ffde05980ful)
    KC_WORD(13, 0xef2f118b5a0a6d1ful) KC_WORD(14, 0x6d367ecf27cb09b7ul)
    KC_WORD(15, 0x4f463f669e5fea2dul) KC_WORD(16, 0x7527bac7ebe5f17bul)
    KC_WORD(17, 0x3d0739f78a5292eaul) KC_WORD(18, 0x6bfb5fb11f8d5d08ul)
    KC_WORD(19, 0x56033046fc7b6babul)
    return word;
}
#undef KC_WORD

uint64_t kc_product_high(uint64_t a, uint64_t b) {
    const uint64_t low = 0xfffffffful;
    uint64_t middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
    uint64_t other_middle = (a & low) * (b >> 32) + (middle & low);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32);
}

// significand * 2^exponent * 2/pi modulo 4, in fixed point: x has 2 whole bits and 62 of the
// fraction, and y the next 64. Earlier bits of 2/pi add only multiples of 4.
u64vec2 kc_quarter_turns(uint64_t significand, int exponent, int last) {
    int first_bit = exponent + 62, word = first_bit >> 6, shift = first_bit & 63;
    u64vec4 words = u64vec4(kc_two_over_pi_word(word, last), kc_two_over_pi_word(word + 1, last),
                            kc_two_over_pi_word(word + 2, last),
                            kc_two_over_pi_word(word + 3, last));
    u64vec3 window = (words.xyz << shift) | (words.yzw >> 1 >> (63 - shift));
    uint64_t middle = significand * window.y;
    uint64_t low = middle + kc_product_high(significand, window.z);
    uint64_t high = significand * window.x + kc_product_high(significand, window.y);
    return u64vec2(high + uint64_t(low < middle), low);
}
