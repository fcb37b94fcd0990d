#include "python/array/operands.h"

bool operands_start(Operands *operands, Py_ssize_t capacity) {
    operands->manager = NULL;
    operands->symbolic = NULL;
    operands->count = 0;
    operands->items =
        capacity <= FEW_OPERANDS ? operands->few : PyMem_New(Operand, (size_t)capacity);
    return operands->items || FAIL(PyErr_NoMemory());
}

bool check_same_manager(const Manager *manager, const Array *array) {
    return array->child.manager == manager ||
           FAIL(value_error("expected arrays of one Manager, got arrays of two"));
}

bool operands_survey(Operands *operands, PyObject *object) {
    if (!object)
        return true;
    if (!is_array(object)) {
        if (!is_python_number(object) && !operands->symbolic && IS(object, Symbolic))
            operands->symbolic = object;
        return true;
    }
    if (!operands->manager)
        operands->manager = (Manager *)NEW_REF(((Child *)object)->manager);
    return check_same_manager(operands->manager, (Array *)object);
}

static bool need_manager(Operands *operands) {
    if (!operands->manager)
        operands->manager = (Manager *)call_up(UP_MANAGER, "default_manager", "()");
    return operands->manager != NULL;
}

// A new reference to a number or to data that can be uploaded.
static PyObject *host_operand(PyObject *object) {
    if (PyArray_IsScalar(object, Generic) || PyList_CheckExact(object) || is_python_number(object))
        return NEW_REF(object);
    PyArrayObject *array = (PyArrayObject *)(PyArray_CheckExact(object)
                                                 ? NEW_REF(object)
                                                 : call_up(UP_HOST, "host_operand", "(O)", object));
    return array && PyArray_ISNUMBER(array) ? PyArray_Return(array) : (PyObject *)array;
}

static bool take_host(Manager *manager, PyObject *object, bool as_array, Operand *operand) {
    PyObject *host = host_operand(object);
    if (!host)
        return false;
    if (as_array || !PyArray_IsScalar(host, Generic)) {
        operand->array = array_from_host(manager, host, NULL);
        DROP(host);
        return operand->array != NULL;
    }
    PyArray_Descr *dtype = PyArray_DescrFromScalar(host);
    operand->number = host;
    operand->code = type_code(dtype);
    DROP(dtype);
    return dtype != NULL;
}

bool operands_add(Operands *operands, PyObject *object, bool as_array) {
    Operand *operand = &operands->items[operands->count++];
    *operand = (Operand){0};
    if (!need_manager(operands))
        return false;
    if (is_array(object)) {
        operand->array = (Array *)NEW_REF(object);
    } else if (!as_array && is_python_number(object)) {
        operand->number = NEW_REF(object);
        operand->code.kind = PyFloat_CheckExact(object)  ? 'f'
                             : PyBool_Check(object)      ? 'b'
                             : PyLong_CheckExact(object) ? 'i'
                                                         : 'c';
    } else if (!take_host(operands->manager, object, as_array, operand)) {
        return false;
    }
    if (operand->array)
        operand->code = type_code(operand->array->dtype);
    return true;
}

void operands_end(Operands *operands) {
    for (Py_ssize_t i = 0; i < operands->count; i++) {
        DROP(operands->items[i].array);
        DROP(operands->items[i].number);
    }
    if (operands->items != operands->few)
        PyMem_Free(operands->items);
    DROP(operands->manager);
}

PyObject *operands_describe(const Operands *operands) {
    PyObject *kinds = PyTuple_New(operands->count);
    for (Py_ssize_t i = 0; kinds && i < operands->count; i++) {
        const Operand *operand = &operands->items[i];
        PyObject *type = operand->array ? NEW_REF(operand->array->dtype)
                         : is_python_number(operand->number)
                             ? NEW_REF(Py_TYPE(operand->number))
                             : (PyObject *)PyArray_DescrFromScalar(operand->number);
        PyObject *pair = Py_BuildValue("ON", operand->array ? Py_True : Py_False, type);
        if (!pair || PyTuple_SetItem(kinds, i, pair) < 0)
            Py_CLEAR(kinds);
    }
    return kinds;
}

Array *to_array(PyObject *object) {
    if (is_array(object))
        return (Array *)NEW_REF(object);
    PyObject *manager = call_up(UP_MANAGER, "default_manager", "()");
    PyObject *host = manager ? host_operand(object) : NULL;
    Array *array = host ? array_from_host((Manager *)manager, host, NULL) : NULL;
    DROP(host);
    DROP(manager);
    return array;
}

bool raise_unbroadcast(const Array *array, const Shape *shape) {
    PyObject *own = from_dims(array->shape, array->ndim);
    PyObject *wanted = from_dims(shape->dims, shape->ndim);
    if (own && wanted)
        value_error("could not broadcast an array of shape %S to shape %S", own, wanted);
    DROP(own);
    DROP(wanted);
    return false;
}

bool is_plain_operand(PyObject *object) {
    return is_array(object) || is_python_number(object) || PyArray_CheckExact(object) ||
           PyArray_IsScalar(object, Generic) || PyList_CheckExact(object) ||
           PyTuple_CheckExact(object) || IS(object, Symbolic);
}

PyObject *to_mask(PyObject *object) {
    bool has_no_dtype =
        PyList_CheckExact(object) || PyTuple_CheckExact(object) || PyLong_CheckExact(object);
    return has_no_dtype ? PyArray_FROM_OT(object, NPY_BOOL) : NEW_REF(object);
}

bool to_optional_dtype(PyObject *object, PyArray_Descr **dtype) {
    *dtype = NULL;
    return !is_given(object) || PyArray_DescrConverter(object, dtype);
}

bool to_casting(PyObject *object, NPY_CASTING *casting) {
    return !object || PyArray_CastingConverter(object, casting);
}

const char *casting_name(NPY_CASTING casting) {
    static const char *const NAMES[] = {"no", "equiv", "safe", "same_kind", "unsafe"};
    return NAMES[kc_min(casting, NPY_UNSAFE_CASTING)];
}

bool normalize_axis(int64_t *axis, int ndim) {
    if (*axis >= -ndim && *axis < ndim) {
        *axis += *axis < 0 ? ndim : 0;
        return true;
    }
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *error =
        module ? PyObject_CallMethod(module, "AxisError", "Li", (long long)*axis, ndim) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    DROP(error);
    DROP(module);
    return false;
}

bool normalize_axes(Shape *axes, int ndim, uint64_t *mask) {
    *mask = 0;
    for (int i = 0; i < axes->ndim; i++) {
        if (!normalize_axis(&axes->dims[i], ndim))
            return false;
        if (*mask >> axes->dims[i] & 1)
            return FAIL(value_error("expected distinct axes, got axis %zd twice", axes->dims[i]));
        *mask |= (uint64_t)1 << axes->dims[i];
    }
    return true;
}

bool to_axes(PyObject *object, int ndim, Shape *axes, uint64_t *mask) {
    *mask = 0;
    if (is_given(object))
        return to_shape(object, "axis", axes) && normalize_axes(axes, ndim, mask);
    for (axes->ndim = 0; axes->ndim < ndim; axes->ndim++)
        axes->dims[axes->ndim] = axes->ndim;
    return normalize_axes(axes, ndim, mask);
}
