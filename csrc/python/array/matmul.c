#include "python/array/matmul.h"

#include "array/product.h"
#include "python/array/assign.h"
#include "python/array/cache.h"
#include "python/array/launch.h"
#include "python/array/library.h"
#include "python/array/output.h"
#include "python/array/ufunc.h"

// What Python is asked once for each pair of dtypes.
typedef struct {
    kc_product_choices choices;
    int result_type; // numpy's number
} ProductTypes;

// Or for a complex product, the items of a ComplexProduct (_planners/product/complex.py).
enum { COMPLEX_DTYPE, PART_DTYPE, EXPANDER, COMPLEX_FIELDS };

static bool read_tiles(PyObject *rows, kc_tiles *tiles) {
    if (!PyTuple_Check(rows) || PyTuple_Size(rows) > KC_MAX_TILES)
        return FAIL(type_error("expected a tuple of at most %d tiles", KC_MAX_TILES));
    for (tiles->count = 0; tiles->count < PyTuple_Size(rows); tiles->count++) {
        kc_tile *tile = &tiles->tiles[tiles->count];
        if (!PyArg_ParseTuple(PyTuple_GetItem(rows, tiles->count), "nnnd", &tile->rows,
                              &tile->columns, &tile->residents, &tile->speed))
            return false;
    }
    return true;
}

static PyObject *ask_for_types(const Array *a, const Array *b) {
    ProductTypes types = {0};
    PyArray_Descr *result, *part;
    PyObject *rows[KC_FAMILY_COUNT];
    PyObject *answer =
        call_up(UP_PLANNERS, "product_choices", "(OOO)", a->child.manager, a->dtype, b->dtype);
    if (answer && PyTuple_Check(answer) && PyTuple_Size(answer) == COMPLEX_FIELDS)
        return answer;
    bool read = answer &&
                PyArg_ParseTuple(answer, "O!O!nn(OOOO)", &PyArrayDescr_Type, &result,
                                 &PyArrayDescr_Type, &part, &types.choices.fragments_side,
                                 &types.choices.term_cost, &rows[0], &rows[1], &rows[2], &rows[3]);
    for (int family = 0; read && family < KC_FAMILY_COUNT; family++)
        read = read_tiles(rows[family], &types.choices.tiles[family]);
    if (read) {
        types.choices.itemsize = PyDataType_ELSIZE(result);
        types.result_type = result->type_num;
        types.choices.part_size = PyDataType_ELSIZE(part);
    }
    DROP(answer);
    return read ? PyBytes_FromStringAndSize((char *)&types, sizeof types) : NULL;
}

// Bytes that hold a ProductTypes, or a ComplexProduct.
static PyObject *find_types(const Array *a, const Array *b) {
    const TypeCode codes[] = {type_code(a->dtype), type_code(b->dtype)};
    PyObject *key = key_from(SERIAL_CHOICES, codes, sizeof codes);
    if (!key)
        return NULL;
    PyObject *entry = cache_find(a->child.manager, key);
    if (!entry && !PyErr_Occurred())
        entry = cache_store(a->child.manager, key, ask_for_types(a, b));
    DROP(key);
    return entry;
}

static bool raise_about_shapes(const char *expected, const Array *a, const Array *b) {
    PyObject *first = from_dims(a->shape, a->ndim), *second = from_dims(b->shape, b->ndim);
    if (first && second)
        value_error("matmul expected %s shapes %S and %S", expected, first, second);
    DROP(first);
    DROP(second);
    return false;
}

static bool find_shape(const Array *a, const Array *b, Shape *shape) {
    if (!a->ndim || !b->ndim)
        return raise_about_shapes("at least one dimension each, got", a, b);
    long long ours = a->shape[a->ndim - 1], theirs = b->shape[kc_most(b->ndim - 2, 0)];
    if (ours != theirs) {
        char expected[128];
        (void)snprintf(expected, sizeof expected,
                       "the summed axes to match, got %lld and %lld from", ours, theirs);
        return raise_about_shapes(expected, a, b);
    }
    shape->ndim = 0;
    if (!kc_broadcast_shape(&shape->ndim, shape->dims, (int)kc_most(a->ndim - 2, 0), a->shape) ||
        !kc_broadcast_shape(&shape->ndim, shape->dims, (int)kc_most(b->ndim - 2, 0), b->shape))
        return raise_about_shapes("batch axes that broadcast, got", a, b);
    int64_t m = 1, n = 1;
    if (a->ndim > 1)
        m = shape->dims[shape->ndim++] = a->shape[a->ndim - 2];
    if (b->ndim > 1)
        n = shape->dims[shape->ndim++] = b->shape[b->ndim - 1];
    // This says more than a failure to allocate the result would.
    return !a->size || !b->size || core(kc_product_fits(1, m, n));
}

static Array *copy_to_layout(Array *operand, const kc_strided *layout, PyArray_Descr *dtype,
                             bool reads_whole_lines) {
    int64_t bytes = layout->shape[0] * layout->strides[0];
    Array *buffer =
        array_scratch(operand->child.manager, (int64_t)kc_align(bytes, KC_VECTOR_BYTES));
    Array *copy = buffer ? array_restrided(buffer, layout, dtype) : NULL;
    if (copy && ((reads_whole_lines && !copy->contiguous && !array_fill_words(buffer, 0)) ||
                 !array_assign(copy, operand)))
        Py_CLEAR(copy);
    // The kernel also reads the padding, so it is ordered by the whole buffer.
    if (!copy)
        Py_CLEAR(buffer);
    DROP(copy);
    return buffer;
}

static Array *pack_fragments(Array *operand, const kc_packer *packer) {
    Manager *manager = operand->child.manager;
    Array *fragments = array_scratch(manager, packer->bytes);
    Launch call = {.groups = packer->groups,
                   .defers_submit = true,
                   .pointer_count = 2,
                   .pointers = (Pointer[]){pointer_to(operand, false), pointer_to(fragments, true)},
                   .values = &packer->constants,
                   .value_bytes = sizeof packer->constants};
    call.kernel = fragments ? find_kernel(manager, SERIAL_PACKER, "packer_kernel", Py_None,
                                          &packer->variant, sizeof packer->variant)
                            : NULL;
    if (!call.kernel || !launch(manager, &call))
        Py_CLEAR(fragments);
    DROP(call.kernel);
    return fragments;
}

static bool prepare(Array **operand, int which, const kc_product *product, PyArray_Descr *dtype) {
    const kc_factor *factor = &product->factors[which];
    int64_t family = product->variant.family;
    return (!factor->copied ||
            array_replace(operand, copy_to_layout(*operand, &factor->layout, dtype,
                                                  family == KC_SUBGROUP))) &&
           (family != KC_FRAGMENTS ||
            array_replace(operand, pack_fragments(*operand, &product->packers[which])));
}

static bool run_variant(const Array *result, const kc_product_variant *variant, Launch *call) {
    Manager *manager = result->child.manager;
    const struct {
        int64_t type;
        kc_product_variant variant;
    } key = {result->dtype->type_num, *variant};
    call->kernel = find_kernel(manager, SERIAL_PRODUCT, "product_kernel", (PyObject *)result->dtype,
                               &key, sizeof key);
    call->pointer_count = 3;
    call->value_bytes = sizeof(kc_product_constants);
    bool launched = call->kernel && launch(manager, call);
    DROP(call->kernel);
    return launched;
}

static bool multiply(const ProductTypes *types, Array **a, Array **b, Array *result) {
    Manager *manager = result->child.manager;
    const kc_view views[] = {array_view(*a), array_view(*b)};
    const bool casts[] = {!PyArray_EquivTypes((*a)->dtype, result->dtype),
                          !PyArray_EquivTypes((*b)->dtype, result->dtype)};
    kc_traits traits;
    kc_product product;
    if (!find_traits(manager, &traits) ||
        !core(kc_product_plan(&traits, &types->choices, views, casts, &product)) ||
        !prepare(a, 0, &product, result->dtype) || !prepare(b, 1, &product, result->dtype))
        return false;
    int64_t splits = product.constants.splits;
    Array *parts = splits > 1
                       ? array_scratch(manager, splits * result->size * types->choices.part_size)
                       : (Array *)NEW_REF(result);
    Launch first = {.groups = product.groups,
                    .defers_submit = splits > 1,
                    .loop_cost = product.cost,
                    .pointers = (Pointer[]){pointer_to(*a, false), pointer_to(*b, false),
                                            pointer_to(parts, true)},
                    .values = &product.constants};
    bool done = parts && run_variant(result, &product.variant, &first);
    if (done && splits > 1) {
        Launch second = {.groups = product.adder.groups,
                         .pointers = (Pointer[]){pointer_to(parts, false), pointer_to(NULL, false),
                                                 pointer_to(result, true)},
                         .values = &product.adder.constants};
        done = run_variant(result, &(kc_product_variant){.family = KC_DIRECT}, &second);
    }
    DROP(parts);
    return done;
}

// The parts side by side: along the last axis, which is dense, or along a new one.
static Array *as_parts(Array *array, PyArray_Descr *part, bool adds_axis) {
    kc_view view = array_view(array);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    if (adds_axis)
        kc_strided_append(&layout, 1, 0);
    layout.shape[layout.ndim - 1] *= 2;
    layout.strides[layout.ndim - 1] = PyDataType_ELSIZE(part);
    return array_restrided(array, &layout, part);
}

static Array *every_other(Array *array, int axis, int first) {
    kc_view view = array_view(array);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    layout.offset += first * layout.strides[axis];
    layout.shape[axis] /= 2;
    layout.strides[axis] *= 2;
    return array_restrided(array, &layout, array->dtype);
}

// Each row of `b`, and then that row times i.
static Array *expand(PyObject *expander, Array *b, PyArray_Descr *dtype) {
    int axis = (int)kc_most(b->ndim - 2, 0);
    Shape shape;
    array_shape(b, &shape);
    // Only a broadcast view can be so long, and the allocation then fails.
    shape.dims[axis] = 2 * kc_least(shape.dims[axis], INT64_MAX / 2);
    Array *expanded = array_allocate(b->child.manager, dtype, &shape, FOR_RESULT);
    Array *even = expanded ? every_other(expanded, axis, 0) : NULL;
    Array *odd = even ? every_other(expanded, axis, 1) : NULL;
    PyObject *outs = odd ? PyTuple_Pack(2, even, odd) : NULL;
    if (!outs || !discard(ufunc_apply(expander, (PyObject *[]){(PyObject *)b}, outs)))
        Py_CLEAR(expanded);
    DROP(outs);
    DROP(odd);
    DROP(even);
    return expanded;
}

static Array *compute(Array **a, Array **b, Array *out);

// (x + iy) b is x b + y (i b), so one real product of the parts of `a` with the expanded `b` gives
// the parts of the result.
static bool multiply_complex(PyObject *product, Array **a, Array **b, Array *result) {
    PyArray_Descr *dtype = result->dtype;
    PyArray_Descr *part = (PyArray_Descr *)PyTuple_GetItem(product, PART_DTYPE);
    int last = (*a)->ndim - 1;
    bool is_vector = (*b)->ndim == 1;
    bool has_lines = PyArray_EquivTypes((*a)->dtype, dtype) &&
                     ((*a)->shape[last] == 1 || (*a)->strides[last] == (*a)->itemsize);
    if ((!has_lines && !array_replace(a, array_cast(*a, dtype))) ||
        !array_replace(a, as_parts(*a, part, false)) ||
        !array_replace(b, expand(PyTuple_GetItem(product, EXPANDER), *b, dtype)) ||
        !array_replace(b, as_parts(*b, part, is_vector)))
        return false;
    Array *parts = as_parts(result, part, is_vector);
    bool done = parts && discard(deliver(compute(a, b, parts), parts, NPY_NO_CASTING));
    DROP(parts);
    return done;
}

static Array *compute(Array **a, Array **b, Array *out) {
    Shape shape;
    PyObject *entry = find_types(*a, *b);
    if (!entry)
        return NULL;
    const ProductTypes *types =
        PyBytes_CheckExact(entry) ? (ProductTypes *)PyBytes_AsString(entry) : NULL;
    PyArray_Descr *dtype = types ? PyArray_DescrFromType(types->result_type)
                                 : (PyArray_Descr *)NEW_REF(PyTuple_GetItem(entry, COMPLEX_DTYPE));
    OutputNeeds needs = {.contiguous = true, .inputs = (Array *[]){*a, *b}, .input_count = 2};
    Array *result = find_shape(*a, *b, &shape)
                        ? output_for((*a)->child.manager, out, dtype, &shape, &needs)
                        : NULL;
    if (result && !(!(*a)->size || !(*b)->size ? assign(result, Py_False, NPY_UNSAFE_CASTING)
                    : types                    ? multiply(types, a, b, result)
                                               : multiply_complex(entry, a, b, result)))
        Py_CLEAR(result);
    DROP(dtype);
    DROP(entry);
    return result;
}

static Array *dot(Array **left, Array **right, Array *out) {
    Array *a = *left, *b = *right;
    if (!a->ndim || !b->ndim)
        return (Array *)ufunc_apply(library(LIBRARY_multiply),
                                    (PyObject *[]){(PyObject *)a, (PyObject *)b}, NULL);
    if (a->shape[a->ndim - 1] != b->shape[kc_most(b->ndim - 2, 0)]) {
        PyObject *one = from_dims(a->shape, a->ndim), *other = from_dims(b->shape, b->ndim);
        if (one && other)
            value_error("dot expected the summed axes to match, got shapes %S and %S", one, other);
        DROP(one);
        DROP(other);
        return NULL;
    }
    return a->ndim == 1 || b->ndim <= 2
               ? compute(left, right, out)
               : (Array *)call_up(UP_METHODS, "dot_with_stack", "(OO)", a, b);
}

// It may replace its operands, and gives `out` or a new array.
typedef Array *(*Multiplier)(Array **a, Array **b, Array *out);

static PyObject *call_product(Multiplier multiplier, PyObject *a, PyObject *b,
                              PyObject *given_out) {
    Operands operands;
    Array *out = NULL, *result = NULL;
    if (operands_start(&operands, 2) && operands_survey(&operands, a) &&
        operands_survey(&operands, b) && (operands.symbolic || to_out(given_out, &out)) &&
        operands_survey(&operands, (PyObject *)out) && operands_add(&operands, a, true) &&
        operands_add(&operands, b, true))
        result = multiplier(&operands.items[0].array, &operands.items[1].array, out);
    operands_end(&operands);
    return deliver(result, out, NPY_SAME_KIND_CASTING);
}

PyObject *matmul(PyObject *a, PyObject *b, PyObject *out) {
    return call_product(compute, a, b, out);
}

PyObject *library_matmul(PyObject *Py_UNUSED(module), ARGUMENTS) {
    PARSE(given, "matmul", 2, 3, {"a", "b", "out"});
    return matmul(given[0], given[1], given[2]);
}

PyObject *library_dot(PyObject *self, ARGUMENTS) {
    PARSE_FUNCTION(given, "dot", 2, 3, {"a", "b", "out"});
    return call_product(dot, given[0], given[1], given[2]);
}

PyObject *library_choose_tiling(PyObject *Py_UNUSED(module), PyObject *args) {
    Manager *manager;
    PyObject *rows;
    Py_ssize_t m, n, k;
    kc_tiles tiles;
    kc_traits traits;
    if (!PyArg_ParseTuple(args, "O!Onnn", state.ManagerBase, &manager, &rows, &m, &n, &k) ||
        !read_tiles(rows, &tiles) || !find_traits(manager, &traits))
        return NULL;
    kc_tiling tiling = kc_choose_tiling(&traits, &tiles, 1, m, n, k);
    return core(kc_check_groups(tiling.groups))
               ? Py_BuildValue("nnnn", tiling.tile, tiling.chunk, tiling.splits, tiling.groups)
               : NULL;
}
