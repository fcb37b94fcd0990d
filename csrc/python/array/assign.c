#include "python/array/assign.h"

#include "python/array/cache.h"
#include "python/array/defer.h"
#include "python/array/library.h"
#include "python/array/output.h"
#include "python/array/ufunc.h"

// A copy command needs no pipeline, but above this size a shader is faster.
#define COPY_COMMAND_BYTES KC_MIB
// Up to this size, uploading a repeated value is cheaper than building a pipeline to repeat it.
#define UPLOADED_FILL_BYTES (16 * KC_KIB)

// Between kernels, a GPU takes longer over a transfer command than over one more kernel. So a
// program that makes many gets the pipeline, and one that makes few is spared its compilation.
static bool may_transfer(Manager *manager, const kc_traits *traits) {
    if (manager->transfers >= traits->transfer_allowance)
        return false;
    manager->transfers++;
    return true;
}

static bool move_by_shader(Array *target, Array *source, const kc_view views[2],
                           const kc_traits *traits) {
    Manager *manager = target->child.manager;
    kc_walk walk;
    kc_move_variant variant;
    Launch call = {.groups = kc_move_plan(traits, views, &walk, &variant),
                   .pointer_count = 2,
                   .pointers = (Pointer[]){pointer_to(source, false), pointer_to(target, true)},
                   .walk = &walk};
    call.wide = variant.wide;
    call.kernel =
        find_kernel(manager, SERIAL_MOVE, "move_kernel", Py_None, &variant, sizeof variant);
    bool launched = call.kernel && launch(manager, &call);
    DROP(call.kernel);
    return launched;
}

// Moves the bytes of elements, whatever their dtype. `read` is `source` less its surplus axes.
static bool move(Array *target, Array *source, const kc_view *read) {
    Manager *manager = target->child.manager;
    kc_view views[] = {*read, array_view(target)};
    uint64_t bytes = array_bytes(target), tail = bytes % KC_VECTOR_BYTES;
    kc_traits traits;
    if (!bytes || !find_traits(manager, &traits))
        return !bytes;
    if (!target->contiguous || !source->contiguous || source->size != target->size)
        return move_by_shader(target, source, views, &traits);
    if (bytes <= COPY_COMMAND_BYTES)
        return may_transfer(manager, &traits) ? array_copy_bytes(target, source, 0, bytes)
                                              : move_by_shader(target, source, views, &traits);
    // A few odd bytes would otherwise narrow the unit for all the others.
    const int64_t bulk = (int64_t)(bytes - tail), one = 1;
    for (int i = 0; i < 2; i++)
        views[i] = (kc_view){1, 1, views[i].offset, &bulk, &one};
    return move_by_shader(target, source, views, &traits) &&
           array_copy_bytes(target, source, bytes - tail, tail);
}

static bool cast_into(Array *target, Array *source, const kc_view *read) {
    kc_strided layout;
    kc_strided_copy(&layout, read);
    PyObject *input = read->ndim == source->ndim
                          ? NEW_REF(source)
                          : (PyObject *)array_restrided(source, &layout, source->dtype);
    bool cast = input && discard(ufunc_apply(library(LIBRARY_CAST), &input, (PyObject *)target));
    DROP(input);
    return cast;
}

// A pending source may be computed straight into the target.
static Outcome compute_in_place(Array *target, Array *source) {
    if (!source->memory->producer || source->ndim > target->ndim || !target->size ||
        !array_is_aligned(target) || array_is_transposed(target))
        return DECLINED;
    Job job;
    job_start(&job, target->child.manager, NULL, NULL);
    return defer_map(&job, &source, target, false);
}

bool array_assign(Array *target, Array *source) {
    kc_view read = array_view(source), written = array_view(target);
    for (; read.ndim > written.ndim && read.shape[0] == 1; read.ndim--) {
        read.shape++;
        read.strides++;
    }
    if (!check_same_manager(target->child.manager, source) || !child_check(&target->child))
        return false;
    if (!kc_view_broadcasts_to(&read, written.ndim, written.shape)) {
        Shape shape;
        array_shape(target, &shape);
        return raise_unbroadcast(source, &shape);
    }
    if (source->dtype != target->dtype && !PyArray_EquivTypes(source->dtype, target->dtype))
        return cast_into(target, source, &read);
    if (array_overlaps(source, target) && kc_views_coincide(&read, &written))
        return true;
    if (!array_shares_elements(source, target, OVERLAP_EFFORT)) {
        Outcome outcome = compute_in_place(target, source);
        return outcome == DECLINED ? move(target, source, &read) : outcome == DONE;
    }
    Array *copy = array_copy(source);
    bool assigned = copy && array_assign(target, copy);
    DROP(copy);
    return assigned;
}

Array *array_cast(Array *array, PyArray_Descr *dtype) {
    Shape shape;
    array_shape(array, &shape);
    Array *result = array_allocate(array->child.manager, dtype, &shape, FOR_RESULT);
    if (!result)
        return NULL;
    result->is_blank = true;
    bool assigned = array_assign(result, array);
    result->is_blank = false;
    if (!assigned)
        Py_CLEAR(result);
    return result;
}

Array *array_copy(Array *array) {
    return array_cast(array, array->dtype);
}

static bool assign_uploaded(Array *target, PyArrayObject *values) {
    Array *source = array_from_host(target->child.manager, (PyObject *)values, NULL);
    bool assigned = source && array_assign(target, source);
    DROP(source);
    return assigned;
}

static bool upload_repeated(Array *target, PyArrayObject *value) {
    PyObject *count = PyLong_FromSsize_t(target->size);
    PyObject *values = count ? PyArray_Repeat(value, count, NPY_RAVEL_AXIS) : NULL;
    bool uploaded = values && array_upload(target, (PyArrayObject *)values);
    DROP(values);
    DROP(count);
    return uploaded;
}

// The value's bits travel as a parameter, so any dtype of a usual size takes one kernel.
static bool fill_by_shader(Array *target, const char *element) {
    static const int TYPES[] = {NPY_UINT8, NPY_UINT16, NPY_UINT32, NPY_UINT64};
    PyArray_Descr *dtype = PyArray_DescrFromType(TYPES[__builtin_ctz((unsigned)target->itemsize)]);
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)target->itemsize);
    kc_view view = array_view(target);
    kc_strided layout;
    kc_strided_copy(&layout, &view);
    PyObject *number = PyLong_FromUnsignedLongLong(bits);
    PyObject *out = number ? (PyObject *)array_restrided(target, &layout, dtype) : NULL;
    bool filled = out && discard(ufunc_apply(library(LIBRARY_CAST), &number, out));
    DROP(out);
    DROP(number);
    DROP(dtype);
    return filled;
}

static bool repeats_by_word(const char *element, Py_ssize_t itemsize, uint32_t *word) {
    char bytes[sizeof *word];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = element[(Py_ssize_t)i % itemsize];
    memcpy(word, bytes, sizeof bytes);
    // Both patterns begin anew after this many bytes.
    for (Py_ssize_t i = 0; i < 4 * itemsize; i++)
        if (element[i % itemsize] != bytes[i % 4])
            return false;
    return true;
}

// `value` is one element of the target's dtype.
static bool fill(Array *target, PyArrayObject *value) {
    Manager *manager = target->child.manager;
    const char *element = PyArray_DATA(value);
    kc_traits traits;
    uint32_t word;
    if (!find_traits(manager, &traits) || !child_check(&target->child))
        return false;
    if (!target->size)
        return true;
    bool is_small = array_bytes(target) <= UPLOADED_FILL_BYTES;
    bool by_words =
        array_is_whole_words(target) && repeats_by_word(element, target->itemsize, &word);
    if (is_small ? target->contiguous && may_transfer(manager, &traits) : by_words)
        return by_words ? array_fill_words(target, word) : upload_repeated(target, value);
    bool is_number = target->itemsize <= 8 && !(target->itemsize & (target->itemsize - 1));
    return is_number && array_is_aligned(target) ? fill_by_shader(target, element)
                                                 : assign_uploaded(target, value);
}

// Python's numbers have no precision of their own, so they take on any dtype of their kind or
// above.
static bool check_host_cast(PyObject *value, PyArray_Descr *dtype, NPY_CASTING casting) {
    const char *adopted = PyLong_CheckExact(value)      ? "iufc"
                          : PyFloat_CheckExact(value)   ? "fc"
                          : PyComplex_CheckExact(value) ? "c"
                                                        : "";
    if (casting == NPY_UNSAFE_CASTING || strchr(adopted, dtype->kind))
        return true;
    PyArrayObject *own = (PyArrayObject *)PyArray_FROM_O(value);
    bool allowed = own && check_cast(PyArray_DESCR(own), dtype, casting);
    DROP(own);
    return allowed;
}

static PyArrayObject *cast_host(const Array *target, PyObject *value, NPY_CASTING casting) {
    // numpy 1 would wrap an integer around.
    bool is_checked = PyLong_CheckExact(value) && PyDataType_ISINTEGER(target->dtype);
    if (!check_host_cast(value, target->dtype, casting) ||
        (is_checked &&
         !convert_number(value, type_code(target->dtype), CONVERT_CHECKED, &(uint64_t){0})))
        return NULL;
    return (PyArrayObject *)PyArray_FromAny(value, (PyArray_Descr *)NEW_REF(target->dtype), 0, 0,
                                            NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSUREARRAY, NULL);
}

static bool assign_host(Array *target, PyObject *value, NPY_CASTING casting) {
    PyArrayObject *values = cast_host(target, value, casting);
    if (!values)
        return false;
    bool is_alike = target->contiguous && PyArray_NDIM(values) == target->ndim &&
                    PyArray_CompareLists(PyArray_DIMS(values), target->shape, target->ndim);
    bool assigned = PyArray_SIZE(values) == 1 ? fill(target, values)
                    : is_alike                ? array_upload(target, values)
                                              : assign_uploaded(target, values);
    DROP(values);
    return assigned;
}

bool assign(Array *target, PyObject *value, NPY_CASTING casting) {
    if (!is_array(value))
        return assign_host(target, value, casting);
    return check_cast(((Array *)value)->dtype, target->dtype, casting) &&
           array_assign(target, (Array *)value);
}

bool assign_where(Array *target, PyObject *value, NPY_CASTING casting, PyObject *mask) {
    if (is_array(value) && !check_cast(((Array *)value)->dtype, target->dtype, casting))
        return false;
    PyObject *input =
        is_array(value) ? NEW_REF(value) : (PyObject *)cast_host(target, value, casting);
    bool assigned = input && discard(ufunc_apply_where(library(LIBRARY_CAST), &input,
                                                       (PyObject *)target, mask));
    DROP(input);
    return assigned;
}

PyObject *library_copyto(PyObject *Py_UNUSED(self), ARGUMENTS) {
    PARSE(given, "copyto", 2, 4, {"dst", "src", "casting", "where"});
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    Array *target = to_writable(given[0], "the destination");
    if (!target || !to_casting(given[2], &casting) || !warn_of_lost_write(given[0]))
        return NULL;
    return NONE_IF(given[3] && given[3] != Py_True
                       ? assign_where(target, given[1], casting, given[3])
                       : assign(target, given[1], casting));
}

PyObject *library_copy(PyObject *self, ARGUMENTS) {
    PARSE_FUNCTION(given, "copy", 1, 3, {"a", "order", "subok"});
    if (IS(given[0], Symbolic))
        return PyObject_CallMethod(given[0], "copy", NULL);
    if (!is_c_order(given[1]))
        return call_up(UP_METHODS, "copy_in_order", "(OO)", given[0], given[1]);
    return (PyObject *)(is_array(given[0]) ? array_copy((Array *)given[0]) : to_array(given[0]));
}

PyObject *library_astype(PyObject *self, ARGUMENTS) {
    PARSE_FUNCTION(given, "astype", 2, 3,
                   {"x", "dtype", "copy", "casting", "order", "subok", "device"});
    NPY_CASTING casting = NPY_UNSAFE_CASTING;
    bool copy = true;
    if (!to_truth(given[2], &copy) || !to_casting(given[3], &casting))
        return NULL;
    if (IS(given[0], Symbolic))
        return PyObject_CallMethod(given[0], "astype", "OO", given[1], copy ? Py_True : Py_False);
    if (is_given(given[4]) || is_given(given[6]))
        return call_up(UP_METHODS, "astype_in_order", "(OOisOO)", given[0], given[1], copy,
                       casting_name(casting), given[4] ? given[4] : Py_None,
                       given[6] ? given[6] : Py_None);
    Array *array = to_array(given[0]), *result = NULL;
    PyArray_Descr *dtype = array ? to_device_dtype(given[1]) : NULL;
    if (dtype && !copy && PyArray_EquivTypes(dtype, array->dtype))
        result = (Array *)NEW_REF(array);
    else if (dtype && check_cast(array->dtype, dtype, casting))
        result = array_cast(array, dtype);
    DROP(dtype);
    DROP(array);
    return (PyObject *)result;
}
