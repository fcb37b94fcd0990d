#include "python/runtime/arguments.h"

bool parse_method_arguments(const Signature *signature, PyObject *first, ARGUMENTS,
                            PyObject **out) {
    Py_ssize_t shift = first != NULL;
    const char *function = signature->function;
    const char *const *names = signature->names;
    if (nargs + shift > signature->positional)
        return FAIL(raise_type("%s() takes at most %d positional arguments, but got %zd", function,
                               signature->positional - (int)shift, nargs));
    for (Py_ssize_t i = 0; i < (Py_ssize_t)KC_COUNT(signature->names); i++)
        out[i] = i < shift ? first : i < nargs + shift ? args[i - shift] : NULL;
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_Size(kwnames); k++) {
        PyObject *name = PyTuple_GetItem(kwnames, k);
        int i = 0;
        while (names[i] && PyUnicode_CompareWithASCIIString(name, names[i]) != 0)
            i++;
        if (!names[i])
            return FAIL(raise_type("%s() got an unexpected keyword argument %R", function, name));
        if (out[i])
            return FAIL(raise_type("%s() got multiple values for argument %R", function, name));
        out[i] = args[nargs + k];
    }
    for (int i = 0; i < signature->required; i++)
        if (!out[i])
            return FAIL(raise_type("%s() is missing the argument '%s'", function, names[i]));
    return true;
}

// Enough for every call but those of long fused functions.
#define FEW_ARGUMENTS 16

PyObject *call_as_vector(VectorFunction function, PyObject *self, PyObject *args,
                         PyObject *kwargs) {
    Py_ssize_t nargs = PyTuple_Size(args), named = kwargs ? PyDict_Size(kwargs) : 0, count = 0;
    if (nargs < 0)
        return NULL;
    PyObject *few[FEW_ARGUMENTS], **vector = few, *kwnames = named ? PyTuple_New(named) : NULL;
    if (named && !kwnames)
        return NULL;
    if (nargs + named > FEW_ARGUMENTS &&
        !(vector = PyMem_New(PyObject *, (size_t)(nargs + named)))) {
        DROP(kwnames);
        return PyErr_NoMemory();
    }
    for (; count < nargs; count++)
        vector[count] = PyTuple_GetItem(args, count);
    // The dict may be the caller's own, which a conversion could change, so its values are held.
    PyObject *name, *value;
    for (Py_ssize_t at = 0; count < nargs + named && PyDict_Next(kwargs, &at, &name, &value);) {
        PyTuple_SetItem(kwnames, count - nargs, NEW_REF(name));
        vector[count++] = NEW_REF(value);
    }
    PyObject *result = !named || PyArg_ValidateKeywordArguments(kwargs)
                           ? function(self, vector, nargs, kwnames)
                           : NULL;
    while (count > nargs)
        DROP(vector[--count]);
    DROP(kwnames);
    if (vector != few)
        PyMem_Free((void *)vector);
    return result;
}

bool to_truth(PyObject *object, bool *truth) {
    int value = object ? PyObject_IsTrue(object) : *truth;
    *truth = value > 0;
    return value >= 0;
}

bool to_int64(PyObject *object, const char *what, int64_t *value) {
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
        return FAIL(raise_value("%s is out of range: it must fit a signed 64-bit integer", what));
    if (*value != -1 || !PyErr_Occurred())
        return true;
    return PyErr_ExceptionMatches(PyExc_TypeError) &&
           FAIL(raise_expected(what, "an integer", object));
}

bool to_count(PyObject *object, const char *what, int64_t *value) {
    return to_int64(object, what, value) &&
           (*value >= 0 ||
            FAIL(raise_value("%s must not be negative, but is %lld", what, (long long)*value)));
}

PyObject *to_tuple(PyObject *object, const char *what) {
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object))
        return PySequence_Tuple(object);
    // These iterate, but over something that the caller cannot have meant.
    bool is_single = PyUnicode_Check(object) || IS(object, Array);
    PyObject *iterator = is_single ? NULL : PyObject_GetIter(object);
    if (!iterator)
        return is_single || PyErr_ExceptionMatches(PyExc_TypeError)
                   ? raise_expected(what, "a list", object)
                   : NULL;
    PyObject *items = PySequence_Tuple(iterator);
    DROP(iterator);
    return items;
}

static bool check_rank(Py_ssize_t count, const char *what) {
    return count <= MAX_DIMS ||
           FAIL(raise_value("%s has %zd dimensions; the limit is %d", what, count, MAX_DIMS));
}

// Data that was mistaken for a shape is refused before it is downloaded.
static bool download_shape(PyObject *array, const char *what, Shape *shape) {
    int64_t count = 0;
    PyObject *size = PyObject_GetAttrString(array, "size");
    bool is_short = size && to_int64(size, what, &count) && check_rank(count, what);
    DROP(size);
    PyObject *values = is_short ? PyObject_CallMethod(array, "tolist", NULL) : NULL;
    bool converted = values && to_shape(values, what, shape);
    DROP(values);
    return converted;
}

bool to_shape(PyObject *object, const char *what, Shape *shape) {
    if (Py_TYPE(object) == state.Array)
        return download_shape(object, what, shape);
    int64_t dim = 0;
    bool is_vector = PyArray_Check(object) && PyArray_NDIM((PyArrayObject *)object) > 0;
    if (!PyTuple_Check(object) && !is_vector && PyNumber_Check(object)) {
        shape->ndim = 1;
        bool converted = to_int64(object, what, &dim);
        shape->dims[0] = dim;
        return converted;
    }
    PyObject *tuple = to_tuple(object, what), *items[MAX_DIMS];
    Py_ssize_t ndim = tuple ? PyTuple_Size(tuple) : 0;
    for (Py_ssize_t i = 0; i < ndim && i < MAX_DIMS; i++)
        items[i] = PyTuple_GetItem(tuple, i);
    bool converted = tuple && to_dims(items, ndim, what, shape);
    DROP(tuple);
    return converted;
}

bool to_dims(PyObject *const *items, Py_ssize_t count, const char *what, Shape *shape) {
    if (!check_rank(count, what))
        return false;
    for (shape->ndim = 0; shape->ndim < count; shape->ndim++)
        if (!to_int64(items[shape->ndim], what, &shape->dims[shape->ndim]))
            return false;
    return true;
}

bool count_items(const Shape *shape, Py_ssize_t itemsize, Py_ssize_t *count) {
    // Empty dimensions are left out of the bytes, so that strides cannot overflow either.
    Py_ssize_t bytes = itemsize;
    *count = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        Py_ssize_t dim = shape->dims[axis];
        if (dim < 0)
            return FAIL(raise_value("a size must not be negative, but is %zd", dim));
        if (dim && __builtin_mul_overflow(bytes, dim, &bytes))
            return FAIL(raise_value("the size is too large: its bytes do not fit 63 bits"));
        *count *= dim;
    }
    return true;
}

PyObject *from_dims(const Py_ssize_t *dims, int ndim) {
    PyObject *tuple = PyTuple_New(ndim);
    for (int axis = 0; tuple && axis < ndim; axis++) {
        PyObject *dim = PyLong_FromSsize_t(dims[axis]);
        if (!dim || PyTuple_SetItem(tuple, axis, dim) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyArray_Descr *to_device_dtype(PyObject *dtype) {
    PyArray_Descr *descr = NULL;
    if (!PyArray_DescrConverter(dtype ? dtype : Py_None, &descr))
        return NULL;
    if (PyDataType_ISNUMBER(descr) && PyDataType_ISNOTSWAPPED(descr))
        return descr;
    PyObject *native = call_up(UP_HOST, "device_dtype", "(N)", descr);
    if (!native || PyArray_DescrCheck(native))
        return (PyArray_Descr *)native;
    DROP(native);
    return raise_type("the dtype has no native form");
}

static bool check_kinds(PyArray_Descr *from, PyArray_Descr *to) {
    if (PyDataType_ISCOMPLEX(from) && !PyDataType_ISCOMPLEX(to))
        return FAIL(raise_type("casting %S to %S would discard the imaginary part", from, to));
    if (PyDataType_ISNUMBER(from) != PyDataType_ISNUMBER(to))
        return FAIL(raise_type("cannot cast data of dtype %S to %S", from, to));
    return true;
}

PyArrayObject *to_host_array(PyObject *data, PyObject *wanted, PyArray_Descr **dtype) {
    PyArray_Descr *target = is_given(wanted) ? to_device_dtype(wanted) : NULL;
    if (is_given(wanted) && !target)
        return NULL;
    // Lists get numpy's range checks and can fill structures. Floats need neither, and this way
    // None and strings are refused instead of being parsed.
    bool guided = target && !PyArray_Check(data) && !PyDataType_ISFLOAT(target) &&
                  (PyList_Check(data) || PyTuple_Check(data) || PyLong_Check(data));
    PyArrayObject *array = (PyArrayObject *)PyArray_FromAny(
        data, guided ? (PyArray_Descr *)NEW_REF(target) : NULL, 0, 0, NPY_ARRAY_ENSUREARRAY, NULL);
    PyArray_Descr *own = array ? to_device_dtype((PyObject *)PyArray_DESCR(array)) : NULL;
    bool usable =
        own && (!target || check_kinds(own, target)) &&
        (PyArray_NDIM(array) <= MAX_DIMS ||
         FAIL(raise_value("the data has more than the limit of %d dimensions", MAX_DIMS)));
    *dtype = usable ? (PyArray_Descr *)NEW_REF(target ? target : own) : NULL;
    DROP(own);
    DROP(target);
    if (!usable)
        Py_CLEAR(array);
    return array;
}

bool is_packed(PyArrayObject *array, PyArray_Descr *dtype) {
    return PyArray_IS_C_CONTIGUOUS(array) && PyArray_EquivTypes(PyArray_DESCR(array), dtype);
}

PyObject *wrap_host_memory(void *data, PyArray_Descr *dtype, int ndim, const Py_ssize_t *dims,
                           PyObject *base) {
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)NEW_REF(dtype), ndim,
                                           dims, NULL, data, NPY_ARRAY_CARRAY, NULL);
    if (array && base && PyArray_SetBaseObject((PyArrayObject *)array, NEW_REF(base)) < 0)
        Py_CLEAR(array);
    return array;
}
