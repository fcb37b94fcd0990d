// Array: a strided view of device memory. Unless said, a function here raises when it fails, and
// can wait or run Python code. An Array is destroyed only with its Manager.
#pragma once

#include "array/map.h"
#include "python/kompute/memory.h"

#define INLINE_DIMS 4

typedef struct Array {
    Child child;
    kc_memory *memory;
    PyArray_Descr *dtype;
    int ndim;
    bool contiguous, writable;
    bool is_selection; // a copy that the user may take for a view; see indexing.c
    bool is_blank;     // new, and about to be written whole, so its values may wait
    Py_ssize_t size, itemsize;
    uint64_t offset;   // of the first element
    kc_span span;      // of all elements
    uint64_t birth;    // grows with each allocation; 0 for a Tensor's memory
    unsigned reshapes; // how often `shape` has been set
    // A result made in a capture hands its memory back to it when it goes. Its views hold it.
    uint64_t capture_number;
    struct Array *base;
    Py_ssize_t *shape, *strides;
    Py_ssize_t inline_dims[2 * INLINE_DIMS];
} Array;

// Who will first write a new array, which decides where it is placed. A result is written whole,
// by the commands that follow at once.
typedef enum { FOR_DEVICE, FOR_RESULT, FOR_UPLOAD, FOR_CUDA } ArrayUse;

// array.c
Array *array_allocate(Manager *manager, PyArray_Descr *dtype, const Shape *shape, ArrayUse use);
Array *array_from_arguments(Manager *manager, PyObject *lengths, PyObject *wanted, ArrayUse use);
Array *array_empty_like(const Array *model, ArrayUse use);
// A result of `bytes` bytes, for a kernel's partial work.
Array *array_scratch(Manager *manager, int64_t bytes);
// Other elements of the same memory, writable if `base` is. They must lie within that memory.
Array *array_restrided(Array *base, const kc_strided *layout, PyArray_Descr *dtype);
// Gives `self` the shape and strides of another view of the same elements.
bool array_take_layout(Array *self, const Array *other);
Array *array_of_tensor(Memory *tensor);
void array_dealloc(Array *self);
int array_traverse(Array *self, visitproc visit, void *arg);
PyObject *device_address(Manager *manager, kc_memory *memory, uint64_t offset);
// Warns if `object`, which may be NULL, is a copy that stands where numpy has a view. In-place
// operators do not ask, since `a[i] += 1` goes on to assign the copy back.
bool warn_of_lost_write(PyObject *object);
PyObject *manager_empty(Manager *self, ARGUMENTS);

// array_data.c
// `array` itself if it is contiguous, else a copy; a new reference.
Array *array_dense(Array *array);
Array *array_from_host(Manager *manager, PyObject *data, PyObject *wanted);
// Overwrites a contiguous array with as many host elements, cast to its dtype.
bool array_upload(Array *self, PyArrayObject *values);
// Copies the bytes of a contiguous array to the start of `other`, or with `back`, from there.
bool array_exchange(Array *array, kc_memory *other, bool back);
// Between contiguous arrays of one Manager that do not overlap.
bool array_copy_bytes(Array *target, Array *source, uint64_t start, uint64_t size);
// Whether array_fill_words can fill it. It must not be destroyed.
bool array_is_whole_words(const Array *array);
bool array_fill_words(Array *self, uint32_t word);
bool refuse_in_capture(Manager *manager, const char *action);
PyObject *manager_array(Manager *self, ARGUMENTS);
PyObject *manager_zeros(Manager *self, ARGUMENTS);
PyObject *array_numpy(Array *self, ARGUMENTS);
PyObject *array_snapshot(Array *self, PyObject *unused);

// writes.c
uint64_t new_birth(void);
// Whether it is writable. Whatever is about to write a caller's array asks this.
bool array_admits_write(const Array *array);
PyObject *call_watching_writes(PyObject *module, PyObject *function);

// assign.c
// Copies values, broadcast and cast, between arrays of any strides. The two may overlap.
bool array_assign(Array *target, Array *source);
// New arrays in C order.
Array *array_copy(Array *array);
Array *array_cast(Array *array, PyArray_Descr *dtype);

static inline bool is_array(const void *object) {
    return Py_TYPE((PyObject *)object) == state.Array;
}

// Takes over `replacement`. If that is NULL after a failure, *array stays.
static inline bool array_replace(Array **array, Array *replacement) {
    if (replacement) {
        DROP(*array);
        *array = replacement;
    }
    return replacement != NULL;
}

static inline kc_view array_view(const Array *array) {
    return (kc_view){array->ndim, array->itemsize, (int64_t)array->offset, array->shape,
                     array->strides};
}

static inline kc_access array_access(const Array *array, bool writes) {
    return (kc_access){array->memory, array->span.start, array->span.end - array->span.start,
                       writes};
}

static inline void array_shape(const Array *array, Shape *shape) {
    shape->ndim = array->ndim;
    for (int axis = 0; axis < array->ndim; axis++)
        shape->dims[axis] = array->shape[axis];
}

// Shaders cannot load a number from an address that is not a multiple of its size.
static inline bool array_is_aligned(const Array *array) {
    kc_view view = array_view(array);
    return kc_view_is_aligned(&view, array->itemsize);
}

static inline bool array_is_transposed(const Array *array) {
    kc_view view = array_view(array);
    return !array->contiguous && kc_view_is_transposed(&view);
}

// Whether the spans intersect.
static inline bool array_overlaps(const Array *a, const Array *b) {
    return a->memory == b->memory && a->span.start < b->span.end && b->span.start < a->span.end;
}

// Whether the elements may: it tells interleaved views apart, given enough `effort`.
static inline bool array_shares_elements(const Array *a, const Array *b, int64_t effort) {
    kc_view first = array_view(a), second = array_view(b);
    return array_overlaps(a, b) && kc_views_overlap(&first, &second, effort);
}

// The effort that is worth spending to save a copy.
#define OVERLAP_EFFORT 64

static inline uint64_t array_bytes(const Array *array) {
    return (uint64_t)(array->size * array->itemsize);
}
