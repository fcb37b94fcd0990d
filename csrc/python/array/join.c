#include "python/array/join.h"

#include "python/array/output.h"
#include "python/array/views.h"

enum { ARRAYS, AXIS, OUT, DTYPE, CASTING };

// Checks the parts against `axis`, and finds the result's shape and the axis that they lie along.
typedef bool (*Arranger)(Operands *parts, PyObject *axis, Shape *shape, int64_t *along);

static bool read_parts(PyObject *items, Operands *parts) {
    Py_ssize_t count = PyTuple_Size(items);
    bool read = count || FAIL(value_error("expected at least one array to join, got none"));
    for (Py_ssize_t i = 0; read && i < count; i++)
        read = operands_survey(parts, PyTuple_GetItem(items, i));
    for (Py_ssize_t i = 0; read && i < count; i++)
        read = operands_add(parts, PyTuple_GetItem(items, i), true);
    return read;
}

// The lengths along `free_axis`, unless that is negative, may differ.
static bool check_shapes(const Operands *parts, int64_t free_axis) {
    const Array *first = parts->items[0].array;
    for (Py_ssize_t i = 1; i < parts->count; i++) {
        const Array *part = parts->items[i].array;
        bool fits = part->ndim == first->ndim;
        for (int axis = 0; fits && axis < part->ndim; axis++)
            fits = axis == free_axis || part->shape[axis] == first->shape[axis];
        if (fits)
            continue;
        PyObject *one = from_dims(first->shape, first->ndim);
        PyObject *other = from_dims(part->shape, part->ndim);
        if (one && other && free_axis < 0)
            value_error("expected arrays of one shape, got %S and %S", one, other);
        else if (one && other)
            value_error("expected shapes that differ only along axis %d, got %S and %S",
                        (int)free_axis, one, other);
        DROP(one);
        DROP(other);
        return false;
    }
    return true;
}

static bool flatten(Operands *parts) {
    for (Operand *part = parts->items; part < parts->items + parts->count; part++)
        if (!array_replace(&part->array,
                           array_reshaped(part->array, &(Shape){1, {part->array->size}})))
            return false;
    return true;
}

static bool end_to_end(Operands *parts, PyObject *axis, Shape *shape, int64_t *along) {
    if (axis == Py_None ? !flatten(parts) : axis && !to_int64(axis, "axis", along))
        return false;
    array_shape(parts->items[0].array, shape);
    if (!shape->ndim)
        return FAIL(value_error("expected arrays of at least 1 dimension, got one of 0"));
    if (!normalize_axis(along, shape->ndim) || !check_shapes(parts, *along))
        return false;
    Py_ssize_t *total = &shape->dims[*along];
    for (Py_ssize_t i = 1; i < parts->count; i++)
        if (__builtin_add_overflow(*total, parts->items[i].array->shape[*along], total))
            return FAIL(value_error("the joined arrays are too long along axis %d", (int)*along));
    return true;
}

static bool along_new_axis(Operands *parts, PyObject *axis, Shape *shape, int64_t *along) {
    if ((axis && !to_int64(axis, "axis", along)) || !check_shapes(parts, -1))
        return false;
    const Array *first = parts->items[0].array;
    shape->ndim = first->ndim + 1;
    if (shape->ndim > MAX_DIMS)
        return FAIL(
            value_error("the result has %d dimensions; the limit is %d", shape->ndim, MAX_DIMS));
    if (!normalize_axis(along, shape->ndim))
        return false;
    for (int i = 0; i < shape->ndim; i++)
        shape->dims[i] = i == *along ? 1 : first->shape[i - (i > *along)];
    for (Operand *part = parts->items; part < parts->items + parts->count; part++)
        if (!array_replace(&part->array, array_reshaped(part->array, shape)))
            return false;
    shape->dims[*along] = parts->count;
    return true;
}

static PyArray_Descr *find_dtype(const Operands *parts, const Array *out, PyObject *wanted) {
    if (is_given(wanted))
        return out ? type_error("expected either out or dtype, got both") : to_device_dtype(wanted);
    if (out)
        return (PyArray_Descr *)NEW_REF(out->dtype);
    // numpy would repack the fields of a record, and records cannot be cast.
    PyArray_Descr *first = parts->items[0].array->dtype;
    Py_ssize_t alike = 1;
    while (alike < parts->count && PyArray_EquivTypes(first, parts->items[alike].array->dtype))
        alike++;
    if (alike == parts->count)
        return (PyArray_Descr *)NEW_REF(first);
    // Promotion is not associative, so numpy must see them all at once.
    PyArray_Descr **dtypes = PyMem_New(PyArray_Descr *, (size_t)parts->count);
    if (!dtypes)
        return (PyArray_Descr *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < parts->count; i++)
        dtypes[i] = parts->items[i].array->dtype;
    PyArray_Descr *common = PyArray_ResultType(0, NULL, parts->count, dtypes);
    PyArray_Descr *dtype = common ? to_device_dtype((PyObject *)common) : NULL;
    PyMem_Free((void *)dtypes);
    DROP(common);
    return dtype;
}

static bool copy_parts(const Operands *parts, Array *result, int64_t along, NPY_CASTING casting) {
    kc_view whole = array_view(result);
    kc_strided layout;
    kc_strided_copy(&layout, &whole);
    bool copied = true;
    for (Py_ssize_t i = 0; copied && i < parts->count; i++) {
        Array *part = parts->items[i].array;
        // Another thread may have set its shape since. The copy then refuses it.
        layout.shape[along] = along < part->ndim ? part->shape[along] : 0;
        Array *section = array_restrided(result, &layout, result->dtype);
        copied = section && check_cast(part->dtype, result->dtype, casting) &&
                 array_assign(section, part);
        layout.offset += layout.shape[along] * layout.strides[along];
        DROP(section);
    }
    return copied;
}

static Array *joined(Operands *parts, Arranger arrange, PyObject *const *given, const Array *out) {
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    Shape shape;
    int64_t along = 0;
    if (!to_casting(given[CASTING], &casting) || !arrange(parts, given[AXIS], &shape, &along))
        return NULL;
    PyArray_Descr *dtype = find_dtype(parts, out, given[DTYPE]);
    // Never straight into `out`, which may overlap a part and must survive a refused cast.
    Array *result = dtype ? array_allocate(parts->manager, dtype, &shape, FOR_RESULT) : NULL;
    if (result && !copy_parts(parts, result, along, casting))
        Py_CLEAR(result);
    DROP(dtype);
    return result;
}

static PyObject *join(Arranger arrange, PyObject *const *given) {
    PyObject *items = PySequence_Tuple(given[ARRAYS]);
    if (!items)
        return NULL;
    Operands parts;
    Array *out = NULL, *result = NULL;
    if (operands_start(&parts, PyTuple_Size(items)) && to_out(given[OUT], &out) &&
        operands_survey(&parts, (PyObject *)out) && read_parts(items, &parts))
        result = joined(&parts, arrange, given, out);
    operands_end(&parts);
    DROP(items);
    return deliver(result, out, NPY_SAME_KIND_CASTING);
}

PyObject *library_concatenate(PyObject *Py_UNUSED(module), ARGUMENTS) {
    PARSE(given, "concatenate", 1, 3, {"arrays", "axis", "out", "dtype", "casting"});
    return join(end_to_end, given);
}

PyObject *library_stack(PyObject *Py_UNUSED(module), ARGUMENTS) {
    PARSE(given, "stack", 1, 3, {"arrays", "axis", "out", "dtype", "casting"});
    return join(along_new_axis, given);
}
