#include "python/array/gather.h"

#include "python/array/plan.h"
#include "python/array/values.h"
#include "python/runtime/capture.h"

typedef struct {
    Array *table, *indices;
    int axis;
    const char *mode;
    int by_lines; // each line along `axis` has its own indices
    int checks;   // the call waits to learn of an index out of range
} Gather;

static Array *new_flag(Manager *manager) {
    PyArray_Descr *dtype = PyArray_DescrFromType(NPY_UINT32);
    Array *flag = array_allocate(manager, dtype, &(Shape){0}, FOR_RESULT);
    if (flag && !array_fill_words(flag, 0))
        Py_CLEAR(flag);
    DROP(dtype);
    return flag;
}

static bool dispatch(const Gather *call, Array *result, Array *flag) {
    Array *indices = array_is_aligned(call->indices) ? (Array *)NEW_REF(call->indices)
                                                     : array_copy(call->indices);
    PyObject *arguments[3] = {indices ? upper_attribute(UP_PLANNERS, "plan_gather") : NULL};
    if (arguments[0])
        arguments[1] =
            PyTuple_Pack(4, call->table, indices, result, flag ? (PyObject *)flag : Py_None);
    if (arguments[1])
        arguments[2] = Py_BuildValue("isi", call->axis, call->mode, call->by_lines);
    bool ran = arguments[2] && discard(run_plan(NULL, arguments, 3, NULL));
    for (size_t i = 0; i < KC_COUNT(arguments); i++)
        DROP(arguments[i]);
    DROP(indices);
    return ran;
}

static PyObject *gather(const Gather *call, const Shape *shape) {
    Manager *manager = call->table->child.manager;
    Array *result = array_allocate(manager, call->table->dtype, shape, FOR_RESULT);
    Array *flag = result && call->checks ? new_flag(manager) : NULL;
    int is_outside = -1;
    if (result && (flag || !call->checks) && dispatch(call, result, flag))
        is_outside = flag ? array_bool(flag) : 0;
    DROP(flag);
    if (!is_outside)
        return (PyObject *)result;
    DROP(result);
    return NONE_IF(is_outside > 0);
}

// 1, 0, or -1 after an error.
static int are_inside(PyArrayObject *indices, Py_ssize_t length) {
    PyObject *(*const extremes[])(PyArrayObject *, int, PyArrayObject *) = {PyArray_Min,
                                                                            PyArray_Max};
    for (size_t i = 0; i < KC_COUNT(extremes); i++) {
        PyObject *extreme = extremes[i](indices, NPY_RAVEL_AXIS, NULL);
        // One that does not fit is clamped, and so stays outside.
        Py_ssize_t index = extreme ? PyNumber_AsSsize_t(extreme, NULL) : -1;
        DROP(extreme);
        if (index == -1 && PyErr_Occurred())
            return -1;
        if (index < -length || index >= length)
            return 0;
    }
    return 1;
}

// Those on the host are checked there, so that the call need not wait. None if they fail.
static PyObject *uploaded(Manager *manager, PyArrayObject *indices, Py_ssize_t length) {
    int inside = PyArray_SIZE(indices) ? are_inside(indices, length) : 0;
    return inside > 0 ? (PyObject *)array_from_host(manager, (PyObject *)indices, NULL)
                      : NONE_IF(!inside);
}

static PyObject *take(const Gather *call) {
    const Array *table = call->table, *indices = call->indices;
    Shape shape;
    shape.ndim = table->ndim - 1 + indices->ndim;
    if (!table->size || !indices->size || shape.ndim > MAX_DIMS)
        return NONE;
    for (int i = 0, end = call->axis + indices->ndim; i < shape.ndim; i++)
        shape.dims[i] = i < call->axis ? table->shape[i]
                        : i < end      ? indices->shape[i - call->axis]
                                       : table->shape[i - indices->ndim + 1];
    return gather(call, &shape);
}

PyObject *array_take(Array *table, int axis, PyObject *indices) {
    Manager *manager = table->child.manager;
    PyObject *chosen = is_array(indices)
                           ? NEW_REF(indices)
                           : uploaded(manager, (PyArrayObject *)indices, table->shape[axis]);
    if (!is_given(chosen))
        return chosen;
    PyObject *result = take(&(Gather){table, (Array *)chosen, axis, "raise",
                                      .checks = chosen == indices && !capture_of(manager)});
    DROP(chosen);
    return result;
}

PyObject *library_gather(PyObject *Py_UNUSED(module), PyObject *args) {
    Gather call;
    PyObject *lengths;
    Shape shape;
    return PyArg_ParseTuple(args, "O!iO!Ospp", state.Array, &call.table, &call.axis, state.Array,
                            &call.indices, &lengths, &call.mode, &call.by_lines, &call.checks) &&
                   to_shape(lengths, "shape", &shape)
               ? gather(&call, &shape)
               : NULL;
}
