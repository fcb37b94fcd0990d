// Host numbers as a kernel's parameters, by numpy's rules.
#pragma once

#include "python/array/operands.h"

// What becomes of an integer that its type cannot hold. In the order of Conversion in
// kompute_c/_codegen/program.py.
typedef enum {
    CONVERT_CHECKED, // an OverflowError
    CONVERT_CLAMP_BELOW,
    CONVERT_CLAMP_ABOVE,
    CONVERT_CLAMP,
    CONVERT_EXCESS,   // gives an int32: -1 below the range, 1 above it, and 0 within
    CONVERT_EXPONENT, // as checked, and a negative one is a ValueError
} Conversion;

// Parameters have at least 32 bits, so narrower types are widened once they are rounded.
static inline size_t number_bytes(TypeCode type, Conversion conversion) {
    return type.size >= 8 && conversion != CONVERT_EXCESS ? type.size : 4;
}

bool convert_number(PyObject *number, TypeCode type, Conversion conversion, void *destination);
