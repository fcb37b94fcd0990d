// Payne and Hanek's reduction: the part of x * 2/pi that matters, for an x of any size.
#pragma once

// Word 0 is the whole part of 2/pi, and the rest its fraction. A chain of choices, because a table
// indexed at run time would be copied to every invocation's private memory.
uint64_t kc_two_over_pi_word(int i) {
    return i <= 0 ? 0ul
        : i == 1 ? 0xa2f9836e4e441529ul : i == 2 ? 0xfc2757d1f534ddc0ul
        : i == 3 ? 0xdb6295993c439041ul : i == 4 ? 0xfe5163abdebbc561ul
        : i == 5 ? 0xb7246e3a424dd2e0ul : i == 6 ? 0x06492eea09d1921cul
        : i == 7 ? 0xfe1deb1cb129a73eul : i == 8 ? 0xe88235f52ebb4484ul
        : i == 9 ? 0xe99c7026b45f7e41ul : i == 10 ? 0x3991d639835339f4ul
        : i == 11 ? 0x9c845f8bbdf9283bul : i == 12 ? 0x1ff897ffde05980ful
        : i == 13 ? 0xef2f118b5a0a6d1ful : i == 14 ? 0x6d367ecf27cb09b7ul
        : i == 15 ? 0x4f463f669e5fea2dul : i == 16 ? 0x7527bac7ebe5f17bul
        : i == 17 ? 0x3d0739f78a5292eaul : i == 18 ? 0x6bfb5fb11f8d5d08ul
        : 0x56033046fc7b6babul;
}

uint64_t kc_product_high(uint64_t a, uint64_t b) {
    const uint64_t low = 0xfffffffful;
    uint64_t middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
    uint64_t other_middle = (a & low) * (b >> 32) + (middle & low);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32);
}

// significand * 2^exponent * 2/pi modulo 4, in fixed point: x has 2 whole bits and 62 of the
// fraction, and y the next 64. Earlier bits of 2/pi add only multiples of 4.
u64vec2 kc_quarter_turns(uint64_t significand, int exponent) {
    int first_bit = exponent + 62, word = first_bit >> 6, shift = first_bit & 63;
    u64vec4 words = u64vec4(kc_two_over_pi_word(word), kc_two_over_pi_word(word + 1),
                            kc_two_over_pi_word(word + 2), kc_two_over_pi_word(word + 3));
    u64vec3 window = (words.xyz << shift) | (words.yzw >> 1 >> (63 - shift));
    uint64_t middle = significand * window.y;
    uint64_t low = middle + kc_product_high(significand, window.z);
    uint64_t high = significand * window.x + kc_product_high(significand, window.y);
    return u64vec2(high + uint64_t(low < middle), low);
}
