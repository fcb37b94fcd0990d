#include "python/array/numbers.h"

#include <math.h>

#define HALF_OVERFLOW 65520.0
#define HALF_MANTISSA_BITS 10
#define HALF_MIN_EXPONENT (-14)

static double round_to_half(double value) {
    if (!isfinite(value) || value == 0)
        return value;
    if (fabs(value) >= HALF_OVERFLOW)
        return copysign(INFINITY, value);
    int last_bit = (int)kc_most(ilogb(value), HALF_MIN_EXPONENT) - HALF_MANTISSA_BITS;
    return ldexp(nearbyint(ldexp(value, -last_bit)), last_bit);
}

static inline bool store_float(double value, int size, void *destination) {
    if (size == 8) {
        memcpy(destination, &value, sizeof value);
        return true;
    }
    float single = (float)(size == 2 ? round_to_half(value) : value);
    memcpy(destination, &single, sizeof single);
    return !isinf(single) || isinf(value) ||
           PyErr_WarnEx(PyExc_RuntimeWarning, "overflow encountered in cast", 1) == 0;
}

static bool convert_float(PyObject *number, int size, void *destination) {
    double value = PyFloat_AsDouble(number);
    return (value != -1 || !PyErr_Occurred()) && store_float(value, size, destination);
}

static bool convert_complex(PyObject *number, int part_size, char *destination) {
    double real, imag = 0;
    if (PyComplex_Check(number)) {
        real = PyComplex_RealAsDouble(number);
        imag = PyComplex_ImagAsDouble(number);
    } else if (PyArray_IsScalar(number, CFloat)) {
        float parts[2];
        PyArray_ScalarAsCtype(number, parts);
        real = parts[0];
        imag = parts[1];
    } else if ((real = PyFloat_AsDouble(number)) == -1 && PyErr_Occurred()) {
        return false;
    }
    return store_float(real, part_size, destination) &&
           store_float(imag, part_size, destination + part_size);
}

// Sets *bits to `whole`, or to the end of the type's range that it passes. Returns which: -1, 0, 1.
static int clamp(PyObject *whole, TypeCode type, uint64_t *bits) {
    bool is_signed = type.kind == 'i';
    uint64_t greatest = UINT64_MAX >> (64 - 8 * type.size + is_signed);
    int64_t least = is_signed ? (int64_t)~greatest : 0;
    int excess;
    int64_t value = PyLong_AsLongLongAndOverflow(whole, &excess);
    *bits = (uint64_t)value;
    if (excess > 0 && greatest == UINT64_MAX) {
        *bits = PyLong_AsUnsignedLongLong(whole);
        excess = PyErr_Occurred() != NULL;
        PyErr_Clear();
    } else if (!excess) {
        excess = value < least ? -1 : value > 0 && *bits > greatest;
    }
    if (excess)
        *bits = excess < 0 ? (uint64_t)least : greatest;
    return excess;
}

static bool convert_integer(PyObject *whole, TypeCode type, Conversion conversion, uint64_t *bits) {
    int excess = clamp(whole, type, bits);
    Conversion clamps = excess < 0 ? CONVERT_CLAMP_BELOW : CONVERT_CLAMP_ABOVE;
    if (conversion == CONVERT_EXCESS)
        *bits = (uint64_t)(int64_t)excess;
    else if (excess && conversion != CONVERT_CLAMP && conversion != clamps)
        return FAIL(raise_kind(PyExc_OverflowError, "Python integer %S out of bounds for %sint%d",
                               whole, type.kind == 'u' ? "u" : "", 8 * type.size));
    return conversion != CONVERT_EXPONENT || (int64_t)*bits >= 0 ||
           FAIL(value_error("expected an integer exponent of at least 0, got %S", whole));
}

bool convert_number(PyObject *number, TypeCode type, Conversion conversion, void *destination) {
    if (type.kind == 'f')
        return convert_float(number, type.size, destination);
    if (type.kind == 'c')
        return convert_complex(number, type.size / 2, destination);
    bool truth = false, converted;
    uint64_t bits = 0;
    if (type.kind == 'b') {
        converted = to_truth(number, &truth);
        bits = truth;
    } else {
        PyObject *whole = PyNumber_Long(number);
        converted = whole && convert_integer(whole, type, conversion, &bits);
        DROP(whole);
    }
    memcpy(destination, &bits, number_bytes(type, conversion));
    return converted;
}
