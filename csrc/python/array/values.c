#include "python/array/values.h"

#include "python/array/operands.h"

static PyObject *on_host(Array *self, const char *method) {
    PyObject *values = array_numpy(self, NULL, 0, NULL);
    PyObject *result = values ? PyObject_CallMethod(values, method, NULL) : NULL;
    DROP(values);
    return result;
}

static PyObject *only_item(Array *self) {
    if (self->size == 1)
        return on_host(self, "item");
    PyObject *shape = from_dims(self->shape, self->ndim);
    if (shape)
        raise_value("only an Array of size 1 is a single value, but this has shape %S", shape);
    DROP(shape);
    return NULL;
}

PyObject *array_item(Array *self, ARGUMENTS) {
    return nargs || kwnames ? forward_up(UP_METHODS, "item", (PyObject *)self, args, nargs, kwnames)
                            : only_item(self);
}

PyObject *array_tolist(Array *self, PyObject *Py_UNUSED(unused)) {
    return on_host(self, "tolist");
}

PyObject *array_to_ndarray(Array *self, ARGUMENTS) {
    PARSE(given, "__array__", 0, 2, {"dtype", "copy"});
    if (given[1] == Py_False)
        return raise_value("an Array is on the device: reading it needs a copy");
    PyArray_Descr *dtype;
    if (!to_optional_dtype(given[0], &dtype))
        return NULL;
    PyObject *values = array_numpy(self, NULL, 0, NULL);
    PyObject *result = values
                           ? PyArray_FromAny(values, (PyArray_Descr *)Py_XNewRef((PyObject *)dtype),
                                             0, 0, NPY_ARRAY_FORCECAST, NULL)
                           : NULL;
    DROP(values);
    DROP(dtype);
    return result;
}

static PyObject *converted(Array *self, PyObject *(*convert)(PyObject *)) {
    PyObject *item = only_item(self), *result = item ? convert(item) : NULL;
    DROP(item);
    return result;
}

int array_bool(Array *self) {
    PyObject *item = only_item(self);
    int truth = item ? PyObject_IsTrue(item) : -1;
    DROP(item);
    return truth;
}

PyObject *array_int(Array *self) {
    return converted(self, PyNumber_Long);
}

PyObject *array_float(Array *self) {
    return converted(self, PyNumber_Float);
}

PyObject *array_index(Array *self) {
    return self->ndim || !PyDataType_ISINTEGER(self->dtype)
               ? type_error("only a 0-d integer Array can be an index")
               : array_int(self);
}
