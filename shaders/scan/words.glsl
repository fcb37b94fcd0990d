// A TOTAL as 32-bit words, which is how lanes and groups pass it on.
#pragma once

// AllWords can be indexed, however few they are.
#if TOTAL_BYTES == 16
#define AllWords uvec4
#else
#define AllWords uvec2
#endif

#if TOTAL_BYTES == 16
#define Words uvec4
Words words_of(TOTAL total) { return Words(unpackDouble2x32(total.x), unpackDouble2x32(total.y)); }
TOTAL total_of(Words words) { return TOTAL(packDouble2x32(words.xy), packDouble2x32(words.zw)); }
#elif defined(COMPLEX)
#define Words uvec2
#define words_of floatBitsToUint
#define total_of uintBitsToFloat
#elif TOTAL_BYTES == 4
#define Words uint
#if FLOATING
#define words_of floatBitsToUint
#define total_of uintBitsToFloat
#else
#define words_of uint
#define total_of TOTAL
#endif
#else
#define Words uvec2
#if FLOATING
#define words_of unpackDouble2x32
#define total_of packDouble2x32
#else
#define words_of(total) unpackUint2x32(uint64_t(total))
#define total_of(words) TOTAL(packUint2x32(words))
#endif
#endif
