// Constants by value: Python numbers into a shader's scalar types.
#include "python/runtime/constants.h"

#include <math.h>

#include "python/runtime/arguments.h"

#define HALF_OVERFLOW 65520.0
#define HALF_MANTISSA_BITS 10
#define HALF_MIN_EXPONENT (-14)

bool refuse_constant(PyObject *type, const Name *name, const char *format, ...) {
    PyErr_Clear();
    va_list arguments;
    va_start(arguments, format);
    PyObject *problem = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *path = problem ? NEW_REF(name->text) : NULL;
    for (name = name->outer; path && name; name = name->outer) {
        PyObject *inner = path;
        // A block with no name of its own goes by that of its only member.
        path = !name->outer && PyUnicode_Compare(name->text, inner) == 0
                   ? NEW_REF(inner)
                   : PyUnicode_FromFormat("%U.%U", name->text, inner);
        DROP(inner);
    }
    if (path)
        raise_kind(type, "constant %R %U", path, problem);
    DROP(path);
    DROP(problem);
    return false;
}

static bool out_of_range(PyObject *value, kc_scalar type, const Name *name) {
    const char *kind = type.kind == 'f' ? "float" : type.kind == 'i' ? "int" : "uint";
    if (type.kind == 'b')
        return refuse_constant(state.errors[KC_ERROR_VALUE], name,
                               "is a bool, which cannot hold %R", value);
    return refuse_constant(state.errors[KC_ERROR_VALUE], name,
                           "is a %s%d, and %R is out of its range", kind, type.size * 8, value);
}

static uint16_t half_bits(double value) {
    uint16_t sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    int exponent = value == 0 ? HALF_MIN_EXPONENT : ilogb(value);
    exponent = exponent < HALF_MIN_EXPONENT ? HALF_MIN_EXPONENT : exponent;
    // The leading 1 carries into the exponent, as does a mantissa that rounds up to 2.
    int mantissa = (int)nearbyint(ldexp(fabs(value), HALF_MANTISSA_BITS - exponent));
    return sign | (uint16_t)(((exponent - HALF_MIN_EXPONENT) << HALF_MANTISSA_BITS) + mantissa);
}

static bool to_real(PyObject *value, kc_scalar type, const Name *name, double *real) {
    bool refused = !PyFloat_CheckExact(value) &&
                   (PyComplex_Check(value) || PyArray_IsScalar(value, ComplexFloating) ||
                    PyArray_IsScalar(value, Character));
    *real = refused ? -1 : PyFloat_AsDouble(value);
    if (!refused && (*real != -1 || !PyErr_Occurred()))
        return true;
    if (!refused && PyErr_ExceptionMatches(PyExc_OverflowError))
        return out_of_range(value, type, name);
    if (!refused && !PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyErr_Clear();
    PyObject *got = PyType_GetName(Py_TYPE(value));
    if (got)
        refuse_constant(state.ArgumentTypeError, name, "must be a real number, not %U", got);
    DROP(got);
    return false;
}

static bool pack_float(PyObject *value, kc_scalar type, const Name *name, void *destination) {
    double real;
    if (!to_real(value, type, name, &real))
        return false;
    float single = (float)real;
    if (isfinite(real) &&
        (type.size == 2 ? fabs(real) >= HALF_OVERFLOW : type.size == 4 && isinf(single)))
        return out_of_range(value, type, name);
    uint16_t half = type.size == 2 ? half_bits(real) : 0;
    memcpy(destination,
           type.size == 8   ? (void *)&real
           : type.size == 4 ? (void *)&single
                            : (void *)&half,
           type.size);
    return true;
}

static PyObject *to_whole_number(PyObject *value, kc_scalar type, const Name *name) {
    if (PyLong_Check(value))
        return NEW_REF(value);
    if (PyArray_IsScalar(value, Integer) ||
        (PyArray_Check(value) && PyArray_ISINTEGER((PyArrayObject *)value)))
        return PyNumber_Index(value);
    double real;
    if (!to_real(value, type, name, &real))
        return NULL;
    if (real == floor(real) && !isinf(real))
        return PyLong_FromDouble(real);
    refuse_constant(state.errors[KC_ERROR_VALUE], name,
                    "is an integer, but %R is not a whole number", value);
    return NULL;
}

static bool pack_integer(PyObject *value, kc_scalar type, const Name *name, void *destination) {
    PyObject *whole = to_whole_number(value, type, name);
    if (!whole)
        return false;
    uint64_t bits =
        type.kind == 'i' ? (uint64_t)PyLong_AsLongLong(whole) : PyLong_AsUnsignedLongLong(whole);
    DROP(whole);
    int width = type.kind == 'b' ? 1 : type.size * 8;
    // Adding half the range makes a signed value's check the same as an unsigned one's.
    uint64_t shifted = type.kind == 'i' ? bits + ((uint64_t)1 << (width - 1)) : bits;
    if ((bits == UINT64_MAX && PyErr_Occurred()) || (width < 64 && shifted >> width))
        return out_of_range(value, type, name);
    memcpy(destination, &bits, type.size);
    return true;
}

bool pack_scalar(PyObject *value, kc_scalar type, const Name *name, void *destination) {
    return type.kind == 'f' ? pack_float(value, type, name, destination)
                            : pack_integer(value, type, name, destination);
}
