// The one way in which the library dispatches. Its kernels bind nothing but images: their
// parameters are addresses, then a walk if they have one, then values.
#pragma once

#include "array/walk.h"
#include "python/array/array.h"

typedef struct {
    kc_access access; // its memory is NULL for a null pointer
    uint64_t offset;  // of the first element
} Pointer;

static inline Pointer pointer_to(const Array *array, bool writes) {
    return array ? (Pointer){array_access(array, writes), array->offset} : (Pointer){0};
}

// For a command that computes pending results, and so has no hazards of its own to settle. It is
// added only if the graph is as it was, and the caller keeps pace afterwards.
typedef struct {
    struct Sequence *capture; // or NULL for the eager stream
    uint64_t epoch;
    bool is_stale;
} Guard;

typedef struct {
    PyObject *kernel; // from library_kernel
    int64_t groups;
    bool defers_submit; // another command follows at once
    bool whole;         // the shader needs all its groups in one grid, so it cannot be split
    // For the estimate of core/submit/cost.h: how many elements the shader's code is repeated for,
    // and what any other loops cost.
    int64_t elements;
    double loop_cost;
    int pointer_count;
    const Pointer *pointers;
    PyObject *const *images; // an Image or a SampledImage for each of the shader's bindings
    const kc_walk *walk;     // or NULL
    bool wide;               // whether its words have 64 bits
    const void *values;
    size_t value_bytes;
    Guard *guard; // or NULL
} Launch;

// The arrays are all `manager`'s.
bool launch(Manager *manager, const Launch *call);
// Builds a pipeline, and gives it as a capsule that holds the device but not the Manager.
PyObject *library_kernel(PyObject *module, PyObject *args);
