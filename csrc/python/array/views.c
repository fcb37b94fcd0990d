#include "python/array/views.h"

// Gives the view of `array` that the other arguments of a call ask for.
typedef Array *(*Viewer)(Array *array, PyObject *const *options);

static PyObject *apply(Viewer viewer, PyObject *const *given) {
    Array *array = to_array(given[0]), *result = array ? viewer(array, given + 1) : NULL;
    DROP(array);
    return (PyObject *)result;
}

static Array *read_only(Array *view) {
    if (view)
        view->writable = false;
    return view;
}

static Array *with_axes(Array *array, const int64_t *axes, int count) {
    kc_view view = array_view(array);
    kc_strided layout;
    kc_view_permute(&view, axes, count, &layout);
    return array_restrided(array, &layout, array->dtype);
}

static Array *reversed_axes(Array *array) {
    int64_t axes[MAX_DIMS];
    for (int i = 0; i < array->ndim; i++)
        axes[i] = array->ndim - 1 - i;
    return with_axes(array, axes, array->ndim);
}

static Array *transpose(Array *array, PyObject *const *options) {
    Shape axes;
    uint64_t mask;
    if (!is_given(options[0]))
        return reversed_axes(array);
    if (!to_axes(options[0], array->ndim, &axes, &mask))
        return NULL;
    return axes.ndim == array->ndim
               ? with_axes(array, axes.dims, axes.ndim)
               : value_error("expected %d axes, got %S", array->ndim, options[0]);
}

static Array *swapped(Array *array, int64_t first, int64_t second) {
    if (!normalize_axis(&first, array->ndim) || !normalize_axis(&second, array->ndim))
        return NULL;
    int64_t axes[MAX_DIMS];
    for (int i = 0; i < array->ndim; i++)
        axes[i] = i == first ? second : i == second ? first : i;
    return with_axes(array, axes, array->ndim);
}

static Array *swapaxes(Array *array, PyObject *const *options) {
    int64_t first, second;
    return to_int64(options[0], "axis1", &first) && to_int64(options[1], "axis2", &second)
               ? swapped(array, first, second)
               : NULL;
}

static Array *matrix_transpose(Array *array, PyObject *const *Py_UNUSED(options)) {
    return swapped(array, -2, -1);
}

static Array *moveaxis(Array *array, PyObject *const *options) {
    Shape sources, places;
    uint64_t moved, taken;
    if (!to_axes(options[0], array->ndim, &sources, &moved) ||
        !to_axes(options[1], array->ndim, &places, &taken))
        return NULL;
    if (sources.ndim != places.ndim)
        return value_error("expected %d destinations, got %d", sources.ndim, places.ndim);
    int64_t axes[MAX_DIMS];
    for (int place = 0, other = 0; place < array->ndim; place++) {
        while (moved >> other & 1)
            other++;
        axes[place] = taken >> place & 1 ? 0 : other++;
    }
    for (int i = 0; i < places.ndim; i++)
        axes[places.dims[i]] = sources.dims[i];
    return with_axes(array, axes, array->ndim);
}

static Array *squeeze(Array *array, PyObject *const *options) {
    Shape named;
    uint64_t mask;
    if (!to_axes(options[0], array->ndim, &named, &mask))
        return NULL;
    int64_t axes[MAX_DIMS];
    int count = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        bool is_named = mask >> axis & 1, is_single = array->shape[axis] == 1;
        if (is_named && !is_single && is_given(options[0]))
            return value_error("can only squeeze axes of length 1, got axis %d of length %zd", axis,
                               array->shape[axis]);
        if (!is_named || !is_single)
            axes[count++] = axis;
    }
    return with_axes(array, axes, count);
}

static Array *flip(Array *array, PyObject *const *options) {
    Shape axes;
    uint64_t mask;
    if (!to_axes(options[0], array->ndim, &axes, &mask))
        return NULL;
    kc_view view = array_view(array);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    for (const int64_t *axis = axes.dims; axis < axes.dims + axes.ndim; axis++) {
        layout.offset += (layout.shape[*axis] - 1) * layout.strides[*axis];
        layout.strides[*axis] = -layout.strides[*axis];
    }
    return array_restrided(array, &layout, array->dtype);
}

static Array *broadcast_to(Array *array, PyObject *const *options) {
    Shape shape;
    kc_view view = array_view(array);
    if (!to_shape(options[0], "shape", &shape) ||
        !count_items(&shape, array->itemsize, &(Py_ssize_t){0}) ||
        !(kc_view_broadcasts_to(&view, shape.ndim, shape.dims) || raise_unbroadcast(array, &shape)))
        return NULL;
    kc_strided layout = {.offset = view.offset};
    for (int axis = 0; axis < shape.ndim; axis++)
        kc_strided_append(&layout, shape.dims[axis], kc_broadcast_stride(&view, shape.ndim, axis));
    return read_only(array_restrided(array, &layout, array->dtype));
}

static Array *diagonal(Array *array, PyObject *const *options) {
    int64_t offset = 0, first = 0, second = 1;
    if ((options[0] && !to_int64(options[0], "offset", &offset)) ||
        (options[1] && !to_int64(options[1], "axis1", &first)) ||
        (options[2] && !to_int64(options[2], "axis2", &second)) ||
        !normalize_axis(&first, array->ndim) || !normalize_axis(&second, array->ndim))
        return NULL;
    if (first == second)
        return value_error("expected distinct axes, got axis %d twice", (int)first);
    kc_strided layout = {.offset = (int64_t)array->offset};
    for (int axis = 0; axis < array->ndim; axis++)
        if (axis != first && axis != second)
            kc_strided_append(&layout, array->shape[axis], array->strides[axis]);
    int64_t rows = array->shape[first], columns = array->shape[second];
    int64_t top = -kc_most(kc_least(offset, 0), -rows),
            left = kc_least(kc_most(offset, 0), columns);
    layout.offset += top * array->strides[first] + left * array->strides[second];
    kc_strided_append(&layout, kc_least(rows - top, columns - left),
                      array->strides[first] + array->strides[second]);
    return read_only(array_restrided(array, &layout, array->dtype));
}

typedef enum { COPY_IF_NEEDED, COPY_NEVER, COPY_ALWAYS } CopyRule;

// `shape` has as many elements as `array`.
static Array *reshaped(Array *array, const Shape *shape, CopyRule copy) {
    kc_view view = array_view(array);
    kc_strided layout;
    layout.ndim = 0;
    for (int axis = 0; axis < shape->ndim; axis++)
        kc_strided_append(&layout, shape->dims[axis], 0);
    if (copy != COPY_ALWAYS && kc_view_reshape(&view, &layout))
        return array_restrided(array, &layout, array->dtype);
    if (copy == COPY_NEVER)
        return value_error("reshaping an array with these strides needs a copy, got copy=False");
    Array *dense = array_copy(array), *result = dense ? reshaped(dense, shape, COPY_NEVER) : NULL;
    DROP(dense);
    return result;
}

Array *array_reshaped(Array *array, const Shape *shape) {
    return reshaped(array, shape, COPY_IF_NEEDED);
}

static Array *reshaped_in_order(Array *array, const Shape *shape, PyObject *order, CopyRule copy) {
    if (is_c_order(order))
        return reshaped(array, shape, copy);
    PyObject *rule = copy == COPY_IF_NEEDED ? Py_None : copy == COPY_ALWAYS ? Py_True : Py_False;
    return (Array *)call_up(UP_METHODS, "reshape_in_order", "(ONOO)", array,
                            from_dims(shape->dims, shape->ndim), order, rule);
}

// Works out a length of -1.
static bool complete_shape(const Array *array, Shape *shape) {
    int unknown = -1;
    int64_t known = 1;
    bool valid = true;
    for (int axis = 0; valid && axis < shape->ndim; axis++) {
        if (shape->dims[axis] == -1 && unknown < 0)
            unknown = axis;
        else
            valid =
                shape->dims[axis] >= 0 && !__builtin_mul_overflow(known, shape->dims[axis], &known);
    }
    if (valid && (unknown < 0 ? known == array->size : known && array->size % known == 0)) {
        if (unknown >= 0)
            shape->dims[unknown] = array->size / known;
        return array->size || count_items(shape, array->itemsize, &(Py_ssize_t){0});
    }
    PyObject *wanted = from_dims(shape->dims, shape->ndim);
    if (wanted)
        value_error("cannot reshape an array of size %zd into shape %S", array->size, wanted);
    DROP(wanted);
    return false;
}

static Array *reshape_to(Array *array, Shape *shape, PyObject *order, PyObject *copy) {
    bool copies = false;
    if (!complete_shape(array, shape) || (is_given(copy) && !to_truth(copy, &copies)))
        return NULL;
    return reshaped_in_order(array, shape, order,
                             copies           ? COPY_ALWAYS
                             : is_given(copy) ? COPY_NEVER
                                              : COPY_IF_NEEDED);
}

static Array *reshape(Array *array, PyObject *const *options) {
    Shape shape;
    return to_shape(options[0], "shape", &shape) ? reshape_to(array, &shape, options[1], options[2])
                                                 : NULL;
}

static Array *ravel(Array *array, PyObject *const *options) {
    if (!is_c_order(options[0]))
        return (Array *)call_up(UP_METHODS, "ravel_in_order", "(OO)", array, options[0]);
    Array *flat = array_reshaped(array, &(Shape){1, {array->size}});
    Array *result = flat ? array_dense(flat) : NULL;
    DROP(flat);
    return result;
}

static Array *expand_dims(Array *array, PyObject *const *options) {
    Shape shape = {1, {0}};
    uint64_t added = 1;
    if (options[0] && !to_shape(options[0], "axis", &shape))
        return NULL;
    int ndim = array->ndim + shape.ndim;
    if (ndim > MAX_DIMS)
        return value_error("the result has %d dimensions; the limit is %d", ndim, MAX_DIMS);
    if (!normalize_axes(&shape, ndim, &added))
        return NULL;
    shape.ndim = ndim;
    for (int axis = 0, own = 0; axis < ndim; axis++)
        shape.dims[axis] = added >> axis & 1 ? 1 : array->shape[own++];
    return reshaped(array, &shape, COPY_NEVER);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define VIEW_FUNCTION(name, ...)                                                                   \
    PyObject *library_##name(PyObject *self, ARGUMENTS) {                                          \
        PARSE_FUNCTION(given, #name, __VA_ARGS__);                                                 \
        return apply(name, given);                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
VIEW_FUNCTION(diagonal, 1, 4, {"a", "offset", "axis1", "axis2"})
VIEW_FUNCTION(ravel, 1, 2, {"a", "order"})
VIEW_FUNCTION(squeeze, 1, 2, {"a", "axis"})
VIEW_FUNCTION(swapaxes, 3, 3, {"a", "axis1", "axis2"})
static VIEW_FUNCTION(reshape, 2, 3, {"a", "shape", "order", "copy"})
static VIEW_FUNCTION(transpose, 1, 2, {"a", "axes"})
static VIEW_FUNCTION(matrix_transpose, 1, 1, {"x"})
static VIEW_FUNCTION(moveaxis, 3, 3, {"a", "source", "destination"})
static VIEW_FUNCTION(expand_dims, 1, 2, {"a", "axis"})
static VIEW_FUNCTION(flip, 1, 2, {"m", "axis"})
static VIEW_FUNCTION(broadcast_to, 2, 3, {"array", "shape", "subok"})

PyMethodDef view_functions[] = {
    METHOD("ravel", library_ravel, "(a, order='C')\n--\n\n"
           "The elements in one contiguous dimension, copied only if need be."),
    METHOD("squeeze", library_squeeze, "(a, axis=None)\n--\n\n"
           "A view without the given axes of length 1, by default all of them."),
    METHOD("swapaxes", library_swapaxes, "(a, axis1, axis2)\n--\n\n"
           "A view with two axes exchanged."),
    METHOD("reshape", library_reshape, "(a, /, shape, order='C', *, copy=None)\n--\n\n"
           "`a` with a new shape: a view where its strides allow one, else a copy."),
    METHOD("transpose", library_transpose, "(a, axes=None)\n--\n\n"
           "A view with the axes in the order given, by default reversed."),
    METHOD("matrix_transpose", library_matrix_transpose, "(x, /)\n--\n\n"
           "A view with the last two axes exchanged."),
    METHOD("moveaxis", library_moveaxis, "(a, source, destination)\n--\n\n"
           "A view with the `source` axes at `destination`, and the others in their order."),
    METHOD("expand_dims", library_expand_dims, "(a, axis=0)\n--\n\n"
           "A view with axes of length 1 at the given places of the result."),
    METHOD("flip", library_flip, "(m, axis=None)\n--\n\n"
           "A view reversed along the given axes, by default all."),
    METHOD("broadcast_to", library_broadcast_to, "(array, shape, subok=False)\n--\n\n"
           "A read-only view that repeats `array` to `shape`."),
    METHOD("diagonal", library_diagonal, "(a, offset=0, axis1=0, axis2=1)\n--\n\n"
           "A read-only view of a diagonal, which becomes the last axis."),
    {0},
};
// clang-format on

PyObject *array_reshape(Array *self, ARGUMENTS) {
    static const Signature KEYWORDS = {"reshape", 0, 0, {"order", "copy"}};
    PyObject *given[KC_COUNT(KEYWORDS.names)];
    Shape shape;
    if (!parse_arguments(&KEYWORDS, args + nargs, 0, kwnames, given) ||
        !(nargs == 1 ? to_shape(args[0], "shape", &shape) : to_dims(args, nargs, "shape", &shape)))
        return NULL;
    return (PyObject *)reshape_to(self, &shape, given[0], given[1]);
}

PyObject *array_transpose(Array *self, ARGUMENTS) {
    if (kwnames && PyTuple_Size(kwnames))
        return type_error("transpose() takes no keyword arguments");
    PyObject *axes = nargs == 1 ? NEW_REF(args[0]) : nargs ? PyTuple_New(nargs) : NONE;
    for (Py_ssize_t i = 0; axes && nargs > 1 && i < nargs; i++)
        PyTuple_SetItem(axes, i, NEW_REF(args[i]));
    Array *result = axes ? transpose(self, &axes) : NULL;
    DROP(axes);
    return (PyObject *)result;
}

PyObject *array_flatten(Array *self, ARGUMENTS) {
    PARSE(given, "flatten", 0, 1, {"order"});
    if (!is_c_order(given[0]))
        return call_up(UP_METHODS, "ravel_in_order", "(OOi)", self, given[0], true);
    return (PyObject *)reshaped(self, &(Shape){1, {self->size}}, COPY_ALWAYS);
}

PyObject *array_get_transposed(Array *self, void *Py_UNUSED(unused)) {
    return (PyObject *)reversed_axes(self);
}

PyObject *array_get_matrix_transposed(Array *self, void *Py_UNUSED(unused)) {
    return (PyObject *)swapped(self, -2, -1);
}
