// TOTAL, the type that a scan adds in, as 32-bit words.
#pragma once

#if TOTAL_BYTES == 4
#define Words uint
#if FLOATING
#define words_of floatBitsToUint
#define total_of uintBitsToFloat
#else
#define words_of uint
#define total_of uint
#endif
#else
#define Words uvec2
#if FLOATING
#define words_of unpackDouble2x32
#define total_of packDouble2x32
#else
#define words_of unpackUint2x32
#define total_of packUint2x32
#endif
#endif

// Adding a positive zero would lose the sign of a negative one.
#if FLOATING
#define NOTHING TOTAL(uintBitsToFloat(0x80000000u))
#else
#define NOTHING TOTAL(0)
#endif
