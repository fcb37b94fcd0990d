// Kernels that only move data see no dtype: they move units of UNIT bytes.
#pragma once
#include "pointers.glsl"

// Held is the unit in registers and shared memory, where narrow types are slow or absent.
#if UNIT == 1
#define Stored uint8_t
#define Held uint
#elif UNIT == 2
#define Stored uint16_t
#define Held uint
#elif UNIT == 4
#define Stored uint
#define Held uint
#elif UNIT == 8
#define Stored uvec2
#define Held uvec2
#else
#define Stored uvec4
#define Held uvec4
#endif

READER(Source, Stored, UNIT);
WRITER(Target, Stored, UNIT);
