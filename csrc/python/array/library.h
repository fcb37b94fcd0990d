// The library's Ufuncs and Reductions that the extension calls. Each is fetched on its first use.
#pragma once

#include "python/runtime/binding.h"

// The name of each one's number slot, less its prefix, and its own in kompute_c.numpy.
#define UNARY_OPERATORS(X)                                                                         \
    X(negative, negative) X(positive, positive) X(absolute, absolute) X(invert, invert)
// clang-format off
#define BINARY_OPERATORS(X)                                                                        \
    X(add, add) X(subtract, subtract) X(multiply, multiply) X(true_divide, divide)                 \
    X(floor_divide, floor_divide) X(remainder, remainder) X(lshift, left_shift)                    \
    X(rshift, right_shift) X(and, bitwise_and) X(or, bitwise_or) X(xor, bitwise_xor)
#define REDUCTIONS(X)                                                                              \
    X(sum, sum) X(prod, prod) X(min, min) X(max, max) X(mean, mean) X(var, var) X(std, std)        \
    X(argmin, argmin) X(argmax, argmax) X(any, any) X(all, all)
// The comparisons are in the order of Py_LT to Py_GE.
#define OTHER_UFUNCS(X)                                                                            \
    X(, less) X(, less_equal) X(, equal) X(, not_equal) X(, greater) X(, greater_equal)            \
    X(, power) X(, divmod)
// clang-format on
#define LIBRARY_NAMES(X) UNARY_OPERATORS(X) BINARY_OPERATORS(X) REDUCTIONS(X) OTHER_UFUNCS(X)

#define AS_ENUMERATOR(slot, name) LIBRARY_##name,
typedef enum {
    LIBRARY_NAMES(AS_ENUMERATOR) LIBRARY_CAST, // the Ufunc that gives its input as it is
    LIBRARY_IMPLEMENTATIONS,                   // a dict of ours by numpy's functions and ufuncs
    LIBRARY_COUNT
} LibraryName;

// Borrowed, or NULL with the error set.
PyObject *library(LibraryName which);
const char *library_name(LibraryName which);
