#include "python/array/output.h"

Array *to_writable(PyObject *object, const char *name) {
    if (!is_array(object)) {
        PyObject *type = PyType_GetName(Py_TYPE(object));
        if (type)
            type_error("%s must be an Array, got %U", name, type);
        DROP(type);
        return NULL;
    }
    return array_admits_write((Array *)object) ? (Array *)object
                                               : value_error("%s is read-only", name);
}

bool unpack_outs(PyObject *out, int count, PyObject **outs) {
    // It asks numpy for an array in place of a scalar, and every result here is one.
    out = out == Py_Ellipsis ? NULL : out;
    bool is_tuple = out && PyTuple_Check(out);
    Py_ssize_t given = is_tuple ? PyTuple_Size(out) : is_given(out) ? 1 : count;
    if (given != count)
        return FAIL(value_error("expected %d arrays in out, got %zd", count, given));
    for (int i = 0; i < count; i++) {
        PyObject *one = is_tuple ? PyTuple_GetItem(out, i) : out;
        outs[i] = is_given(one) ? one : NULL;
    }
    return true;
}

static bool check_shape(const Array *out, int ndim, const Py_ssize_t *dims) {
    if (out->ndim == ndim && PyArray_CompareLists(out->shape, dims, ndim))
        return true;
    PyObject *expected = from_dims(dims, ndim), *got = from_dims(out->shape, out->ndim);
    if (expected && got)
        value_error("expected out of shape %S, got %S", expected, got);
    DROP(expected);
    DROP(got);
    return false;
}

static bool suits(const Array *out, PyArray_Descr *dtype, const OutputNeeds *needs) {
    kc_view view = array_view(out);
    bool suitable = (out->dtype == dtype || PyArray_EquivTypes(out->dtype, dtype)) &&
                    (out->contiguous || !needs->contiguous) && array_is_aligned(out) &&
                    (!needs->alignment || view.offset % needs->alignment == 0);
    for (int i = 0; suitable && i < needs->input_count; i++)
        suitable = !array_shares_elements(out, needs->inputs[i], OVERLAP_EFFORT);
    return suitable;
}

Array *output_for(Manager *manager, Array *out, PyArray_Descr *dtype, const Shape *shape,
                  const OutputNeeds *needs) {
    if (out && (!check_same_manager(manager, out) || !check_shape(out, shape->ndim, shape->dims)))
        return NULL;
    return out && suits(out, dtype, needs) ? (Array *)NEW_REF(out)
                                           : array_allocate(manager, dtype, shape, FOR_RESULT);
}

bool check_cast(PyArray_Descr *source, PyArray_Descr *target, NPY_CASTING casting) {
    return source == target || PyArray_CanCastTypeTo(source, target, casting) ||
           FAIL(type_error("cannot cast %S to %S under the rule '%s'", source, target,
                           casting_name(casting)));
}

PyObject *deliver(Array *result, Array *out, NPY_CASTING casting) {
    if (!result || !out || out == result)
        return (PyObject *)result;
    bool delivered = check_shape(out, result->ndim, result->shape) &&
                     check_cast(result->dtype, out->dtype, casting) && array_assign(out, result);
    DROP(result);
    return delivered ? NEW_REF(out) : NULL;
}

bool to_out(PyObject *object, Array **out) {
    PyObject *one;
    *out = NULL;
    return unpack_outs(object, 1, &one) &&
           (!one || ((*out = to_writable(one, "out")) && warn_of_lost_write(one)));
}

PyObject *library_check_writable(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object;
    const char *name;
    return PyArg_ParseTuple(args, "Os", &object, &name) && to_writable(object, name)
               ? NEW_REF(object)
               : NULL;
}

PyObject *library_output(PyObject *Py_UNUSED(module), ARGUMENTS) {
    PARSE(given, "output", 3, 4, {"manager", "shape", "dtype", "out", "source", "alignment"});
    Array *out, *source = (Array *)given[4];
    OutputNeeds needs = {.contiguous = true, .inputs = &source, .input_count = is_given(given[4])};
    Shape shape;
    if (!IS(given[0], ManagerBase) || (needs.input_count && !is_array(source)))
        return type_error("output() needs a Manager, and an Array as its source");
    if (!to_out(given[3], &out) || !to_shape(given[1], "shape", &shape) ||
        (given[5] && !to_count(given[5], "alignment", &needs.alignment)))
        return NULL;
    PyArray_Descr *dtype = to_device_dtype(given[2]);
    Array *array = dtype ? output_for((Manager *)given[0], out, dtype, &shape, &needs) : NULL;
    DROP(dtype);
    return (PyObject *)array;
}

PyObject *library_deliver(PyObject *Py_UNUSED(module), ARGUMENTS) {
    PARSE(given, "deliver", 2, 3, {"result", "out", "casting"});
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    Array *out;
    if (!is_array(given[0]))
        return raise_expected("result", "an Array", given[0]);
    if (!to_out(given[1], &out) || !to_casting(given[2], &casting))
        return NULL;
    return deliver((Array *)NEW_REF(given[0]), out, casting);
}
